"""The grounder's losses on one photo: where its true captions' nodes are, and which claims are true."""

from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from graph_builders.scene_graph import Box
from rgl.models.grounder.geometry import overlaps
from rgl.models.grounder.network import Match
from rgl.models.grounder.query import Query, QueryReading
from rgl.training.grounder.foils import Foil

_HIT, _NEAR = 0.5, 0.25  # The IoU of a box that is right, and of one that is worth fitting.
_MOST_WEIGHT = 6.0

Claims = tuple[list[tuple[str, bool | None]], ...]
"""The label and the truth of each object, each attribute and each relation."""


def annotated_overlaps(regions: Tensor, boxes: Sequence[Sequence[Box]]) -> tuple[list[int], Tensor, Tensor]:
    """The nodes that have annotated boxes, each region's IoU with them [nodes, N], and the box that gives it.

    `boxes` are those of the first nodes. The box around a node's boxes counts as one of them.
    """
    nodes, most = [node for node, drawn in enumerate(boxes) if drawn], max(1, *map(len, boxes))
    padded = [[*boxes[node], *[boxes[node][0]] * (most - len(boxes[node]))] for node in nodes]
    wanted = regions.new_tensor(padded).view(-1, most, 4)
    around = torch.cat([wanted[..., :2].amin(1), wanted[..., 2:].amax(1)], dim=1)
    wanted = torch.cat([wanted, around[:, None]], dim=1)
    iou, nearest = overlaps(regions[None, :, None], wanted[:, None])[0].max(2)
    return nodes, iou, wanted.take_along_dim(nearest[..., None], dim=1)


def location_loss(match: Match, beliefs: Tensor, nodes: list[int], iou: Tensor, wanted: Tensor) -> Tensor:
    """The summed loss of the shortlists, the beliefs and the fitted boxes of the annotated nodes."""
    rows = match.regions[nodes]
    near = iou.gather(1, rows)
    fitted = overlaps(match.boxes[nodes], wanted.take_along_dim(rows[..., None], dim=1))[0]
    loss = -(_targets(iou) * match.scores[nodes].log_softmax(1)).sum() / 2
    loss = loss - (_targets(fitted.detach()) * beliefs[nodes]).sum() / 2
    # What counts in the end is that the belief lies on boxes that hit, however it is shared among them.
    hit = (beliefs[nodes].exp() * torch.sigmoid(15 * (fitted - _HIT))).sum(1)
    fitting = functional.normalize((near > _NEAR).float(), p=1) * (1 - fitted)
    return loss - (hit + 0.05).log().sum() + 2 * fitting.sum()


def look_loss(said: Tensor, usual: Tensor, shares: Tensor, iou: Tensor) -> Tensor:
    """Noise-contrastive estimation of the affinities of attributes and regions.

    Args:
        said: [A, N], for attributes that were said of annotated objects.
        usual: [V, N], for the commonest attributes, which are the noise.
        shares: [V], how common each is.
        iou: [A, N], with those objects.
    """
    return (_targets(iou) * (functional.softplus(-said) + shares @ functional.softplus(usual))).sum()


def _targets(iou: Tensor) -> Tensor:
    """A distribution over regions that favours those that hit best."""
    return functional.normalize((iou - _HIT + 0.1).clamp(min=0) ** 2, p=1)


def claims_of(foils: Iterable[Foil], reading: QueryReading) -> Claims:
    """What the network is asked of these queries. A bag is true if all its words are."""
    claims: Claims = ([], [], [])
    objects, attributes, relations = claims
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
        self._counts = Counter(
            (kind, *claim) for claims in photos for kind, some in enumerate(claims) for claim in some
        )
        totals = Counter[tuple[int, bool | None]]()
        for (kind, _, true), count in self._counts.items():
            totals[kind, true] += count
        self._odds = [(totals[kind, True] + 1) / (totals[kind, False] + 1) for kind in range(3)]

    def weights(self, kind: int, claims: Iterable[tuple[str, bool | None]]) -> list[float]:
        """The weight of each claim of a kind, which is 0 where its truth is unknown."""
        weights, overall = [], self._odds[kind]
        for label, true in claims:
            of_label = (self._counts[kind, label, True] + overall) / (self._counts[kind, label, False] + 1)
            odds = of_label**self._strength * overall ** (1 - self._strength)
            weights.append(0.0 if true is None else min(odds ** (-0.5 if true else 0.5), _MOST_WEIGHT))
        return weights


def claim_loss(logits: Tensor, claims: Sequence[tuple[str, bool | None]], weights: Sequence[float]) -> Tensor:
    """The summed, weighted cross-entropy of claims of one kind."""
    truths = logits.new_tensor([bool(true) for _, true in claims])
    return functional.binary_cross_entropy_with_logits(logits, truths, logits.new_tensor(weights), reduction="sum")
