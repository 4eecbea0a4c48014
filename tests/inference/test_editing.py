"""Editing and the default writer through `rgl describe`. The grounder's verdicts are scripted."""

import json
from functools import partial

import pytest
from PIL import Image

import rgl
from rgl.inference import SegmentDescription, Writer, register_writer
from rgl.inference.checker import Checker
from rgl.inference.editor import edit, prune
from rgl.inference.grounding.graph_grounder import GraphGrounder
from tests.inference.verdicts import checked

DRAFT = "A man is walking on a beach. A dog barks."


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


def test_the_first_draft_with_no_doubted_claim_is_kept_whole():
    drafts = ["A man throws a discus on a track.", "A man is running on a track.", "A woman is running on a track."]
    assert edit(drafts, partial(checked, discus=0.3, man=0.6)) == (drafts[1], drafts[1], ())
    assert edit(drafts, partial(checked, man=0.1, woman=0.3)).text == drafts[2]
    assert edit(drafts[:1], partial(checked, discus=0.01)).text == drafts[0]


@pytest.mark.parametrize("idle", ["", "How to cook."])
def test_a_draft_does_not_win_by_saying_nothing(idle):
    assert edit([idle, "A boat lies on a shore."], checked).text == "A boat lies on a shore."


def test_a_dropped_sentence_takes_those_that_depend_on_it():
    text = "A man sits on a bench. A girl holds a kite. She smiles. The man reads a book. The kite is red."
    edited = prune(checked(text, kite=0.01))
    assert edited.text == "A man sits on a bench. The man reads a book."
    assert [(removal.text, removal.labels) for removal in edited.removed] == [
        ("A girl holds a kite.", ("kite",)),
        ("She smiles.", ("kite",)),
        ("The kite is red.", ("kite",)),
    ]


class TwoDrafts(Writer):
    name, frames = "two", 1

    def __init__(self, *things):
        self.things = things

    def write(self, shots):
        return ([f"A {thing} is moving.", f"A {thing} is still."] for _, thing in zip(shots, self.things, strict=True))


@pytest.mark.parametrize(
    ("things", "given", "told"),
    [
        (("car", "cat", "dog"), False, [True, False, False]),
        (("cat", "car", "cow"), False, [True, True, True]),
        (("dog", "dog", "dog"), False, [False, False, True]),
        (("car", "cat", "dog"), True, [True, True, True]),
    ],
)
def test_a_shot_that_nobody_asked_for_is_told_only_if_a_draft_is_believed(photo, monkeypatch, things, given, told):
    spans = [(0, 3), (3, 4), (4, 7)]
    monkeypatch.setattr(Checker, "check_shot", lambda _, shot, text: checked(text, dog=0.01, cat=0.6))
    monkeypatch.setattr("rgl.inference.drafting.shot_spans", lambda *_: spans)
    description = rgl.load(writer=TwoDrafts(*things)).describe([Image.open(photo)] * 7, spans if given else None)
    assert [bool(segment.sentence) for segment in description.segments] == told
    assert [not segment.removed for segment in description.segments] == told


def test_the_output_says_what_was_taken_out(cli, photo):
    done = cli("describe", photo, "--model", "drafter")
    assert (
        done.out == "A man is walking on a beach.\n" and 'Removed "A dog barks.": dog has probability 0.01' in done.err
    )
    (segment,) = json.loads(cli("describe", photo, "--model", "drafter", "--json").out)["segments"]
    assert segment["draft"] == DRAFT
    assert segment["removed"] == [{"text": "A dog barks.", "probability": 0.01, "tuple": ["dog"], "indices": [7, 8, 9]}]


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
