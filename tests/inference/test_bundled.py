"""The bundled model with the real detector, which is downloaded on first use."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import rgl
from graph_builders.frames.boxes import box_iou
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run
from rgl.inference import detect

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


def test_the_default_frame_graphs_know_more_than_its_classes_and_do_without_siglip(monkeypatch, capsys):
    def offline(name, **_):
        raise InputError(f"{name}: cannot be downloaded")

    monkeypatch.setattr("rgl.data.extractor.load_frame_encoder", offline)
    graph = detect(ASTRONAUT)
    assert "no whole-frame concepts" in capsys.readouterr().err
    assert all(item.region is not None for item in graph.objects) and overlap(graph.objects[0].box, PERSON) > 0.5
    assert {item.label for item in graph.objects} - set(Recipe.load(open_run()).classes)


def test_the_default_frame_graph_of_the_rice_clip_has_rice_and_no_dog(shared):
    found = detect(shared / "data" / "clips" / "UXs3eq68ZjE_250_255.avi").tuples()
    assert {("rice",), ("pot",)} <= found and ("dog",) not in found
