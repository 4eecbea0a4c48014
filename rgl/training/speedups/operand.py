"""One gradient for a matrix that every step of a loop multiplies by.

Autograd gives a tensor that is used T times T full-size gradients, and adds them up. For the LSTMs' weights and the
encoded regions, that memory traffic costs more than the arithmetic. Here each step's backward pass only records its two
small factors, and one node, which autograd runs after them all, multiplies them out.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function
from torch.nn import functional

_Factors = list[tuple[Tensor, Tensor]]


class SharedOperand:
    """Matrices [G, in, out] on a CPU, for the many products of one forward pass."""

    def __init__(self, matrices: Tensor) -> None:
        self._matrices = matrices.to(torch.get_autocast_dtype("cpu")) if torch.is_autocast_enabled("cpu") else matrices
        self._factors: _Factors = []
        self._token = _Gradient.apply(self._matrices, self._factors)

    def __call__(self, rows: Tensor) -> Tensor:
        """`rows @ matrices[:n]`, for rows [n, any, in]."""
        return _Product.apply(rows.to(self._matrices.dtype), self._matrices, self._token, self._factors)


class _Product(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrices: Tensor, token: Tensor, factors: _Factors) -> Tensor:
        ctx.factors = factors
        ctx.save_for_backward(rows, matrices)
        return rows @ matrices[: len(rows)]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor | None, Tensor | None, None]:
        rows, matrices = ctx.saved_tensors
        rows_grad = grad @ matrices[: len(rows)].mT
        rows, grad = (functional.pad(part, (0, 0, 0, 0, 0, len(matrices) - len(part))) for part in (rows, grad))
        if torch.is_grad_enabled():  # This gradient will itself be differentiated.
            return rows_grad, rows.mT @ grad, None, None
        ctx.factors.append((rows, grad))
        return rows_grad, None, torch.ones((), dtype=torch.float32), None


class _Gradient(Function):
    """Gives a token that each product depends on.

    The token's gradient counts the products that this backward pass went through. Any earlier factors are from a pass
    that did not ask for the matrices' gradient, and are dropped.
    """

    @staticmethod
    def forward(ctx: Any, matrices: Tensor, factors: _Factors) -> Tensor:
        ctx.factors, ctx.transposed = factors, matrices.mT.is_contiguous()
        return torch.zeros((), dtype=torch.float32)

    @staticmethod
    def backward(ctx: Any, count: Tensor) -> tuple[Tensor | None, None]:
        own = ctx.factors[len(ctx.factors) - int(count) :]
        ctx.factors.clear()
        if not own:
            return None, None
        rows, grads = (torch.cat(side, dim=1) for side in zip(*own, strict=True))
        return (grads.mT @ rows).mT if ctx.transposed else rows.mT @ grads, None
