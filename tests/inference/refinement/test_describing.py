"""Refinement and the default writer through `rgl describe`. The grounder's verdicts are scripted."""

import json
from types import SimpleNamespace

import pytest
from PIL import Image

import rgl
from rgl.inference import SegmentDescription, Writer, register_writer
from rgl.inference.checker import Checker
from rgl.inference.writers.run import RunWriter
from tests.inference.refinement.verdicts import checked

DRAFT = "A man with a dog is walking on a beach."


class Drafter(Writer):
    frames = 1

    def __init__(self, name, **_):
        self.name = name

    def write(self, shots):
        return ([DRAFT] for _ in shots)


@pytest.fixture
def photo(tmp_path, monkeypatch):
    register_writer("drafter", Drafter)
    monkeypatch.setattr(Checker, "look", lambda _, shots: shots[0])
    monkeypatch.setattr(Checker, "check", lambda _, seen, text: checked(text, dog=0.01))
    monkeypatch.setattr(Checker, "ground", lambda _, seen, text: SegmentDescription(seen.start, seen.end, text))
    Image.new("RGB", (32, 32)).save(path := tmp_path / "photo.png")
    return path


def test_the_output_says_what_was_taken_out(cli, photo):
    done = cli("describe", photo, "--model", "drafter")
    assert done.out == "A man is walking on a beach.\n" and 'Removed "with a dog": dog has probability 0.01' in done.err
    (segment,) = json.loads(cli("describe", photo, "--model", "drafter", "--json").out)["segments"]
    assert segment["draft"] == DRAFT
    assert segment["removed"] == [{"text": "with a dog", "probability": 0.01, "tuple": ["dog"], "indices": [2, 3, 4]}]


def test_refinement_can_be_turned_off(cli, photo):
    done = cli("describe", photo, "--model", "drafter", "--no-refine")
    assert done.out == f"{DRAFT}\n" and "Removed" not in done.err


def test_where_the_default_cannot_be_fetched_bundled_writes_and_says_so(photo, monkeypatch, capsys):
    def offline(name):
        raise rgl.InputError(f"{name}: the writer cannot be downloaded")

    monkeypatch.setattr("rgl.inference.writers.video_language.fetch_writer", offline)
    monkeypatch.setattr("rgl.data.extractor.RegionExtractor.detector", SimpleNamespace())
    monkeypatch.setattr(RunWriter, "describe", lambda *_: [SegmentDescription(0, 0, "A dog runs.")])
    model = rgl.load(overrides=["search.beam=2", "search.drafts=2"])
    assert [(own.writer, own.paragraph) for own in map(model.describe, [photo] * 2)] == [("bundled", "A dog runs.")] * 2
    assert capsys.readouterr().err.count("using the model `bundled` instead") == 1
    with pytest.raises(rgl.InputError, match="cannot be downloaded"):
        rgl.load(detail="long").describe(photo)


def test_a_bad_file_is_refused_before_the_default_is_fetched(tmp_path, monkeypatch):
    monkeypatch.delattr("rgl.inference.writers.video_language.fetch_writer")
    with pytest.raises(rgl.InputError, match=r"absent\.mp4"):
        rgl.load().describe(tmp_path / "absent.mp4")
