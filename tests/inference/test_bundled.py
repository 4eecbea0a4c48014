"""The bundled model with the real detector, which is downloaded on first use."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import rgl
from graph_builders.frames.boxes import box_iou
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run

ASTRONAUT = Path(__file__).parents[2] / "docs" / "images" / "astronaut.jpg"
PERSON = [20, 15, 365, 512]


@pytest.fixture(scope="module")
def model():
    return rgl.load("bundled")


def overlap(box, other):
    return box_iou(np.array([box]), np.array([other])).item()


def test_it_is_small():
    files = [path for path in open_run().rglob("*") if path.is_file()]
    weights = [array for path in files if path.suffix == ".safetensors" for array in load_file(path).values()]
    assert sum(path.stat().st_size for path in files) <= 30e6 and 1e6 < sum(array.size for array in weights) < 15e6


def test_it_names_and_boxes_a_person(model):
    first = model.describe(ASTRONAUT).segments[0].groundings[0]
    assert first.word in ("woman", "man", "person", "girl") and overlap(first.box, PERSON) > 0.5


def test_it_grounds_a_noun_that_it_was_never_taught(model):
    assert "rocket" not in Recipe.load(open_run()).classes
    found = {own.word: own.box for own in model.ground(ASTRONAUT, "A woman sits near a rocket.").segments[0].groundings}
    assert overlap(found["woman"], PERSON) > 0.5 and overlap(found["rocket"], [355, 0, 465, 290]) > 0.5
