"""The colours in boxes. A detector that was trained to name objects keeps little of them."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

_SIDE, _HUES, _GREYS = 96, 12, 5
_BINS = 3 * _HUES + _GREYS
COLOUR_FEATURES = 2 * _BINS


def colour_map(image: Image.Image) -> np.ndarray:
    """A small copy of a frame, with each pixel's bin: a level of grey, or a hue that is dark, pale or vivid."""
    small = image.convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BOX).convert("HSV")
    hue, saturation, value = np.moveaxis(np.asarray(small) / 256, -1, 0)
    tone = np.where(value < 0.45, 0, np.where(saturation < 0.45, 1, 2))
    coloured = _GREYS + tone * _HUES + np.rint(hue * _HUES) % _HUES
    return np.where((saturation < 0.15) | (saturation * value < 0.07), value * _GREYS, coloured).astype(np.uint8)


def box_colours(bins: np.ndarray, boxes: Tensor) -> Tensor:
    """[N, COLOUR_FEATURES]: the square roots of the bins' shares in each box, and in the middle of it."""
    pixels = functional.one_hot(torch.from_numpy(bins).to(boxes.device).long(), _BINS).float()
    summed = functional.pad(pixels.cumsum(0).cumsum(1), (0, 0, 1, 0, 1, 0))
    middles = (3 * boxes + boxes.roll(2, dims=1)) / 4
    windows = torch.stack([boxes, middles], dim=1) * _SIDE
    starts = windows[..., :2].floor().long().clamp(0, _SIDE - 1)
    (x1, y1), (x2, y2) = starts.unbind(-1), torch.maximum(windows[..., 2:].ceil().long(), starts + 1).unbind(-1)
    counts = summed[y2, x2] - summed[y1, x2] - summed[y2, x1] + summed[y1, x1]
    return functional.normalize(counts, p=1, dim=-1).sqrt().flatten(1)
