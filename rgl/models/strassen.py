"""Large linear layers on a CPU, by one level of Strassen's algorithm in Winograd's form.

Seven products of half the size stand for eight. The rounding error is a few times that of a plain product.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable
from torch.nn import functional

LEAST_SIDE = 1000
"""With a shorter side, the additions cost more than the eighth product."""


def linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`functional.linear`, for inputs [rows, in]."""
    plain = inputs.device.type != "cpu" or torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling()
    if plain or min(len(inputs), *weight.shape) < LEAST_SIDE or any(side % 2 for side in weight.shape):
        return functional.linear(inputs, weight, bias)
    return _Linear.apply(inputs, weight, bias)


class _Linear(Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return _product(inputs, weight.T, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        inputs, weight = ctx.saved_tensors
        zeros = weight.new_zeros(weight.shape[1])
        input_grad = _product(grad, weight, zeros) if ctx.needs_input_grad[0] else None
        return input_grad, _product(grad.T, inputs, zeros), grad.sum(0)


def _quarters(matrix: Tensor) -> list[Tensor]:
    """They leave out an odd last row or column."""
    rows, columns = (side // 2 for side in matrix.shape)
    return [matrix[top : top + rows, left : left + columns] for top in (0, rows) for left in (0, columns)]


def _product(left: Tensor, right: Tensor, bias: Tensor) -> Tensor:
    """`left @ right + bias`, for an even number of columns in `right`."""
    out = left.new_empty(len(left), right.shape[1])
    (a11, a12, a21, a22), (b11, b12, b21, b22), (c11, c12, c21, c22) = map(_quarters, (left, right, out))
    first_bias, second_bias = bias.chunk(2)
    torch.addmm(first_bias, a11, b11, out=c12)
    torch.addmm(c12, a12, b21, out=c11)
    s, t = a21 + a22, b12 - b11
    torch.addmm(second_bias - first_bias, s, t, out=c22)
    c12.addmm_(s.sub_(a11), torch.sub(b22, t, out=t))
    torch.addmm(c12, a11 - a21, b22 - b12, out=c21)
    c12.add_(c22).addmm_(s.sub_(a12), b22, alpha=-1)
    c22.add_(c21)
    c21.addmm_(a22, t.sub_(b21), alpha=-1)
    if len(right) % 2:
        out.addr_(left[:, -1], right[-1])
    if len(left) % 2:
        torch.addmm(bias, left[-1:], right, out=out[-1:])
    return out
