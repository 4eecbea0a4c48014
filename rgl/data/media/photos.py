"""Photos, in any orientation and colour mode, as upright RGB."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from rgl.core.errors import InputError
from rgl.data.media.info import MediaInfo, check_pixels, open_local, too_many_pixels

# Pillow knows more, but hands some of them (EPS) to outside programs, and takes MPEG videos for photos.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "JPEG2000", "PPM")
_ANIMATIONS = ("GIF", "PNG")
_SIDEWAYS = (5, 6, 7, 8)


def read_photo(path: Path) -> Image.Image:
    """A photo as upright 8-bit RGB, with any transparency laid over white."""
    with _opened(path) as image:
        if image is None:
            raise InputError(f"{path}: is not a photo in a format that is read; save it as JPEG or PNG")
        image.load()
        return _to_rgb(ImageOps.exif_transpose(image))


def probe_photo(path: Path) -> MediaInfo | None:
    """A photo's upright size, from its header. None for anything else, and for an animation, which is a video."""
    with _opened(path) as image:
        if image is None or (image.format in _ANIMATIONS and getattr(image, "is_animated", False)):
            return None
        # Pillow turns a TIFF by itself, and its size is already the upright one.
        sideways = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        return MediaInfo(image.height, image.width) if sideways else MediaInfo(image.width, image.height)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image | None]:
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    with open_local(path) as file, warnings.catch_warnings():
        # Of damaged EXIF fields that we do not use, and of sizes that are below our own limit.
        warnings.simplefilter("ignore")
        try:
            try:
                image = Image.open(file, formats=formats)
            except UnidentifiedImageError:
                yield None
                return
            check_pixels(path, *image.size)
            yield image
        except InputError:
            raise
        except Image.DecompressionBombError as error:
            raise too_many_pixels(path) from error
        except (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error) as error:
            raise InputError(f"{path}: the photo is cut short or damaged ({error}); copy it again") from error


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey levels down. Pillow's own conversion clips them at 255, which gives a white picture."""
    levels = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
    peak = float(levels.max())
    # Only 16-bit modes state their range. The others take the smallest usual one that holds their values.
    ranges = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535, peak)
    white = next(level for level in ranges if peak <= level)
    return Image.fromarray((levels.clip(0) * (255 / white)).round().astype(np.uint8))
