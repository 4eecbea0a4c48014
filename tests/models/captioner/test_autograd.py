"""The model is ordinary modules under ordinary autograd, so hooks and pruning work on it."""

from collections import Counter

import pytest
import torch
from torch import nn
from torch.nn.utils import prune

from rgl.models.captioner.regions import ClassLayers
from rgl.training.captioner.objectives import Likelihood
from tests import synthetic


def model_and_loss(*overrides):
    captioner = synthetic.captioner("model.concepts=true", "model.regions.layers=0", *overrides, deviation=None)
    batch, objective = captioner.collator.for_reading([synthetic.example(2)]), Likelihood(captioner, captioner.config)
    return captioner.model, lambda: sum(objective(batch).values())


@pytest.mark.parametrize("overrides", [(), ("model.detector_words=true",)])
def test_hooks_fire_on_every_layer(overrides):
    model, loss = model_and_loss(*overrides)
    layers = {name: module for name, module in model.named_modules() if list(module.parameters(recurse=False))}
    layers = {name: module for name, module in layers.items() if not name.startswith(("frame_", "language_"))}
    fired = Counter()
    for name, module in layers.items():
        module.register_forward_hook(lambda *_, name=name: fired.update([name]))
    loss()
    assert fired.keys() == layers.keys()


def test_a_pruned_model_trains_and_stays_pruned():
    model, loss = model_and_loss()
    layers = [
        module for module in model.modules() if isinstance(module, nn.Linear | nn.GRU | nn.LSTMCell | ClassLayers)
    ]
    pruned = [(layer, name) for layer in layers for name, weight in layer.named_parameters() if weight.dim() > 1]
    for layer, name in pruned:
        weight = getattr(layer, name)
        prune.custom_from_mask(layer, name, torch.arange(weight.shape[1]).expand_as(weight) % 2)
    optimizer, curve = torch.optim.Adam([weight for weight in model.parameters() if weight.requires_grad], 1e-2), []
    for _ in range(4):
        optimizer.zero_grad()
        curve.append(loss())
        curve[-1].backward()
        optimizer.step()
    assert curve[-1] < curve[0] - 1
    assert not any(getattr(layer, name)[:, ::2].any() for layer, name in pruned)
