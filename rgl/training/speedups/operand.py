"""One gradient for a tensor that every step of a loop uses.

Autograd gives a tensor that is used T times T full-size gradients, and adds them up. For the LSTMs' weights and the
encoded regions, that memory traffic costs more than the arithmetic. Here each step's backward pass only records two
small factors, and one node, which autograd runs after them all, makes the gradient from them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function
from torch.nn import functional

Factors = list[tuple[Tensor, Tensor]]


class SharedMatrices:
    """Matrices [G, in, out] on a CPU, for the many products of one forward pass."""

    def __init__(self, matrices: Tensor) -> None:
        self._matrices = matrices.to(torch.get_autocast_dtype("cpu")) if torch.is_autocast_enabled("cpu") else matrices
        self._factors: Factors = []
        self._token = SharedGradient.apply(
            self._matrices, self._factors, partial(_product_gradient, self._matrices.detach())
        )

    def __call__(self, rows: Tensor) -> Tensor:
        """`rows @ matrices[:n]`, for rows [n, any, in]."""
        return _Product.apply(rows.to(self._matrices.dtype), self._matrices, self._token, self._factors)


class SharedKeys:
    """An additive attention's keys [G, R, A] and vector [A] on a CPU, for the many queries of one forward pass.

    No step keeps or allocates a tensor of the keys' size: each computes its tanh in one buffer, forward and backward.
    """

    def __init__(self, keys: Tensor, vector: Tensor) -> None:
        self._keys, self._vector = keys.to(vector.dtype), vector
        self._tanh = partial(_tanh, self._keys.detach(), torch.empty_like(self._keys))
        self._factors: Factors = []
        gradient = partial(_keys_gradient, self._keys.detach(), vector.detach(), self._tanh)
        self._token = SharedGradient.apply(self._keys, self._factors, gradient)

    def __call__(self, queries: Tensor) -> Tensor:
        """`tanh(keys[:n] + queries) @ vector` [n, 1, R], for queries [n, 1, A]."""
        with torch.autocast("cpu", enabled=False):
            queries = queries.to(self._vector.dtype)
            return _Scores.apply(queries, self._vector, self._keys, self._token, self._factors, self._tanh)


class SharedGradient(Function):
    """Gives a token that each step depends on.

    The token's gradient counts the steps that this backward pass went through. Any earlier factors are from a pass that
    did not ask for the shared tensor's gradient, and are dropped.
    """

    @staticmethod
    def forward(ctx: Any, shared: Tensor, factors: Factors, gradient: Callable[[Factors], Tensor]) -> Tensor:
        ctx.factors, ctx.gradient = factors, gradient
        return torch.zeros((), dtype=torch.float32)

    @staticmethod
    def backward(ctx: Any, count: Tensor) -> tuple[Tensor | None, None, None]:
        own = ctx.factors[len(ctx.factors) - int(count) :]
        ctx.factors.clear()
        return ctx.gradient(own) if own else None, None, None


class _Product(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrices: Tensor, token: Tensor, factors: Factors) -> Tensor:
        ctx.factors = factors
        ctx.save_for_backward(rows, matrices)
        return torch.bmm(rows, matrices[: len(rows)])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        rows, matrices = ctx.saved_tensors
        rows_grad = torch.bmm(grad, matrices[: len(rows)].mT)
        rows, grad = _pad(rows, len(matrices)), _pad(grad, len(matrices))
        if torch.is_grad_enabled():  # This gradient will itself be differentiated.
            return rows_grad, rows.mT @ grad, None, None
        ctx.factors.append((rows.detach(), grad))
        return rows_grad, None, torch.ones((), dtype=torch.float32), None


class _Scores(Function):
    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, vector: Tensor, keys: Tensor, token: Tensor, factors: Factors, tanh: Callable
    ) -> Tensor:
        ctx.factors, ctx.tanh = factors, tanh
        ctx.save_for_backward(queries, vector, keys)
        return torch.bmm(vector.expand_as(queries), tanh(queries).mT)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        queries, vector, keys = ctx.saved_tensors
        if torch.is_grad_enabled():
            values = (keys[: len(queries)] + queries).tanh()
            slopes = grad.mT * vector * (1 - values.square())
            return slopes.sum(1, keepdim=True), (grad @ values).sum((0, 1)), _pad(slopes, len(keys)), None, None, None
        values = ctx.tanh(queries)
        vector_grad = (grad @ values).sum((0, 1))
        queries_grad = (grad.sum(2, keepdim=True) - grad @ values.square_()) * vector
        ctx.factors.append((queries.detach(), grad))
        return queries_grad, vector_grad, None, torch.ones((), dtype=torch.float32), None, None


def _product_gradient(matrices: Tensor, factors: Factors) -> Tensor:
    """In the matrices' own memory layout, or autograd would copy it."""
    rows, grads = (torch.cat(side, dim=1) for side in zip(*factors, strict=True))
    return (grads.mT @ rows).mT if matrices.mT.is_contiguous() else rows.mT @ grads


def _keys_gradient(keys: Tensor, vector: Tensor, tanh: Callable[[Tensor], Tensor], factors: Factors) -> Tensor:
    total = torch.zeros_like(keys).add_(torch.stack([_pad(grad.mT, len(keys)) for _, grad in factors]).sum(0))
    for queries, grad in factors:
        total[: len(grad)].addcmul_(tanh(queries).square_(), grad.mT, value=-1)
    return total.mul_(vector)


def _tanh(keys: Tensor, buffer: Tensor, queries: Tensor) -> Tensor:
    return torch.add(keys[: len(queries)], queries, out=buffer[: len(queries)]).tanh_()


def _pad(groups: Tensor, count: int) -> Tensor:
    return groups if len(groups) == count else functional.pad(groups, (0, 0, 0, 0, 0, count - len(groups)))
