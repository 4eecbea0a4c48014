"""Dropout for large tensors on a CPU, where PyTorch's own draws a random number for each value, on one core."""

import numpy as np
import torch
from torch import Tensor, nn

LEAST_VALUES = 50_000


def dropout(layer: nn.Dropout, values: Tensor) -> Tensor:
    """Takes four decisions from each 64-bit random number, and keeps a byte for each in place of a float."""
    if not (layer.training and layer.p) or values.numel() < LEAST_VALUES or torch.compiler.is_compiling():
        return nn.Dropout.forward(layer, values)
    # NumPy draws and compares more quickly. Its seed comes from PyTorch's generator, which each step seeds.
    bits = np.random.SFC64(int(torch.randint(2**63 - 1, ()))).random_raw((values.numel() + 3) // 4).view(np.uint16)
    kept = torch.from_numpy(bits[: values.numel()] >= min(round(layer.p * 2**16), 2**16 - 1))
    return (values * kept.view(torch.uint8).view(values.shape)).mul_(1 / (1 - layer.p))
