"""What photos and videos share: their description, their file names, and the way they are opened."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from rgl.core.errors import InputError

Span = tuple[float, float]
LazyFrame = Callable[[tuple[int, int] | None], Image.Image]
"""Gives a frame at a size, or with None as it is displayed."""
ROUNDING = 1e-3
"""Containers round their time stamps, and JSON its times, to a millisecond."""
MAX_PIXELS = 150_000_000
_PHOTO_SUFFIXES = ".apng .avif .bmp .gif .heic .heif .hif .jfif .jp2 .jpeg .jpg .pgm .png .ppm .tif .tiff .webp"
_VIDEO_SUFFIXES = (
    ".3gp .asf .avi .dv .flv .h264 .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv .y4m"
)
PHOTO_SUFFIXES = frozenset(_PHOTO_SUFFIXES.split())
MEDIA_SUFFIXES = frozenset(f"{_PHOTO_SUFFIXES} {_VIDEO_SUFFIXES}".split())


@dataclass(frozen=True)
class MediaInfo:
    """A file's size as displayed, after rotation and pixel aspect. A photo has no duration and no frame rate.

    `duration` is in seconds, and `rate` is the average number of frames a second.
    """

    width: int
    height: int
    duration: float = 0.0
    rate: float = 0.0

    @property
    def is_photo(self) -> bool:
        """Whether the file is a still picture."""
        return self.duration == 0


def media_files(folder: Path) -> list[Path]:
    """The files in and under a folder that are named like photos or videos, except hidden ones, in order."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in MEDIA_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def open_local(path: Path) -> BinaryIO:
    """Open a local file. The decoders get this handle and never the name, which they might take for a URL."""
    try:
        if not path.is_file():
            problem = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"{path}: {problem}; give the path of a local photo or video")
        if path.stat().st_size == 0:
            raise InputError(f"{path}: is empty; copy or download it again")
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path and its permissions") from error


def resized(image: Image.Image, size: tuple[int, int] | None) -> Image.Image:
    """A `LazyFrame` of an image that is decoded already."""
    return image.resize(size, Image.Resampling.HAMMING) if size else image


def check_pixels(path: Path, width: int, height: int) -> None:
    """Refuse a picture that is too large, before it is decoded."""
    if width * height > MAX_PIXELS:
        raise too_many_pixels(path)


def too_many_pixels(path: Path) -> InputError:
    return InputError(f"{path}: has more than {MAX_PIXELS // 10**6} million pixels; scale it down")
