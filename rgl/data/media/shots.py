"""Segments for a video that has none given: its shots, found on thumbnails."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from rgl.core.errors import InputError
from rgl.data.media.frames import probe
from rgl.data.media.reader import VideoReader

SHORTEST = 2.0
LONGEST = 120.0
_THUMBNAIL = (32, 24)
# A cut changes the mean pixel by at least this share of its range, and by several times more than the frames around.
_LEAST_CHANGE = 0.07
_CONTRAST = 3.0
_NEIGHBOURS = 5


def find_shots(path: Path, shortest: float = SHORTEST, longest: float = LONGEST) -> list[tuple[float, float]]:
    """Spans (start, end) that tile a video, divided at its cuts. A still or continuous clip is one; a photo is (0, 0).

    No cut is taken that would leave less than `shortest` seconds, and a shot of more than `longest` is divided evenly.
    """
    if not 0 <= 2 * shortest <= longest or longest <= 0:
        raise InputError(f"shots of {shortest} to {longest} s: make the longest at least twice the shortest")
    info = probe(path)
    if info.is_photo:
        return [(0.0, 0.0)]
    edges = [0.0]
    with VideoReader(path) as reader:
        for time in _cuts(_looks(reader)):
            if edges[-1] + shortest <= time <= info.duration - shortest and time < info.duration:
                edges.append(round(time, 6))
    spans: list[tuple[float, float]] = []
    for start, end in pairwise([*edges, info.duration]):
        spans += pairwise(np.linspace(start, end, math.ceil((end - start) / longest) + 1).tolist())
    return spans


class _Look(NamedTuple):
    """A frame's thumbnail, and its distance from the one before."""

    time: float
    thumbnail: np.ndarray
    change: float


def _looks(reader: VideoReader) -> Iterator[_Look]:
    last = None
    for time, frame in reader:
        thumbnail = np.asarray(reader.image(frame, _THUMBNAIL), dtype=np.float32) / 255
        yield _Look(time, thumbnail, 0.0 if last is None else _distance(last, thumbnail))
        last = thumbnail


def _cuts(looks: Iterator[_Look]) -> Iterator[float]:
    """The times of changes that stand out from their neighbours, unlike a pan's, and that last, unlike a flash's."""
    before: deque[_Look] = deque(maxlen=_NEIGHBOURS)
    after = deque(islice(looks, _NEIGHBOURS))
    while after:
        after.extend(islice(looks, 1))
        look = after.popleft()
        if look.change >= _LEAST_CHANGE:
            usual = max(median(other.change for other in side) if side else 0.0 for side in (before, after))
            lasting = min(_distance(old.thumbnail, new.thumbnail) for old in before for new in (look, *after))
            if look.change >= _CONTRAST * usual and lasting >= look.change / 2:
                yield look.time
        before.append(look)


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first - second).mean())
