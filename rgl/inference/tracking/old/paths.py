"""An object's path through the key frames: the best sequence of candidate boxes, found by the Viterbi algorithm.

Gains and costs are in nats, as logarithms of how much likelier one reading is than another.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graph_builders.frames.boxes import box_area, box_centre

LONGEST_GAP = 5.0  # The most seconds for which an object may go unseen and keep its id.
WORST_LINK = 6.0  # Two boxes whose link would cost more are different objects.
# A path is charged for what a link costs beyond a usual true one. Of what it costs less, only a part is refunded, or
# a patch of background would make the best path just by never changing.
_USUAL_LINK, _REFUND = 2.0, 0.3
_MISS = 0.3  # For each key frame on which the object is not found.
_RIVAL_MARGIN = 2.0
_MEMORY = 0.7  # The share of a path's looks that comes from before its last box.
# An object may stray from its predicted place by a share of its size, by a share of its size for each second, and by a
# share of the distance that it was predicted to cover.
_JITTER, _WANDER, _SWERVE = 0.15, 0.7, 0.3


@dataclass(frozen=True)
class Candidates:
    """N boxes on key frames, in order of time. Boxes and velocities are free of the camera's motion.

    Attributes:
        keys: [N], the places of their key frames.
        times: [N].
        boxes: [N, 4].
        velocities: [N, 2], from the optical flow, in pixels a second.
        activities: [N], the mean speed of their pixels, which a spin has too.
        colours: [N, colours], the square roots of their objects' colour histograms.
        features: [N, D], the detector's, scaled so that two unrelated boxes lie about 1 apart.
    """

    keys: np.ndarray
    times: np.ndarray
    boxes: np.ndarray
    velocities: np.ndarray
    activities: np.ndarray
    colours: np.ndarray
    features: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> Candidates:
        return Candidates(*(values[rows] for values in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence[Candidates]) -> Candidates:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def link_costs(earlier: Candidates, later: Candidates) -> np.ndarray:
    """[earlier, later]: what it costs to take two boxes for one object."""
    return _appearance_costs(earlier, later) + _motion_costs(earlier, later)


def best_path(candidates: Candidates, gains: np.ndarray) -> tuple[list[int], float]:
    """The path with the greatest sum of gains less costs. It may start and end anywhere, and may skip key frames.

    Args:
        candidates: All the boxes.
        gains: What each is worth to the path; minus infinity for those that it must not take.

    Returns:
        The path's candidates in order, and its worth. With no candidate to take, it is empty.
    """
    rows = np.flatnonzero(np.isfinite(gains))
    if not len(rows):
        return [], 0.0
    # Each box comes to hold the velocity and the looks of the best path to it. So a path keeps its course through a
    # crossing, and cannot pass from one object to another by way of a box that holds both.
    states = candidates[rows]
    keys, times, centres = states.keys, states.times, box_centre(states.boxes)
    worth, previous = gains[rows].astype(float), np.full(len(rows), -1)
    for key in np.unique(keys)[1:]:
        start, stop = np.searchsorted(keys, [key, key + 1])
        first = min(np.searchsorted(times, times[start] - LONGEST_GAP), np.searchsorted(keys, key - 1))
        if first == start:
            continue
        costs = link_costs(states[first:start], states[start:stop]) + _MISS * (key - 1 - keys[first:start, None])
        # A box that continues some other box much better is that object's, however much this path would gain by it.
        costs[costs > np.minimum(WORST_LINK, costs.min(axis=0) + _RIVAL_MARGIN)] = np.inf
        excess = costs - _USUAL_LINK
        totals = worth[first:start, None] - np.maximum(excess, _REFUND * excess)
        linked = np.flatnonzero(totals.max(axis=0) > 0)
        here, before = start + linked, first + totals.argmax(axis=0)[linked]
        worth[here] += totals.max(axis=0)[linked]
        previous[here] = before
        moved = (centres[here] - centres[before]) / (times[here] - times[before])[:, None]
        states.velocities[here] = (moved + states.velocities[before]) / 2
        states.features[here] += _MEMORY * (states.features[before] - states.features[here])
        states.colours[here] = np.sqrt(
            _MEMORY * states.colours[before] ** 2 + (1 - _MEMORY) * states.colours[here] ** 2
        )
    path = [int(worth.argmax())]
    while previous[path[-1]] >= 0:
        path.append(previous[path[-1]])
    return rows[path[::-1]].tolist(), float(worth.max())


def _appearance_costs(earlier: Candidates, later: Candidates) -> np.ndarray:
    """How unlike two boxes are in shape, in colours and in the detector's features."""
    first, second = (np.log((own.boxes[:, 2:] - own.boxes[:, :2]).clip(min=1e-6)) for own in (earlier, later))
    shape = np.abs(first[:, None] - second).sum(axis=2)
    colours = -3 * np.log((earlier.colours @ later.colours.T).clip(min=1e-3))
    squares = [np.square(own.features).sum(axis=1) for own in (earlier, later)]
    features = squares[0][:, None] + squares[1] - 2 * earlier.features @ later.features.T
    return shape + colours + features


def _motion_costs(earlier: Candidates, later: Candidates) -> np.ndarray:
    """How far two boxes are from where each one's velocity would put the other."""
    boxes, times, velocities = earlier.boxes, earlier.times, earlier.velocities
    elapsed = (later.times - times[:, None])[..., None]
    moved = box_centre(later.boxes) - box_centre(boxes)[:, None]
    size = (np.sqrt(box_area(boxes))[:, None] + np.sqrt(box_area(later.boxes))) / 2
    predictions = velocities[:, None] * elapsed, later.velocities * elapsed
    error = sum(np.linalg.norm(moved - predicted, axis=2) for predicted in predictions) / 2
    covered = sum(np.linalg.norm(predicted, axis=2) for predicted in predictions) / 2
    return error / (size * (_JITTER + _WANDER * elapsed[..., 0]) + _SWERVE * covered + 1e-9)
