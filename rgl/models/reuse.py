"""Operands that every step of the word loop reuses, with one gradient for the whole loop.

Autograd gives a tensor that is used T times T full-size gradients, and adds them up. For the LSTMs' weights and the
regions' keys and values, that traffic costs more than the arithmetic. Here each step's backward pass only leaves a
note on a tape, and one node, which autograd runs after them all, turns the tape into the gradient.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from rgl.models import cpu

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

    def defer(self, inputs: Tensor, grad: Tensor) -> None:
        self._factors.append((inputs, grad))

    def total(self, rows: int) -> Tensor:
        """The first rows of the running sum, which stays in single precision under autocast."""
        if self._total is None:
            self._total = torch.zeros_like(self.value, dtype=torch.promote_types(self._dtype, torch.float32))
        return self._total[:rows]

    def gradient(self) -> Tensor | None:
        total, factors = self._total, self._factors
        self._total, self._factors = None, []
        if factors:
            inputs, grads = zip(*factors, strict=True)
            total = torch.cat(grads).T @ torch.cat(inputs)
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
        ctx.tape.defer(*ctx.saved_tensors, grad)
        return grad.new_zeros(()), None, cpu.linear_backward(grad, ctx.tape.value)


def _first(tensor: Tensor, rows: int) -> Tensor:
    return tensor if rows == len(tensor) else tensor[:rows]


def _sigmoids(keys: Tensor, queries: Tensor) -> Tensor:
    """σ(2x) for x = key + query. tanh(x) is 2σ(2x) − 1, and on a CPU the sigmoid is several times as quick."""
    return torch.add(2 * queries.unsqueeze(2), _first(keys, len(queries)).unsqueeze(1), alpha=2).sigmoid_()


def _scores(keys: Tensor, queries: Tensor, vector: Tensor) -> Tensor:
    return _sigmoids(keys, queries) @ (2 * vector) - vector.sum().to(queries.dtype)


class _Scores(Function):
    """Keeps no [rows, keys, dim] tensor: the backward pass computes it again."""

    @staticmethod
    def forward(ctx: Any, token: Tensor, tape: _Tape, queries: Tensor, vector: Tensor) -> Tensor:
        ctx.tape = tape
        ctx.save_for_backward(queries, vector)
        return _scores(tape.value, queries, vector)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor, Tensor]:
        queries, vector = ctx.saved_tensors
        sigmoids = _sigmoids(ctx.tape.value, queries)
        vector_grad = 2 * (grad.flatten() @ sigmoids.flatten(0, 2)) - grad.sum()
        hidden_grad = sigmoids.addcmul_(sigmoids, sigmoids, value=-1).mul_(4 * vector).mul_(grad[..., None])
        ctx.tape.total(len(grad)).add_(hidden_grad[:, 0] if grad.shape[1] == 1 else hidden_grad.sum(1))
        return grad.new_zeros(()), None, hidden_grad.sum(2), vector_grad


class _Mix(Function):
    @staticmethod
    def forward(ctx: Any, token: Tensor, tape: _Tape, weights: Tensor) -> Tensor:
        ctx.tape = tape
        ctx.save_for_backward(weights)
        return weights @ tape.value[: len(weights)]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor]:
        total = ctx.tape.total(len(grad))
        total.baddbmm_(ctx.saved_tensors[0].mT.to(total.dtype), grad.to(total.dtype))
        return grad.new_zeros(()), None, grad @ ctx.tape.value[: len(grad)].mT


class Operand:
    """A tensor that many steps use, under plain autograd."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def linear(self, inputs: Tensor) -> Tensor:
        """As a weight [out, in]: `inputs @ weight.T`, for inputs [rows, in]."""
        return cpu.linear(inputs, self._tensor)

    def scores(self, queries: Tensor, vector: Tensor) -> Tensor:
        """As keys [groups, R, A]: `vector · tanh(key + query)`, for queries [n, Q, A] to the first n groups."""
        return _scores(self._tensor, queries, vector)

    def mix(self, weights: Tensor) -> Tensor:
        """As values [groups, R, H]: `weights @ values`, for weights [n, Q, R] on the first n groups."""
        return torch.bmm(weights, _first(self._tensor, len(weights)))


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
