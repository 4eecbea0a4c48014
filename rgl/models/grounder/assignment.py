"""From the potentials of one query on one frame to a region for each node."""

from typing import NamedTuple

import torch
from torch import Tensor

from rgl.models.grounder.geometry import overlaps
from rgl.models.grounder.network import Match, propagate
from rgl.models.grounder.query import Query
from rgl.models.grounder.tensors import Queries

_SAME_OBJECT = 0.5  # The IoU above which two boxes are taken for one object.
_VOTING = 0.4  # The IoU with a chosen box above which another has a say in its edges.
_TAKEN = 1e4  # What a node loses by a region that its rival has taken.
_MEMBER_SHARE = 0.25  # Of a plural's best belief, what a further member needs.
_APART, _WITHIN = 0.3, 0.7  # Two members overlap by less than the first IoU, and neither lies so far within the other.


class Assignment(NamedTuple):
    """Each node's place in its shortlist [O], and its beliefs [O, K] given the nodes that chose before it."""

    places: Tensor
    beliefs: Tensor


def assign(query: Query, queries: Queries, match: Match, exclusive: bool = True) -> Assignment:
    """Let the surest node choose first, and the others in turn given the choices so far.

    A node chooses the box with the most belief on or near it. With `exclusive`, two people or animals, or two objects
    of one name, cannot choose the same object.
    """
    agreement = overlaps(match.boxes[:, :, None], match.boxes[:, None])[0]
    agreement = torch.sigmoid(10 * (agreement - _SAME_OBJECT)) + agreement
    rivals = torch.tensor(_rivals(query), device=agreement.device) & exclusive
    unary, count = match.unary.clone(), len(query.nodes)
    places, beliefs = match.regions.new_zeros(count), torch.zeros_like(unary)
    waiting = torch.ones(count, dtype=torch.bool, device=unary.device)
    for _ in range(count):
        current = propagate(unary, match.pairwise, queries.pairs).exp()
        worth, best = ((agreement @ current[..., None])[..., 0] * (current > 1e-6)).max(1)
        node = int((worth * (match.presence.sigmoid() * current).sum(1)).where(waiting, -1).argmax())
        places[node], beliefs[node], waiting[node] = best[node], current[node], False
        unary[node] = -_TAKEN
        unary[node, best[node]] = 0
        same = overlaps(match.boxes, match.boxes[node, best[node]])[0] > _SAME_OBJECT
        unary -= _TAKEN * (same & (rivals[node] & waiting)[:, None])
    return Assignment(places, beliefs)


def voted_boxes(boxes: Tensor, assignment: Assignment) -> Tensor:
    """[O, 4]: the mean, by belief, of those of each node's boxes [O, K, 4] that are like the one that it chose."""
    chosen = boxes.take_along_dim(assignment.places[:, None, None], dim=1)
    votes = assignment.beliefs * (overlaps(boxes, chosen)[0] > _VOTING)
    voted = (votes[..., None] * boxes).sum(1) / votes.sum(1, keepdim=True)
    return voted.where(votes.sum(1, keepdim=True) > 0, chosen[:, 0])


def members(boxes: Tensor, beliefs: Tensor, most: int) -> list[int]:
    """The places in a plural's shortlist of the separate objects that it names, best first."""
    iou, inside, around = overlaps(boxes[:, None], boxes[None])
    likely = beliefs >= _MEMBER_SHARE * beliefs.max()
    holds = (around > _WITHIN) & (inside < _WITHIN) & likely
    group = ((holds.float() @ (iou < _APART).float()) * holds).any(1)  # It holds two likely boxes that are apart.
    conflicts = ((iou >= _APART) | (torch.maximum(inside, around) > _WITHIN)).tolist()
    kept: list[int] = []
    for place in beliefs.argsort(descending=True, stable=True).tolist():
        if likely[place] and not group[place] and not any(conflicts[place][other] for other in kept):
            kept.append(place)
    return kept[:most]


def _rivals(query: Query) -> list[list[bool]]:
    nodes = query.nodes
    return [
        [not (a.plural or b.plural) and ((a.animate and b.animate) or a.words[-1] == b.words[-1]) for b in nodes]
        for a in nodes
    ]
