"""Photos and animations, which Pillow decodes, as upright sRGB."""

import re
import struct
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError
from pillow_heif import register_heif_opener

from rgl.core.errors import InputError
from rgl.media.colour import HLG, PHOTO_GAMMA, PQ, apply_profile, apply_tags, over_white
from rgl.media.container import colour_tags
from rgl.media.deep_colour import TIFF_STARTS, decode_deep_colour, has_deep_colour, read_deep_tiff, to_eight_bits
from rgl.media.info import ROUNDING, LazyFrame, MediaInfo, check_pixels, open_local, resized, too_many_pixels

register_heif_opener()

# Pillow knows more, but hands some of them (EPS) to outside programs, and takes MPEG videos for photos.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF", "JPEG2000", "PPM")
# The further pictures of other formats are pages, previews or depth maps.
_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_SIDEWAYS = (5, 6, 7, 8)
_UNTAGGED = (0, 0)


def read_photo(path: Path) -> Image.Image:
    """A photo as upright 8-bit sRGB, with any transparency laid over white, and with none of its file's metadata."""
    with _opened(path) as image, warnings.catch_warnings(action="ignore"):
        if image is None:
            raise InputError(f"{path}: is not a photo in a format that is read; save it as JPEG or PNG")
        tags = _colour_tags(path, image)
        return as_displayed(image if tags != _UNTAGGED else _at_full_depth(path, image), tags)


def as_displayed(image: Image.Image, tags: tuple[int, int] = _UNTAGGED) -> Image.Image:
    """A copy that is upright, in 8-bit sRGB and over white, and holds only pixels. `tags` are those of `apply_tags`."""
    profile, image = image.info.get("icc_profile"), ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        white = 2**16 - 1 if profile and image.mode.startswith("I;16") else None
        image = Image.fromarray(to_eight_bits(np.asarray(image), white))
    if isinstance(profile, bytes) and tags[0] not in (PQ, HLG):
        image = apply_profile(image, profile)
    else:
        image = apply_tags(image, *tags, PHOTO_GAMMA)
    image = over_white(image).convert("RGB")
    image.info = {}
    return image


class PictureReader:
    """An open photo or animation. It has the methods of `VideoReader`, and a photo is displayed at all times."""

    def __init__(self, path: Path, image: Image.Image) -> None:
        self._path, self._image = path, image
        self._is_animation = image.format in _ANIMATIONS and getattr(image, "is_animated", False)

    def info(self) -> MediaInfo:
        image, edges = self._image, self._edges
        # Pillow turns a TIFF by itself, and its size is already the upright one.
        with warnings.catch_warnings(action="ignore"):
            sideways = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        width, height = image.size[:: -1 if sideways else 1]
        return MediaInfo(width, height, edges[-1], edges[-1] and (len(edges) - 1) / edges[-1])

    def frames_at(self, times: Iterable[float]) -> Iterator[Image.Image]:
        shown = None
        for number in map(self._number, times):
            if number != shown:
                shown, image = number, self._frame(number)
            yield image

    def lazy_frames(self, start: float = 0.0) -> Iterator[tuple[float, LazyFrame]]:
        for number in range(self._number(start), len(self._edges) - 1):
            yield self._edges[number], partial(resized, self._frame(number))

    @cached_property
    def _edges(self) -> list[float]:
        """When each frame starts, and when the last one ends."""
        if not self._is_animation:
            return [0.0, 0.0]
        delays: list[float] = []
        for frame in ImageSequence.Iterator(self._image):
            frame.load()  # WebP and AVIF give a frame's delay only then.
            delay = frame.info.get("duration", 0)
            # A PNG may begin with a picture for viewers that cannot play it.
            is_poster = not delays and frame.info.get("default_image")
            delays.append(0 if is_poster else delay if delay > 10 else 100)  # In milliseconds, as browsers play them.
        return [edge / 1000 for edge in accumulate(delays, initial=0)]

    @cached_property
    def _tags(self) -> tuple[int, int]:
        return _colour_tags(self._path, self._image)

    def _number(self, time: float) -> int:
        return max(0, bisect_right(self._edges, time + ROUNDING, hi=len(self._edges) - 1) - 1)

    def _frame(self, number: int) -> Image.Image:
        if not self._is_animation:
            return read_photo(self._path)
        if number < self._image.tell():
            self._image.seek(0)  # Pillow can take an animated PNG back only to its start.
        self._image.seek(number)
        return as_displayed(self._image, self._tags)


@contextmanager
def open_picture(path: Path) -> Iterator[PictureReader | None]:
    """A photo or an animation. It gives None for any other file."""
    with _opened(path) as image:
        yield None if image is None else PictureReader(path, image)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image | None]:
    with open_local(path) as file:
        try:
            # Here and above, Pillow warns of damaged EXIF fields that we do not use, and of sizes below our own limit.
            with warnings.catch_warnings(action="ignore"):
                try:
                    image: Image.Image | None = Image.open(file, formats=_FORMATS)
                except UnidentifiedImageError:
                    file.seek(0)
                    start = file.read(4)
                    image = read_deep_tiff(path, start + file.read()) if start in TIFF_STARTS else None
                if image is not None:
                    check_pixels(path, *image.size)
            yield image
        except InputError:
            raise
        except Image.DecompressionBombError as error:
            raise too_many_pixels(path) from error
        except (OSError, SyntaxError, ValueError, EOFError, IndexError, RuntimeError, struct.error) as error:
            reason = " ".join(str(error).split())
            raise InputError(f"{path}: the photo is cut short or damaged ({reason}); copy it again") from error


def _colour_tags(path: Path, image: Image.Image) -> tuple[int, int]:
    """A photo's transfer function and primaries, which Pillow does not report for AVIF or PNG."""
    if tags := image.info.get("nclx_profile"):
        return tags["transfer_characteristics"], tags["color_primaries"]
    if image.format == "AVIF":
        with suppress(InputError):
            return colour_tags(path)
    if image.format == "PNG":
        with path.open("rb") as file:
            header = file.read(2**16).partition(b"IDAT")[0]
        if chunk := re.search(rb"\0\0\0\x04cICP(.)(.)", header, re.DOTALL):
            return ord(chunk[2]), ord(chunk[1])
    return _UNTAGGED


def _at_full_depth(path: Path, image: Image.Image) -> Image.Image:
    """Of 16-bit colour, Pillow keeps the high bytes, which are nearly black where a camera used 14 bits or fewer.

    A photo with a colour profile has been developed, so if it is dark, it is meant to be.
    """
    if "icc_profile" in image.info or not has_deep_colour(image):
        return image
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    is_dark = np.asarray(image)[..., :3].max() < 2**6
    if is_dark and (whole := decode_deep_colour(path.read_bytes(), str(image.format).lower())) is not None:
        whole.getexif()[ExifTags.Base.Orientation] = orientation
        return whole
    return image
