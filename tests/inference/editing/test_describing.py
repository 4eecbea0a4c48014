"""Editing and the default writer through `rgl describe`. The grounder's verdicts are scripted."""

import json

import pytest
from PIL import Image

import rgl
from rgl.inference import SegmentDescription, Writer, register_writer
from rgl.inference.checker import Checker
from rgl.inference.grounding.graph_grounder import GraphGrounder
from tests.inference.editing.verdicts import checked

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
    monkeypatch.setattr(Checker, "check_shot", lambda _, shot, text: checked(text, dog=0.01))
    monkeypatch.setattr(GraphGrounder, "ground", lambda _, shot, text: SegmentDescription(shot.start, shot.end, text))
    Image.new("RGB", (32, 32)).save(path := tmp_path / "photo.png")
    return path


def test_the_output_says_what_was_taken_out(cli, photo):
    done = cli("describe", photo, "--model", "drafter")
    assert done.out == "A man is walking on a beach.\n" and 'Removed "with a dog": dog has probability 0.01' in done.err
    (segment,) = json.loads(cli("describe", photo, "--model", "drafter", "--json").out)["segments"]
    assert segment["draft"] == DRAFT
    assert segment["removed"] == [{"text": "with a dog", "probability": 0.01, "tuple": ["dog"], "indices": [2, 3, 4]}]


def test_editing_can_be_turned_off(cli, photo):
    done = cli("describe", photo, "--model", "drafter", "--no-refine")
    assert done.out == f"{DRAFT}\n" and "Removed" not in done.err


@pytest.fixture
def offline(monkeypatch):
    def refuse(name, *_):
        raise rgl.InputError(f"{name}: cannot be downloaded")

    monkeypatch.setattr("graph_builders.hub.fetch", refuse)


def test_where_the_default_cannot_be_fetched_no_other_model_writes(photo, offline):
    with pytest.raises(rgl.InputError, match=r"SmolVLM2.* cannot be downloaded"):
        list(rgl.load().describe_files([photo]))


def test_a_bad_file_is_refused_before_the_default_is_fetched(tmp_path, offline):
    with pytest.raises(rgl.InputError, match=r"absent\.mp4"):
        rgl.load().describe(tmp_path / "absent.mp4")
