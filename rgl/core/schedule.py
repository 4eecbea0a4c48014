"""How the learning rate rises and falls."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Schedule:
    """A linear warm-up, times a decay.

    It is a function of the epoch, where PyTorch's schedulers count steps. Epochs of whole videos differ in their number
    of steps, and a finished run may be resumed for more epochs.

    Attributes:
        epochs: The length of the training.
        kind: `linear` and `cosine` fall to zero. `step` multiplies the rate by `decay` every `decay_every` epochs.
        warmup: The epochs over which the rate rises from zero.
    """

    epochs: int
    kind: Literal["linear", "cosine", "step"] = "linear"
    warmup: float = 0.0
    decay: float = 1.0
    decay_every: int = 1

    def share(self, epoch: float) -> float:
        """The share of the peak learning rate at a point of training, which is counted in epochs from 0."""
        rise = min(epoch / self.warmup, 1.0) if self.warmup else 1.0
        if self.kind == "linear":
            return rise * (1 - epoch / self.epochs)
        if self.kind == "cosine":
            return rise * (1 + math.cos(math.pi * epoch / self.epochs)) / 2
        return rise * float(self.decay ** (epoch // self.decay_every))
