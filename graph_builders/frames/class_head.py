"""OWL-ViT's class head in NumPy, which scores stored regions against text vectors with no network loaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class ClassHead:
    """The head's embedding, shift and scale, as one layer: `weight` [E + 2, D] and `bias` [E + 2]."""

    weight: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, tensors: Mapping[str, np.ndarray]) -> Self:
        """From what an OWL-ViT detector's `class_transfer` gives."""
        layers = ("embed", "shift", "scale")
        return cls(*(np.concatenate([tensors[f"{layer}_{part}"] for layer in layers]) for part in ("weight", "bias")))

    def project(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Regions as scorers of text: [R, E] and [R, 1], whose logit for a text vector t is `first @ t + second`."""
        embedded, shift, scale = np.split(np.asarray(features, np.float32) @ self.weight.T + self.bias, [-2, -1], 1)
        scale = np.exp(scale.clip(max=0)) + scale.clip(min=0)
        return unit(embedded) * scale, shift * scale


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors along the last axis, at length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-6)
