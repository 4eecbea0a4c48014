"""An object's mask, kept in COCO's run-length encoding."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image
from pycocotools import mask as coco

from graph_builders.scene_graph import Box


@dataclass(frozen=True, slots=True)
class Mask:
    """The pixels of a frame that show an object.

    Attributes:
        width: The frame's width.
        height: The frame's height.
        counts: The runs of pixels, as COCO compresses them.

    Example:
        >>> import numpy as np
        >>> from rgl.inference import Mask
        >>> mask = Mask.from_array(np.eye(2, 3, dtype=bool))
        >>> mask.area, mask.to_dict()["size"], mask.to_array().tolist()
        (2, [2, 3], [[True, False, False], [False, True, False]])
    """

    width: int
    height: int
    counts: str = field(repr=False)

    @classmethod
    def from_array(cls, pixels: np.ndarray) -> Mask:
        """Encode a mask.

        Args:
            pixels: [height, width], true on the object.

        Returns:
            The mask.
        """
        height, width = pixels.shape
        return cls(width, height, coco.encode(np.asfortranarray(pixels, np.uint8))["counts"].decode())

    @property
    def area(self) -> int:
        """The number of its pixels."""
        return int(coco.area(self.to_dict()))

    def moved(self, start: Box, end: Box) -> Mask:
        """Move and stretch the mask.

        Args:
            start: A box around it.
            end: Where that box is to go.

        Returns:
            The mask there, in a frame of the same size.
        """
        return fit_mask(self.to_array() - np.float32(0.5), start, end, (self.width, self.height))

    def to_array(self) -> np.ndarray:
        """Decode the mask.

        Returns:
            [height, width], true on the object.
        """
        return coco.decode(self.to_dict()).astype(bool)

    def to_dict(self) -> dict[str, Any]:
        """Convert the mask to JSON values, which `pycocotools.mask.decode` reads.

        Returns:
            Its `size`, which is [height, width], and its `counts`.
        """
        return {"size": [self.height, self.width], "counts": self.counts}


def fit_mask(logits: np.ndarray, part: Box, box: Box, size: tuple[int, int]) -> Mask:
    """The mask, in a frame of `size`, that a `part` of a map of logits gives when it is stretched over `box`."""
    x1, y1, x2, y2 = np.round(box).astype(int).tolist()
    x1, y1 = min(x1, size[0] - 1), min(y1, size[1] - 1)
    x2, y2 = max(x2, x1 + 1), max(y2, y1 + 1)
    stretched = Image.fromarray(logits.astype(np.float32)).resize((x2 - x1, y2 - y1), Image.Resampling.BILINEAR, part)
    pixels = np.zeros(size[::-1], np.uint8, order="F")
    pixels[y1:y2, x1:x2] = np.asarray(stretched) > 0
    return Mask.from_array(pixels)
