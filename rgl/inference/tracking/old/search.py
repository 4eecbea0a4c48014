"""The paths of one window: first those of the sentences' phrases, and then those of the frame graphs' objects."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from graph_builders.frames.boxes import box_area, box_centre, box_inside, box_iou, nms
from graph_builders.scene_graph import SceneGraph
from rgl.inference.phrases import LONE_PART, Phrase
from rgl.inference.tracking.old.camera import to_first_frame, warp
from rgl.inference.tracking.old.footage import COLOURS, object_weights
from rgl.inference.tracking.old.paths import WORST_LINK, Candidates, best_path, link_costs
from rgl.inference.tracking.old.tracks import PhraseId
from rgl.inference.tracking.old.windows import KeyFrame, Window

SAME_OBJECT = 0.5  # The IoU above which two boxes are taken for one object.
_SAME_BOX = 0.7  # Two phrases may overlap up to this, as a rider and a horse do.
_SIZE_PRIOR = 0.25  # A phrase's score is weighted by this power of the box's area, as captions favour large things.
# For a phrase that acts, the box that moves most is weighted by this, if it reaches that many diagonals a second.
_MOTION_PRIOR, _BRISK = 3.0, 0.05
_LEAST_SCORE = 0.02  # A phrase that reaches this on no key frame is not there.
# A box is a phrase's candidate if it is within the first factor of the phrase's best. Beyond the second it is a loss to
# a path, which takes it only where it continues the path well.
_RANGE, _BREAK_EVEN = 50, 20
_CANDIDATES = 10  # Of a phrase, on a key frame; and as many regions besides those in the frame's graph.
_PATHS = 3  # The most that are followed for a phrase.
_OBJECT_GAIN, _REGION_GAIN = 1.5, -0.3  # For a region that is in its frame's graph, and for one that is not.
_LEAST_SPREAD = 0.3


class PathSearch:
    """Chooses paths one at a time, each among the boxes that the ones before have left.

    Args:
        window: The frames.
        scores: For each phrase, its scores over each key frame's proposals.
        graphs: The key frames' graphs, if their objects are to be followed too.

    Attributes:
        cameras: Each frame's transform to the first frame's coordinates.
        candidates: The boxes that paths are made of.
        frames: Their frames in the window.
        boxes: Their boxes, in the maps' pixels.
        scores: For each phrase, their scores.
        weighted: Those scores, weighted by size, by motion and by the place of the phrase's owner.
    """

    def __init__(
        self, window: Window, scores: Mapping[PhraseId, Sequence[np.ndarray]], graphs: Sequence[SceneGraph]
    ) -> None:
        self._footage, keys = window.footage, window.keys
        self.cameras = to_first_frame(np.array(self._footage.steps))
        scores = {phrase: own for phrase, own in scores.items() if np.concatenate(own).max(initial=0) >= _LEAST_SCORE}
        # The root mean square distance between two of a frame's features, which differs from detector to detector.
        variances = [_directions(key.proposals.features).var(axis=0).sum() for key in keys if len(key.proposals.boxes)]
        self._spread = max(math.sqrt(2 * max(variances, default=0)), _LEAST_SPREAD)
        priors = [box_area(key.proposals.boxes).clip(min=1e-6) ** _SIZE_PRIOR for key in keys]
        objects = [regions_of(graph) for graph in graphs]
        chosen = [
            {*objects[place], *range(min(len(key.regions.boxes), _CANDIDATES))} if graphs else set()
            for place, key in enumerate(keys)
        ]
        for own in scores.values():
            weighted = [score * prior for score, prior in zip(own, priors, strict=True)]
            least = np.concatenate(weighted).max() / _RANGE
            for key, values, kept in zip(keys, weighted, chosen, strict=True):
                good = np.flatnonzero(values > least)
                kept.update(good[nms(key.proposals.boxes[good], values[good], _SAME_BOX, _CANDIDATES)].tolist())
        rows = [np.array(sorted(kept), int) for kept in chosen]

        def gathered(by_key: Sequence[np.ndarray]) -> np.ndarray:
            return np.concatenate([values[own] for values, own in zip(by_key, rows, strict=True)])

        self.candidates = Candidates.join([self._describe(place, key, rows[place]) for place, key in enumerate(keys)])
        self.frames = np.array([key.frame for key in keys])[self.candidates.keys]
        self.boxes = gathered([key.proposals.boxes for key in keys]) * (self._footage.size * 2)
        self.scores = {phrase: gathered(own) for phrase, own in scores.items()}
        self.weighted = {phrase: own * gathered(priors) for phrase, own in self.scores.items()}
        self._in_graph = np.concatenate([np.isin(own, objects[p] if graphs else []) for p, own in enumerate(rows)])
        self._taken = np.zeros(len(self.boxes))  # Each candidate's greatest IoU with a path's box.
        self._paths: list[list[int]] = []

    def paths(self, phrases: Mapping[PhraseId, Phrase]) -> list[list[int]]:
        """All the paths, as lists of candidates."""
        activities = self.candidates.activities
        moving = activities / activities.max(initial=_BRISK * np.hypot(*self._footage.size))
        for phrase in filter(lambda own: phrases[own].acts, self.weighted):
            self.weighted[phrase] = self.weighted[phrase] * _MOTION_PRIOR**moving
        owners = {key: (key[0], own.owner) for key, own in phrases.items() if own.owner is not None}
        order = sorted(self.weighted, key=lambda phrase: (phrase in owners, -self.weighted[phrase].max()))
        best: dict[PhraseId, tuple[list[int], float]] = {}
        for phrase in order:
            if phrase in owners and (owner := owners[phrase]) in best:
                inside = self._compare(best[owner][0], box_inside) > SAME_OBJECT
                self.weighted[phrase] = self.weighted[phrase] * np.where(inside, 1, LONE_PART)
            # Where another phrase has taken the only object that fits, this one shares it.
            best[phrase] = best_path(self.candidates, self._gains(phrase))
            self._take(self._gains(phrase), _SAME_BOX, best[phrase][1] / 2)
        # The best path of this window may not be the best of the shot, and two phrases may need two look-alikes.
        for phrase in order * (_PATHS - 1):
            self._take(self._gains(phrase), SAME_OBJECT, best[phrase][1] / 3)
        while self._in_graph[self._taken <= SAME_OBJECT].any():
            if not self._take(np.where(self._in_graph, _OBJECT_GAIN, _REGION_GAIN), SAME_OBJECT, 0):
                break
            self._close_gap()
        return self._paths

    def on_path(self, path: Sequence[int], values: np.ndarray) -> np.ndarray:
        """For each box of a path, the greatest of the candidates' `values` among those that are nearly that box."""
        same = self.frames[list(path), None] == self.frames
        return (values * (same & (box_iou(self.boxes[list(path)], self.boxes) > _SAME_BOX))).max(axis=1)

    def end(self, path: Sequence[int]) -> Candidates:
        """The first candidate of a path or of its reverse, with the path's own velocity there."""
        first, second = self.candidates[[path[0]]], self.candidates[list(path[1:2])]
        if len(path) == 1:
            return first
        moved = (box_centre(second.boxes) - box_centre(first.boxes)) / (second.times - first.times)
        return replace(first, velocities=moved)

    def _gains(self, phrase: PhraseId) -> np.ndarray:
        shares = self.weighted[phrase] / self.weighted[phrase].max()
        return np.where(shares * _RANGE > 1, np.log(shares * _BREAK_EVEN + 1e-9), -np.inf)

    def _take(self, gains: np.ndarray, overlap: float, least: float) -> bool:
        """Add the best path that overlaps no other by more than `overlap`, if it is worth more than `least`."""
        path, worth = best_path(self.candidates, np.where(self._taken > overlap, -np.inf, gains))
        if worth > least:
            self._paths.append(path)
            self._taken = np.maximum(self._taken, self._compare(path, box_iou))
            self._taken[path] = 1
        return worth > least

    def _close_gap(self) -> None:
        """Put the newest path into an older one whose gap it fits, as a runner's fall fits between two strides."""
        *others, piece = self._paths
        start, end = self.frames[[piece[0], piece[-1]]]
        for path in others:
            place = int(np.searchsorted(self.frames[path], start))
            if 0 < place < len(path) and self.frames[path[place]] > end:
                earlier, later = self.candidates[[path[place - 1], piece[-1]]], self.candidates[[piece[0], path[place]]]
                if (link_costs(earlier[:1], later[:1]) + link_costs(earlier[1:], later[1:])).item() < 2 * WORST_LINK:
                    path[place:place] = self._paths.pop()
                    return

    def _compare(self, path: Sequence[int], overlap: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """Each candidate's overlap with a path's box on the same key frame."""
        same = self.frames[:, None] == self.frames[list(path)]
        return (overlap(self.boxes, self.boxes[list(path)]) * same).max(axis=1, initial=0)

    def _describe(self, place: int, key: KeyFrame, rows: np.ndarray) -> Candidates:
        footage, frame = self._footage, key.frame
        boxes = key.proposals.boxes[rows] * (footage.size * 2)
        colours, velocities, activities = np.zeros((len(rows), COLOURS)), np.zeros((len(rows), 2)), np.zeros(len(rows))
        for row, box in enumerate(boxes):
            inside = footage.histogram(frame, box)
            weights = object_weights(inside, footage.surround(frame, box))
            colours[row] = inside * weights**2  # Without the background that shows in the box.
            if frame + 1 < len(footage.times):
                seconds, moved = (
                    footage.times[frame + 1] - footage.times[frame],
                    box + footage.shift(frame, box, weights),
                )
                velocities[row] = (
                    box_centre(warp(moved, self.cameras[frame + 1]) - warp(box, self.cameras[frame])) / seconds
                )
                activities[row] = footage.activity(frame, box) / seconds
        return Candidates(
            np.full(len(rows), place),
            np.full(len(rows), footage.times[frame]),
            warp(boxes, self.cameras[frame]),
            velocities,
            activities,
            np.sqrt(colours / colours.sum(axis=1, keepdims=True), dtype=np.float32),
            _directions(key.proposals.features[rows]) / self._spread,
        )


def regions_of(graph: SceneGraph) -> list[int]:
    """The places of a frame graph's objects among the frame's regions, and so among its proposals."""
    return [item.region for item in graph.objects if item.region is not None]


def _directions(features: np.ndarray) -> np.ndarray:
    features = np.asarray(features, np.float32)
    return features / np.linalg.norm(features, axis=1, keepdims=True).clip(min=1e-9)
