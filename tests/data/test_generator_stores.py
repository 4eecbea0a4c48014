"""Stores without boxes get the pretrained generator. These tests run the real networks, on two frames."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

import rgl
from graph_builders.frames import SceneGraphGenerator
from rgl.core.errors import InputError
from rgl.data import Sample, Store, prepare, prepare_graphs, prepare_vocabulary
from rgl.data.features import load_head
from rgl.data.preparation import vocabulary
from rgl.data.preparation.defaults import DEFAULT_FRAME_ENCODER
from rgl.inference import detect
from rgl.training import train
from tests.data import small_msr_vtt

PHOTO = Path(__file__).parents[2] / "docs/images/astronaut.jpg"
OPTIONS = {"frame_encoder": DEFAULT_FRAME_ENCODER, "classes": ["woman", "flag", "helmet"]}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for split in ("train", "val"):
        Image.open(PHOTO).save(folder / f"{split}.png")
    return [Sample(folder / f"{split}.png", "a woman stands by a flag", split) for split in ("train", "val")]


@pytest.fixture(scope="module")
def store(samples, tmp_path_factory):
    return prepare(samples, out=tmp_path_factory.mktemp("store"), **OPTIONS)


def first_graph(store):
    return store.frame_graphs(store.videos("train")[0])[0][0]


def test_a_run_makes_the_graphs_of_its_store(store, samples, tmp_path, monkeypatch):
    assert load_head(store.path).fingerprint == SceneGraphGenerator.pretrained().fingerprint
    assert ("woman",) in (stored := first_graph(store).tuples())
    monkeypatch.setattr("rgl.training.captioner.logs.Log.plot", lambda log: None)
    quick = {"overrides": small_msr_vtt.NARROW, "epochs": 1}
    train("language", "rgl-video", store.path, tmp_path / "language", **quick)
    train("visual-mapping", None, store.path, tmp_path / "run", init=tmp_path / "language", **quick)
    assert rgl.load(tmp_path / "run").describe(samples[0].file).segments[0].graphs[0].graph.tuples() == stored
    assert detect(samples[0].file, tmp_path / "run").tuples() == stored


def test_a_finished_store_keeps_its_kind_of_graphs_until_another_is_asked_for(store, samples, tmp_path, cli):
    copy = shutil.copytree(store.path, tmp_path / "store")
    prepare_graphs(copy, geometric=True)
    assert load_head(prepare(samples, out=copy, **OPTIONS).path) is None
    assert "open-vocabulary frame graphs" in cli("prepare", "graphs", copy, "--vocabulary").out
    assert first_graph(Store(copy)) == first_graph(store)
    assert first_graph(prepare(samples, out=tmp_path / "like", like=store.path)) == first_graph(store)


def test_a_stopped_step_resumes_and_needs_no_frame_encoder(samples, tmp_path, monkeypatch, capsys):
    options = {"out": tmp_path, "classes": OPTIONS["classes"]}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(vocabulary, "prepare_graphs", lambda *_, **__: 1 / 0)
        prepare(samples, **options)
    assert ("helmet",) in first_graph(prepare(samples, **options)).tuples()
    assert "No captions vote" in capsys.readouterr().err


def test_a_store_of_another_detector_is_refused(toy_store):
    with pytest.raises(InputError, match="the generator needs the regions of google/owlvit"):
        prepare_vocabulary(toy_store)
