"""What the nodes start from: label embeddings and positions."""

from collections.abc import Mapping, Sequence

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from rgl.core.errors import InputError
from rgl.graphs.labels import LabelEmbedder
from rgl.graphs.vocabulary import KINDS, UNKNOWN_ID, GraphVocabulary

LabelVectors = Mapping[str, Tensor | ArrayLike]
Labelled = tuple[Tensor, Tensor | None]
"""A table of vectors and each node's row in it, or else a vector for each node and None."""


def expand(nodes: Labelled) -> Tensor:
    """A vector for each node."""
    table, rows = nodes
    return table if rows is None else table.index_select(0, rows)


class LabelEmbedding(nn.Module):
    """The embeddings of one kind of label.

    As in a Transformer, rows are stored at about length 1 and scaled up on the way out: the layers above see entries
    of about size 1, and the rows still move quickly under Adam. The unknown label starts at zero, so it says nothing
    until it is trained.
    """

    def __init__(self, labels: Sequence[str], dim: int, dropout: float, start: LabelVectors) -> None:
        super().__init__()
        self.dropout, self.scale = dropout, dim**0.5
        weight = torch.randn(len(labels) + 1, dim) / self.scale
        weight[UNKNOWN_ID] = 0
        for number, label in enumerate(labels, 1):
            if label in start:
                weight[number] = _direction(label, start[label], dim)
        self.weight = nn.Parameter(weight)

    def forward(self, ids: Tensor) -> Labelled:
        """Embed ids [N], or soft labels [N, labels + 1], which mix the embeddings by their probabilities."""
        if ids.is_floating_point():
            vectors = ids.to(self.weight.dtype) @ self.weight
            if self.training and self.dropout:
                vectors = torch.where(torch.rand_like(vectors[:, :1]) < self.dropout, self.weight[UNKNOWN_ID], vectors)
            return vectors * self.scale, None
        if self.training and self.dropout:
            ids = ids.masked_fill(torch.rand(ids.shape, device=ids.device) < self.dropout, UNKNOWN_ID)
        if ids.device.type != "cpu" or torch.compiler.is_compiling():  # There, `unique` would stall or split the graph.
            return self.weight * self.scale, ids
        used, rows = ids.unique(return_inverse=True)
        return self.weight.index_select(0, used) * self.scale, rows

    def extra_repr(self) -> str:
        return f"{self.weight.size(0)}, {self.weight.size(1)}"


class LabelProjection(nn.Module):
    """What takes the place of `LabelEmbedding` in an open vocabulary: a linear map of a `LabelEmbedder`'s vectors.

    Its outputs too have entries of about size 1. A dropped label becomes the zero vector.
    """

    def __init__(self, in_dim: int, dim: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.scale = dropout, dim**0.5
        self.linear = nn.Linear(in_dim, dim, bias=False)
        nn.init.normal_(self.linear.weight, std=1 / self.scale)

    def forward(self, vectors: Tensor) -> Labelled:
        if self.training and self.dropout:
            vectors = vectors * (torch.rand_like(vectors[:, :1]) >= self.dropout)
        return self.linear(vectors.to(self.linear.weight.dtype)) * self.scale, None


class PositionEmbedding(nn.Module):
    """A small perceptron over coordinates in 0-1.

    A linear map would not do. The mean over a rising object's frames and a falling one's would be the same: only
    units that see place and time together tell them apart.
    """

    def __init__(self, position_dim: int, dim: int, hidden_dim: int = 64) -> None:
        super().__init__()
        self.hidden = nn.Linear(position_dim, hidden_dim)
        self.output = nn.Linear(hidden_dim, dim)
        # These keep the signal at the size of the label embeddings, which would drown it otherwise.
        nn.init.kaiming_normal_(self.hidden.weight)
        nn.init.kaiming_normal_(self.output.weight)

    def forward(self, positions: Tensor) -> Tensor:
        return self.output(self.hidden(2 * positions - 1).relu())


def label_layers(
    vocabulary: GraphVocabulary | LabelEmbedder, dim: int, dropout: float, start: LabelVectors
) -> list[LabelEmbedding | LabelProjection]:
    """The layers that the labels of objects, attributes and predicates go through."""
    if isinstance(vocabulary, GraphVocabulary):
        return [LabelEmbedding(getattr(vocabulary, kind), dim, dropout, start) for kind in KINDS]
    if not isinstance(vocabulary, LabelEmbedder):
        raise InputError(f"vocabulary is a {type(vocabulary).__name__}; give a GraphVocabulary or a LabelEmbedder")
    if start:
        raise InputError("label_embeddings is for a GraphVocabulary; with a LabelEmbedder, leave it out")
    return [LabelProjection(vocabulary.dim, dim, dropout) for _ in KINDS]


def _direction(label: str, values: Tensor | ArrayLike, dim: int) -> Tensor:
    vector = values.detach().float() if isinstance(values, Tensor) else torch.tensor(values, dtype=torch.float32)
    if vector.shape != (dim,) or not vector.isfinite().all():
        raise InputError(f"the embedding of {label!r}, of shape {list(vector.shape)}, must be {dim} finite numbers")
    return nn.functional.normalize(vector, dim=0)
