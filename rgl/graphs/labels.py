"""Embeddings of any label, from a text model."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from graph_builders.cache import OutputCache
from graph_builders.checksums import fingerprint
from graph_builders.devices import choose_device
from rgl.core.errors import InputError

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# A function or a folder has no name to trust, so embedders are told apart by their vectors for this label.
_PROBE = "object"

EmbeddingFunction = Callable[[list[str]], Tensor | ArrayLike]


class LabelEmbedder:
    """Turns any labels into unit vectors, so that labels with similar meanings lie close.

    It takes the place of a `GraphVocabulary` in `SceneGraphEncoder`, `to_data` and `to_batch`. The model is downloaded
    and loaded when the first label needs it. Each label is embedded once, and then kept in memory.

    Args:
        model: The name or folder of a transformers text encoder, whose token states are averaged. Or your own
            function, which takes a list of any strings and returns their vectors [labels, dim]. The default is
            `sentence-transformers/all-MiniLM-L6-v2`, at a pinned revision.
        device: Where the model runs; by default on the accelerator, if there is one.
        cache: A folder in which the vectors are also kept, for later processes.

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
        device: str | torch.device | None = None,
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        self.model = model if callable(model) else os.fspath(model)
        self._name = None if callable(self.model) or Path(self.model).is_dir() else self.model
        self._device, self._folder = device, cache
        self._vectors: dict[str, np.ndarray] = {}

    def __repr__(self) -> str:
        return f"LabelEmbedder({self.model!r})"

    @property
    def dim(self) -> int:
        """The size of each vector."""
        return len(next(iter(self._vectors.values()))) if self._vectors else len(self._probe)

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
        if new := self._new(labels):
            self._vectors.update(zip(new, self._cache.outputs(new, self._compute), strict=True))
        rows = np.array([self._vectors[label] for label in labels], dtype=np.float32)
        return torch.from_numpy(rows.reshape(len(labels), self.dim))

    def to_dict(self) -> dict[str, Any]:
        """Describe the embedder, for a saved encoder.

        Returns:
            JSON values: the model's name (None for a function or a folder), the size of its vectors, and the start
            of one vector, by which it can be recognised.
        """
        sample = [round(value, 4) for value in self._probe[:32].tolist()]
        return {"model": self._name, "dim": self.dim, "sample": sample}

    def _new(self, labels: list[str]) -> list[str]:
        return [label for label in dict.fromkeys(labels) if label not in self._vectors]

    def _compute(self, labels: list[str]) -> np.ndarray:
        if callable(self.model):
            given = self.model(list(labels))
        else:
            from rgl.graphs.text_model import open_text_model

            given = open_text_model(self.model, choose_device(self._device))(labels)
        vectors = np.asarray(given.detach().float().cpu() if isinstance(given, Tensor) else given, dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(labels) or (self._vectors and vectors.shape[1] != self.dim):
            raise InputError(
                f"the embedding function gave the shape {list(vectors.shape)} for {len(labels)} labels; "
                f"it must give [{len(labels)}, {self.dim if self._vectors else 'dim'}]"
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        for label, length in zip(labels, lengths[:, 0], strict=True):
            if not 0 < length < np.inf:
                raise InputError(f"the embedding of {label!r} is zero or not finite, so it has no direction")
        return vectors / lengths

    @cached_property
    def _probe(self) -> np.ndarray:
        return self([_PROBE])[0].numpy()

    @cached_property
    def fingerprint(self) -> str:
        """The hash by which a batch names the embedder that made it."""
        return _probe_fingerprint(self._probe)

    @cached_property
    def _cache(self) -> OutputCache:
        """A pinned model goes by its name, so it is not loaded at all when every label is in the cache."""
        if self._folder is None:
            return OutputCache(recent=0)
        from graph_builders.hub import REVISIONS

        if self._name in REVISIONS:
            return OutputCache(Path(self._folder), f"labels-{REVISIONS[self._name]}", recent=0)
        return OutputCache(Path(self._folder), f"labels-{_probe_fingerprint(self._compute([_PROBE])[0])}", recent=0)


def restore_embedder(description: Mapping[str, Any], given: LabelEmbedder | None) -> LabelEmbedder:
    """The embedder whose `to_dict` is `description`: `given`, or else the model that it names."""
    if given is None and description["model"] is None:
        raise InputError(
            "this encoder's labels were embedded by a function or by a model in a folder; "
            "pass the same one as embedder=LabelEmbedder(...)"
        )
    embedder = given or LabelEmbedder(description["model"])
    actual = embedder.to_dict()
    if actual["dim"] != description["dim"] or not np.allclose(actual["sample"], description["sample"], atol=5e-3):
        raise InputError(
            f"{embedder} gives other vectors than the embedder that this encoder was trained with "
            f"({description['model'] or 'a function or a folder'}); pass that one"
        )
    return embedder


def _probe_fingerprint(probe: np.ndarray) -> str:
    """Two decimals tell models apart, and hide the rounding errors by which devices differ."""
    return fingerprint([len(probe), *np.rint(probe[:16] * 100).astype(int).tolist()])
