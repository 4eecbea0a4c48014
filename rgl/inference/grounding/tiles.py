"""The regions of a panorama. The detector squeezes a frame into a square, and then misses the things in a long one."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from rgl.models.grounder.grounder import OpenDetector

_LONGEST = 2.5  # The ratio of a frame's sides above which it is tiled. A cinema's is 2.4.
_MOST_TILES = 4


def tiled_patches(detector: OpenDetector, images: Sequence[Image.Image]) -> list[tuple[Tensor, Tensor]]:
    """The features and boxes of each frame's regions, and for a long frame also those of its nearly square parts."""
    found = detector.patches(images)
    for place, image in enumerate(images):
        for tile in _tiles(*image.size):
            ((features, boxes),) = detector.patches([image.crop(tile)])
            corners = boxes.new_tensor(tile) / boxes.new_tensor(image.size * 2)
            boxes = corners[:2].repeat(2) + boxes * (corners[2:] - corners[:2]).repeat(2)
            found[place] = torch.cat([found[place][0], features]), torch.cat([found[place][1], boxes])
    return found


def _tiles(width: int, height: int) -> list[tuple[int, int, int, int]]:
    if (ratio := max(width, height) / min(width, height)) <= _LONGEST:
        return []
    edges = np.linspace(0, max(width, height), min(round(ratio), _MOST_TILES) + 1).round().astype(int).tolist()
    return [(start, 0, end, height) if width > height else (0, start, width, end) for start, end in pairwise(edges)]
