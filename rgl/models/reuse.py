"""Operands that every step of the word loop reuses, with one gradient for the whole loop.

Autograd gives a tensor that is used T times T full-size gradients, and adds them up. For the LSTMs' weights and the
regions' keys and values, that traffic costs more than the arithmetic. Here each step's backward pass only leaves a
note on a tape, and one node, which autograd runs after them all, turns the tape into the gradient.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable
from torch.nn import functional

from rgl.models import cpu
from rgl.models.scores import Keys

LEAST_TAPED = 100_000
"""For a tensor of fewer values, the tape's Python costs more than the traffic that it saves."""


def _working_dtype(tensor: Tensor) -> torch.dtype:
    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


class _Tape:
    """The operand without its history, and what the steps' backward passes leave for its gradient."""

    def __init__(self, operand: Tensor) -> None:
        self.value = operand.detach().to(_working_dtype(operand))
        self._dtype = operand.dtype
        self._factors: list[tuple[Tensor, Tensor]] = []
        self._total: Tensor | None = None

    @cached_property
    def keys(self) -> Keys:
        return Keys(self.value)

    def defer(self, left: Tensor, right: Tensor) -> None:
        """Add `left.mT @ right` to the gradient."""
        self._factors.append((left, right))

    def total(self, rows: int) -> Tensor:
        """The first rows of the running sum, which stays in single precision under autocast."""
        if self._total is None:
            self._total = torch.zeros_like(self.value, dtype=torch.promote_types(self._dtype, torch.float32))
        return self._total[:rows]

    def gradient(self) -> Tensor | None:
        total, factors = self._total, self._factors
        self._total, self._factors = None, []
        if factors:
            left, right = (torch.cat(side, dim=-2) for side in zip(*factors, strict=True))
            total = left.mT @ right if total is None else total + left.mT @ right
        return None if total is None else total.to(self._dtype)


class _Collect(Function):
    """Gives a token for the steps to depend on, which makes autograd come here last."""

    @staticmethod
    def forward(ctx: Any, operand: Tensor, tape: _Tape) -> Tensor:
        ctx.tape = tape
        return operand.new_zeros(())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, None]:
        return ctx.tape.gradient(), None


class _Linear(Function):
    @staticmethod
    def forward(ctx: Any, token: Tensor, tape: _Tape, inputs: Tensor) -> Tensor:
        ctx.tape = tape
        ctx.save_for_backward(inputs)
        return cpu.linear(inputs, tape.value)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor]:
        ctx.tape.defer(grad, *ctx.saved_tensors)
        return grad.new_zeros(()), None, cpu.linear_backward(grad, ctx.tape.value)


class _Scores(Function):
    """Keeps no [rows, keys, dim] tensor: the backward pass computes it again."""

    @staticmethod
    def forward(ctx: Any, token: Tensor, tape: _Tape, queries: Tensor, vector: Tensor) -> Tensor:
        ctx.tape = tape
        ctx.save_for_backward(queries, vector)
        return tape.keys.scores(queries, vector)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor, Tensor]:
        queries, vector = ctx.saved_tensors
        query_grad, vector_grad = ctx.tape.keys.backward(queries, vector, grad, ctx.tape.total(len(grad)))
        return grad.new_zeros(()), None, query_grad, vector_grad


class _Mix(Function):
    @staticmethod
    def forward(ctx: Any, token: Tensor, tape: _Tape, weights: Tensor) -> Tensor:
        ctx.tape = tape
        ctx.save_for_backward(weights)
        return weights @ tape.value[: len(weights)]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor]:
        idle = (0, 0, 0, 0, 0, len(ctx.tape.value) - len(grad))
        ctx.tape.defer(functional.pad(ctx.saved_tensors[0], idle), functional.pad(grad, idle))
        return grad.new_zeros(()), None, grad @ ctx.tape.value[: len(grad)].mT


class Operand:
    """A tensor that many steps use, under plain autograd."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    @cached_property
    def _keys(self) -> Keys:
        return Keys(self._tensor)

    def linear(self, inputs: Tensor) -> Tensor:
        """As a weight [out, in]: `inputs @ weight.T`, for inputs [rows, in]."""
        return cpu.linear(inputs, self._tensor)

    def scores(self, queries: Tensor, vector: Tensor) -> Tensor:
        """As keys [groups, R, A]: `vector · tanh(key + query)`, for queries [n, Q, A] to the first n groups."""
        return self._keys.scores(queries, vector)

    def mix(self, weights: Tensor) -> Tensor:
        """As values [groups, R, H]: `weights @ values`, for weights [n, Q, R] on the first n groups."""
        return torch.bmm(weights, self._tensor if len(weights) == len(self._tensor) else self._tensor[: len(weights)])


class TapedOperand(Operand):
    """The same, with one gradient for all the steps."""

    def __init__(self, tensor: Tensor) -> None:
        self._tape = _Tape(tensor)
        self._token = _Collect.apply(tensor, self._tape)

    def linear(self, inputs: Tensor) -> Tensor:
        return self._run(_Linear, inputs)

    def scores(self, queries: Tensor, vector: Tensor) -> Tensor:
        return self._run(_Scores, queries, vector)

    def mix(self, weights: Tensor) -> Tensor:
        return self._run(_Mix, weights)

    def _run(self, function: type[Function], *inputs: Tensor) -> Tensor:
        return function.apply(self._token, self._tape, *(item.to(self._tape.value.dtype) for item in inputs))


def reused(tensor: Tensor) -> Operand:
    """`tensor`, for use at every step of one forward pass."""
    taped = torch.is_grad_enabled() and tensor.numel() >= LEAST_TAPED
    return TapedOperand(tensor) if taped else Operand(tensor)
