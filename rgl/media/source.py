"""A photo or a video in any form that a caller has it: a path, an open file, an image, an array or a list of frames."""

import io
import math
import os
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps

from rgl.core.errors import InputError
from rgl.core.outputs import is_written_by_rgl
from rgl.media.frames import all_frames, frames_at, probe
from rgl.media.info import MediaInfo, media_files
from rgl.media.photos import to_rgb
from rgl.media.reader import VideoReader
from rgl.media.shots import divide, find_cuts, thumbnail_size

Span = tuple[float, float]
Source = str | os.PathLike[str] | IO[bytes] | Image.Image | np.ndarray | Sequence[Image.Image | np.ndarray]
LazyFrame = Callable[[tuple[int, int] | None], Image.Image]
"""Gives a frame at a size, or with None as it is displayed."""


class Media(ABC):
    """A photo or a video whose frames can be read, upright and in RGB.

    Attributes:
        name: What results and messages call it.
    """

    name: str

    @property
    def path(self) -> Path | None:
        """The file that holds it, which may be a temporary copy. None for frames in memory."""
        return None

    @property
    @abstractmethod
    def info(self) -> MediaInfo:
        """Its size and duration."""

    @cached_property
    def cuts(self) -> tuple[float, ...]:
        """The time of each new shot's first frame, however short the shot is."""
        if self.info.is_photo:
            return ()
        size = thumbnail_size(self.info.width, self.info.height)
        return tuple(find_cuts((time, frame(size)) for time, frame in self.lazy_frames()))

    def shots(self) -> list[Span]:
        """Its segments, where the caller gives none. A photo's is (0, 0)."""
        return [(0.0, 0.0)] if self.info.is_photo else divide(self.cuts, self.info.duration)

    @abstractmethod
    def frames_at(self, times: Iterable[float]) -> Iterator[Image.Image]:
        """The frame that is displayed at each time. A frame that repeats is the same object."""

    @abstractmethod
    def all_frames(self) -> Iterator[tuple[float, Image.Image]]:
        """Every frame, with the time at which it is first displayed."""

    def lazy_frames(self) -> Iterator[tuple[float, LazyFrame]]:
        """The same, for a caller that skips frames or wants them small, which spares converting them whole."""
        return ((time, partial(_resized, image)) for time, image in self.all_frames())


class MediaFile(Media):
    """A file on disk. Messages call it `name`, which is its path unless it is a temporary copy."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self.name = path, name

    @property
    def path(self) -> Path:
        return self._path

    @cached_property
    def info(self) -> MediaInfo:
        with self._named():
            return probe(self._path)

    def frames_at(self, times: Iterable[float]) -> Iterator[Image.Image]:
        with self._named():
            yield from frames_at(self._path, times)

    def all_frames(self) -> Iterator[tuple[float, Image.Image]]:
        with self._named():
            yield from all_frames(self._path)

    def lazy_frames(self) -> Iterator[tuple[float, LazyFrame]]:
        if self.info.is_photo:
            yield from super().lazy_frames()
            return
        with self._named(), VideoReader(self._path) as reader:
            yield from ((time, partial(reader.image, frame)) for time, frame in reader)

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(str(error).replace(str(self._path), self.name, 1)) from error


class Frames(Media):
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
        return (self._images[min(int(round(time * self._rate, 6)), len(self._images) - 1)] for time in times)

    def all_frames(self) -> Iterator[tuple[float, Image.Image]]:
        return ((place / (self._rate or 1), image) for place, image in enumerate(self._images))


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
        return Frames([_image(source, "the image")], 0)
    if not 0 < fps < math.inf:
        raise InputError(f"fps is {fps}; give a frame rate above 0")
    images = [_image(frame, f"frame {place}") for place, frame in enumerate(source)]  # type: ignore[arg-type]
    if len(sizes := {image.size for image in images}) != 1:
        raise InputError(
            f"the list holds frames of {len(sizes)} sizes; a list is one video, so give it at least one frame, all "
            "of one size, and give separate photos one at a time"
        )
    return Frames(images, fps)


def _resized(image: Image.Image, size: tuple[int, int] | None) -> Image.Image:
    return image.resize(size, Image.Resampling.BOX) if size else image


def _copied(file: Any) -> MediaFile:
    """An open file, from its start if it can seek. The copy is deleted with the result, and the file stays open."""
    name = own if isinstance(own := getattr(file, "name", None), str) else "<file>"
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
    """A copy as a photo's file would be read: turned by its EXIF tag, and with any transparency laid over white."""
    if not isinstance(frame, Image.Image):
        return to_rgb(Image.fromarray(_levels(frame, name)))
    if 0 in frame.size:
        raise InputError(f"{name} has no pixels; check the box that it was cropped to")
    try:
        return to_rgb(ImageOps.exif_transpose(frame))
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
