"""A linear layer's products in bfloat16 on a CPU, with everything around them in float32.

Autocast is slower than float32 for this model on a CPU. The processor's library compiles a kernel for each new shape,
which takes longer than the product, and a batch of sentences hardly ever repeats a shape. So the rows are padded to a
few sizes here. The LSTMs' and the attentions' small operations are slower in bfloat16 too, and stay as they are.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from rgl.training.speedups.operand import Factors, SharedGradient


class HalfMatrix:
    """A weight [out, in], for the products of one forward pass. Like `SharedMatrices`, it gets one gradient."""

    def __init__(self, weight: Tensor) -> None:
        self._half = weight.detach().bfloat16()
        self._transposed = self._half.T.contiguous()
        self._factors: Factors = []
        with torch.enable_grad():  # Its first use may be for drawing sentences.
            self._token = SharedGradient.apply(weight, self._factors, _weight_gradient)

    def __call__(self, rows: Tensor) -> Tensor:
        """`rows @ weight.T`, for rows [n, in]."""
        return _Product.apply(rows, self._transposed, self._half, self._token, self._factors)


class _Product(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, transposed: Tensor, half: Tensor, token: Tensor, factors: Factors) -> Tensor:
        ctx.rows, ctx.half, ctx.factors = _padded([rows]), half, factors
        return (ctx.rows @ transposed)[: len(rows)].float()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        padded = _padded([grad])
        ctx.factors.append((ctx.rows, padded))
        rows_grad = (padded @ ctx.half)[: len(grad)].float() if ctx.needs_input_grad[0] else None
        return rows_grad, None, None, torch.ones(()), None


def _weight_gradient(factors: Factors) -> Tensor:
    rows, grads = factors[0] if len(factors) == 1 else map(_padded, zip(*factors, strict=True))
    return (rows.T.contiguous() @ grads).T.contiguous().float()


def _padded(parts: Sequence[Tensor]) -> Tensor:
    """The parts' rows in bfloat16, and then zeros up to one of eight sizes between two powers of two."""
    sizes = [len(part) for part in parts]
    count = sum(sizes)
    step = max(1 << max(count.bit_length() - 4, 0), 16)
    padded = torch.empty(count + -count % step, parts[0].shape[1], dtype=torch.bfloat16)
    for place, part in zip(padded[:count].split(sizes), parts, strict=True):
        place.copy_(part)
    padded[count:] = 0
    return padded
