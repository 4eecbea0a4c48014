"""Photos with more than 8 bits a level. Pillow reads the grey ones whole; FFmpeg decodes those in colour."""

from pathlib import Path
from typing import cast

import av
import numpy as np
from PIL import ExifTags, Image

from rgl.core.errors import InputError
from rgl.media.info import check_pixels

TIFF_STARTS = (b"II*\0", b"MM\0*")
# Cameras put 10, 12 or 14 bits into 16-bit files without saying so. Floating-point levels usually end at 1.
_USUAL_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
_SAMPLE_KINDS = {1: "integer", 2: "signed", 3: "floating-point"}


def to_eight_bits(levels: np.ndarray, white: float | None = None) -> np.ndarray:
    """Scale levels by `white`, or else by the smallest usual range that holds them. Pillow would clip them at 255."""
    is_float = levels.dtype.kind == "f"
    levels = np.nan_to_num(levels.astype(np.float32), posinf=0, neginf=0)
    peak = float(levels.max())
    white = white or next((usual for usual in _USUAL_WHITES if peak <= usual), peak)
    if is_float and 1 < peak < white / 4:  # Highlights that pass 1 do not mean that white is 255.
        white = peak
    return (levels.clip(0) * (255 / white)).round().astype(np.uint8)


def has_deep_colour(image: Image.Image) -> bool:
    """Whether a photo that is not yet loaded has 16-bit colour, of which Pillow keeps only the high bytes."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 1)) > 8)
    return image.format == "PNG" and any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))


def read_deep_tiff(path: Path, data: bytes) -> Image.Image:
    """A TIFF of a kind that Pillow does not open, such as floating-point RGB, with its orientation in its EXIF."""
    tags = Image.Exif()
    tags.load(data)
    width, height = tags.get(ExifTags.Base.ImageWidth), tags.get(ExifTags.Base.ImageLength)
    if not isinstance(width, int) or not isinstance(height, int):
        raise EOFError("it has no table of contents")
    check_pixels(path, width, height)
    sizes = tags.get(ExifTags.Base.StripByteCounts, tags.get(ExifTags.Base.TileByteCounts, 0))
    if np.max(tags.get(ExifTags.Base.StripOffsets, 0)) + np.min(sizes) > len(data):
        raise EOFError("its pixels end early")
    if (image := decode_deep_colour(data, "tiff")) is None:
        bits, kind = (np.max(tags.get(tag, 1)) for tag in (ExifTags.Base.BitsPerSample, ExifTags.Base.SampleFormat))
        raise InputError(
            f"{path}: is a TIFF with {tags.get(ExifTags.Base.SamplesPerPixel, 1)} channels of {bits}-bit "
            f"{_SAMPLE_KINDS.get(kind, 'other')} levels, stored in a way that is not read; save it as PNG or JPEG"
        )
    image.getexif()[ExifTags.Base.Orientation] = tags.get(ExifTags.Base.Orientation, 1)
    return image


def decode_deep_colour(data: bytes, codec: str) -> Image.Image | None:
    """A PNG's or a TIFF's pixels as 8-bit RGB or RGBA, not yet turned upright; None if FFmpeg cannot decode them."""
    try:
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        frame = [*decoder.decode(av.Packet(data)), *decoder.decode(None)][0]
        is_float = "f" in frame.format.name
        levels = frame.to_ndarray() if is_float else frame.to_ndarray(format="rgba64le")
    except (av.FFmpegError, IndexError, ValueError):
        return None
    if levels.ndim != 3:
        return None
    opacity = (levels[..., 3:] / (1 if is_float else 2**16 - 1)).clip(0, 1)
    return Image.fromarray(np.dstack([to_eight_bits(levels[..., :3]), (255 * opacity).round().astype(np.uint8)]))
