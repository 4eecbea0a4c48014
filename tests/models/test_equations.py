import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from rgl.core.ragged import Ragged
from rgl.data.records import Sentence
from rgl.models import cpu, regions, reuse, scores, strassen
from rgl.training.objectives import Likelihood
from tests import synthetic
from tests.models import naive

LOSSES = ["sentence", "mapping", "attention", "grounding", "classification"]


def gradients(model, loss):
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    found = torch.autograd.grad(loss, list(weights.values()), allow_unused=True, materialize_grads=True)
    return dict(zip(weights, found, strict=True))


def sums(captioner, examples):
    return Likelihood(captioner, captioner.config)(captioner.collator.for_reading(examples))


@pytest.fixture(scope="module")
def by_the_papers():
    captioner = synthetic.captioner()
    each = [naive.losses(captioner, example) for example in synthetic.examples()]
    losses = {name: sum(own[name] for own in each) for name in LOSSES}
    return captioner, losses, gradients(captioner.model, sum(losses.values()))


@pytest.mark.parametrize("name", LOSSES)
def test_each_loss_is_the_papers(by_the_papers, name):
    captioner, expected, _ = by_the_papers
    assert expected[name] > 1
    torch.testing.assert_close(sums(captioner, synthetic.examples())[name], expected[name], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("threshold", [1, math.inf], ids=["large", "small"])
def test_the_tuned_paths_give_the_naive_losses_and_gradients(by_the_papers, monkeypatch, threshold):
    captioner, losses, expected = by_the_papers
    monkeypatch.setattr(reuse, "LEAST_TAPED", threshold)
    monkeypatch.setattr(regions, "_ROWS_AT_ONCE", threshold)
    monkeypatch.setattr(strassen, "LEAST_SIDE", threshold)
    monkeypatch.setattr(scores, "LEAST_AS_POWERS", threshold)
    monkeypatch.setattr(cpu, "_LARGE_WEIGHT", threshold)
    found = sums(captioner, synthetic.examples())
    torch.testing.assert_close(found, losses, rtol=1e-4, atol=1e-4)
    assert all(expected[name].any() for name in expected if not name.startswith("frame_encoder."))
    torch.testing.assert_close(gradients(captioner.model, sum(found.values())), expected, rtol=2e-3, atol=2e-3)


def test_taped_attention_has_autograds_gradients_with_several_queries():
    torch.manual_seed(0)
    keys, queries, vector = (torch.randn(*shape, requires_grad=True) for shape in [(3, 4, 5), (3, 2, 5), (5,)])

    def through(kind):
        operand = kind(keys)
        steps = [operand.mix(operand.scores(queries[:rows], vector).softmax(-1)) for rows in (3, 2, 2)]
        return torch.autograd.grad(sum(step.square().sum() for step in steps), [keys, queries, vector])

    torch.testing.assert_close(through(reuse.TapedOperand), through(reuse.Operand))


@pytest.mark.parametrize(("key_size", "query_size"), [(1, 1), (8, 100), (100, 100)])
def test_scores_in_chunks_are_those_of_tanh_even_when_it_saturates(monkeypatch, key_size, query_size):
    monkeypatch.setattr(scores, "LEAST_AS_POWERS", 0)
    monkeypatch.setattr(scores, "_CACHED_VALUES", 80)
    torch.manual_seed(0)
    inputs = [key_size * torch.randn(4, 4, 5), query_size * torch.randn(3, 2, 5), torch.randn(5)]
    keys, queries, vector = (tensor.requires_grad_() for tensor in inputs)
    ours = reuse.TapedOperand(keys).scores(queries, vector)
    plain, grad = (keys[:3, None] + queries[:, :, None]).tanh() @ vector, torch.randn(3, 2, 4)
    torch.testing.assert_close(*((own, torch.autograd.grad(own, inputs, grad)) for own in (ours, plain)))


def test_segments_encoded_a_few_at_a_time_are_those_encoded_together(monkeypatch):
    torch.manual_seed(0)
    model = synthetic.captioner().model
    groups = Ragged.of([3, 0, 2, 9, 0, 5])
    inputs = torch.randn(19, model.shapes.region_dim), torch.rand(19, 5), groups
    together = model.region_encoder(*inputs)
    monkeypatch.setattr(regions, "_ROWS_AT_ONCE", 12)
    torch.testing.assert_close(model.region_encoder(*inputs), together)


def test_mixed_precision_gives_nearly_the_same_gradients(monkeypatch):
    monkeypatch.setattr(reuse, "LEAST_TAPED", 0)
    monkeypatch.setattr(scores, "LEAST_AS_POWERS", 0)
    monkeypatch.setattr(strassen, "LEAST_SIDE", 1)
    monkeypatch.setattr(cpu, "_LARGE_WEIGHT", 0)
    captioner = synthetic.captioner()
    exact = gradients(captioner.model, sum(sums(captioner, synthetic.examples()).values()))
    with torch.autocast("cpu", torch.bfloat16):
        loss = sum(sums(captioner, synthetic.examples()).values())
    flat = [torch.cat([part.flatten() for part in own.values()]) for own in (exact, gradients(captioner.model, loss))]
    assert 0.9 < torch.cosine_similarity(*flat, dim=0) < 1


def test_self_attention_with_equal_groups_is_the_naive_one():
    torch.manual_seed(0)
    layer, rows = regions.SelfAttention(8, 2, 6, 0.0), torch.randn(6, 8)
    expected = torch.stack([row for group in rows.split(3) for row in naive.self_attend(layer, group)])
    torch.testing.assert_close(layer(rows, Ragged.of([3, 3])), expected)


def test_the_classifier_is_owl_vits_class_head():
    from transformers import OwlViTConfig
    from transformers.models.owlvit.modeling_owlvit import OwlViTClassPredictionHead

    torch.manual_seed(0)
    theirs = OwlViTClassPredictionHead(OwlViTConfig(text_config={"hidden_size": 8}, vision_config={"hidden_size": 12}))
    features, words = torch.randn(5, 12), torch.nn.functional.normalize(torch.randn(3, 8))
    head = {"class_weight": words, "class_bias": torch.zeros(3)}
    for name, layer in (("embed", theirs.dense0), ("shift", theirs.logit_shift), ("scale", theirs.logit_scale)):
        head |= {f"{name}_weight": layer.weight, f"{name}_bias": layer.bias}
    ours = regions.RegionClassifier({name: list(tensor.shape) for name, tensor in head.items()}, "cosine")
    ours.head.load_state_dict(head)
    torch.testing.assert_close(ours(features)[1], theirs(features, words, None)[0], rtol=1e-4, atol=1e-4)


def test_the_total_is_the_weighted_sum_of_means():
    captioner = synthetic.captioner("loss={attention: 0.2, grounding: 0.3, classification: 0.5, mapping: 0.7}")
    objective, batch = Likelihood(captioner, captioner.config), captioner.collator.for_reading(synthetic.examples())
    own, count = objective(batch), batch.counts
    expected = own["sentence"] / count["words"] + 0.7 * own["mapping"] / count["node types"]
    expected += (0.2 * own["attention"] + 0.3 * own["grounding"]) / count["matches"]
    torch.testing.assert_close(
        objective.means(own, count)["loss"], expected + 0.5 * own["classification"] / count["regions"]
    )


def test_any_positive_is_the_log_of_the_matching_regions_weight():
    captioner = synthetic.captioner("loss.positives=any")
    batch = captioner.collator.for_reading(synthetic.examples())
    targets, trace = batch.targets, captioner.model.read(captioner.model.encode(batch), batch)
    words = zip(targets.sentences, targets.steps, targets.positive, targets.candidates, strict=True)
    expected = sum(-trace.attention[s, t][own].softmax(0)[gamma[own]].sum().log() for s, t, gamma, own in words)
    torch.testing.assert_close(sums(captioner, synthetic.examples())["attention"], expected)


@pytest.mark.parametrize("lacking", ["boxes", "proposals"])
def test_a_batch_with_no_matched_word_has_grounding_losses_of_zero(lacking):
    captioner, example = synthetic.captioner(), synthetic.example(0, segments=1)
    if lacking == "boxes":
        segment = replace(example.video.segments[0], sentences=(Sentence("a dog", ("a", "dog")),))
        example = replace(example, video=replace(example.video, segments=(segment,)))
    else:
        np.copyto(example.features.regions[0].mask, False)
    losses = sums(captioner, [example])
    assert [losses[name].item() for name in LOSSES[2:]] == [0, 0, 0]
    assert all(own.isfinite().all() for own in gradients(captioner.model, sum(losses.values())).values())
