"""A path's boxes on the frames between its key frames, and the frames that do not show its object."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from graph_builders.frames.boxes import box_area
from rgl.inference.tracking.old.camera import unwarp, warp
from rgl.inference.tracking.old.footage import Footage, object_weights

_LEAST_VISIBLE = 0.15  # An object is hidden or gone when less than this share of it can be seen.
_LEAST_CONTRAST = 0.15  # Below this, an object's colours are too like its surroundings' to say whether it is there.
_MOSTLY = 0.8  # Missed key frames are bridged if the object shows on this share of the way.

Sighting = tuple[int, np.ndarray]
"""A key frame and the object's box on it."""


class _ColourModel:
    """The colours that tell an object from its surroundings, taken from the key frames on either side."""

    def __init__(self, footage: Footage, *sightings: Sighting) -> None:
        inside = np.sum([footage.histogram(*own) for own in sightings], axis=0)
        around = np.sum([footage.surround(*own) for own in sightings], axis=0)
        self._footage, self.weights = footage, object_weights(inside, around)
        self._absent = self.weights @ around / max(around.sum(), 1)
        self._contrast = self.weights @ inside / inside.sum() - self._absent

    def visibility(self, frames: Sequence[int], boxes: np.ndarray) -> np.ndarray:
        """How much of the object each box shows: 1 is as much as on a key frame, and 0 as little as around it."""
        in_frame = box_area(boxes.clip(0, self._footage.size * 2)) / box_area(boxes).clip(min=1e-9)
        if self._contrast < _LEAST_CONTRAST:
            return in_frame
        weights = [self._footage.mean_weight(*own, self.weights) for own in zip(frames, boxes, strict=True)]
        return in_frame * (np.array(weights) - self._absent) / self._contrast


def fill_path(
    footage: Footage, cameras: np.ndarray, keys: Sequence[int], sightings: Sequence[Sighting]
) -> dict[int, np.ndarray]:
    """An object's box on each frame that shows it.

    Args:
        footage: The frames.
        cameras: Their transforms to the first frame's coordinates.
        keys: All the key frames, in order.
        sightings: The key frames on which the object was found, with its boxes.

    Returns:
        The boxes by frame, in order, cut to the frame's edges.
    """
    found = dict(sightings)
    bounds = [-1, *keys, len(footage.times)]
    before, after = dict(zip(keys, bounds, strict=False)), dict(zip(keys, bounds[2:], strict=True))
    for first, last in pairwise(sightings):
        frames = range(first[0] + 1, last[0])
        if not frames:
            continue
        boxes, visible = _between(footage, cameras, first, last)
        if visible.mean() >= _MOSTLY or after[first[0]] == last[0]:
            found |= {frame: box for frame, box, shown in zip(frames, boxes, visible, strict=True) if shown}
        else:
            found |= _beyond(footage, cameras, first, after[first[0]], sightings)
            found |= _beyond(footage, cameras, last, before[last[0]], sightings)
    found |= _beyond(footage, cameras, sightings[0], before[sightings[0][0]], sightings)
    found |= _beyond(footage, cameras, sightings[-1], after[sightings[-1][0]], sightings)
    return {frame: found[frame].clip(0, footage.size * 2) for frame in sorted(found)}


def _between(footage: Footage, cameras: np.ndarray, first: Sighting, last: Sighting) -> tuple[np.ndarray, np.ndarray]:
    """The boxes strictly between two sightings, by flow or by interpolation, and whether each shows the object."""
    model, frames = _ColourModel(footage, first, last), range(first[0] + 1, last[0])
    times = np.array(footage.times[first[0] : last[0] + 1])
    share = ((times - times[0]) / (times[-1] - times[0]))[1:-1, None]
    forward = _follow(footage, model, first, range(first[0] + 1, last[0] + 1))
    backward = _follow(footage, model, last, range(last[0] - 1, first[0] - 1, -1))[::-1]
    # Each direction's drift is known from the sighting that it arrives at, and is spread over the way there.
    forward = forward[:-1] + share * (last[1] - forward[-1])
    backward = backward[1:] + (1 - share) * (first[1] - backward[0])
    options = [
        (1 - share) * forward + share * backward,
        _line(footage, cameras, first, last, frames),
        (1 - share) * first[1] + share * last[1],  # For a camera that follows the object.
    ]
    visibilities = [model.visibility(frames, boxes) for boxes in options]
    best = int(np.argmax([visibility.mean() for visibility in visibilities]))
    return options[best], np.max(visibilities, axis=0) >= _LEAST_VISIBLE


def _beyond(
    footage: Footage, cameras: np.ndarray, start: Sighting, limit: int, sightings: Sequence[Sighting]
) -> dict[int, np.ndarray]:
    """The boxes from a sighting toward the frame `limit`, for as long as they show the object."""
    direction = 1 if limit > start[0] else -1
    if not (frames := range(start[0] + direction, limit, direction)):
        return {}
    behind = [own for own in sightings[::direction] if direction * own[0] < direction * start[0]]
    model = _ColourModel(footage, start, *behind[-1:])
    options = [_follow(footage, model, start, frames)]
    if behind:
        # The object keeps its size, and its speed since the sighting before.
        centre = (behind[-1][1][:2] + behind[-1][1][2:] - start[1][:2] - start[1][2:]) / 2
        options.append(_line(footage, cameras, (behind[-1][0], start[1] + np.tile(centre, 2)), start, frames))
    visibilities = [model.visibility(frames, boxes) for boxes in options]
    best = int(np.argmax([visibility.clip(min=0).mean() for visibility in visibilities]))
    shown = int(np.cumprod(visibilities[best] >= _LEAST_VISIBLE).sum())
    return dict(zip(frames[:shown], options[best], strict=False))


def _follow(footage: Footage, model: _ColourModel, start: Sighting, frames: range) -> np.ndarray:
    """A box carried by the optical flow through the frames next to its own, forward or backward."""
    box, boxes, shift = start[1], [], np.zeros(4)
    for frame in frames:
        if frames.step > 0:
            box = box + footage.shift(frame - 1, box, model.weights)
        else:  # The flow is known at the earlier frame, where the box is about one more step back.
            shift = footage.shift(frame, box - shift, model.weights)
            box = box - shift
        boxes.append(box)
    return np.array(boxes)


def _line(footage: Footage, cameras: np.ndarray, first: Sighting, last: Sighting, frames: range) -> np.ndarray:
    """Boxes that move through two sightings at a steady speed, relative to the background."""
    start, end = (warp(box, cameras[frame]) for frame, box in (first, last))
    began, ended = footage.times[first[0]], footage.times[last[0]]
    share = (np.array([footage.times[frame] for frame in frames]) - began) / (ended - began)
    return unwarp(start + share[:, None] * (end - start), cameras[frames])
