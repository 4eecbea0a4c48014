"""A photo or a video in any form that a caller has it: a path, an open file, an image, an array or a list of frames."""

import io
import math
import os
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from rgl.core.errors import InputError
from rgl.core.outputs import is_written_by_rgl
from rgl.media.frames import open_reader
from rgl.media.info import LazyFrame, MediaInfo, Span, media_files, resized
from rgl.media.photos import PictureReader, as_displayed
from rgl.media.reader import VideoReader
from rgl.media.shots import Cut, divide, find_cuts, thumbnail_size

Source = str | os.PathLike[str] | IO[bytes] | Image.Image | np.ndarray | Sequence[Image.Image | np.ndarray]


class Media(ABC):
    """A photo or a video whose frames can be read, upright and in sRGB. Results and messages call it `name`."""

    name: str

    @property
    def path(self) -> Path | None:
        """The file that holds it, which may be a temporary copy. None for frames in memory."""
        return None

    @property
    @abstractmethod
    def info(self) -> MediaInfo:
        """Its size and duration."""

    @property
    def cuts(self) -> tuple[float, ...]:
        """The time of each new shot's first frame, however short the shot is."""
        return tuple(cut.time for cut in self._cuts)

    @cached_property
    def _cuts(self) -> list[Cut]:
        if self.info.is_photo:
            return []
        size = thumbnail_size(self.info.width, self.info.height)
        return find_cuts((time, frame(size)) for time, frame in self.lazy_frames())

    def shots(self) -> list[Span]:
        """Its segments, where the caller gives none. A photo's is (0, 0)."""
        return [(0.0, 0.0)] if self.info.is_photo else divide(self._cuts, self.info.duration)

    @abstractmethod
    def frames_at(self, times: Iterable[float]) -> Iterator[Image.Image]:
        """The frame that is displayed at each time. A frame that repeats is the same object."""

    @abstractmethod
    def lazy_frames(self, start: float = 0.0) -> Iterator[tuple[float, LazyFrame]]:
        """Each frame from the one that is displayed at `start`, with the time at which it is first displayed.

        A caller that skips frames, or wants them small, is spared converting them whole.
        """

    def all_frames(self) -> Iterator[tuple[float, Image.Image]]:
        """Every frame, with the time at which it is first displayed."""
        return ((time, frame(None)) for time, frame in self.lazy_frames())


class MediaFile(Media):
    """A file on disk. Messages call it `name`, which is its path unless it is a temporary copy."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self.name = path, name

    @property
    def path(self) -> Path:
        return self._path

    @cached_property
    def info(self) -> MediaInfo:
        with self._reader() as reader:
            return reader.info()

    def frames_at(self, times: Iterable[float]) -> Iterator[Image.Image]:
        with self._reader() as reader:
            yield from reader.frames_at(times)

    def lazy_frames(self, start: float = 0.0) -> Iterator[tuple[float, LazyFrame]]:
        with self._reader() as reader:
            yield from reader.lazy_frames(start)

    @contextmanager
    def _reader(self) -> Iterator[PictureReader | VideoReader]:
        try:
            with open_reader(self._path) as reader:
                yield reader
        except InputError as error:
            raise InputError(str(error).replace(str(self._path), self.name, 1)) from error


class MemoryFrames(Media):
    """Frames in memory: a video of `rate` frames a second, or at a rate of 0 a photo."""

    def __init__(self, images: Sequence[Image.Image], rate: float) -> None:
        self._images, self._rate, self.name = images, rate, "<frames>" if rate else "<image>"

    @property
    def info(self) -> MediaInfo:
        return MediaInfo(*self._images[0].size, self._rate and len(self._images) / self._rate, self._rate)

    def shots(self) -> list[Span]:
        """One segment, since frames that were sampled far apart would all look like cuts."""
        return [(0.0, self.info.duration)]

    def frames_at(self, times: Iterable[float]) -> Iterator[Image.Image]:
        return (self._images[self._number(time)] for time in times)

    def lazy_frames(self, start: float = 0.0) -> Iterator[tuple[float, LazyFrame]]:
        for number in range(self._number(start), len(self._images)):
            yield number / (self._rate or 1), partial(resized, self._images[number])

    def _number(self, time: float) -> int:
        return min(int(round(time * self._rate, 6)), len(self._images) - 1)


def is_path(source: Source) -> bool:
    """Whether a source names a file or a folder."""
    return isinstance(source, str | os.PathLike)


def files_in(source: Source) -> list[Path]:
    """The photos and videos under a folder, less those that RGL drew, if there are others. Other sources have none."""
    files = media_files(Path(source)) if isinstance(source, str | os.PathLike) and os.path.isdir(source) else []  # noqa: PTH112
    return [file for file in files if not is_written_by_rgl(file)] or files


def open_media(source: Source, fps: float = 1.0) -> Media:
    """One photo or video. `fps` is the frame rate of frames in a list or an array, which state none themselves."""
    if isinstance(source, str | os.PathLike):
        if os.path.isdir(source) and not files_in(source):  # noqa: PTH112 (Path.is_dir raises for too long a name)
            raise InputError(f"{source}: holds no photo or video; name the files, or another folder")
        return MediaFile(Path(source), os.fspath(source))
    if hasattr(source, "read"):
        return _copied(source)
    if not isinstance(source, list | tuple) and len(getattr(source, "shape", ())) != 4:
        return MemoryFrames([_image(source, "the image")], 0)
    if not 0 < fps < math.inf:
        raise InputError(f"fps is {fps}; give a frame rate above 0")
    images = [_image(frame, f"frame {place}") for place, frame in enumerate(source)]  # type: ignore[arg-type]
    if len(sizes := {image.size for image in images}) != 1:
        raise InputError(
            f"the list holds frames of {len(sizes)} sizes; a list is one video, so give it at least one frame, all "
            "of one size, and give separate photos one at a time"
        )
    return MemoryFrames(images, fps)


def _copied(file: Any) -> MediaFile:
    """An open file, from its start if it can seek. The copy is deleted with the result, and the file stays open."""
    name = file.name if isinstance(getattr(file, "name", None), str) else "<file>"
    if isinstance(file, io.TextIOBase) or getattr(file, "closed", False):
        raise InputError(f"{name}: is closed, or open as text; give a file that is open in mode 'rb'")
    folder = Path(tempfile.mkdtemp(prefix="rgl-"))
    media = MediaFile(folder / "media", name)
    weakref.finalize(media, shutil.rmtree, folder, ignore_errors=True)
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0)
    with (folder / "media").open("wb") as copy:
        shutil.copyfileobj(file, copy)
    return media


def _image(frame: Any, name: str) -> Image.Image:
    """A copy as a photo's file would be read."""
    if not isinstance(frame, Image.Image):
        return as_displayed(Image.fromarray(_levels(frame, name)))
    if 0 in frame.size:
        raise InputError(f"{name} has no pixels; check the box that it was cropped to")
    try:
        return as_displayed(frame)
    except (OSError, ValueError) as error:
        raise InputError(f"{name} cannot be read ({error}); check that its file is whole, and still open") from error


def _levels(frame: Any, name: str) -> np.ndarray:
    """An array's pixels as bytes. Integers are in 0-255, and floats in 0-1."""
    if not hasattr(frame, "__array__"):
        raise InputError(
            f"{name} is a {type(frame).__name__}; give a path, an open file, a PIL image, an array, "
            "or one video as a list of PIL images or arrays"
        )
    array = np.asarray(frame)
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise InputError(f"{name} has the shape {array.shape}; give [height, width, 3] in RGB order, channels last")
    white = 255 if array.dtype.kind in "iu" else 1
    if array.dtype.kind not in "iufb" or not 0 <= array.min() <= array.max() <= white:
        raise InputError(f"{name} has {array.dtype} values outside 0-{white}; give integers in 0-255 or floats in 0-1")
    levels = array if array.dtype == np.uint8 else (array * (255 / white)).round().astype(np.uint8)
    return levels[..., 0] if levels.shape[2:] == (1,) else levels
