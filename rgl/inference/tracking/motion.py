"""What only time shows: an object enters, leaves, moves in a direction, or moves toward or away from another."""

from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np
from PIL import Image

from graph_builders.frames.boxes import box_area, box_centre, box_inside
from rgl.inference.video_graph import TrackPoint
from rgl.media import MediaInfo

_SMOOTHING = 0.25  # A velocity is measured over this many seconds on each side.
_LEAST_SECONDS = 0.3
_LEAST_SPEED = 0.02  # In frame diagonals a second.
_LEAST_TRAVEL = 0.3, 0.04  # As shares of the object's own size, and of the frame's diagonal. Both must be reached.
_EDGE = 0.02  # A box touches the frame's edge if it is within this share of the frame of it.
_ALONG = 0.4  # The least cosine between an object's motion and a direction, which is about 66 degrees.
_HEADING = 0.7  # The same for the direction to another object, which is about 45 degrees.
_DIRECTIONS = {"move left": (-1, 0), "move right": (1, 0), "move up": (0, -1), "move down": (0, 1)}
_SIDE, _CORNERS, _TOLERANCE = 256, 100, 0.3  # For the camera. The last is in pixels of a picture of that side.

STILL = np.array([1.0, 0.0, 0.0])
"""No step of the camera. A step is (scale, x, y), and takes a point p to scale * p + (x, y)."""

FrameSpan = tuple[int, int]
"""A first and a last frame."""


class Motion:
    """A track's motion against the background, in the pixels of a frame of `size`. `steps` is the camera's motion.

    An object moves only as far as both of its opposite edges do, so a box that grows or is partly hidden is at rest.
    An edge that the frame cuts off says nothing, and is left out.
    """

    def __init__(self, size: tuple[int, int], points: Sequence[TrackPoint], steps: Mapping[int, np.ndarray]) -> None:
        self.size, self._least_speed = size, _LEAST_SPEED * float(np.hypot(*size))
        self.frames, self.times, self.boxes = map(
            np.array, zip(*((p.frame, p.time, p.box) for p in points), strict=True)
        )
        self.velocities = np.zeros((len(points), 2))
        for run in runs(self.frames):
            boxes, clock, camera = self.boxes[run], self.times[run], np.array([steps[n] for n in self.frames[run]])[1:]
            free = _margins(boxes, size) > _EDGE * np.array(size * 2)
            free, carried = free[1:] & free[:-1], boxes[:-1] * camera[:, :1] + camera[:, [1, 2, 1, 2]]
            moved = np.vstack([np.zeros(4), free * (boxes[1:] - carried)]).cumsum(axis=0)
            seconds = np.vstack([np.zeros(4), free * np.diff(clock)[:, None]]).cumsum(axis=0)
            places = np.arange(len(run))
            before = np.minimum(np.searchsorted(clock, clock - _SMOOTHING), places - 1).clip(min=0)
            after = np.maximum(np.searchsorted(clock, clock + _SMOOTHING) - 1, places + 1).clip(max=len(run) - 1)
            elapsed = seconds[after] - seconds[before]
            edges = (moved[after] - moved[before]) / elapsed.clip(min=1e-9)
            edges = np.where(elapsed > 0, edges, edges[:, [2, 3, 0, 1]])
            self.velocities[run] = np.median([edges[:, :2], edges[:, 2:], np.zeros((len(run), 2))], axis=0)

    def directions(self) -> dict[str, list[FrameSpan]]:
        """When it moves left, right, up and down. A diagonal motion is two of those."""
        speeds = np.linalg.norm(self.velocities, axis=1)
        along = {label: self.velocities @ direction for label, direction in _DIRECTIONS.items()}
        return {label: self._lasting(np.where(part >= _ALONG * speeds, part, 0)) for label, part in along.items()}

    def crossings(self, shot: range) -> dict[str, list[FrameSpan]]:
        """When it enters and leaves across the frame's edge, by its own motion and not by the camera's."""
        found: dict[str, list[FrameSpan]] = {"enter": [], "leave": []}
        for run in runs(self.frames):
            for label, rows, limit, sign in (("enter", run, shot[0], -1), ("leave", run[::-1], shot[-1], 1)):
                rows = rows[np.abs(self.times[rows] - self.times[rows[0]]) <= 2 * _SMOOTHING]
                outward = sign * self.velocities[rows].mean(axis=0)[[0, 1, 0, 1]] * (-1, -1, 1, 1)
                margins = _margins(self.boxes[rows], self.size)
                # In a video of few frames a second, the edge may be a whole step away on the first or last frame.
                step = np.abs(np.diff(self.times[rows[:2]])).sum()
                near = margins <= _EDGE * np.array(self.size * 2) + outward * step
                crossing = (near & (outward > self._least_speed)).any(axis=1)
                if crossing[0] and self.frames[rows[0]] != limit:
                    frames = self.frames[rows[: np.cumprod(crossing).sum()]]
                    found[label].append((int(frames.min()), int(frames.max())))
        return found

    def approaches(self, other: "Motion") -> dict[str, list[FrameSpan]]:
        """When it heads toward another object and comes nearer, and when it heads away and the distance grows."""
        _, rows, other_rows = np.intersect1d(self.frames, other.frames, assume_unique=True, return_indices=True)
        boxes, velocities = self.boxes[rows], self.velocities[rows]
        offsets = box_centre(other.boxes[other_rows]) - box_centre(boxes)
        lines = offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(min=1e-9)
        toward, closing = (
            (values * lines).sum(axis=1) for values in (velocities, velocities - other.velocities[other_rows])
        )
        # Nothing moves toward what it wears, or toward the field that it stands in.
        pairs = boxes[:, None], other.boxes[other_rows, None]
        apart = np.maximum(box_inside(*pairs), box_inside(*pairs[::-1]))[:, 0, 0] < 0.5
        heading = apart & (np.abs(toward) >= _HEADING * np.linalg.norm(velocities, axis=1))
        found = {}
        for label, sign in (("move toward", 1), ("move away from", -1)):
            speeds = np.zeros(len(self.frames))
            speeds[rows] = heading * np.minimum(sign * toward, sign * closing)
            found[label] = self._lasting(speeds)
        return found

    def _lasting(self, speeds: np.ndarray) -> list[FrameSpan]:
        """The stretches in which a speed is high enough, for long enough, to be more than a box's jitter."""
        rows, spans = np.flatnonzero(speeds > self._least_speed), []
        for run in (rows[places] for places in runs(self.frames[rows])):
            least = np.multiply(_LEAST_TRAVEL, (np.sqrt(box_area(self.boxes[run])).mean(), np.hypot(*self.size))).max()
            seconds = self.times[run[-1]] - self.times[run[0]]
            if seconds >= _LEAST_SECONDS and speeds[run].mean() * seconds >= least:
                spans.append((int(self.frames[run[0]]), int(self.frames[run[-1]])))
        return spans


def camera_step(before: Image.Image, after: Image.Image, info: MediaInfo) -> np.ndarray:
    """The pan and zoom between two frames, in the video's pixels: what most of their corners agree on."""
    scale = _SIDE / max(info.width, info.height)
    small = max(1, round(info.width * scale)), max(1, round(info.height * scale))
    first, second = (np.asarray(image.convert("L").resize(small, Image.Resampling.BOX)) for image in (before, after))
    if (corners := cv2.goodFeaturesToTrack(first, _CORNERS, 0.001, _SIDE / 20)) is None:
        return STILL
    moved, _, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), winSize=(11, 11))
    while len(corners) >= 3:
        matrix, agree = cv2.estimateAffinePartial2D(corners, moved, ransacReprojThreshold=_TOLERANCE, maxIters=100)
        if matrix is None or agree.sum() < 3:
            break
        if (np.ptp(corners[agree > 0], axis=0) / small).max() >= 0.5:
            centre, zoom = np.divide(small, 2), np.hypot(*matrix[:, 0])
            return np.array([zoom, *(matrix @ [*centre, 1] - zoom * centre) / scale])
        corners, moved = corners[~agree.any(1)], moved[~agree.any(1)]  # Those lie close together, on one object.
    return STILL


def runs(numbers: np.ndarray) -> Iterator[np.ndarray]:
    """The places of each run of consecutive numbers."""
    if len(numbers):
        yield from np.split(np.arange(len(numbers)), np.flatnonzero(np.diff(numbers) > 1) + 1)


def _margins(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """[n, 4], how far boxes are from the frame's left, top, right and bottom edges."""
    return np.hstack([boxes[:, :2], size - boxes[:, 2:]])
