"""The camera's own motion. A step is (scale, x, y), and takes a point p to scale * p + (x, y)."""

import cv2
import numpy as np
from PIL import Image

STILL = np.array([1.0, 0.0, 0.0])
_SIDE, _CORNERS, _TOLERANCE = 256, 100, 0.3  # The last is in pixels of a picture of that side.


def camera_step(before: Image.Image, after: Image.Image, size: tuple[int, int]) -> np.ndarray:
    """The pan and zoom between two frames, in the pixels of a frame of `size`: what most of their corners agree on."""
    scale = _SIDE / max(size)
    small = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
    first, second = (np.asarray(image.convert("L").resize(small, Image.Resampling.BOX)) for image in (before, after))
    corners = cv2.goodFeaturesToTrack(first, _CORNERS, 0.001, _SIDE / 20)
    if corners is None or len(corners) < 3:
        return STILL
    moved, _, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), winSize=(11, 11))
    matrix, agree = cv2.estimateAffinePartial2D(corners, moved, ransacReprojThreshold=_TOLERANCE, maxIters=100)
    # Corners that lie close together are one object's, before a blank background.
    if matrix is None or not agree.any() or (np.ptp(corners[agree > 0], axis=0) / small).max() < 0.5:
        return STILL
    centre, zoom = np.divide(small, 2), np.hypot(*matrix[:, 0])
    return np.array([zoom, *(matrix @ [*centre, 1] - zoom * centre) / scale])
