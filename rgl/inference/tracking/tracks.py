"""Detections, and the tracks that they start and confirm. Boxes are in 0-1, and frames go by their numbers."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from graph_builders.frames.boxes import box_iou
from graph_builders.scene_graph import SceneObject
from rgl.inference.masks import Mask, fit_mask
from rgl.inference.video_graph import TrackPoint

SAME_OBJECT = 0.5
"""The IoU above which two boxes are of one object."""

WordId = tuple[int, int]
"""A segment's place in the video, and a word's place in the segment."""


@dataclass(frozen=True, eq=False)
class Detection:
    """A box on a frame, which is that of a `word`, or of an `item` of the frame's graph."""

    frame: int
    box: np.ndarray
    score: float
    word: WordId | None = None
    item: SceneObject | None = None

    @property
    def name(self) -> WordId | str | None:
        return self.item.label if self.item else self.word


@dataclass(eq=False)
class Track:
    """One object in one shot.

    Attributes:
        prompts: The detections that started it.
        boxes: Its box on each frame that SAM 2 saw, or None where it was not found.
        masks: Its masks on those frames, if they are wanted.
        detections: Those that it explains.
    """

    prompts: list[Detection]
    boxes: dict[int, np.ndarray | None] = field(default_factory=dict)
    masks: dict[int, Mask] = field(default_factory=dict)
    detections: list[Detection] = field(default_factory=list)

    def boxes_on(self, frames: Sequence[int], times: Sequence[float]) -> np.ndarray:
        """[frames, 4], interpolated between frames that both show the object. Other rows are all zeros."""
        seen = sorted(self.boxes)
        known = np.array([np.full(4, np.nan) if self.boxes[n] is None else self.boxes[n] for n in seen])
        wanted, clock = [times[n] for n in frames], [times[n] for n in seen]
        return np.nan_to_num(np.transpose([np.interp(wanted, clock, edge, np.nan, np.nan) for edge in known.T]))

    def points(self, times: Sequence[float], size: tuple[int, int]) -> Iterator[TrackPoint]:
        """Every frame that shows it, in pixels. A mask is that of the nearest frame that has one, moved to the box."""
        frames, masked = range(min(self.boxes), max(self.boxes) + 1), sorted(self.masks)
        for frame, box in zip(frames, self.boxes_on(frames, times) * (size * 2), strict=True):
            if box.any():
                place, mask = bisect_left(masked, frame), self.masks.get(frame)
                if masked and mask is None:
                    nearest = min(masked[max(place - 1, 0) : place + 1], key=lambda other: abs(other - frame))
                    part = tuple(np.multiply(self.boxes[nearest], size * 2))  # type: ignore[arg-type]
                    mask = fit_mask(self.masks[nearest].to_array() - 0.5, part, tuple(box), size)
                yield TrackPoint(times[frame], tuple(box.tolist()), frame, mask)

    def absorb(self, other: Track, times: Sequence[float]) -> None:
        """Join a later start of the same object. Where both have a box, the one from the nearer prompt stands."""
        frames = sorted(self.boxes.keys() | other.boxes.keys())
        shown = {track: track.boxes_on(frames, times).any(axis=1) for track in (self, other)}
        boxes, masks = {}, {}
        for row, frame in enumerate(frames):
            best = max(shown, key=lambda it: (shown[it][row], -min(abs(start.frame - frame) for start in it.prompts)))
            if frame in best.boxes or not shown[best][row]:
                boxes[frame] = best.boxes.get(frame)
                masks |= {frame: best.masks[frame]} if frame in best.masks else {}
        self.boxes, self.masks, self.prompts = boxes, masks, self.prompts + other.prompts


def match(groups: list[list[Detection]], tracks: Sequence[Track], times: Sequence[float]) -> dict[Detection, Track]:
    """The track that explains each detection. Two of a group, which is one detector's on one frame, never share one."""
    matched: dict[Detection, Track] = {}
    groups = [group for group in groups if group and tracks]
    boxes = np.array([track.boxes_on([group[0].frame for group in groups], times) for track in tracks])
    for place, group in enumerate(groups):
        overlaps = box_iou(np.array([found.box for found in group]), boxes[:, place])
        overlaps += [[found in track.prompts for track in tracks] for found in group]
        overlaps[overlaps <= SAME_OBJECT] = 0
        pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
        matched |= {group[row]: tracks[column] for row, column in pairs if overlaps[row, column]}
    return matched


def iou(first: np.ndarray, second: np.ndarray) -> float:
    return float(box_iou(first[None], second[None]).item())
