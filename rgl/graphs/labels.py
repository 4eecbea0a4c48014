"""Embeddings of any label, from a text model."""

import os
from collections.abc import Callable, Iterable

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from graph_builders.devices import default_device
from rgl.core.errors import InputError
from rgl.graphs.text_model import open_text_model

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_DEFAULT_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_DEFAULT_DIM = 384

EmbeddingFunction = Callable[[list[str]], Tensor | ArrayLike]


class LabelEmbedder:
    """Turns any labels into unit vectors, so that labels with similar meanings lie close.

    The model is downloaded and loaded when the first label needs it. Each label is embedded once, and then cached.

    Args:
        model: The name or folder of a transformers text encoder, or your own function from a list of labels to
            their vectors [labels, dim]. The default is `sentence-transformers/all-MiniLM-L6-v2`, at a pinned revision.
        revision: The model's revision on the Hugging Face Hub.
        device: Where the model runs; by default on the accelerator, if there is one.

    Example:
        >>> from rgl.graphs import LabelEmbedder
        >>> sofa, couch, giraffe = LabelEmbedder()(["sofa", "couch", "giraffe"])
        >>> sofa.shape, bool(sofa @ couch > sofa @ giraffe)
        (torch.Size([384]), True)
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | EmbeddingFunction = DEFAULT_MODEL,
        *,
        revision: str | None = None,
        device: str | torch.device | None = None,
    ) -> None:
        self.model = model if callable(model) else os.fspath(model)
        self.revision = revision or (_DEFAULT_REVISION if self.model == DEFAULT_MODEL else None)
        self._device = device
        self._dim = _DEFAULT_DIM if self.model == DEFAULT_MODEL else None
        self._vectors: dict[str, np.ndarray] = {}

    def __repr__(self) -> str:
        return f"LabelEmbedder({self.model!r})"

    @property
    def dim(self) -> int:
        """The size of each vector."""
        return self._dim or self(["object"]).size(1)

    def __call__(self, labels: Iterable[str]) -> Tensor:
        """Embed labels.

        Args:
            labels: Words or phrases. They may repeat.

        Returns:
            A float32 tensor [labels, dim] on the CPU, whose rows have length 1.
        """
        if isinstance(labels, str):
            raise InputError(f"the labels are one string, {labels[:40]!r}; give a list of strings")
        labels = list(labels)
        if wrong := [label for label in labels if not isinstance(label, str)]:
            raise InputError(f"a label must be a string, and one is of type {type(wrong[0]).__name__}")
        if new := [label for label in dict.fromkeys(labels) if label not in self._vectors]:
            self._vectors.update(zip(new, self._compute(new), strict=True))
        rows = np.array([self._vectors[label] for label in labels], dtype=np.float32)
        return torch.from_numpy(rows.reshape(len(labels), self.dim))

    def _compute(self, labels: list[str]) -> np.ndarray:
        if callable(self.model):
            given = self.model(labels)
        else:
            given = open_text_model(self.model, self.revision, torch.device(self._device or default_device()))(labels)
        vectors = np.asarray(given.detach().float().cpu() if isinstance(given, Tensor) else given, dtype=np.float32)
        if vectors.ndim != 2 or vectors.shape != (len(labels), self._dim or vectors.shape[1]):
            raise InputError(
                f"the embedding function gave the shape {list(vectors.shape)} for {len(labels)} labels; "
                f"it must give [{len(labels)}, {self._dim or 'dim'}]"
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        for label, length in zip(labels, lengths[:, 0], strict=True):
            if not 0 < length < np.inf:
                raise InputError(f"the embedding of {label!r} is zero or not finite, so it has no direction")
        self._dim = vectors.shape[1]
        return vectors / lengths
