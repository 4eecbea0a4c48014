"""The grounder's losses on one photo: where its true captions' nodes are, and which claims are true."""

from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from graph_builders.scene_graph import Box
from rgl.grounder.geometry import overlaps
from rgl.grounder.network import Match
from rgl.grounder.query import Query, Reading
from rgl.training.grounder.foils import Foil

_HIT = 0.5
_MOST_WEIGHT = 6.0

Claims = tuple[list[tuple[str, bool | None]], ...]
"""The label and the truth of each object, each attribute and each relation."""


def location_loss(match: Match, beliefs: Tensor, regions: Tensor, boxes: Sequence[Sequence[Box]]) -> Tensor:
    """The summed loss of the first nodes, which have these annotated boxes.

    A region that hits one of a node's boxes, or the box around them all, is a target, and more so the better it hits.
    """
    if not (nodes := [node for node, own in enumerate(boxes) if own]):
        return beliefs.new_zeros(())
    most = max(map(len, boxes))
    wanted = regions.new_tensor([[*boxes[node], *[boxes[node][0]] * (most - len(boxes[node]))] for node in nodes])
    around = torch.cat([wanted[..., :2].amin(1), wanted[..., 2:].amax(1)], dim=1)
    wanted = torch.cat([wanted, around[:, None]], dim=1)
    iou, nearest = overlaps(regions[None, :, None], wanted[:, None])[0].max(2)
    targets, rows = (iou - _HIT + 0.1).clamp(min=0) ** 2, match.regions[nodes]
    shortlisted = functional.normalize(targets.gather(1, rows), p=1)
    loss = -(functional.normalize(targets, p=1) * match.scores[nodes].log_softmax(1)).sum() / 2
    loss = loss - (shortlisted * beliefs[nodes]).sum()
    fitted = overlaps(match.boxes[nodes], wanted.take_along_dim(nearest.gather(1, rows)[..., None], dim=1))[0]
    return loss + 2 * (functional.normalize((shortlisted > 0).float(), p=1) * (1 - fitted)).sum()


def claims_of(foils: Iterable[Foil], reading: Reading) -> Claims:
    """What the network is asked of these queries. A bag is true if all its words are."""
    objects, attributes, relations = claims = ([], [], [])  # type: Claims
    for query, (there, holds, joins) in foils:
        spoilt = {owner for (owner, _), true in zip(query.attributes, holds, strict=True) if not true}
        for place, node in enumerate(query.nodes):
            objects.append((node.words[-1], there[place] and not (reading == "bag" and place in spoilt)))
        read: Query = query.read_as(reading)
        attributes += zip((label for _, label in read.attributes), holds, strict=False)
        relations += zip((label for _, label, _ in read.relations), joins, strict=False)
    return claims


class Balance:
    """Weighs claims so that each label is as often true as false. The label alone then says nothing of the truth."""

    def __init__(self, photos: Iterable[Claims], strength: float) -> None:
        self._strength = strength
        self._counts = Counter((kind, *claim) for claims in photos for kind, own in enumerate(claims) for claim in own)
        totals = Counter[tuple[int, bool | None]]()
        for (kind, _, true), count in self._counts.items():
            totals[kind, true] += count
        self._odds = [(totals[kind, True] + 1) / (totals[kind, False] + 1) for kind in range(3)]

    def weights(self, kind: int, claims: Iterable[tuple[str, bool | None]]) -> list[float]:
        """The weight of each claim of a kind, which is 0 where its truth is unknown."""
        weights, overall = [], self._odds[kind]
        for label, true in claims:
            own = (self._counts[kind, label, True] + overall) / (self._counts[kind, label, False] + 1)
            odds = own**self._strength * overall ** (1 - self._strength)
            weights.append(0.0 if true is None else min(odds ** (-0.5 if true else 0.5), _MOST_WEIGHT))
        return weights


def claim_loss(logits: Tensor, claims: Sequence[tuple[str, bool | None]], weights: Sequence[float]) -> Tensor:
    """The summed, weighted cross-entropy of claims of one kind."""
    truths = logits.new_tensor([bool(true) for _, true in claims])
    return functional.binary_cross_entropy_with_logits(logits, truths, logits.new_tensor(weights), reduction="sum")
