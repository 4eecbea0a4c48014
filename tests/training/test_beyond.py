"""`rgl-plus`, with a tiny OWL-ViT."""

from collections import Counter

import pytest
import torch

from graph_builders.frames import DetectorSettings, load_detector
from rgl.core.errors import InputError
from rgl.data import Store
from rgl.data.mixture import TrainingSplit
from rgl.data.preparation.writer import write_store
from rgl.inference.captioner import Captioner
from rgl.training import train
from rgl.training.captioner.objectives import Likelihood
from tests import synthetic
from tests.data import small_flickr
from tests.graph_builders.frames.test_owlvit import write_model

QUICK = {"epochs": 1, "overrides": ["model={hidden: 16, word_dim: 8, graph: {dim: 8}}", "text.min_count=1"]}


def test_the_detectors_word_vectors_are_fetched_once_and_last_through_every_stage(tmp_path, monkeypatch):
    detector = DetectorSettings(model=str(write_model(tmp_path / "owlvit", seed=0)), size=48, regions=4)
    store, first, second, third = (tmp_path / name for name in ("store", "1", "2", "3"))
    write_store(small_flickr.read(small_flickr.write_flickr(tmp_path / "flickr"), detector=detector), store)
    train("language", "rgl-plus", store, first, **QUICK)
    monkeypatch.delattr("rgl.training.captioner.stages.load_detector")
    train("visual-mapping", "rgl-plus", store, second, init=first, **QUICK)
    train("self-critical", None, store, third, init=second, epochs=1)

    captioner = Captioner.load(third)
    words, vectors = captioner.vocabulary.words, captioner.model.decoder.detector_words.vectors
    embedded = torch.from_numpy(load_detector(detector, words).class_transfer()["class_weight"])
    assert torch.cosine_similarity(vectors, embedded - embedded.mean(0))[2:].min() > 0.999
    assert '"concepts"' in (second / "log.jsonl").read_text()


def test_another_detectors_store_is_refused_with_the_mend(photo_run, tmp_path):
    with pytest.raises(InputError, match=r"--set model\.detector_words=false"):
        train("language", "rgl-plus", photo_run[0], tmp_path / "run", **QUICK)
    assert not (tmp_path / "run").exists()


def test_full_balance_gives_every_class_the_same_total_weight(toy_store):
    store, captioner = Store(toy_store), synthetic.captioner("loss.balance=1")
    captioner.recipe = store.recipe
    sentences = [s for video in store.videos("train") for segment in video.segments for s in segment.sentences]
    boxed = Counter(mention.label for sentence in sentences for mention in sentence.mentions if mention.boxes)
    counts = torch.tensor([max(boxed[name], 1) for name in store.recipe.classes])
    assert len(set(counts.tolist())) > 1
    totals = Likelihood(captioner, captioner.config, [TrainingSplit(store)]).class_weights * counts
    torch.testing.assert_close(totals, counts.float().mean().expand(len(counts)))
