"""Rows that come in groups of unequal size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Ragged:
    """How flat rows divide into consecutive groups, so that work is done on the rows and padding is added late.

    The sizes are known on the host, so neither method waits for the device.

    Attributes:
        sizes: The rows in each group.
        mask: [groups, width], true where the padded form has a row.
        slots: [rows], each row's place in the flattened padded form.
    """

    sizes: tuple[int, ...]
    mask: Tensor
    slots: Tensor

    @classmethod
    def of(cls, sizes: Sequence[int]) -> Ragged:
        """The layout of groups of these sizes. The width is at least one, so that a softmax over it is defined."""
        mask = torch.arange(max([1, *sizes])) < torch.tensor(sizes, dtype=torch.long)[:, None]
        return cls(tuple(sizes), mask, mask.flatten().nonzero()[:, 0])

    @property
    def full(self) -> bool:
        """Whether the padded form has no padding."""
        return len(self.slots) == self.mask.numel()

    def pad(self, rows: Tensor) -> Tensor:
        """[rows, ...] to [groups, width, ...], with zeros for padding."""
        if not self.full:
            rows = rows.new_zeros(self.mask.numel(), *rows.shape[1:]).index_copy(0, self.slots, rows)
        return rows.reshape(*self.mask.shape, *rows.shape[1:])

    def unpad(self, padded: Tensor) -> Tensor:
        """The inverse of `pad`."""
        rows = padded.flatten(0, 1)
        return rows if self.full else rows.index_select(0, self.slots)
