"""Tracks, and how one window's are joined to the next one's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from graph_builders.frames.boxes import box_inside
from graph_builders.scene_graph import SceneObject
from rgl.inference.tracking.old.camera import unwarp, warp
from rgl.inference.tracking.old.paths import LONGEST_GAP, Candidates, link_costs

_WORST_JOIN = 5.0
_SAME_WORD = _WORST_JOIN / 2  # What a join gains if one word names both sides, as a person and her shirt can overlap.

PhraseId = tuple[int, int]
"""A sentence's place in the video, and a phrase's place in the sentence."""


@dataclass(eq=False)
class Track:
    """One object in one shot. Frames go by their numbers in the video.

    Attributes:
        shot: The number of the shot's first tracked frame.
        frames: [n], those that show the object.
        boxes: [n, 4], in the maps' pixels.
        scores: For each phrase, its score for this object on each key frame.
        evidence: For each phrase, how well this object fits it over all key frames.
        words: The head words that it has fitted best of all the paths in some window.
        sightings: What each key frame's graph says of it.
        relations: Those that it is the subject of: for each predicate and object, the score on each key frame.
    """

    shot: int
    frames: np.ndarray
    boxes: np.ndarray
    scores: dict[PhraseId, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))
    evidence: dict[PhraseId, float] = field(default_factory=lambda: defaultdict(float))
    words: set[str] = field(default_factory=set)
    sightings: dict[int, SceneObject] = field(default_factory=dict)
    relations: dict[tuple[str, Track], dict[int, float]] = field(default_factory=lambda: defaultdict(dict))

    def extend(self, frames: np.ndarray, boxes: np.ndarray) -> None:
        """Add later frames."""
        self.frames, self.boxes = np.concatenate([self.frames, frames]), np.concatenate([self.boxes, boxes])

    def lies_within(self, other: Track) -> bool:
        """Whether its box is mostly inside the other's, on the frames that show both. There must be some."""
        _, own, others = np.intersect1d(self.frames, other.frames, assume_unique=True, return_indices=True)
        return bool(len(own) and box_inside(self.boxes[own, None], other.boxes[others, None]).mean() > 0.5)


class OpenTracks:
    """The tracks of the present shot that were seen lately, each with the box on its last key frame."""

    def __init__(self) -> None:
        self._tails: dict[Track, Candidates] = {}

    def match(self, heads: Sequence[Candidates], words: Sequence[set[str]], step: np.ndarray) -> dict[int, Track]:
        """The track that each of a window's paths continues, by the path's place.

        Args:
            heads: Each path's first candidate.
            words: The head words that each path fits best.
            step: The camera's motion from the last window's last frame to this one's first.
        """
        for track, tail in self._tails.items():
            self._tails[track] = replace(tail, boxes=warp(tail.boxes, step))
        if not heads or not self._tails:
            return {}
        earlier, later, tracks = Candidates.join(list(self._tails.values())), Candidates.join(heads), list(self._tails)
        costs = link_costs(earlier, later)
        costs -= _SAME_WORD * np.array([[bool(track.words & own) for own in words] for track in tracks])
        costs[later.times - earlier.times[:, None] > LONGEST_GAP] = np.inf
        pairs = zip(*linear_sum_assignment(costs.clip(max=_WORST_JOIN)), strict=True)
        return {int(path): tracks[row] for row, path in pairs if costs[row, path] < _WORST_JOIN}

    def update(self, tails: dict[Track, Candidates], camera: np.ndarray, time: float) -> None:
        """Record where a window's paths end. `camera` and `time` are those of its last frame."""
        self._tails = {
            track: replace(tail, boxes=unwarp(tail.boxes, camera), velocities=tail.velocities / camera[0])
            for track, tail in (self._tails | tails).items()
            if time - tail.times[0] <= LONGEST_GAP
        }
