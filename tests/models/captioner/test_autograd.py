"""The model is ordinary modules under ordinary autograd. The sizes are large enough for training's speed-ups."""

from collections import Counter

import pytest
import torch
from torch import nn
from torch.nn.utils import prune

from rgl.models.captioner.regions import ClassHead
from rgl.training.objectives import Likelihood
from rgl.training.speedups import switch
from tests import synthetic

LARGE = ("model={hidden: 384, attention_dim: 272, concepts: true}", "model.regions.layers=1", "model.temporal.layers=1")
BOTH_WAYS = pytest.mark.parametrize("names", [(), ("word-loop", "gru")], ids=["plain", "speed-ups"])


def large(*overrides):
    captioner = synthetic.captioner(*LARGE, *overrides, deviation=None)
    batch, objective = captioner.collator.for_reading([synthetic.example(2)]), Likelihood(captioner, captioner.config)

    def losses(names=()):
        with switch.speedups(captioner.model, names):
            return objective(batch)

    return captioner.model, losses


def trained(model):
    return [weight for weight in model.parameters() if weight.requires_grad]


def gradients(loss, weights, **options):
    return torch.autograd.grad(loss, weights, materialize_grads=True, **options)


def nodes(tensor):
    seen, waiting = set(), [tensor.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
    return seen


def test_only_the_speed_ups_put_a_custom_function_in_the_graph_and_they_leave_no_trace():
    model, losses = large()
    before = [dict(vars(module)) for module in model.modules()]

    def custom(names):
        return any(
            isinstance(node, torch.autograd.function.BackwardCFunction) for node in nodes(losses(names)["sentence"])
        )

    assert custom(["word-loop"]) and custom(["gru"]) and custom(switch.SPEEDUPS) and not custom(())
    with pytest.raises(KeyError), switch.speedups(model):
        raise KeyError
    assert [vars(module) for module in model.modules()] == before


@BOTH_WAYS
def test_earlier_backward_passes_do_not_change_a_gradient(names):
    model, losses = large()
    weights, encoder = trained(model), model.region_encoder.project[0].weight
    expected, found = {name: gradients(losses()[name], weights) for name in ("sentence", "attention")}, losses(names)
    for name in ("attention", "sentence", "attention"):
        torch.autograd.grad(found["sentence"], encoder, retain_graph=True)
        torch.testing.assert_close(
            gradients(found[name], weights, retain_graph=True), expected[name], atol=1e-4, rtol=1e-3
        )


@BOTH_WAYS
def test_double_backward_gives_the_change_of_the_gradient(names):
    """A Hessian-vector product, against central differences."""
    model, losses = large("model.graph.kind=none")
    torch.manual_seed(0)
    nn.init.normal_(model.context.bias)  # It starts at 0, where a ReLU has no derivative.
    weights = trained(model.double())
    direction = [torch.randn_like(weight) for weight in weights]

    def total(names):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(torch.Tensor, "float", torch.Tensor.double)
            return sum(losses(names).values())

    first = gradients(total(names), weights, create_graph=True)
    found = gradients(sum((own * along).sum() for own, along in zip(first, direction, strict=True)), weights)
    sides = []
    for step in (1e-8, -2e-8):
        for weight, along in zip(weights, direction, strict=True):
            weight.data += step * along
        sides.append(gradients(total(()), weights))
    expected = [(after - before) / 2e-8 for after, before in zip(*sides, strict=True)]
    assert sum(own.abs().max() > 0.1 for own in expected) > 0.8 * len(expected)
    torch.testing.assert_close(list(found), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Full backward hook is firing")
@pytest.mark.parametrize("overrides", [(), ("model.detector_words=true",)])
def test_hooks_fire_on_every_layer(overrides):
    model, losses = large(*overrides)
    layers = {name: module for name, module in model.named_modules() if list(module.parameters(recurse=False))}
    layers = {name: module for name, module in layers.items() if not name.startswith(("frame_", "language_"))}
    forward, backward = Counter(), Counter()
    for name, module in layers.items():
        module.register_forward_hook(lambda *_, name=name: forward.update([name]))
        if isinstance(module, nn.Linear):
            module.register_full_backward_hook(lambda *_, name=name: backward.update([name]))
    sum(losses().values()).backward()
    assert forward.keys() == layers.keys()
    assert backward.keys() == {name for name, module in layers.items() if isinstance(module, nn.Linear)}
    assert sum(name.startswith("decoder.") for name in backward) >= 17


def test_a_hook_can_replace_a_layers_output():
    model, losses = large()
    before = losses()["sentence"]
    model.decoder.first_states.register_forward_hook(lambda _, __, output: 0 * output)
    hooked = losses()["sentence"]
    model.decoder.first_states.weight.data.zero_()
    assert before != hooked == losses()["sentence"]


def test_a_pruned_model_trains_and_stays_pruned():
    model, losses = large()
    layers = [module for module in model.modules() if isinstance(module, nn.Linear | nn.GRU | nn.LSTMCell | ClassHead)]
    pruned = [(own, name) for own in layers for name, weight in own.named_parameters() if weight.dim() > 1]
    for layer, name in pruned:
        prune.custom_from_mask(
            layer, name, torch.arange(getattr(layer, name).shape[1]).expand_as(getattr(layer, name)) % 2
        )
    optimizer, curve = torch.optim.Adam(trained(model), 1e-3, fused=True), []
    start = model.decoder.first_states.weight.detach().clone()
    for _ in range(4):
        optimizer.zero_grad()
        curve.append(sum(losses().values()))
        curve[-1].backward()
        optimizer.step()
    assert (
        curve[-1] < curve[0] - 1
        and curve == sorted(curve, reverse=True)
        and not torch.equal(model.decoder.first_states.weight, start)
    )
    assert not any(getattr(layer, name)[:, ::2].any() for layer, name in pruned)
