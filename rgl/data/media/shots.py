"""Segments for a video that has none given: its shots, found on thumbnails."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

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
        for time in _cuts(_changes(reader)):
            if edges[-1] + shortest <= time <= info.duration - shortest and time < info.duration:
                edges.append(round(time, 6))
    spans: list[tuple[float, float]] = []
    for start, end in pairwise([*edges, info.duration]):
        spans += pairwise(np.linspace(start, end, math.ceil((end - start) / longest) + 1).tolist())
    return spans


def _changes(reader: VideoReader) -> Iterator[tuple[float, float]]:
    """Each frame's time, and how far it is from the nearest of the frames just before: a flash's end is no change."""
    recent: deque[np.ndarray] = deque(maxlen=2)
    for time, frame in reader:
        thumbnail = np.asarray(reader.image(frame, _THUMBNAIL), dtype=np.float32) / 255
        distances = [float(np.abs(thumbnail - earlier).mean()) for earlier in recent]
        if len(distances) == 2 and distances[0] < _LEAST_CHANGE / 2 and distances[1] >= _LEAST_CHANGE:
            yield time, math.nan
        elif distances:
            yield time, distances[-1]
        recent.append(thumbnail)


def _cuts(changes: Iterable[tuple[float, float]]) -> Iterator[float]:
    """The times of changes that stand out from their neighbours, as a quick pan's do not."""
    window = deque([(0.0, 0.0)] * (2 * _NEIGHBOURS + 1), maxlen=2 * _NEIGHBOURS + 1)
    for entry in _padded(changes):
        window.append(entry)
        time, change = window[_NEIGHBOURS]
        if change >= _LEAST_CHANGE and not math.isnan(window[_NEIGHBOURS + 1][1]):
            sizes = [0.0 if math.isnan(size) else size for _, size in window]
            before, after = sizes[:_NEIGHBOURS], sizes[_NEIGHBOURS + 1 :]
            if change >= _CONTRAST * max(median(before), median(after)):
                yield time


def _padded(changes: Iterable[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    yield from changes
    yield from [(0.0, 0.0)] * _NEIGHBOURS
