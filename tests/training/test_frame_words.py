import numpy as np
import pytest
import torch
from PIL import Image

from graph_builders.frames import DetectorSettings
from graph_builders.frames.encoders.text_tower import TextTower
from rgl.core.config import load_config
from rgl.core.errors import InputError
from rgl.data import Sample, prepare
from rgl.data.mixture import Mixture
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
    folder, random = tmp_path_factory.mktemp("frame-words"), np.random.default_rng(0)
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


def test_frame_words_score_as_siglip_does_and_fine_tuning_adds_new_ones(made, run, tmp_path):
    store, samples, options = made
    new = prepare([Sample(samples[0].file, "a zebra", "train")], out=tmp_path, like=run, add_classes=True)
    captioner = start("fine-tuning", load_config(Config, run / "config.yaml"), Mixture(new.path), run)
    words, scorer = captioner.vocabulary.words, captioner.model.decoder.frame_words
    frames = torch.from_numpy(
        np.concatenate([store.features(video).temporal for video in store.videos("train")])
    ).float()
    texts = torch.from_numpy(TextTower(options["frame_encoder"]).embed([f"a photo of a {word}" for word in words]))
    ours, theirs = scorer.embed(frames) @ scorer.vectors.T, torch.nn.functional.normalize(frames) @ texts.T
    ours, theirs = (scores[:, 3:] - scores[:, 2:3] for scores in (ours, theirs))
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
