"""Which names a frame gets, and which regions they belong to.

For a name n and a region r, the network gives P(a caption mentions n) and P(r shows n | n is there). It reads only
cues such as scores, votes and sizes, and never the name itself, so what it learns holds for any name.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from graph_builders.frames.boxes import box_area, box_centre, box_inside, box_iou
from graph_builders.frames.generator.evidence import FrameEvidence, log_share, stack_cues
from graph_builders.frames.generator.knowledge import NameList

NAMES_A_FRAME, REGIONS_A_NAME = 64, 8
_NAME_CUES, _REGION_CUES, _HIDDEN = 10, 13, 48


class Candidates(NamedTuple):
    """The C names that a frame may show, each with its S best regions. S is 0 for a frame without regions.

    Attributes:
        names: [C], places in a `NameList`.
        regions: [C, S], places among the frame's regions, best first.
        name_cues: [C, cues].
        region_cues: [C, S, cues].
    """

    names: np.ndarray
    regions: np.ndarray
    name_cues: np.ndarray
    region_cues: np.ndarray


def find_candidates(
    evidence: FrameEvidence, names: NameList, most: int = NAMES_A_FRAME, regions_a_name: int = REGIONS_A_NAME
) -> Candidates:
    """The names that the votes, the regions or the whole frame rank best, with their cues."""
    knowledge, memory = evidence.knowledge, evidence.knowledge.memory
    is_default = names.region_vectors is knowledge.name_regions
    logits = evidence.logits if is_default else evidence.region_logits(names.region_vectors)
    votes, fit = evidence.votes[:, names.rows] * names.known, evidence.frame_fit(names.frame_vectors)
    prior = np.log(memory.counts[names.rows] / memory.counts[0]) * names.known
    rankings = (votes.sum(axis=0), logits.max(axis=0, initial=-np.inf) + prior / 2, fit + prior / 4)
    ranks = [np.argsort(np.argsort(-scores, kind="stable")) for scores in rankings]
    chosen = np.argsort(np.minimum.reduce([ranks[0], ranks[1], 3 * ranks[2]]), kind="stable")[:most]

    scorer, shift = knowledge.class_head.project(knowledge.usual_region[None])
    usual_logits = names.region_vectors[chosen] @ scorer[0] + shift[0]
    name_cues = stack_cues(
        *log_share(votes[:, chosen]),
        2 * votes[0, chosen],
        (prior[chosen] / 3 + 1) * names.known[chosen],
        fit[chosen],
        usual_logits / 2 + 4,
        np.tanh(knowledge.settings(names.frame_vectors[chosen]) / 2),
        knowledge.people[names.rows[chosen]],
        names.known[chosen],
        evidence.seen,
    )
    regions = np.argsort(-logits[:, chosen].T, axis=1, kind="stable")[:, :regions_a_name]
    return Candidates(chosen, regions, name_cues, _region_cues(evidence, regions, logits[regions, chosen[:, None]]))


def _region_cues(evidence: FrameEvidence, regions: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """How well each region [C, S] fits its name, where it is, and how it lies to the name's better regions."""
    boxes, chances = evidence.boxes[regions], 1 / (1 + np.exp(-logits))
    overlap, inside = box_iou(boxes, boxes), box_inside(boxes, boxes)
    better = np.tri(regions.shape[1], k=-1)
    return stack_cues(
        logits / 2 + 2,
        4 * chances,
        (logits - evidence.rivals[regions]) / 2 + 1,
        (logits - logits[:, :1]) / 2 + 1,
        np.log(box_area(boxes) + 1e-3) / 2 + 1,
        *np.moveaxis(2 * (boxes[..., 2:] - boxes[..., :2]) - 1, -1, 0),
        4 * np.linalg.norm(box_centre(boxes) - 0.5, axis=-1) - 1,
        2 * (overlap * better).max(axis=2, initial=0),
        2 * (inside * better).max(axis=2, initial=0),
        2 * (inside.swapaxes(1, 2) * better).max(axis=2, initial=0),
        log_share((overlap * chances[:, None]).sum(axis=2)) - 1,
        log_share((inside.swapaxes(1, 2) * chances[:, None]).sum(axis=2)) - 1,
    )


class ObjectScorer(nn.Module):
    """See the module. The regions of a name are pooled, so that they can confirm what the votes propose."""

    def __init__(self) -> None:
        super().__init__()
        self.region = nn.Sequential(nn.Linear(_REGION_CUES + _NAME_CUES, _HIDDEN), nn.GELU())
        self.shown = nn.Sequential(nn.Linear(_HIDDEN, _HIDDEN // 2), nn.GELU(), nn.Linear(_HIDDEN // 2, 1))
        self.mentioned = nn.Sequential(nn.Linear(_HIDDEN + _NAME_CUES, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, 1))

    def forward(self, name_cues: Tensor, region_cues: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of names [C] and of their regions [C, S], of which `mask` [C, S] marks the real ones."""
        regions = self.region(torch.cat([region_cues, name_cues[:, None].expand(-1, mask.size(1), -1)], dim=-1))
        shown = self.shown(regions)[..., 0]
        pooled = (shown.detach().masked_fill(~mask, -1e4).softmax(dim=1) * mask)[..., None].mul(regions).sum(dim=1)
        return self.mentioned(torch.cat([pooled, name_cues], dim=-1))[..., 0], shown

    @torch.no_grad()
    def chances(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of a frame's names [C] and of their regions [C, S]."""
        cues = map(torch.from_numpy, (candidates.name_cues, candidates.region_cues))
        mentioned, shown = self(*cues, torch.ones(candidates.regions.shape, dtype=torch.bool))
        return mentioned.sigmoid().numpy(), shown.sigmoid().numpy()
