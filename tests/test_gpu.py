"""On a GPU, the model computes what it does on the CPU, and every stage trains in every precision."""

import warnings
from pathlib import Path

import pytest
import torch

from rgl.core.batch import to_device
from rgl.evaluation import evaluate
from rgl.models.captioner.config import SearchConfig
from rgl.training import train
from rgl.training.captioner.objectives import Likelihood
from tests import synthetic
from tests.models.grounder.test_network import answer, untrained

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

STORE, RUN = (Path(__file__).parent / "fixtures" / name for name in ("store-v1", "run-v1"))
VARIANTS = ["model.graph.kind=refined", "model.graph.attend=nodes", "model.graph.kind=none", "model.graph.kind=oracle"]


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


def losses_and_gradients(variant, device):
    captioner = synthetic.captioner(variant)
    model = captioner.model.to(device).train()
    batch = to_device(captioner.collator.for_reading(synthetic.examples()), torch.device(device))
    losses = Likelihood(captioner, captioner.config)(batch)
    sum(losses.values()).backward()
    return losses | {name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None}


@pytest.mark.parametrize("variant", VARIANTS)
def test_losses_and_gradients_are_the_cpus(variant):
    on_gpu, on_cpu = (losses_and_gradients(variant, device) for device in ("cuda", "cpu"))
    torch.testing.assert_close(on_gpu, on_cpu, check_device=False, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("search", [SearchConfig(), SearchConfig(beam=3, block_repeats=2)])
def test_sentences_are_the_cpus(search):
    captioner = synthetic.captioner()

    def written(device):
        captioner.model.to(device)
        return [caption.words for paragraph in captioner.write(synthetic.examples(), search) for caption in paragraph]

    assert written("cuda") == written("cpu")


@pytest.mark.parametrize("beam", [1, 3])
def test_the_waits_for_the_gpu_do_not_grow_with_the_words(beam, recwarn):
    captioner = synthetic.captioner()
    captioner.model.cuda()

    def waits(words):
        recwarn.clear()
        torch.cuda.set_sync_debug_mode("warn")
        try:
            captioner.write(synthetic.examples(), SearchConfig(beam=beam, max_words=words))
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return sum("called a synchronizing" in str(warning.message) for warning in recwarn)

    warnings.simplefilter("always")
    waits(2)
    assert 0 < waits(4) == waits(12)


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_every_stage_trains(precision, tmp_path):
    config, first, second, third = RUN / "config.yaml", *(tmp_path / name for name in "123")
    options = {"epochs": 10, "overrides": [f"train.precision={precision}", "train.batch_size=1"]}
    train("language", config, STORE, first, **options)
    train("visual-mapping", config, STORE, second, init=first, **options)
    train("self-critical", config, STORE, third, init=second, **options | {"epochs": 1})
    assert evaluate(third, STORE, "val")["BLEU-1"] > 30


def test_the_grounders_answers_are_the_cpus():
    on_gpu, on_cpu = (answer(untrained(device), range(3)) for device in ("cuda", "cpu"))
    assert on_gpu.attributes + on_gpu.relations == pytest.approx(on_cpu.attributes + on_cpu.relations, abs=1e-3)
    assert [node.box for node in on_gpu.nodes] == [pytest.approx(node.box, abs=1e-3) for node in on_cpu.nodes]
