"""The separate objects of one name in a frame, and how many they are.

A small network gives each of the detector's best regions the chance that it is one more such object, of a kind that a
caption would count. It reads only scores, overlaps and likeness, and never the name, so it serves any name.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from rgl.models.grounder.geometry import centres, overlaps, sizes
from rgl.models.grounder.query import Count
from rgl.models.grounder.tensors import Frame

CANDIDATES, CUES = 12, 17
MOST_COUNTED = 5
"""Larger numbers are not told apart."""
_DUPLICATE, _CREDIBLE = 0.6, 0.6


class Instances(NamedTuple):
    """Boxes [I, 4], and the chance [I] that each is an object of its own."""

    boxes: Tensor
    chances: Tensor

    @property
    def credible(self) -> Tensor:
        """The chances of those that a position may choose among, and zero for all unless there are several.

        A doubtful region is left out, as there is always one on the side that is claimed.
        """
        credible = self.chances > _CREDIBLE
        return self.chances * credible * (credible.sum() > 1)

    def probability(self, count: Count) -> float:
        """The probability of a count, given that there is at least one. A large number needs `MOST_COUNTED` or more."""
        number = min(count.number, MOST_COUNTED)
        least = 1 if count.bound == "at most" else number
        most = MOST_COUNTED if count.bound == "at least" else number
        return float(numbers(self.chances)[max(least - 1, 0) : most].sum())

    def likely(self) -> Tensor:
        """[n, 4], the boxes of the likeliest number of objects, best first."""
        number = int(numbers(self.chances).argmax()) + 1
        return self.boxes[self.chances.argsort(descending=True)[: max(number, int((self.chances > 0.5).sum()))]]


class InstanceScorer(nn.Sequential):
    """From a candidate's cues to its logit."""

    def __init__(self) -> None:
        super().__init__(nn.Linear(CUES, 32), nn.GELU(), nn.Linear(32, 1), nn.Flatten(-2))

    def instances(self, frame: Frame, name: Tensor) -> Instances:
        """The objects of a name, given its text vector [E]."""
        boxes, cues = candidates(frame, name)
        return Instances(boxes, self(cues).sigmoid())


def numbers(chances: Tensor) -> Tensor:
    """[..., MOST_COUNTED], the probability of 1, 2, ... or more objects, from independent chances [..., I]."""
    shares = functional.one_hot(chances.new_zeros(chances.shape[:-1], dtype=torch.long), MOST_COUNTED + 1).to(chances)
    for chance in chances.unbind(-1):
        moved = shares[..., :-1] * chance[..., None]
        shares = shares - functional.pad(moved, (0, 1)) + functional.pad(moved, (1, 0))
    return functional.normalize(shares[..., 1:], p=1, dim=-1)


def candidates(frame: Frame, name: Tensor) -> tuple[Tensor, Tensor]:
    """A name's best regions, without near copies: their boxes [I, 4], and their cues [I, CUES]."""
    logits, rows = frame.logits(name[None])[0].topk(min(2 * CANDIDATES, len(frame.boxes)))
    copies = (overlaps(frame.boxes[rows, None], frame.boxes[rows])[0] > _DUPLICATE).tril(-1).any(1)
    logits, rows = logits[~copies][:CANDIDATES], rows[~copies][:CANDIDATES]
    boxes, margins, shares = frame.boxes[rows], logits - frame.rivals[rows], (logits - logits[0]).exp()
    iou, inside, around = overlaps(boxes[:, None], boxes)
    areas, others = sizes(boxes).prod(1).log(), shares * (1 - torch.eye(len(rows), device=rows.device))
    better, looks = others.tril(-1), functional.normalize(frame.features[rows] - frame.features.mean(0))
    cues = (
        logits / 2 + 1,
        logits - logits[0],
        2 * shares,
        margins / 2 + 2,
        (margins - margins[0]) / 2,
        (frame.rivals[rows] - frame.rivals.max()) / 2,
        areas / 2 + 1,
        (areas - areas @ shares / shares.sum()) / 2,
        4 * (centres(boxes) - 0.5).norm(dim=1) - 1,
        2 * (iou * (better > 0)).amax(1),
        2 * (inside * (better > 0)).amax(1),
        2 * (around * (better > 0)).amax(1),
        (around**4 * others).sum(1),
        (inside**4 * others).sum(1),
        better.sum(1).log1p(),
        4 * (looks * looks[0]).sum(1) - 2,
        4 * functional.cosine_similarity(frame.weights[rows], frame.weights[rows[:1]]) - 2,
    )
    return boxes, torch.stack(cues, dim=1)
