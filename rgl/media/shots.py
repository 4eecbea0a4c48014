"""Segments for a video that has none given: its shots, from the cuts that PySceneDetect finds."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np
from PIL import Image

from rgl.media.info import ROUNDING, Span

GLIMPSE, MONTAGE_SHOT, SHORT, MONTAGE, LONGEST = 0.5, 1.0, 2.0, 8.0, 20.0
"""In seconds. `divide` says what each one does."""
_SAME_SCENE = 0.75  # The share of their colours that two shots of one scene have in common.
_THUMBNAIL_SIDE = 256
_LEAST_CHANGE = 27.0  # The default of PySceneDetect's ContentDetector.
_CONTRAST = 2.25  # Of a change to the mean of its neighbours. The sudden start of a steady pan has 2.
_NEIGHBOURS = 2


class Cut(NamedTuple):
    """The time of a new shot's first frame, and the share of its colours that it has in common with the shot before."""

    time: float
    likeness: float


def divide(cuts: Sequence[Cut], duration: float) -> list[Span]:
    """Spans (start, end) that tile a video. Each is a shot, with these exceptions:

    - A shot shorter than `SHORT` joins the neighbour that it is more like, if they show the same scene. One shorter
      than `GLIMPSE` is too brief to describe, and joins it in any case.
    - Three or more shots in a row that are each shorter than `MONTAGE_SHOT` are one montage, which is divided about
      every `MONTAGE` seconds.
    - A shot longer than `LONGEST` is divided evenly, so that no long stretch passes between the frames that are seen.
    """
    likeness = {cut.time: cut.likeness for cut in cuts if 0 < cut.time < duration}
    edges = _without_montages([0.0, *likeness, duration])
    for time in sorted(edges[1:-1], key=likeness.__getitem__, reverse=True):
        place = edges.index(time)
        shorter = min(time - edges[place - 1], edges[place + 1] - time) + ROUNDING
        if shorter < (SHORT if likeness[time] >= _SAME_SCENE else GLIMPSE):
            del edges[place]
    spans: list[Span] = []
    for start, end in pairwise(edges):
        spans += pairwise(np.linspace(start, end, math.ceil((end - start) / LONGEST) + 1).tolist())
    return spans


def thumbnail_size(width: int, height: int) -> tuple[int, int]:
    """The size at which `find_cuts` wants a video's frames."""
    scale = min(1, _THUMBNAIL_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def find_cuts(thumbnails: Iterable[tuple[float, Image.Image]]) -> list[Cut]:
    """A video's cuts, however short its shots are, from every frame with its time."""
    import cv2

    starts: list[float] = []
    colours: list[np.ndarray] = []
    for time, picture, starts_shot in _marked(thumbnails):
        if starts_shot or not starts:
            starts.append(round(time, 6))
            colours.append(np.zeros((6, 6, 6)))
        colours[-1] += cv2.calcHist([picture], [0, 1, 2], None, [6] * 3, [0, 256] * 3)
    shares = pairwise(counts / counts.sum() for counts in colours)
    return [Cut(time, float(np.minimum(*pair).sum())) for time, pair in zip(starts[1:], shares, strict=True)]


def _marked(thumbnails: Iterable[tuple[float, Image.Image]]) -> Iterator[tuple[float, np.ndarray, bool]]:
    """Each frame but the last `_NEIGHBOURS`, and whether it follows a cut.

    A cut is a change of content that stands out from the changes around it, unlike a pan's, and that lasts, unlike a
    flash's.
    """
    import cv2
    from scenedetect import AdaptiveDetector, FrameTimecode

    detector = AdaptiveDetector(_CONTRAST, min_scene_len=0, window_width=_NEIGHBOURS, min_content_val=_LEAST_CHANGE)
    times: deque[float] = deque(maxlen=_NEIGHBOURS + 1)
    pictures: deque[np.ndarray] = deque(maxlen=2 * _NEIGHBOURS + 1)
    for number, (time, thumbnail) in enumerate(thumbnails):
        times.append(time)
        pictures.append(cv2.cvtColor(np.asarray(thumbnail), cv2.COLOR_RGB2BGR))
        # The detector reports a cut once it has seen the frames after it.
        stands_out = bool(detector.process_frame(FrameTimecode(number, 1.0), pictures[-1]))
        if number >= _NEIGHBOURS:
            before, after = list(pictures)[: -_NEIGHBOURS - 1], list(pictures)[-_NEIGHBOURS - 1 :]
            yield times[0], after[0], stands_out and all(_differ(*pair) for pair in product(before, after))


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    from scenedetect import ContentDetector, FrameTimecode

    detector = ContentDetector(_LEAST_CHANGE / 2, min_scene_len=0)
    detector.process_frame(FrameTimecode(0, 1.0), first)
    return bool(detector.process_frame(FrameTimecode(1, 1.0), second))


def _without_montages(times: list[float]) -> list[float]:
    """The edges of the shots, less most of those inside a montage."""
    edges = [0.0]
    for is_fast, run in groupby(pairwise(times), lambda shot: shot[1] - shot[0] + ROUNDING < MONTAGE_SHOT):
        ends = [end for _, end in run]
        is_montage = is_fast and len(ends) >= 3
        for end in ends:
            if not is_montage or end == ends[-1] or (end - edges[-1] >= MONTAGE and ends[-1] - end >= SHORT):
                edges.append(end)
    return edges
