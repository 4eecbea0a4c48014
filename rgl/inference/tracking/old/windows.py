"""A video as a series of windows: stretches of one shot that are short enough to hold in memory."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from PIL import Image

from graph_builders.frames import Detector, Regions
from rgl.inference.shots import key_count
from rgl.inference.tracking.old.footage import Footage, map_size
from rgl.media import Media, Span, sample_times
from rgl.media.info import LazyFrame

_MOST_KEYS, _MOST_FRAMES = 32, 480  # Of a window.
_ROUNDING = 1e-3  # Containers round their time stamps.


@dataclass(frozen=True)
class KeyFrame:
    """A frame that the detector has seen: its place in its window, its regions, its proposals, and a small copy."""

    frame: int
    regions: Regions
    proposals: Regions
    picture: Image.Image


@dataclass(frozen=True)
class Window:
    """Consecutive frames of one shot. `first` is the first one's number in the video."""

    first: int
    footage: Footage
    keys: list[KeyFrame]
    starts_shot: bool


def key_times(start: float, end: float, interval: float, known: Sequence[float] = ()) -> list[float]:
    """The times of a stretch's key frames: those that are `known`, and others spread evenly between them."""
    if not known:
        return sample_times(start, end, key_count(start, end, interval))
    times = list(known)
    for earlier, later in pairwise(known):
        times += np.linspace(earlier, later, key_count(earlier, later, interval) + 1)[1:-1].tolist()
    for inner, edge in ((known[0], start), (known[-1], end)):
        count = int(abs(edge - inner) / interval)
        times += [inner + (edge - inner) * step / (count + 0.5) for step in range(1, count + 1)]
    return sorted(times)


class WindowReader:
    """Reads a video once, from start to end, and runs the detector on its key frames.

    Attributes:
        frame_size: The video's width and height.
        size: The size of the windows' maps.
        cuts: The times at which a new shot starts.
        times: The time of each frame that has been read or skipped.
    """

    def __init__(self, media: Media, detector: Detector, interval: float) -> None:
        self._detector, self._interval, info = detector, interval, media.info
        self._longest = min(_MOST_KEYS * interval, _MOST_FRAMES / (info.rate or 1))
        self.size, self.cuts = map_size(info.width, info.height), media.cuts
        self.frame_size = info.width, info.height
        self.times: list[float] = []
        self._frames = pairwise(chain(media.lazy_frames(), [(math.inf, lambda size: Image.Image())]))
        self._pending = next(self._frames, None)
        self._known: dict[float, tuple[Regions, Regions]] = {}
        self._grey: np.ndarray | None = None

    def remember(self, times: Sequence[float], images: Sequence[Image.Image], regions: Sequence[Regions]) -> None:
        """Take as key frames some that the detector has just seen, so that it need not see them again."""
        for time, image, own in zip(times, images, regions, strict=True):
            self._known[time] = own, self._detector.propose(image, own)

    def regions_at(self, time: float) -> Regions:
        """The regions of a remembered frame that has not been read yet."""
        return self._known[time][0]

    def divide(self, start: float, end: float) -> list[Span]:
        """The spans of the windows that cover a stretch of time."""
        cuts = self.cuts[bisect_right(self.cuts, start + _ROUNDING) : bisect_left(self.cuts, end - _ROUNDING)]
        spans: list[Span] = []
        for first, last in pairwise([start, *cuts, end]):
            spans += pairwise(np.linspace(first, last, max(1, math.ceil((last - first) / self._longest)) + 1).tolist())
        return spans

    def read(self, start: float, end: float) -> Window | None:
        """The window of one of those spans, which come in order. It is None if every frame of it has been read."""
        for _ in self._advance(start, whole=True):
            self._grey = None
        shots = [bisect_right(self.cuts, time + _ROUNDING) for time in (*self.times[-1:], start)]
        continued = self._grey if shots[0] == shots[-1] else None
        first, footage, keys = len(self.times), Footage(self.size, continued), []
        known = sorted(time for time in self._known if start <= time < end or time == start)
        planned = key_times(start, end, self._interval, known)
        for time, until, frame in self._advance(max(end, start + 2 * _ROUNDING)):
            footage.add(time, small := frame(self.size))
            if due := planned[: bisect_left(planned, until - _ROUNDING)]:
                del planned[: len(due)]
                keys.append(KeyFrame(len(footage.times) - 1, *self._detect(frame, due, time), small))
        self._known = {time: own for time, own in self._known.items() if time >= end}
        if not footage.times:
            return None
        self._grey = footage.grey
        return Window(first, footage, keys, continued is None)

    def _advance(self, limit: float, whole: bool = False) -> Iterator[tuple[float, float, LazyFrame]]:
        """The frames that start before `limit`, or if `whole` that also end by then, with the times of both."""
        while self._pending is not None:
            (time, frame), (until, _) = self._pending
            if until > limit + _ROUNDING if whole else time >= limit - _ROUNDING:
                return
            self.times.append(time)
            self._pending = next(self._frames, None)
            yield time, until, frame

    def _detect(self, frame: LazyFrame, due: Sequence[float], shown_from: float) -> tuple[Regions, Regions]:
        for time in due:
            if time in self._known and (time + _ROUNDING >= shown_from or len(self.times) == 1):
                return self._known[time]
        (regions,) = self._detector.detect([image := frame(None)])
        return regions, self._detector.propose(image, regions)
