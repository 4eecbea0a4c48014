"""Additive attention (GVD Eq. 2), for regions, frames and graph vectors alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rgl.core.ragged import Ragged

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
        taken = (tensor.index_select(0, groups).split(list(rounds)) for tensor in (self.keys, self.values, self.mask))
        return list(map(Memory, *taken))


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

    def forward(self, hidden: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The attended vectors [n, Q, H] and the scores [n, Q, R], for `hidden` [n, Q, any] on the first n groups."""
        count = len(hidden)
        scores = (memory.keys[:count, None] + self.query(hidden)[:, :, None]).tanh_() @ self.vector
        scores = scores.masked_fill(~memory.mask[:count, None], MASKED)
        return scores.softmax(-1) @ memory.values[:count], scores
