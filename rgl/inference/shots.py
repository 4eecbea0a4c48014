"""The first step of inference: a photo or a video becomes shots, each with a few frames."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from PIL import Image

from rgl.captions import MAX_SEGMENTS
from rgl.core.errors import InputError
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

    def distinct_frames(self) -> "Shot":
        """The shot with each frame once. A short shot repeats its frames, as the same objects."""
        frames = {id(image): (time, image) for time, image in zip(self.times, self.images, strict=True)}
        times, images = zip(*frames.values(), strict=True)
        return replace(self, times=times, images=images)


def shot_spans(media: Media, spans: Sequence[Span] | None) -> list[Span]:
    """The given segments in order of time, or else the video's own shots. A bad file or segment is refused here."""
    if media.info.is_photo:
        return [(0.0, 0.0)]
    name, duration, spans = media.name, media.info.duration, media.shots() if spans is None else spans
    if not 0 < len(spans) <= MAX_SEGMENTS:
        raise InputError(f"{name}: is given {len(spans)} segments; give 1 to {MAX_SEGMENTS}")
    for start, end in spans:
        if not (0 <= start < end and start < duration):
            raise InputError(f"{name}: has no segment {start:g}-{end:g}; give times from 0 to {duration:g} s")
    return [(start, min(end, duration)) for start, end in sorted(spans)]


def read_shots(media: Media, spans: Sequence[Span] | None, frames: int) -> Iterator[Shot]:
    """A shot of so many frames for each of `shot_spans`. Each is decoded when it is asked for."""
    spans = shot_spans(media, spans)
    times = [tuple(sample_times(start, end, 1 if media.info.is_photo else frames)) for start, end in spans]
    images = media.frames_at(chain.from_iterable(times))
    return (
        Shot(start, end, sampled, tuple(islice(images, len(sampled))), media.info.duration)
        for (start, end), sampled in zip(spans, times, strict=True)
    )


def check_interval(interval: float) -> None:
    """Refuse a time between key frames that is not a positive number."""
    if not _LEAST_INTERVAL <= interval < math.inf:
        raise InputError(f"the time between key frames is {interval:g} s; give at least {_LEAST_INTERVAL:g}")
