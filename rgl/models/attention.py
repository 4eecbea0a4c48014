"""Additive attention (GVD Eq. 2), for regions, frames and graph vectors alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rgl.core.ragged import Ragged
from rgl.models.reuse import reused

MASKED = -1e4
"""The score of padding: no weight after a softmax, yet finite, in half precision too."""


@dataclass(frozen=True)
class Memory:
    """What one attention looks at: `keys` [G, R, A], `values` [G, R, H], and `mask` [G, R], true for a real row."""

    keys: Tensor
    values: Tensor
    mask: Tensor

    def take(self, groups: Tensor, rounds: Sequence[int]) -> list["Memory"]:
        """The memory of these groups, in this order, cut into rounds of these sizes."""
        taken = [self.keys, self.values, self.mask]
        if not (groups.device.type == "cpu" and groups.tolist() == list(range(len(self.mask)))):
            taken = [tensor.index_select(0, groups) for tensor in taken]
        if len(rounds) == 1:  # The gradient of a split is a copy, even of one piece.
            return [Memory(*taken)]
        return list(map(Memory, *(tensor.split(list(rounds)) for tensor in taken)))


class Attention(nn.Module):
    """αᵢ = w · tanh(W_r rᵢ + W_h h), and the softmax-weighted sum of the rᵢ."""

    def __init__(self, value_dim: int, query_dim: int, dim: int) -> None:
        super().__init__()
        self.key = nn.Linear(value_dim, dim)
        self.query = nn.Linear(query_dim, dim, bias=False)
        self.vector = nn.Parameter(torch.empty(dim).uniform_(-(dim**-0.5), dim**-0.5))

    def remember(self, values: Tensor, groups: Ragged) -> Memory:
        """Project the keys of `values` [rows, H], once for all words."""
        return Memory(groups.pad(self.key(values)), groups.pad(values), groups.mask)


class Reader:
    """One attention over one memory, for the steps of one round of sentences."""

    def __init__(self, attention: Attention, memory: Memory, width: int) -> None:
        self._query, self._vector = reused(attention.query.weight), attention.vector
        self._keys, self._values = reused(memory.keys), reused(memory.values)
        self._padding = ~memory.mask[:, None]
        self._width = width

    def __call__(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The attended vectors [rows, H] and the scores [rows, R], for `width` rows to each of the first groups."""
        queries = self._query.linear(hidden).unflatten(0, (-1, self._width))
        scores = self._keys.scores(queries, self._vector).masked_fill(self._padding[: len(queries)], MASKED)
        return self._values.mix(scores.softmax(-1)).flatten(0, 1), scores.flatten(0, 1)
