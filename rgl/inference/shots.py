"""The first step of inference: a photo or a video becomes shots, each with a few frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from PIL import Image

from rgl.core.errors import InputError
from rgl.core.progress import track
from rgl.data.annotation import MAX_SEGMENTS
from rgl.data.media import Media, Span, sample_times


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


def read_shots(media: Media, spans: Sequence[Span] | None, frames: int) -> Iterator[Shot]:
    """The given segments in order of time, or else the video's own shots. Each is decoded when it is asked for."""
    info = media.info
    spans = [(0.0, 0.0)] if info.is_photo else _checked(media, media.shots() if spans is None else spans)
    times = [sample_times(start, end, 1 if info.is_photo else frames) for start, end in spans]
    images = media.frames_at(chain.from_iterable(times))
    shots = (
        Shot(start, end, tuple(own), tuple(islice(images, len(own))), info.duration)
        for (start, end), own in zip(spans, times, strict=True)
    )
    return track(shots, f"Describing {media.name}", len(spans))


def _checked(media: Media, spans: Sequence[Span]) -> list[Span]:
    name, duration = media.name, media.info.duration
    if not 0 < len(spans) <= MAX_SEGMENTS:
        raise InputError(f"{name}: is given {len(spans)} segments; give 1 to {MAX_SEGMENTS}")
    for start, end in spans:
        if not (0 <= start < end and start < duration):
            raise InputError(f"{name}: has no segment {start:g}-{end:g}; give times from 0 to {duration:g} s")
    return [(start, min(end, duration)) for start, end in sorted(spans)]
