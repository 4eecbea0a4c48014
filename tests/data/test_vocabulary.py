import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import rgl
from graph_builders.frames import DetectorSettings, FrameVocabulary
from graph_builders.frames.encoders.text_tower import TextTower
from rgl.core.config import load_config
from rgl.core.errors import InputError
from rgl.data import Sample, Store, prepare, prepare_graphs
from rgl.data.features import load_head
from rgl.data.mixture import Mixture
from rgl.data.preparation import vocabulary
from rgl.inference import detect
from rgl.training import train
from rgl.training.captioner.config import Config
from rgl.training.captioner.stages import start
from tests.data import small_msr_vtt
from tests.graph_builders.frames import tiny_networks
from tests.graph_builders.frames.test_owlvit import write_model

SENTENCES = ["a man in a red hat is cooking", "a dog is running in a cartoon", "a woman holds a pot in a kitchen"]
QUICK = {"overrides": [*small_msr_vtt.NARROW, "model.frame_words=true"], "epochs": 1}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("vocabulary"), np.random.default_rng(0)
    tiny_networks.write(folder / "siglip", "siglip")
    samples = [Sample(folder / f"{n}.png", SENTENCES[n % 3], "train" if n < 6 else "val") for n in range(8)]
    for sample in samples:
        Image.fromarray(random.integers(256, size=(2, 2, 3), dtype=np.uint8)).resize((32, 32)).save(sample.file)
    samples[-1] = Sample(samples[-1].file, "a zebra", "val")
    settings = DetectorSettings(model=str(write_model(folder / "owl", 0)), size=32, regions=2)
    options = {"detector": settings, "frame_encoder": str(folder / "siglip")}
    return prepare(samples, out=folder / "store", **options), samples, options


@pytest.fixture(scope="module")
def run(made):
    store = made[0].path
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rgl.training.captioner.logs.Log.plot", lambda log: None)
        train("language", "rgl-video", store, store.parent / "language", **QUICK)
        train("visual-mapping", None, store, store.parent / "run", init=store.parent / "language", **QUICK)
    return store.parent / "run"


def graphs_in(store):
    return [store.frame_graphs(video)[0][0] for split in store.splits for video in store.videos(split)]


def test_a_store_without_boxes_gets_a_vocabulary_that_its_run_uses_too(made, run, tmp_path, cli):
    store, samples, _ = made
    assert set(load_head(store.path).words.nouns) == {"man", "hat", "dog", "woman", "pot", "kitchen", "cartoon"}
    assert {item.region is None for graph in graphs_in(store) for item in graph.objects} == {True, False}
    model = rgl.load(run)
    for sample, stored in zip(samples, graphs_in(store), strict=True):
        assert model.describe(sample.file).segments[0].graphs[0].graph.tuples() == stored.tuples()
    sample, stored = next(
        (s, g) for s, g in zip(samples, graphs_in(store), strict=True) if g.objects[-1].region is None
    )
    assert detect(sample.file, run).tuples() == stored.tuples()
    printed = cli("detect", sample.file, "--model", run, "--json", "--picture", tmp_path).out
    assert json.loads(printed)["objects"][-1].items() >= {"whole_frame": True, "box": [0, 0, 32, 32]}.items()
    tracked = detect(sample.file, run, track=True)
    assert {item.label for item in tracked.objects} <= {own.label for own in stored.objects if own.region is not None}


def test_a_finished_store_keeps_its_kind_of_graphs_until_another_is_asked_for(made, tmp_path, cli):
    store, samples, options = made
    copy = shutil.copytree(store.path, tmp_path / "store")
    prepare_graphs(copy, geometric=True)
    assert load_head(prepare(samples, out=copy, **options).path) is None
    assert "zero-shot frame graphs" in cli("prepare", "graphs", copy, "--vocabulary").out
    assert graphs_in(Store(copy)) == graphs_in(store)
    assert graphs_in(prepare(samples, out=tmp_path / "like", like=store.path)) == graphs_in(store)


def test_a_stopped_step_resumes_and_a_vocabulary_grows_with_train(made, tmp_path, monkeypatch):
    _, samples, options = made
    options = {"out": tmp_path, "detector": options["detector"], "classes": ["man"]}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(vocabulary, "prepare_graphs", lambda *_, **__: 1 / 0)
        prepare(samples[:1], **options)
    first = load_head(prepare(samples[:1], **options).path)
    assert (first.words.names, first.frame_encoder) == (("hat", "man"), None)
    assert "pot" in load_head(prepare(samples, **options).path).words.names


def test_a_store_of_another_detector_is_refused(toy_store):
    with pytest.raises(InputError, match="needs OWL-ViT's regions"):
        vocabulary.prepare_vocabulary(toy_store)
    with pytest.raises(InputError, match="is damaged or missing"):
        FrameVocabulary.load(toy_store)


def test_frame_words_score_as_siglip_does_and_fine_tuning_adds_new_ones(made, run, tmp_path):
    store, samples, options = made
    new = prepare([Sample(samples[0].file, "a zebra", "train")], out=tmp_path, like=run, add_classes=True)
    captioner = start("fine-tuning", load_config(Config, run / "config.yaml"), Mixture(new.path), run)
    words, scorer = captioner.vocabulary.words, captioner.model.decoder.frame_words
    frames = torch.from_numpy(np.concatenate([store.features(own).temporal for own in store.videos("train")])).float()
    texts = torch.from_numpy(TextTower(options["frame_encoder"]).embed([f"a photo of a {word}" for word in words]))
    ours, theirs = scorer.embed(frames) @ scorer.vectors.T, torch.nn.functional.normalize(frames) @ texts.T
    ours, theirs = (own[:, 3:] - own[:, 2:3] for own in (ours, theirs))
    assert words[-1] == "zebra" and torch.cosine_similarity(ours, theirs, dim=0).min() > 0.98


def test_a_later_run_embeds_no_word_again(made, tmp_path, monkeypatch):
    monkeypatch.setattr("rgl.training.captioner.stages.user_cache_path", lambda _: tmp_path)
    config = load_config(Config, "rgl-video", QUICK["overrides"])
    first = start("language", config, Mixture(made[0].path), None).model.decoder
    monkeypatch.setattr(TextTower, "_encode", None)
    second = start("language", config, Mixture(made[0].path), None).model.decoder
    assert torch.equal(first.frame_words.vectors, second.frame_words.vectors)


def test_frame_words_need_siglip(toy_store, tmp_path):
    with pytest.raises(InputError, match=r"--set model\.frame_words=false"):
        train("language", "rgl-video", toy_store, tmp_path, **QUICK)
