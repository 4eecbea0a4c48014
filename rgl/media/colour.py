"""Colours as a player shows them on an ordinary screen: 8-bit sRGB, whatever a file's profile or dynamic range."""

import io
from functools import cache, lru_cache
from itertools import product

import numpy as np
from PIL import Image, ImageCms, ImageFilter

# Transfer functions and primaries go by their numbers in ITU-T H.273, which every format uses for its tags.
PQ, HLG = 16, 18
_BT_709 = 1
_RED_GREEN_BLUE = {
    _BT_709: ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)),
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    11: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)),  # DCI-P3
    12: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)),  # Display P3
}
_WHITE = (0.3127, 0.3290)
_NITS_OF_WHITE = 203  # The reference white of ITU-R BT.2408.
_KNEE = 0.75  # Light above this share of white is compressed, to leave room for highlights.
_TABLE_SIDE = 52  # A point at every fifth level.
VIDEO_GAMMA, PHOTO_GAMMA = 2.4, 2.2


def is_high_definition(width: int, height: int) -> bool:
    """Whether players assume the colour matrix BT.709 for an untagged video of this size, and not BT.601."""
    return width >= 1280 or height > 576


def over_white(image: Image.Image) -> Image.Image:
    """An image with any transparency laid over white."""
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def apply_profile(image: Image.Image, profile: bytes) -> Image.Image:
    """Convert an image from its ICC profile to sRGB. Like a browser, it ignores one that is damaged or does not fit."""
    mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB")
    if (transform := _profile_transform(profile, mode)) is None:
        return image
    converted = transform.apply(image.convert(mode))
    if image.has_transparency_data:
        converted.putalpha(image.convert("RGBA").getchannel("A"))
    return converted


def apply_tags(image: Image.Image, transfer: int, primaries: int, gamma: float) -> Image.Image:
    """Convert an image with a high dynamic range or a wide gamut for a screen of this gamma. Others are unchanged."""
    primaries = primaries if primaries in _RED_GREEN_BLUE else _BT_709
    if transfer not in (PQ, HLG) and primaries == _BT_709:
        return image
    return image.convert("RGBA" if image.has_transparency_data else "RGB").filter(_table(transfer, primaries, gamma))


@lru_cache(maxsize=16)
def _profile_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    # The many variants of sRGB differ only by rounding, and must give the same pixels as no profile.
    sample = Image.fromarray(np.array([list(product(range(0, 256, 51), repeat=3))], np.uint8)).convert(mode)
    change = np.abs(np.asarray(transform.apply(sample), int) - np.asarray(sample.convert("RGB")))
    return transform if change.mean() > 1 else None


@cache
def _table(transfer: int, primaries: int, gamma: float) -> ImageFilter.Color3DLUT:
    """Each colour's look on an ordinary screen.

    FFmpeg's own conversions take seconds to set up, and either turn every highlight white or darken the whole picture.
    """
    signal = np.array(list(product(np.linspace(0, 1, _TABLE_SIDE), repeat=3)))[:, ::-1]
    to_xyz = _to_xyz(primaries)
    light = _nits(signal, transfer, to_xyz[1]) / _NITS_OF_WHITE if transfer in (PQ, HLG) else signal**gamma
    light = (light @ np.linalg.solve(_to_xyz(_BT_709), to_xyz).T).clip(0)
    if transfer in (PQ, HLG):
        # Reinhard's curve above the knee. All three channels are scaled alike, so a bright colour keeps its hue.
        excess = (light.max(axis=1, keepdims=True) - _KNEE).clip(0)
        light *= (_KNEE + excess / (1 + excess / (1 - _KNEE))) / (_KNEE + excess)
    return ImageFilter.Color3DLUT(_TABLE_SIDE, (light.clip(0, 1) ** (1 / gamma)).astype(np.float32))


def _nits(signal: np.ndarray, transfer: int, luminance: np.ndarray) -> np.ndarray:
    """The light that a signal stands for, by the EOTFs of ITU-R BT.2100. HLG's is for a display of 1,000 nits.

    Its gamma acts on luminance. On each channel, as in some converters, it would make colours a fifth too strong.
    """
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        return 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 * (scene @ luminance)[:, None] ** 0.2 * scene


def _to_xyz(primaries: int) -> np.ndarray:
    """The matrix from linear RGB to CIE XYZ."""
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*_RED_GREEN_BLUE[primaries], _WHITE)]).T
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])
