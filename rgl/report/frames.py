"""Reading again the frames that a result was made from."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import takewhile

from PIL import Image

from rgl.media import Media, Span, open_media
from rgl.media.info import ROUNDING


def find_media(file: str, media: Media | None) -> Media | None:
    """A result's frames in memory, or else its file; None if that is gone."""
    # Unlike Path.is_file, this is false for any id that cannot be a path.
    return media or (open_media(file) if os.path.isfile(file) else None)  # noqa: PTH113


def frames_between(media: Media, span: Span, size: tuple[int, int]) -> Iterator[tuple[float, Image.Image]]:
    """A video's frames at `size`, with their times, from the one that is displayed at the span's start to its end."""
    for number, (time, frame) in enumerate(media.lazy_frames(span[0])):
        if number and time > span[1]:
            return
        yield time, frame(size)


def frame_starts(media: Media, until: float) -> list[float]:
    """When each frame is first displayed, up to a time. Frames are counted, since a video's rate may vary."""
    return list(takewhile(lambda time: time <= until + ROUNDING, (time for time, _ in media.lazy_frames()))) or [until]


def frame_number(starts: Sequence[float], time: float) -> int:
    """The number, from 0, of the frame that is displayed at a time."""
    return max(0, bisect_right(starts, time + ROUNDING) - 1)


def even(length: float) -> int:
    """The nearest even length, as H.264 needs."""
    return max(2, 2 * round(length / 2))
