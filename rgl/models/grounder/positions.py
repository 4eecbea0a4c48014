"""How well boxes bear out a position, as a logit. Left and right are the viewer's. Boxes are in 0-1."""

import torch
from torch import Tensor
from torch.nn import functional

from rgl.models.grounder.geometry import centres, overlaps, sizes
from rgl.models.grounder.instances import Instances

_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1)}
_BESIDE = {"left of": "left", "right of": "right", "above": "top", "below": "bottom"}
_FRAME_SLACK, _BOX_SLACK = 0.03, 0.1  # The offset that is worth one logit: of the frame, and of two boxes' mean size.
_THIRD = 1 / 6  # How far the middle third of the frame reaches from its centre.
_SAME_OBJECT = 0.5
_DEPTHS, _SUREST_DEPTH = {"in front of": 1, "behind": -1}, 2
_MOSTLY = 0.7  # The share of a box that lies in another, at which "inside" is as likely true as false.


def in_frame(position: str, boxes: Tensor, alike: Instances) -> Tensor:
    """[K], for boxes [K, 4] of one name, of which the frame has the objects `alike`.

    "Left" is the frame's left half, and also holds of the leftmost of several. "Top left" needs both of its words.
    """
    others = alike.credible * (overlaps(boxes[:, None], alike.boxes[None])[0] < _SAME_OBJECT)
    if position == "center":
        between = (1 - outermost("left", boxes, alike)) * (1 - outermost("right", boxes, alike))
        return torch.maximum((_THIRD - (centres(boxes)[:, 0] - 0.5).abs()) / _FRAME_SLACK, between.logit(1e-4))
    if position.endswith("most"):
        return outermost(position.removesuffix("most"), boxes, alike).logit(1e-4)
    in_company = 1 - (1 - others).prod(1)
    logits = [
        torch.maximum(
            (centres(boxes) - 0.5) @ boxes.new_tensor(_DIRECTIONS[way]) / _FRAME_SLACK,
            (in_company * outermost(way, boxes, alike)).logit(1e-4),
        )
        for way in position.split()
    ]
    return torch.stack(logits).amin(0)


def outermost(way: str, boxes: Tensor, alike: Instances) -> Tensor:
    """[K], the probability that no other object of the name lies further that way than each box."""
    others = alike.credible * (overlaps(boxes[:, None], alike.boxes[None])[0] < _SAME_OBJECT)
    further = (centres(alike.boxes)[None] - centres(boxes)[:, None]) @ boxes.new_tensor(_DIRECTIONS[way])
    return (1 - others * (further / _FRAME_SLACK).sigmoid()).prod(1)


def preference(position: str, boxes: Tensor, alike: Instances) -> Tensor:
    """[K], the log-weight with which a position chooses a box. Of two on the left, the outer one is meant."""
    ways = [way for way in position.split() if way in _DIRECTIONS]
    outer = sum((outermost(way, boxes, alike) + _BOX_SLACK).log() for way in ways)
    return functional.logsigmoid(in_frame(position, boxes, alike)) + outer


def between(position: str, subjects: Tensor, targets: Tensor) -> Tensor:
    """For the boxes of a relation's subject and object, which broadcast.

    Of two things on the ground, the nearer one reaches lower in the frame. Not all stand on it, so depth is never sure.
    """
    size = (sizes(subjects) + sizes(targets)) / 2
    if position in _BESIDE:
        offset = (centres(subjects) - centres(targets)) / size
        return offset @ subjects.new_tensor(_DIRECTIONS[_BESIDE[position]]) / _BOX_SLACK
    if position in _DEPTHS:
        lower = (subjects[..., 3] - targets[..., 3]) / size[..., 1]
        return (_DEPTHS[position] * lower / _BOX_SLACK).clamp(-_SUREST_DEPTH, _SUREST_DEPTH)
    gaps = torch.maximum(subjects[..., :2], targets[..., :2]) - torch.minimum(subjects[..., 2:], targets[..., 2:])
    if position == "touching":
        return -(gaps / torch.minimum(sizes(subjects), sizes(targets))).amax(-1) / _BOX_SLACK
    return (overlaps(subjects, targets)[1] - _MOSTLY) / _BOX_SLACK
