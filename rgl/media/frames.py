"""The frames of a file. A photo goes the same way as a video, with one frame at time 0."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from PIL import Image

from rgl.media.info import MediaInfo
from rgl.media.photos import PictureReader, open_picture
from rgl.media.reader import VideoReader


@contextmanager
def open_reader(path: Path) -> Iterator[PictureReader | VideoReader]:
    """The reader for a file's contents, whatever its name."""
    with open_picture(path) as picture:
        if picture is not None:
            yield picture
            return
    with VideoReader(path) as video:
        yield video


def probe(path: Path) -> MediaInfo:
    """Tell a photo from a video by its contents, and measure it. A video that is cut short is refused."""
    with open_reader(path) as reader:
        return reader.info()


def sample_times(start: float, end: float, frames: int = 10) -> list[float]:
    """ActivityNet-Entities' rule: the middle of each of `frames` equal parts of a segment."""
    return [start + (part + 0.5) * (end - start) / frames for part in range(frames)]


def segment_frames(
    path: Path, spans: Sequence[tuple[float, float]], frames: int = 10
) -> Iterator[list[tuple[float, Image.Image]]]:
    """For each span, its `sample_times`, each with the frame that is displayed then. A photo gives one, at time 0.

    A span with fewer frames than that repeats some, as the same image object.
    """
    with open_reader(path) as reader:
        is_photo = isinstance(reader, PictureReader) and reader.info().is_photo
        times = [[0.0] if is_photo else sample_times(start, end, frames) for start, end in spans]
        images = reader.frames_at(chain.from_iterable(times))
        for span_times in times:
            yield list(zip(span_times, islice(images, len(span_times)), strict=True))


def frames_at(path: Path, times: Iterable[float]) -> Iterator[Image.Image]:
    """The frame that is displayed at each time, in any order. A photo is displayed at all times."""
    with open_reader(path) as reader:
        yield from reader.frames_at(times)


def all_frames(path: Path) -> Iterator[tuple[float, Image.Image]]:
    """Every frame, with the time at which it is first displayed."""
    with open_reader(path) as reader:
        yield from ((time, frame(None)) for time, frame in reader.lazy_frames())
