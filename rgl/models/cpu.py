"""Operations in forms that are quicker on a CPU. Other devices get the usual."""

import ctypes
import functools
import os
import platform

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_FEW_ROWS, _LARGE_WEIGHT = 16, 250_000
_BLOCK_ROWS, _BLOCKS = 32, 8
_LARGE_DROPOUT = 50_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@functools.cache
def keep_freed_memory() -> None:
    """Have glibc keep what this process frees. It would give a batch's memory back, to be faulted in for the next."""
    if platform.libc_ver()[0] != "glibc" or "MALLOC_TRIM_THRESHOLD_" in os.environ:
        return
    mallopt = ctypes.CDLL(None).mallopt
    if mallopt(_M_MMAP_THRESHOLD, 64 << 20) or mallopt(_M_MMAP_THRESHOLD, 32 << 20):  # The most that old ones allow.
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def _in_blocks(rows: Tensor, weight: Tensor) -> bool:
    """BLAS gives a product with few rows to one thread, but shares out a batch of products."""
    return weight.numel() >= _LARGE_WEIGHT and len(rows) <= _FEW_ROWS and weight.device.type == "cpu"


def linear(inputs: Tensor, weight: Tensor) -> Tensor:
    """`inputs @ weight.T`, for inputs [rows, in]."""
    count, rest = divmod(len(weight), _BLOCK_ROWS)
    if not (count and _in_blocks(inputs, weight)):
        return functional.linear(inputs, weight)
    if rest:
        return torch.cat([linear(inputs, part) for part in weight.split(count * _BLOCK_ROWS)], dim=1)
    return torch.bmm(inputs.expand(count, -1, -1), weight.unflatten(0, (count, -1)).mT).transpose(0, 1).flatten(1)


def linear_backward(grad: Tensor, weight: Tensor) -> Tensor:
    """`grad @ weight`, for a gradient [rows, out]."""
    if len(weight) % _BLOCKS or not _in_blocks(grad, weight):
        return grad @ weight
    return torch.bmm(grad.unflatten(1, (_BLOCKS, -1)).transpose(0, 1), weight.unflatten(0, (_BLOCKS, -1))).sum(0)


class Linear(nn.Linear):
    """A layer with a bias, which a search applies to a few rows at a time."""

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() != 2 or not _in_blocks(inputs, self.weight):
            return super().forward(inputs)
        return linear(inputs, self.weight).add_(self.bias)


class Dropout(nn.Dropout):
    """For a large tensor, takes four decisions from each random number, as drawing them is what costs.

    `inplace` allows it to overwrite its input. Only a large tensor on a CPU gains by that.
    """

    def forward(self, values: Tensor) -> Tensor:
        count = values.numel()
        large = values.device.type == "cpu" and not torch.compiler.is_compiling() and count >= _LARGE_DROPOUT
        if not (self.training and self.p and large):
            return functional.dropout(values, self.p, self.training)
        # NumPy draws and compares more quickly. Its seed comes from PyTorch's generator, which checkpoints keep.
        bits = np.random.SFC64(int(torch.randint(2**63 - 1, ()))).random_raw((count + 3) // 4).view(np.uint16)
        kept = torch.from_numpy(bits[:count] >= min(round(self.p * 2**16), 2**16 - 1))
        factors = kept.view(torch.uint8).view(values.shape)  # Bytes become floats more quickly than booleans do.
        return (values.mul_(factors) if self.inplace else values * factors).mul_(1 / (1 - self.p))
