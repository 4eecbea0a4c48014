"""The grounding supervision of a batch: which proposals match which annotated words."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch

from graph_builders.frames.boxes import box_iou
from rgl.core.batch import GroundingTargets
from rgl.data.batch.visual import Proposals
from rgl.data.records import Mention, Segment

_MATCH = 0.5


class Matches:
    """A segment's proposals set against its annotated words of known classes."""

    def __init__(self, segment: Segment, proposals: Proposals, classes: Mapping[str, int]) -> None:
        mentions = [m for sentence in segment.sentences for m in sentence.mentions if m.boxes and m.label in classes]
        self._rows = {mention: row for row, mention in enumerate(mentions)}
        self._classes = np.array([classes[mention.label] for mention in mentions], dtype=np.int64)
        self._overlap = np.zeros((len(mentions), len(proposals.frames)), dtype=np.float32)
        self._on_frame = self._overlap.astype(bool)
        if mentions:
            boxes = [box for mention in mentions for box in mention.boxes]
            firsts = np.cumsum([0] + [len(mention.boxes) for mention in mentions[:-1]])
            same_frame = np.array([box.frame for box in boxes])[:, None] == proposals.frames
            overlap = box_iou(np.array([box.box for box in boxes], dtype=np.float32), proposals.boxes) * same_frame
            self._overlap = np.maximum.reduceat(overlap, firsts)
            self._on_frame = np.logical_or.reduceat(same_frame, firsts)

    def of_word(self, mention: Mention) -> tuple[int, np.ndarray, np.ndarray] | None:
        """The word's class, γ, and the proposals on its frames; None if no proposal matches it."""
        row = self._rows.get(mention)
        if row is None or not (positive := self._overlap[row] > _MATCH).any():
            return None
        return int(self._classes[row]), positive, self._on_frame[row]

    def of_regions(self) -> tuple[np.ndarray, np.ndarray]:
        """The positive regions, and the class of the box that each overlaps most.

        Where words of several classes share that box ("man", "guy"), the one named most often is taken.
        """
        regions = np.flatnonzero((self._overlap > _MATCH).any(0))
        if not len(regions):
            return regions, regions
        overlap = self._overlap[:, regions]
        votes = (self._classes[:, None] == self._classes).astype(np.int64) @ (overlap == overlap.max(0))
        return regions, self._classes[votes.argmax(0)]


def collate_targets(
    matches: Sequence[Matches], sizes: Sequence[int], words: Iterable[tuple[int, int, int, Mention]]
) -> GroundingTargets:
    """Targets for segments of `sizes` proposals, and annotated words given as (segment, sentence, step, mention)."""
    found = [
        (sentence, step, *match)
        for segment, sentence, step, mention in words
        if (match := matches[segment].of_word(mention))
    ]
    positive, candidates = np.zeros((2, len(found), max([1, *sizes])), dtype=bool)
    for row, (*_, gamma, on_frame) in enumerate(found):
        positive[row, : len(gamma)], candidates[row, : len(gamma)] = gamma, on_frame
    sentences, steps, classes = torch.tensor([word[:3] for word in found], dtype=torch.long).view(-1, 3).T
    regions, region_classes = zip(*(segment.of_regions() for segment in matches), strict=True)
    firsts = np.cumsum([0, *sizes[:-1]])
    return GroundingTargets(
        sentences,
        steps,
        classes,
        torch.from_numpy(positive),
        torch.from_numpy(candidates),
        torch.from_numpy(np.concatenate([places + first for places, first in zip(regions, firsts, strict=True)])),
        torch.from_numpy(np.concatenate(region_classes)),
    )
