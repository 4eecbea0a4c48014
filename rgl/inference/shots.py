"""The first step of inference: a photo or a video becomes shots, each with a few frames."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from PIL import Image

from rgl.captions import MAX_SEGMENTS
from rgl.core.errors import InputError
from rgl.core.progress import track
from rgl.media import Media, Span, sample_times

KEY_INTERVAL = 0.6
"""The seconds between the frames that the detector sees when it tracks, unless the caller gives others."""
_LEAST_INTERVAL = 0.01


@dataclass(frozen=True)
class Shot:
    """A segment of a video with its frames, or a photo, whose one frame is at time 0.

    Attributes:
        start: When it starts, in seconds.
        end: When it ends.
        times: The middles of its equal parts.
        images: The RGB frame at each of those times.
        video_duration: The length of the whole video; 0 for a photo.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import Shot
        >>> photo = Shot(0, 0, (0.0,), (Image.new("RGB", (64, 48)),))
        >>> photo.images[0].size
        (64, 48)
    """

    start: float
    end: float
    times: tuple[float, ...]
    images: tuple[Image.Image, ...]
    video_duration: float = 0.0


def read_shots(media: Media, spans: Sequence[Span] | None, frames: int, among: float | None = None) -> Iterator[Shot]:
    """The given segments in order of time, or else the video's own shots. Each is decoded when it is asked for.

    With `among`, a shot's frames are chosen among key frames that many seconds apart, so a short one may have fewer.
    """
    info = media.info
    spans = shot_spans(media, spans)
    times = [_times(start, end, 1 if info.is_photo else frames, among) for start, end in spans]
    images = media.frames_at(chain.from_iterable(times))
    shots = (
        Shot(start, end, tuple(own), tuple(islice(images, len(own))), info.duration)
        for (start, end), own in zip(spans, times, strict=True)
    )
    return track(shots, f"Describing {media.name}", len(spans))


def shot_spans(media: Media, spans: Sequence[Span] | None) -> list[Span]:
    """The (start, end) of each shot that `read_shots` gives. A bad file or segment is refused here."""
    return [(0.0, 0.0)] if media.info.is_photo else _checked(media, media.shots() if spans is None else spans)


def key_count(start: float, end: float, interval: float) -> int:
    """How many key frames a stretch of time gets, at about `interval` seconds apart."""
    return max(1, round((end - start) / interval))


def check_interval(interval: float) -> None:
    """Refuse a time between key frames that is not a positive number."""
    if not _LEAST_INTERVAL <= interval < math.inf:
        raise InputError(f"the time between key frames is {interval:g} s; give at least {_LEAST_INTERVAL:g}")


def _times(start: float, end: float, frames: int, interval: float | None) -> list[float]:
    count = frames if interval is None else key_count(start, end, interval)
    places = sample_times(0, count, min(frames, count))
    return [start + (int(place) + 0.5) * (end - start) / count for place in places]


def _checked(media: Media, spans: Sequence[Span]) -> list[Span]:
    name, duration = media.name, media.info.duration
    if not 0 < len(spans) <= MAX_SEGMENTS:
        raise InputError(f"{name}: is given {len(spans)} segments; give 1 to {MAX_SEGMENTS}")
    for start, end in spans:
        if not (0 <= start < end and start < duration):
            raise InputError(f"{name}: has no segment {start:g}-{end:g}; give times from 0 to {duration:g} s")
    return [(start, min(end, duration)) for start, end in sorted(spans)]
