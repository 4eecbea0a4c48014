"""Reading again the frames that a result was made from."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import takewhile

from PIL import Image

from rgl.media import Media, Span, open_media
from rgl.media.reader import VideoReader

# Containers round their time stamps, and JSON its times, to a millisecond.
ROUNDING = 1e-3


def find_media(file: str, media: Media | None) -> Media | None:
    """A result's frames in memory, or else its file; None if that is gone."""
    # Unlike Path.is_file, this is false for any id that cannot be a path.
    return media or (open_media(file) if os.path.isfile(file) else None)  # noqa: PTH113


def frames_between(media: Media, span: Span, size: tuple[int, int]) -> Iterator[tuple[float, Image.Image]]:
    """A video's frames at `size`, with their times, from the one that is displayed at the span's start to its end."""
    start, end = span
    if media.path is None:
        frames = takewhile(lambda frame: frame[0] <= end, media.all_frames())
        yield from ((time, image.resize(size)) for time, image in frames if time + 1 / media.info.rate > start)
        return
    with VideoReader(media.path) as reader:
        reader.frame_at(start)
        for number, (time, frame) in enumerate(reader):
            if number and time > end:
                return
            yield time, reader.image(frame, size)


def frame_starts(media: Media, until: float) -> list[float]:
    """When each frame is first displayed, up to a time. Frames are counted, since a video's rate may vary."""
    if media.path is None or media.info.is_photo:
        return [time for time, _ in media.all_frames()]
    with VideoReader(media.path) as reader:
        return list(takewhile(lambda time: time <= until + ROUNDING, (time for time, _ in reader))) or [until]


def frame_number(starts: Sequence[float], time: float) -> int:
    """The number, from 0, of the frame that is displayed at a time."""
    return max(0, bisect_right(starts, time + ROUNDING) - 1)


def even(length: float) -> int:
    """The nearest even length, as H.264 needs."""
    return max(2, 2 * round(length / 2))
