"""The two aids to training on few clips with many captions: drawing by consensus, and noise on the features."""

from collections import Counter
from functools import partial

import pytest
import torch

from rgl.core.config import load_config
from rgl.data import prepare
from rgl.data.batch.loader import load_example
from rgl.data.batch.schedule import MixedBatcher
from rgl.data.mixture import Mixture
from rgl.metrics.ngrams import CiderD, consensus
from rgl.training.captioner.config import Config
from rgl.training.captioner.consensus import sentence_chances
from rgl.training.captioner.stages import start
from tests.data import small_msr_vtt as small

PLAIN = [*small.NARROW, "model={dropout: 0, feature_noise: 0, graph: {kind: none}}"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return Mixture(prepare("msr-vtt", small.write_release(folder), folder / "store", limit=4, **small.OPTIONS).path)


def test_a_sentences_consensus_is_its_cider_against_the_others():
    texts = [["a dog runs home", "a dog runs off", "a cat sits down"], [], ["two men talk on", "two men sing on"]]
    items = [[text.split() for text in item] for item in texts]
    cider = CiderD(items)  # Clipping and lengths play no part in these sentences.
    for sentences, found in zip(items, consensus(items), strict=True):
        for at, sentence in enumerate(sentences):
            others = sentences[:at] + sentences[at + 1 :]
            assert found[at] == pytest.approx(cider.score([sentence], [others])[0] * len(others) * 4 / 10)


def test_sentences_that_the_others_agree_with_are_read_most(data):
    def reads(**options):
        schedule = MixedBatcher(data.with_pixels, batch_size=9, seed=0, sentences=1, **options)
        return Counter(place for number in range(300) for place in schedule.epoch(number)[0].choose(3, 0, 0))

    assert reads() == {0: 100, 1: 100, 2: 100}
    drawn = reads(chances=partial(sentence_chances, power=2))  # Only the first caption lacks "a circle".
    assert 0 < drawn[0] < 50 < min(drawn[1], drawn[2])


def model_and_batch(data, *settings):
    captioner = start("captioning", load_config(Config, "rgl-video", [*PLAIN, *settings]), data, None)
    example = load_example(data.main, data.main.videos("train")[0], captioner.collator, language=False)
    return captioner.model, captioner.collator.for_reading([example])


def test_features_get_noise_in_training_only(data):
    (plain, batch), (noisy, _) = (model_and_batch(data, f"model.feature_noise={noise}") for noise in (0, 1))
    expected = plain.train().encode(batch)
    for training in (True, False):
        found = noisy.train(training).encode(batch)
        same = [torch.equal(found.memories[name].values, memory.values) for name, memory in expected.memories.items()]
        assert [torch.equal(found.summary, expected.summary), *same] == [not training] * 3
