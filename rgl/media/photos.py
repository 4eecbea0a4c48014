"""Photos, in any orientation and colour mode, as upright RGB."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from rgl.core.errors import InputError
from rgl.media.deep_colour import TIFF_STARTS, decode_deep_colour, has_deep_colour, read_deep_tiff, to_eight_bits
from rgl.media.info import MediaInfo, check_pixels, open_local, too_many_pixels

# Pillow knows more, but hands some of them (EPS) to outside programs, and takes MPEG videos for photos.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "JPEG2000", "PPM")
_ANIMATIONS = ("GIF", "PNG")
_SIDEWAYS = (5, 6, 7, 8)


def read_photo(path: Path) -> Image.Image:
    """Read a photo.

    Args:
        path: Its file, whose contents decide the format.

    Returns:
        The photo as upright 8-bit RGB, with any transparency laid over white.

    Example:
        >>> from pathlib import Path
        >>> from PIL import Image
        >>> from rgl.media import read_photo
        >>> Image.new("LA", (4, 3)).save("clear.png")
        >>> read_photo(Path("clear.png")).getpixel((0, 0))
        (255, 255, 255)
    """
    with _opened(path) as image:
        if image is None:
            raise InputError(f"{path}: is not a photo in a format that is read; save it as JPEG or PNG")
        return to_rgb(_pixels(path, image))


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
                image: Image.Image | None = Image.open(file, formats=formats)
            except UnidentifiedImageError:
                file.seek(0)
                image = read_deep_tiff(path, start + file.read()) if (start := file.read(4)) in TIFF_STARTS else None
            if image is not None:
                check_pixels(path, *image.size)
            yield image
        except InputError:
            raise
        except Image.DecompressionBombError as error:
            raise too_many_pixels(path) from error
        except (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error) as error:
            raise InputError(f"{path}: the photo is cut short or damaged ({error}); copy it again") from error


def _pixels(path: Path, image: Image.Image) -> Image.Image:
    """An open photo, decoded and upright."""
    is_deep = has_deep_colour(image)
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    image.load()
    # With 14 bits or fewer in use, the high bytes that Pillow keeps are nearly black.
    is_dark = is_deep and np.asarray(image)[..., :3].max() < 2**6
    if is_dark and (whole := decode_deep_colour(path.read_bytes(), str(image.format).lower())) is not None:
        whole.getexif()[ExifTags.Base.Orientation] = orientation
        image = whole
    return ImageOps.exif_transpose(image)


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
