"""A Bi-GRU for CPUs, where PyTorch's own builds a full-size gradient of the weights and inputs at every step.

Both directions take each step together, as a batch of two products, and so on a core each.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import Function, once_differentiable
from torch.nn import functional


def run_gru(gru: nn.GRU, rows: Tensor, lengths: Sequence[int]) -> Tensor:
    """The bidirectional `gru` on rows [N, dim], which hold sequences of these lengths one after another."""
    counts = torch.tensor(lengths)
    ends = counts.cumsum(0)
    counts, longest_first = counts.sort(descending=True, stable=True)
    ends = ends[longest_first]
    live = torch.arange(max(lengths))[:, None] < counts
    step, sequence = live.nonzero().T
    orders = [(ends - counts)[sequence] + step, ends[sequence] - 1 - step]  # The rows as each direction reads them.
    for layer in range(gru.num_layers):
        input_weights, input_biases, weights, biases = (
            [getattr(gru, f"{kind}_l{layer}{way}") for way in ("", "_reverse")]
            for kind in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
        )
        read = [rows.index_select(0, order) for order in orders]
        inputs = torch.stack(list(map(functional.linear, read, input_weights, input_biases)))
        states = _Recurrence.apply(inputs, torch.stack(weights), torch.stack(biases), live.sum(1).tolist())
        rows = torch.cat([own.index_select(0, order.argsort()) for own, order in zip(states, orders, strict=True)], 1)
    return rows


class _Recurrence(Function):
    """From the inputs' part of the gates [2, N, 3H] to the states [2, N, H]. Step t has the next `sizes[t]` rows."""

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, sizes: list[int]) -> Tensor:
        dim, transposed = weight.shape[2], weight.mT.contiguous()
        gates, news = inputs + bias[:, None], inputs[..., 2 * dim :].clone()
        gates[..., 2 * dim :] = bias[:, None, 2 * dim :]
        states, state = torch.empty_like(news), news.new_zeros(2, sizes[0], dim)
        parts = (gates, gates[..., : 2 * dim], *gates.chunk(3, -1), news, states)
        for all_gates, both, reset, update, recalled, new, out in _steps(parts, sizes):
            state = state[:, : out.shape[1]]
            all_gates.add_(torch.bmm(state, transposed))
            both.sigmoid_()
            state = torch.lerp(new.addcmul_(reset, recalled).tanh_(), state, update, out=out)
        ctx.sizes = sizes
        ctx.save_for_backward(weight, gates, news, states)
        return states

    @staticmethod
    @torch.amp.custom_bwd(device_type="cpu")
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (weight, gates, new, states), sizes = ctx.saved_tensors, ctx.sizes
        reset, update, recalled = gates.chunk(3, -1)
        earlier = [own[:, :size] for own, size in zip(states.split(sizes, 1), sizes[1:], strict=False)]
        before = torch.cat([torch.zeros_like(states[:, : sizes[0]]), *earlier], 1)
        # A state's derivatives by its gates are known for all steps at once. The loop only scales them.
        by_new = (1 - update) * (1 - new.square())
        by_recalled = by_new * reset
        slopes = [by_recalled * recalled * (1 - reset), (before - new) * update * (1 - update), by_recalled]
        gate_grad, grad = torch.stack(slopes, 2), grad.clone()
        carried = grad[:, :0]
        for own, own_gates, kept in reversed(_steps((grad, gate_grad, update), sizes)):
            own[:, : carried.shape[1]].add_(carried)
            carried = torch.bmm(own_gates.mul_(own[:, :, None]).flatten(2), weight).addcmul_(own, kept)
        weight_grad, bias_grad = gate_grad.flatten(2).mT @ before, gate_grad.flatten(2).sum(1)
        gate_grad[:, :, 2] = by_new * grad
        return gate_grad.flatten(2), weight_grad, bias_grad, None


def _steps(tensors: Sequence[Tensor], sizes: list[int]) -> list[tuple[Tensor, ...]]:
    return list(zip(*(tensor.split(sizes, 1) for tensor in tensors), strict=True))
