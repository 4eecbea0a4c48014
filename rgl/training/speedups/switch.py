"""Turning the speed-ups on for one forward pass."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from rgl.models.captioner.attention import Attention
from rgl.models.captioner.decoder import Decoder
from rgl.models.captioner.model import Model
from rgl.models.captioner.regions import SelfAttention
from rgl.training.speedups.chunks import encode_in_chunks
from rgl.training.speedups.dropout import dropout
from rgl.training.speedups.gru import run_gru
from rgl.training.speedups.operand import SharedKeys, SharedMatrices
from rgl.training.speedups.products import HalfMatrix

SPEEDUPS = ("word-loop", "gru", "fused-attention", "dropout", "chunks")
HALF_PRODUCTS = "half-products"
"""Not among `SPEEDUPS`, as it rounds: `train.half_products` asks for it."""
LEAST_SHARED = 100_000
"""For a tensor of fewer values, the Python of sharing it costs more than the traffic that it saves."""


@contextmanager
def speedups(model: Model, names: Collection[str] = SPEEDUPS) -> Iterator[None]:
    """Use these speed-ups in the block, in which the weights must not change. Afterwards the model is as it was."""
    with ExitStack() as stack:
        for module, attribute, value in _replacements(model, names):
            stack.callback(_restore, module, attribute, vars(module).get(attribute))
            setattr(module, attribute, value)
        yield


def _replacements(model: Model, names: Collection[str]) -> Iterator[tuple[nn.Module, str, Any]]:
    if "fused-attention" in names:
        yield from ((layer, "fused", True) for layer in model.modules() if isinstance(layer, SelfAttention))
    if model.decoder.output.weight.device.type != "cpu":
        return
    if "dropout" in names:
        yield from ((own, "forward", partial(dropout, own)) for own in model.modules() if type(own) is nn.Dropout)
    if "chunks" in names and model.region_encoder is not None:
        yield model.region_encoder, "forward", partial(encode_in_chunks, model.region_encoder)
    gru = None if model.temporal_encoder is None else model.temporal_encoder.gru
    if "gru" in names and gru is not None and 3 * gru.hidden_size**2 >= LEAST_SHARED:
        yield gru, "forward", partial(run_gru, gru)
    if "word-loop" in names:
        yield from _word_loop(model.decoder)
    if HALF_PRODUCTS in names:
        yield from _half_products(model)


def _half_products(model: Model) -> Iterator[tuple[nn.Module, str, Any]]:
    matrix = cache(HalfMatrix)

    def linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
        outputs = matrix(layer.weight)(inputs.flatten(0, -2))
        outputs = outputs if layer.bias is None else outputs.add_(layer.bias)
        return outputs.view(*inputs.shape[:-1], layer.out_features)

    layers = (layer for layer in model.modules() if type(layer) is nn.Linear and layer.weight.numel() >= LEAST_SHARED)
    yield from ((layer, "forward", partial(linear, layer)) for layer in layers)


def _word_loop(decoder: Decoder) -> Iterator[tuple[nn.Module, str, Any]]:
    attentions = [module for module in decoder.modules() if isinstance(module, Attention)]
    layers = [decoder.first_states, decoder.second_states, *decoder.second_sources.values()]
    layers += [*(own.query for own in attentions), *(decoder.selection.children() if decoder.selection else ())]
    shared_keys = cache(SharedKeys)
    operand = cache(lambda tensor: SharedMatrices(tensor if tensor.dim() == 3 else tensor.T[None]))

    def linear(layer: nn.Linear, inputs: Tensor) -> Tensor:
        if not _gains(layer.weight):
            return type(layer).forward(layer, inputs)
        outputs = operand(layer.weight)(inputs.flatten(0, -2)[None]).view(*inputs.shape[:-1], -1)
        return outputs if layer.bias is None else outputs + layer.bias

    def scores(attention: Attention, queries: Tensor, keys: Tensor) -> Tensor:
        if _gains(keys) and queries.shape[1] == 1:
            return shared_keys(keys, attention.vector)(queries)
        return Attention.scores(attention, queries, keys)

    def weighted_sum(attention: Attention, weights: Tensor, values: Tensor) -> Tensor:
        return operand(values)(weights) if _gains(values) else Attention.weighted_sum(attention, weights, values)

    yield from ((layer, "forward", partial(linear, layer)) for layer in layers if type(layer) is nn.Linear)
    yield from ((attention, "scores", partial(scores, attention)) for attention in attentions)
    yield from ((attention, "weighted_sum", partial(weighted_sum, attention)) for attention in attentions)


def _gains(tensor: Tensor) -> bool:
    return torch.is_grad_enabled() and tensor.requires_grad and tensor.numel() >= LEAST_SHARED


def _restore(module: nn.Module, attribute: str, before: Any) -> None:
    if before is None:
        delattr(module, attribute)
    else:
        setattr(module, attribute, before)
