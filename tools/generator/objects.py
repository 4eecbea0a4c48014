"""Fitting the object scorer: names against what captions mention, and regions against people's boxes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graph_builders.frames import DetectorSettings, FrameProposals
from graph_builders.frames.boxes import box_iou, nms
from graph_builders.frames.generator.evidence import FrameEvidence
from graph_builders.frames.generator.knowledge import Knowledge, NameList
from graph_builders.frames.generator.objects import REGIONS_A_NAME, ObjectScorer, find_candidates
from rgl.core.devices import seeded
from rgl.core.loop import TOTAL, Task, fit
from rgl.core.progress import track
from rgl.core.schedule import Schedule
from tools.generator.frames import CaptionedFrame

MATCH_IOU = 0.5
SAID_WEIGHT = torch.tensor(2.5)
"""Captions leave out much that is true, so what they say counts for more than what they do not."""
_EPOCHS, _NAMES_A_BATCH, _RATE, _DECAY = 3, 256, 1e-2, 0.5
_VARIANTS = 6


def fit_scorer(knowledge: Knowledge, frames: Sequence[CaptionedFrame]) -> ObjectScorer:
    """A scorer that also serves stores' fewer regions, frames without SigLIP or without regions, and new names."""
    random, examples = np.random.default_rng(0), []
    for place, frame in enumerate(track(frames, "Finding names", len(frames))):
        evidence, names = FrameEvidence(knowledge, frame.proposals), knowledge.all_names()
        examples.append(_example(evidence, names, frame))
        if (variant := place % _VARIANTS) < 2:
            examples.append(_example(evidence, replace(names, known=random.random(len(names.words)) < 0.3), frame))
        elif variant < 5:
            examples.append(_example(FrameEvidence(knowledge, as_stored(evidence, frame, variant - 2)), names, frame))
    with seeded(0):
        task = ObjectTask([torch.from_numpy(np.concatenate(column)) for column in zip(*examples, strict=True)])
    optimizer = torch.optim.AdamW(task.parameters(), _RATE, weight_decay=_DECAY)
    fit(task, optimizer, Schedule(_EPOCHS, warmup=_EPOCHS / 20), seed=0, title="Fitting the object scorer")
    return task.scorer


def as_stored(evidence: FrameEvidence, frame: CaptionedFrame, variant: int) -> FrameProposals:
    """A frame as a store may hold it: with a few regions (0), with those and no SigLIP (1), or with no regions (2)."""
    settings, whole = DetectorSettings(), frame.proposals
    kept = nms(evidence.boxes, evidence.rivals, settings.nms, 0 if variant == 2 else settings.regions)
    regions = (values[kept] for values in (whole.boxes, whole.labels, whole.scores, whole.features))
    return FrameProposals(*regions, None if variant == 1 else whole.frame)


def _example(evidence: FrameEvidence, names: NameList, frame: CaptionedFrame) -> tuple[np.ndarray, ...]:
    """The cues, the mask of real regions, whether each name is said, whether each region shows it, and where known."""
    boxes_of: dict[str, list] = {}
    for graph, boxes in frame.captions:
        for item, item_boxes in zip(graph.objects, boxes, strict=True):
            boxes_of.setdefault(item.label, []).extend(item_boxes)
    found = find_candidates(evidence, names)
    words, count = [names.words[name] for name in found.names], found.regions.shape[1]
    real, shown, boxed = np.zeros((3, len(words), REGIONS_A_NAME), bool)
    real[:, :count] = True
    for place, word in enumerate(words):
        if frame.annotated and boxes_of.get(word):
            overlap = box_iou(evidence.boxes[found.regions[place]], np.array(boxes_of[word]))
            shown[place, :count], boxed[place, :count] = overlap.max(axis=1) >= MATCH_IOU, True
    region_cues = np.pad(found.region_cues, [(0, 0), (0, REGIONS_A_NAME - count), (0, 0)])
    return found.name_cues, region_cues, real, np.array([word in boxes_of for word in words]), shown, boxed


class ObjectTask(Task):
    """The likelihood of mentions and of boxes."""

    def __init__(self, columns: Sequence[Tensor]) -> None:
        super().__init__()
        self.scorer, self._columns = ObjectScorer(), columns

    def batches(self, epoch: int) -> Sequence[Tensor]:
        """The places of names, in random order."""
        order = torch.randperm(len(self._columns[0]), generator=torch.Generator().manual_seed(epoch))
        return order.split(_NAMES_A_BATCH)

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        """The loss for each name."""
        name_cues, region_cues, real, said, shown, boxed = (column[rows] for column in self._columns)
        names, regions = self.scorer(name_cues, region_cues, real)
        loss = functional.binary_cross_entropy_with_logits(names, said.float(), reduction="sum", pos_weight=SAID_WEIGHT)
        loss += functional.binary_cross_entropy_with_logits(regions[boxed], shown[boxed].float(), reduction="sum")
        return {TOTAL: loss / len(rows)}
