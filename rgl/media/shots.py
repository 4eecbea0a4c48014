"""Segments for a video that has none given: its shots, from the cuts that PySceneDetect finds."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise, product

import numpy as np
from PIL import Image

SHORTEST, MONTAGE, LONGEST = 2.0, 8.0, 120.0
_THUMBNAIL_SIDE = 256
_LEAST_CHANGE = 27.0  # The default of PySceneDetect's ContentDetector.
_CONTRAST = 2.25  # Of a change to the mean of its neighbours. The sudden start of a steady pan has 2.
_NEIGHBOURS = 2


def divide(
    cuts: Iterable[float], duration: float, shortest: float = SHORTEST, longest: float = LONGEST
) -> list[tuple[float, float]]:
    """Spans (start, end) that tile a video, divided at its cuts. A still or continuous clip is one.

    No span is shorter than `shortest` seconds, and a shot of more than `longest` is divided evenly.
    """
    spans: list[tuple[float, float]] = []
    for start, end in pairwise(_edges(cuts, duration, shortest)):
        spans += pairwise(np.linspace(start, end, math.ceil((end - start) / longest) + 1).tolist())
    return spans


def thumbnail_size(width: int, height: int) -> tuple[int, int]:
    """The size at which `find_cuts` wants a video's frames."""
    scale = min(1, _THUMBNAIL_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def find_cuts(thumbnails: Iterable[tuple[float, Image.Image]]) -> Iterator[float]:
    """The time of each new shot's first frame, however short the shot is, from every frame with its time.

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
        if detector.process_frame(FrameTimecode(number, 1.0), pictures[-1]):
            before, after = list(pictures)[:_NEIGHBOURS], list(pictures)[_NEIGHBOURS:]
            if all(_differ(*pair) for pair in product(before, after)):
                yield round(times[0], 6)


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    from scenedetect import ContentDetector, FrameTimecode

    detector = ContentDetector(_LEAST_CHANGE / 2, min_scene_len=0)
    detector.process_frame(FrameTimecode(0, 1.0), first)
    return bool(detector.process_frame(FrameTimecode(1, 1.0), second))


def _edges(cuts: Iterable[float], duration: float, shortest: float) -> list[float]:
    """The cuts that divide segments. A run of shots that are too short for one is divided about every `MONTAGE` s."""
    edges = [0.0]
    times = [0.0, *(time for time in cuts if 0 < time < duration), duration]
    for before, time, after in zip(times, times[1:], times[2:], strict=False):
        in_montage = max(time - before, after - time) < shortest
        if time - edges[-1] >= (max(MONTAGE, shortest) if in_montage else shortest) and time <= duration - shortest:
            edges.append(time)
    return [*edges, duration]
