"""Operations that PyTorch runs on one core of a CPU, in forms that are quicker there. Other devices get the usual."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEW_ROWS, _LARGE_WEIGHT, _BLOCKS = 16, 700_000, 8
_LARGE_DROPOUT = 500_000


def _in_blocks(rows: Tensor, weight: Tensor) -> bool:
    """BLAS gives a product with few rows to one thread, but shares out a batch of products."""
    large = weight.numel() >= _LARGE_WEIGHT and len(weight) % _BLOCKS == 0
    return large and len(rows) <= _FEW_ROWS and weight.device.type == "cpu"


def linear(inputs: Tensor, weight: Tensor) -> Tensor:
    """`inputs @ weight.T`, for inputs [rows, in]."""
    if not _in_blocks(inputs, weight):
        return functional.linear(inputs, weight)
    return torch.bmm(inputs.expand(_BLOCKS, -1, -1), weight.unflatten(0, (_BLOCKS, -1)).mT).transpose(0, 1).flatten(1)


def linear_backward(grad: Tensor, weight: Tensor) -> Tensor:
    """`grad @ weight`, for a gradient [rows, out]."""
    if not _in_blocks(grad, weight):
        return grad @ weight
    return torch.bmm(grad.unflatten(1, (_BLOCKS, -1)).transpose(0, 1), weight.unflatten(0, (_BLOCKS, -1))).sum(0)


class Dropout(nn.Dropout):
    """For a large tensor, takes four decisions from each random number, as drawing them is what costs."""

    def forward(self, values: Tensor) -> Tensor:
        count = values.numel()
        if not (self.training and self.p) or values.device.type != "cpu" or count < _LARGE_DROPOUT:
            return super().forward(values)
        bits = torch.randint(-(2**63), 2**63 - 1, ((count + 3) // 4,)).view(torch.int16)[:count].view(values.shape)
        return (values * (bits >= min(round(self.p * 2**16), 2**16 - 1) - 2**15)).div_(1 - self.p)
