"""`rgl.data.prepare` from Python: the command's store, and a detector, a frame encoder and samples of one's own."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import rgl
from graph_builders.frames import Detector, DetectorSettings, FrameEncoder, Regions, register_frame_encoder
from rgl.data import Sample, Store, prepare
from rgl.evaluation import evaluate
from rgl.inference import detect
from rgl.models.relations import run as stage
from rgl.training import train
from tests.data.small_flickr import write_flickr
from tests.graph_builders.frames import tiny_networks

SHAPES = DetectorSettings(model="shapes", size=128, regions=4)
QUICK = {"epochs": 1, "overrides": ["model.hidden=16", "model.graph.kind=visual"]}


class Halves(Detector):
    settings, classes, labels = DetectorSettings(model="halves", regions=2), ("circle", "square"), ("top", "bottom")

    def detect(self, images):
        boxes = np.array([[0, 0, 1, 0.5], [0, 0.5, 1, 1]])
        colours = [np.asarray(image.resize((1, 2)))[:, 0] / 255 for image in images]
        return [Regions(boxes, features, np.array([0, 1]), np.array([0.9, 0.8])) for features in colours]


class Size(FrameEncoder):
    name = "size"

    def encode(self, images):
        return np.array([image.size for image in images])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_flickr(tmp_path_factory.mktemp("flickr"))


@pytest.fixture(scope="module")
def photo(source):
    return min((source / "flickr30k-images").iterdir())


def test_python_makes_the_commands_store_with_its_relation_head(source, cli, tmp_path, monkeypatch):
    whole, small = stage.train_run, ["epochs=2", "dim=8", "folds=2"]
    monkeypatch.setattr(stage, "train_run", lambda *given, **options: whole(*given, **options, overrides=small))
    options = ("--detector", "shapes", "--size", 128, "--regions", 4, "--min-count", 1)
    assert cli("prepare", "flickr30k-entities", source, "--out", tmp_path / "a", *options).status == 0
    store = prepare("flickr30k-entities", str(source), str(tmp_path / "b"), detector=SHAPES, min_count=1)
    assert store.recipe.head_fingerprint and store.fingerprint == Store(tmp_path / "a").fingerprint


def test_parts_that_are_passed_are_recorded_and_serve_a_run(source, photo, tmp_path):
    parts = {"detector": Halves(), "frame_encoder": Size()}
    store = prepare("flickr30k-entities", source, tmp_path / "store", relations=False, **parts)
    assert store.features(store.videos("val")[0]).temporal.tolist() == [[128, 128]]
    train("captioning", "rgl-toy", store.path, run := tmp_path / "run", **QUICK)
    recipe = json.loads((run / "recipe.json").read_text())
    assert (recipe["detector"]["model"], recipe["frame_encoder"], recipe["temporal_dim"]) == ("halves", "size", 2)

    (segment,) = rgl.load(run, **parts).ground(photo, "A circle at the top, and a giraffe.").segments
    assert [found.word for found in segment.groundings] == ["circle"]
    assert segment.groundings[0].box in [(0, 0, 128, 64), (0, 64, 128, 128)]
    assert [item.label for item in segment.graphs[0].graph.objects] == ["top", "bottom"]
    with pytest.raises(rgl.InputError, match="no frame encoder is called 'size'"):
        rgl.load(run, detector=Halves())
    with pytest.raises(rgl.InputError, match="no detector is called 'halves'"):
        detect(photo, run)

    register_frame_encoder("size", lambda *_, **__: Size())
    again = prepare("flickr30k-entities", source, tmp_path / "again", like=run, detector=Halves(), splits="val")
    assert again.fingerprint_of("val") == store.fingerprint_of("val")
    plain = prepare("flickr30k-entities", source, tmp_path / "plain", detector=Halves(), splits="val")
    with pytest.raises(rgl.InputError, match=r"frame encoder \(size and none\)"):
        evaluate(run, plain.path, "val")


def test_a_transformers_detector_and_frame_encoder_serve_from_store_to_description(source, photo, cli, tmp_path):
    tiny_networks.write(detr := tmp_path / "detr", "detr")
    tiny_networks.write(siglip := tmp_path / "siglip", "siglip")
    options = ("--detector", detr, "--size", 32, "--frame-encoder", siglip, "--min-count", 1, "--no-relations")
    assert cli("prepare", "flickr30k-entities", source, "--out", tmp_path / "store", *options).status == 0
    assert Store(tmp_path / "store").recipe.region_labels == ("dog", "bus", "tennis racket")
    train("captioning", "rgl-toy", tmp_path / "store", tmp_path / "run", **QUICK)
    evaluate(tmp_path / "run", tmp_path / "store", "val", out=tmp_path / "out")
    first = Store(tmp_path / "store").videos("val")[0]
    assert rgl.load(tmp_path / "run").describe(first.path).paragraph in (tmp_path / "out/captions.json").read_text()


def test_samples_become_records(photo, toy_store, tmp_path):
    clip = Store(toy_store).videos("val")[0].path
    samples = [
        Sample(photo, 'A "Circle\'s" top.', boxes={1: (32, 0, 64, 128)}),
        Sample(str(photo), "Two shapes."),
        Sample(clip, "A square moves.", "validation", {1: (0, 0, 64, 32)}, start=2, end=4, time=3.9),
        Sample(clip, "It starts.", "val", end=2),
    ]
    store = prepare(iter(samples), out=tmp_path, detector=SHAPES, relations=False)
    (still,), (video,) = store.videos("train"), store.videos("val")
    first, _ = still.segments[0].sentences
    assert first.tokens[first.mentions[0].index] == "Circle" and first.mentions[0].boxes[0].box == (0.25, 0, 0.5, 1)
    assert store.recipe.classes == ("circle",) and still.path.samefile(photo)
    assert [(segment.start, segment.end) for segment in video.segments] == [(0, 2), (2, 4)]
    assert video.segments[1].sentences[0].mentions[0].boxes[0].frame == 9


def test_a_sample_whose_file_cannot_be_read_is_reported_and_the_rest_are_stored(photo, tmp_path):
    samples = [Sample(photo, "A circle."), Sample(tmp_path / "absent.jpg", "A square.")]
    with pytest.raises(rgl.InputError, match="files left out of the store: 1"):
        prepare(samples, out=tmp_path / "store", detector=SHAPES)
    assert len(Store(tmp_path / "store").videos("train")) == 1
    assert "absent.jpg" in (tmp_path / "store/skipped.txt").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"boxes": {2: (0, 0, 9, 9)}}, "has no word 2"),
        ({"boxes": {1: (0.1, 0.1, 0.5, 0.5)}}, "give it in pixels"),
        ({"boxes": {1: (0, 0, 9)}}, "give four numbers"),
        ({"split": "val"}, "is in train and val"),
        ({"sentence": " "}, "0 tokens"),
    ],
)
def test_a_wrong_sample_is_refused(tmp_path, changes, message):
    Image.new("RGB", (20, 20)).save(path := tmp_path / "photo.png")
    sample = Sample(path, "A circle.")
    with pytest.raises(rgl.InputError, match=message):
        prepare([sample, replace(sample, **changes)], out=tmp_path / "store", detector=SHAPES)


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        ("flickr", {}, "choose from flickr30k-entities"),
        ("captions", {"detector": "shapes"}, "no option 'detector'"),
        ("videos", {"image": "x"}, "its own options are split_file, videos"),
        ("flickr30k-entities", {"like": "bundled", "frame_encoder": "some/model"}, "drop either"),
        ("flickr30k-entities", {"detector": Halves(), "min_count": 2}, "has its own classes"),
        ("toy", {"classes": ["dog"]}, "take only"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(source, tmp_path, dataset, options, message):
    with pytest.raises(rgl.InputError, match=message):
        prepare(dataset, source, tmp_path, **options)
