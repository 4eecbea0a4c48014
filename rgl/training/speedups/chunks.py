"""The region encoder on a few segments at a time, so that its temporaries are small and their memory is used again."""

import torch
from torch import Tensor

from rgl.core.ragged import Ragged
from rgl.models.captioner.regions import RegionEncoder

MOST_ROWS = 2048


def encode_in_chunks(encoder: RegionEncoder, features: Tensor, places: Tensor, groups: Ragged) -> tuple[Tensor, Tensor]:
    """`RegionEncoder.forward`, which never mixes two segments, on runs of segments with at most `MOST_ROWS` regions."""
    if len(features) <= MOST_ROWS or torch.compiler.is_compiling():
        return RegionEncoder.forward(encoder, features, places, groups)
    runs: list[list[int]] = []
    for size in groups.sizes:
        if not runs or sum(runs[-1]) + size > MOST_ROWS:
            runs.append([])
        runs[-1].append(size)
    rows = [sum(run) for run in runs]
    chunks = zip(features.split(rows), places.split(rows), map(Ragged.of, runs), strict=True)
    encoded, logits = zip(*(RegionEncoder.forward(encoder, *chunk) for chunk in chunks), strict=True)
    return torch.cat(encoded), torch.cat(logits)
