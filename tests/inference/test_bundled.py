"""The bundled models with the real detector and frame encoder, which are downloaded on first use."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

import rgl
from graph_builders.frames.boxes import box_iou
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.core.runs import BUNDLED_RUNS, open_run
from rgl.data import prepare
from rgl.inference import detect
from rgl.training import train

ASTRONAUT = Path(__file__).parents[2] / "docs" / "images" / "astronaut.jpg"
PERSON, SHUTTLE = [20, 15, 365, 512], [355, 0, 470, 290]
RICE = "data/clips/UXs3eq68ZjE_250_255.avi"


@pytest.fixture(scope="module")
def model():
    return rgl.load("bundled")


def overlap(box, other):
    return box_iou(np.array([box]), np.array([other])).item()


@pytest.mark.parametrize("name", BUNDLED_RUNS)
def test_it_is_small(name):
    files = [path for path in open_run(name).rglob("*") if path.is_file()]
    weights = [array for path in files if path.suffix == ".safetensors" for array in load_file(path).values()]
    assert sum(path.stat().st_size for path in files) <= 45e6 and 1e6 < sum(array.size for array in weights) < 25e6


def test_it_names_and_boxes_a_person(model):
    first = model.describe(ASTRONAUT).segments[0].groundings[0]
    assert first.word in ("woman", "man", "person", "girl") and overlap(first.box, PERSON) > 0.5


def test_the_default_frame_graphs_need_siglip_and_say_so(monkeypatch):
    def offline(name, **_):
        raise InputError(f"{name}: cannot be downloaded")

    monkeypatch.setattr("rgl.inference.frame_graphs.load_frame_encoder", offline)
    with pytest.raises(InputError, match=r"siglip.* cannot be downloaded"):
        detect(ASTRONAUT)


def test_the_default_frame_graph_of_the_rice_clip_has_rice_and_no_dog(shared):
    found = detect(shared / RICE).tuples()
    assert {("rice",), ("pot",)} <= found and ("dog",) not in found


def test_the_model_of_videos_sees_cooking_in_the_rice_clip(shared):
    (segment,) = rgl.load("bundled-video").describe(shared / RICE).segments
    assert {"rice", "food", "pot", "pan"} & {item.word for item in segment.groundings}


def test_the_model_of_videos_learns_a_new_word_with_its_box(tmp_path):
    assert "shuttle" not in Recipe.load(open_run("bundled-video")).classes
    (tmp_path / "classes.txt").write_text("shuttle\n")
    (tmp_path / "table.csv").write_text(f"file,caption\n{ASTRONAUT},A woman sits by a shuttle.\n")
    options = {"like": "bundled-video", "add_classes": True, "classes": tmp_path / "classes.txt"}
    store = prepare("videos", tmp_path / "table.csv", tmp_path / "store", **options)
    overrides = ["fine_tuning={epochs: 8, lr: 0.005}"]
    train("fine-tuning", None, store.path, tmp_path / "run", init="bundled-video", overrides=overrides)
    found = {item.word: item.box for item in rgl.load(tmp_path / "run").describe(ASTRONAUT).segments[0].groundings}
    assert overlap(found["shuttle"], SHUTTLE) > 0.5


def test_the_model_of_videos_gives_an_absent_thing_no_box_and_keeps_its_graphs():
    model = rgl.load("bundled-video")
    (written,) = model.describe(ASTRONAUT).segments
    assert written.graphs[0].graph.objects and written.selection and written.groundings[0].word == "woman"
    (given,) = model.ground(ASTRONAUT, "A woman with a zebra.").segments
    assert [item.word for item in given.groundings] == ["woman"] and [item.word for item in given.absent] == ["zebra"]


def test_the_model_of_videos_says_no_sentence_twice():
    frames = [Image.open(ASTRONAUT)] * 6
    description = rgl.load("bundled-video").describe(frames, [(start, start + 1) for start in range(6)])
    sentences = [segment.sentence for segment in description.segments if segment.sentence]
    assert 0 < len(sentences) == len(set(sentences)) < 6
