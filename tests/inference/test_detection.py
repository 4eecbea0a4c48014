"""`rgl detect` with the pretrained generator and its real networks, which see two frames in all."""

import json
from pathlib import Path

import pytest
from PIL import Image

from rgl.core.errors import InputError
from rgl.inference import SceneGraphDetector

PHOTO = Path(__file__).parents[2] / "docs/images/astronaut.jpg"


@pytest.fixture(scope="module")
def detector():
    return SceneGraphDetector(device="cpu")


def test_a_photo_has_its_subject_with_a_box_and_a_blank_frame_has_nothing(detector):
    graph, (width, height) = detector(PHOTO), Image.open(PHOTO).size
    [woman] = [item for item in graph.objects if item.label == "woman"]
    assert woman.box[0] < 0.45 * width < woman.box[2] < 0.9 * width and woman.box[3] > 0.8 * height
    assert graph.objects[graph.relations[0].subject] is woman
    assert not detector(Image.new("RGB", (64, 48))).objects


def test_the_callers_words_are_the_only_ones_and_stay_as_written(detector, cli, tmp_path):
    (classes := tmp_path / "classes.txt").write_text("Astronauts\n\nflag\nzebra\n")
    (predicates := tmp_path / "predicates.txt").write_text("in front of\nriding\n")
    options = ("--classes", classes, "--predicates", predicates, "--json")
    assert {item["label"] for item in json.loads(cli("detect", PHOTO, *options).out)["objects"]} <= {
        "Astronauts",
        "flag",
    }
    found = json.loads(cli("detect", PHOTO, *options, "--top", 30).out)
    scores = [relation["score"] for relation in found["relations"]]
    assert len(scores) == 30 and scores == sorted(scores, reverse=True)
    best = found["relations"][0]
    assert {found["objects"][best[end]]["label"] for end in ("subject", "object")} == {"Astronauts", "flag"}
    assert {end for r in found["relations"] for end in (r["subject"], r["object"])} == {*range(len(found["objects"]))}


def test_given_boxes_stay_in_their_order_and_get_names(detector):
    width, height = Image.open(PHOTO).size
    boxes = [(0, 0, 0.2 * width, 0.95 * height), (0.04 * width, 0.03 * height, 0.72 * width, height)]
    graph = detector(PHOTO, top=5, boxes=boxes)
    assert [item.box for item in graph.objects] == boxes and len(graph.relations) == 5
    assert graph.objects[0].label.endswith("flag") and graph.objects[1].label in ("woman", "person")
    assert [item.label for item in detector(PHOTO, top=1, boxes=boxes, labels=["sky", "man"]).objects] == ["sky", "man"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boxes": [[0, 0, 1, 1]]}, "`top`"),
        ({"top": 1, "boxes": [[5, 0, 1, 1]]}, "x1 ≤ x2"),
        ({"top": 1, "boxes": [[0, 0, 1, 1]], "labels": []}, "a label for each"),
    ],
)
def test_bad_boxes_are_refused(detector, options, message):
    with pytest.raises(InputError, match=message):
        detector(PHOTO, **options)


def test_words_are_refused_beside_a_model_or_when_there_are_none():
    with pytest.raises(InputError, match="without a model"):
        SceneGraphDetector("bundled", classes=["dog"])
    with pytest.raises(InputError, match="has no predicates"):
        SceneGraphDetector(predicates=[" "])
