from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.utils import get_total_norm

from rgl.data.records import Sentence
from rgl.models.captioner import regions
from rgl.training.captioner.objectives import BatchPiece, Likelihood
from tests import synthetic
from tests.models.captioner import naive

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
    losses = {name: sum(part[name] for part in each) for name in LOSSES}
    return captioner, losses, gradients(captioner.model, sum(losses.values()))


@pytest.mark.parametrize("name", LOSSES)
def test_each_loss_is_the_papers(by_the_papers, name):
    captioner, expected, _ = by_the_papers
    assert expected[name] > 1
    torch.testing.assert_close(sums(captioner, synthetic.examples())[name], expected[name], rtol=1e-4, atol=1e-4)


def test_the_gradients_are_the_naive_ones(by_the_papers):
    captioner, losses, expected = by_the_papers
    found = sums(captioner, synthetic.examples())
    assert not found.pop("graph_share").requires_grad
    torch.testing.assert_close(found, losses, rtol=1e-4, atol=1e-4)
    assert all(expected[name].any() for name in expected if not name.startswith("frame_encoder."))
    torch.testing.assert_close(gradients(captioner.model, sum(found.values())), expected, rtol=2e-3, atol=2e-3)


def test_bfloat16_gives_each_layer_nearly_the_gradient_of_float32():
    """With weights of the size that training starts from. The other tests' are large, and magnify any rounding."""
    captioner = synthetic.captioner("model={hidden: 32, attention_dim: 16}", "model.graph.kind=none", deviation=None)
    exact = gradients(captioner.model, sum(sums(captioner, synthetic.examples()).values()))
    with torch.autocast("cpu", torch.bfloat16):
        loss = sum(sums(captioner, synthetic.examples()).values())
    rounded = gradients(captioner.model, loss)
    whole, error = (
        get_total_norm(values) for values in (exact.values(), [rounded[name] - exact[name] for name in exact])
    )
    assert 0 < error < 0.05 * whole  # That is a cosine above 0.998.
    for name, gradient in exact.items():  # A gradient whose terms all but cancel is held to the size of the others.
        assert (rounded[name] - gradient).norm() < 0.1 * gradient.norm() + 1e-4 * whole, name


def test_self_attention_with_equal_groups_is_the_naive_one():
    torch.manual_seed(0)
    layer, rows = regions.SelfAttention(8, 2, 6, 0.0), torch.randn(6, 8)
    expected = torch.stack([row for group in rows.split(3) for row in naive.self_attend(layer, group)])
    torch.testing.assert_close(layer(rows.view(2, 3, 8)).flatten(0, 1), expected)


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
    sums, count = objective(batch), batch.counts
    expected = sums["sentence"] / count["words"] + 0.7 * sums["mapping"] / count["node types"]
    expected += (0.2 * sums["attention"] + 0.3 * sums["grounding"]) / count["matches"]
    torch.testing.assert_close(
        objective.means(BatchPiece(batch, count))["loss"], expected + 0.5 * sums["classification"] / count["regions"]
    )


def test_any_positive_is_the_log_of_the_matching_regions_weight():
    captioner = synthetic.captioner("loss.positives=any")
    batch = captioner.collator.for_reading(synthetic.examples())
    targets, trace = batch.targets, captioner.model.read(captioner.model.encode(batch), batch)
    words = zip(targets.sentences, targets.steps, targets.positive, targets.candidates, strict=True)
    expected = sum(-trace.attention[s, t][seen].softmax(0)[gamma[seen]].sum().log() for s, t, gamma, seen in words)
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
    assert all(gradient.isfinite().all() for gradient in gradients(captioner.model, sum(losses.values())).values())
