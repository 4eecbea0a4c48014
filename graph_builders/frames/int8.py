"""Linear layers that multiply in 8-bit integers, which an x86 CPU does faster than it multiplies floats.

A transformer's activations have a few very large channels, which would take up the whole range of a byte. So inputs and
weights are both turned by a Hadamard matrix H, as in QuaRot (Ashkboos et al. 2024). That spreads each channel over a
block, and leaves the product as it was: (xH)(WH)ᵀ = xWᵀ. Each token and each row of weights then has its own scale.
"""

import math

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_BLOCK = 32
_LARGEST_INPUT = 127
_ZERO_POINT = 128
# Without VNNI, a CPU adds two products in 16 bits. With weights of seven bits, that sum cannot overflow.
_LARGEST_WEIGHT = 63


class Int8Linear(nn.Module):
    """Stands in for a trained `nn.Linear`. An input's result does not depend on the rest of its batch."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        block = math.gcd(linear.in_features, _BLOCK)
        self._rotation = torch.from_numpy(hadamard(block)).float() / math.sqrt(block)
        weight, scales = self._rotated(linear.weight.detach(), _LARGEST_WEIGHT)
        self._weight = torch.ops.onednn.qlinear_prepack((weight / scales).round().to(torch.int8), None)
        self._scales, self._zero_points = scales[:, 0], torch.zeros(linear.out_features, dtype=torch.long)
        self._bias = torch.zeros(linear.out_features) if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        """[..., in] to [..., out], in float32."""
        tokens, scales = self._rotated(inputs, _LARGEST_INPUT)
        rounded = torch.addcdiv(torch.tensor(_ZERO_POINT + 0.5), tokens, scales).to(torch.uint8)
        weight = (self._weight, self._scales, self._zero_points)
        products = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, _ZERO_POINT, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, products, scales).unflatten(0, inputs.shape[:-1])

    def _rotated(self, vectors: Tensor, largest: int) -> tuple[Tensor, Tensor]:
        """The turned vectors as rows, and for each the scale that takes its extreme to `largest`."""
        rows = (vectors.reshape(-1, len(self._rotation)) @ self._rotation).view(-1, vectors.shape[-1])
        extremes = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        return rows, (extremes / largest).clamp_min(torch.finfo(torch.float32).tiny)


def quantize_linears(network: nn.Module) -> None:
    """Replace a network's linear layers. PyTorch's own attention reads its projection's weights, so it keeps them."""
    for name, layer in list(network.named_modules()):
        if type(layer) is nn.Linear:
            network.set_submodule(name, Int8Linear(layer))
