"""Images as a pretrained network's input, and the precision in which the network reads them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from transformers.activations import GELUTanh

from graph_builders.frames.int8 import quantize_linears

PREPROCESSOR = "preprocessor_config.json"


@dataclass(frozen=True)
class Preprocessor:
    """Resizes a whole frame to a square, with no crop or padding, so that boxes in 0-1 need no mapping back."""

    size: int
    mean: Sequence[float]
    std: Sequence[float]

    @classmethod
    def of(cls, folder: Path, size: int) -> Self:
        """The normalisation that a model's folder states."""
        stated = json.loads((folder / PREPROCESSOR).read_bytes())
        if not stated.get("do_normalize", True):
            return cls(size, (0, 0, 0), (1, 1, 1))
        return cls(size, stated["image_mean"], stated["image_std"])

    def __call__(self, images: Sequence[Image.Image], device: torch.device) -> Tensor:
        """[images, 3, size, size]."""
        resized = [image.convert("RGB").resize((self.size, self.size), Image.Resampling.BICUBIC) for image in images]
        pixels = torch.from_numpy(np.stack([np.asarray(image) for image in resized])).to(device) / 255
        return ((pixels - pixels.new_tensor(self.mean)) / pixels.new_tensor(self.std)).permute(0, 3, 1, 2).contiguous()


def images_at_once(device: torch.device) -> int:
    """A CPU gains nothing from larger batches."""
    return 2 if device.type == "cpu" else 16


def cast_products(network: nn.Module, dtype: torch.dtype) -> None:
    """Keep the weights of matrix products in `dtype`, so that `autocast` need not convert them for every batch."""
    if dtype == torch.int8:
        quantize_linears(network)
        return
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.MultiheadAttention):
            layer.to(dtype)
        if isinstance(layer, nn.MultiheadAttention):
            # PyTorch copies a frozen projection once for each token, which doubles SigLIP's time on a CPU.
            layer.requires_grad_()


def exact_gelu(network: nn.Module, dtype: torch.dtype) -> None:
    """In a precision that cannot tell them apart, use GELU for its tanh form. That saves up to a sixth of the time."""
    for name, layer in list(network.named_modules()):
        if dtype != torch.float32 and isinstance(layer, GELUTanh):
            network.set_submodule(name, nn.GELU())


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """Take matrix products in `dtype`. Norms and residual sums stay in float32, which keeps the error small."""
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)
