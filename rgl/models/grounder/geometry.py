"""Boxes as the grounder's network reads and moves them. They are (x1, y1, x2, y2) in 0-1."""

import torch
from torch import Tensor

BOX_FEATURES, PAIR_FEATURES = 9, 11
_LEAST_SIDE = 0.01


def sizes(boxes: Tensor) -> Tensor:
    """[..., 2], widths and heights."""
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=_LEAST_SIDE)


def centres(boxes: Tensor) -> Tensor:
    """[..., 2]."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The IoU of two boxes, and the share of each that lies in the other. The inputs broadcast."""
    sides = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    shared, areas = sides.clamp(min=0).prod(-1), [sizes(boxes).prod(-1) for boxes in (first, second)]
    return shared / (areas[0] + areas[1] - shared), shared / areas[0], shared / areas[1]


def box_features(boxes: Tensor) -> Tensor:
    """[..., BOX_FEATURES]: where a box is, and how large."""
    off_centre = (centres(boxes) - 0.5).norm(dim=-1, keepdim=True)
    return torch.cat([4 * boxes - 2, sizes(boxes).log() + 1, 4 * sizes(boxes) - 2, 4 * off_centre - 1], dim=-1)


def pair_features(first: Tensor, second: Tensor) -> Tensor:
    """[..., PAIR_FEATURES]: how two boxes overlap, and where the second lies from the first. The inputs broadcast."""
    offset, extents = centres(second) - centres(first), (sizes(first), sizes(second))
    relative = (2 * offset / (extents[0] + extents[1])).tanh()
    apart = [2 * offset, 2 * relative, 2 * relative.abs() - 1, (extents[1] / extents[0]).log() / 2]
    return torch.cat([3 * torch.stack(overlaps(first, second), dim=-1) - 1, *apart], dim=-1)


def moved(boxes: Tensor, shifts: Tensor) -> Tensor:
    """Boxes with each edge shifted by a share of the box's size, and cut to the frame."""
    return (boxes + shifts * sizes(boxes).tile(2)).clamp(0, 1)
