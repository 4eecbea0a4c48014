"""The frames of a file. A photo goes the same way as a video, with one frame at time 0."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from PIL import Image

from rgl.media.container import measure_duration
from rgl.media.info import MediaInfo
from rgl.media.photos import probe_photo, read_photo
from rgl.media.reader import VideoReader


def probe(path: Path) -> MediaInfo:
    """Tell a photo from a video by its contents, and measure it. A video that is cut short is refused."""
    if (photo := probe_photo(path)) is not None:
        return photo
    with VideoReader(path) as reader:
        return MediaInfo(*reader.size, measure_duration(path), reader.rate)


def sample_times(start: float, end: float, frames: int = 10) -> list[float]:
    """ActivityNet-Entities' rule: the middle of each of `frames` equal parts of a segment."""
    return [start + (part + 0.5) * (end - start) / frames for part in range(frames)]


def segment_frames(
    path: Path, spans: Sequence[tuple[float, float]], frames: int = 10
) -> Iterator[list[tuple[float, Image.Image]]]:
    """For each span, its `sample_times`, each with the frame that is displayed then. A photo gives one, at time 0.

    A span with fewer frames than that repeats some, as the same image object.
    """
    if probe_photo(path) is not None:
        photo = read_photo(path)
        yield from ([(0.0, photo)] for _ in spans)
        return
    with VideoReader(path) as reader:
        for start, end in spans:
            times = sample_times(start, end, frames)
            yield list(zip(times, _images_at(reader, times), strict=True))


def frames_at(path: Path, times: Iterable[float]) -> Iterator[Image.Image]:
    """The frame that is displayed at each time, in any order. A photo is displayed at all times."""
    if probe_photo(path) is not None:
        photo = read_photo(path)
        yield from (photo for _ in times)
        return
    with VideoReader(path) as reader:
        yield from _images_at(reader, times)


def all_frames(path: Path) -> Iterator[tuple[float, Image.Image]]:
    """Every frame, with the time at which it is first displayed."""
    if probe_photo(path) is not None:
        yield 0.0, read_photo(path)
        return
    with VideoReader(path) as reader:
        for time, frame in reader:
            yield time, reader.image(frame)


def _images_at(reader: VideoReader, times: Iterable[float]) -> Iterator[Image.Image]:
    last = None
    for time in times:
        if (frame := reader.frame_at(time)) is not last:
            last, image = frame, reader.image(frame)
        yield image
