"""The camera's own motion. A transform is (scale, x, y), and takes a point p to scale * p + (x, y)."""

import cv2
import numpy as np

STILL = np.array([1.0, 0.0, 0.0])
_CELL = 8  # The side, in pixels, of the cells that each give one sample of the flow.
_LEAST_TEXTURE = 1.5  # The mean gradient, in grey levels, below which a cell's flow says nothing.
_TEXTURED_SHARE = 0.3
_TOLERANCE = 0.3  # In pixels.


def camera_step(grey: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The pan and zoom that carry the background of a frame to the next one, from the optical flow between them."""
    height, width = grey.shape
    grid = (width // _CELL, height // _CELL)
    gradient = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)).astype(np.float32)
    textured = cv2.resize(gradient, grid, interpolation=cv2.INTER_AREA) > _LEAST_TEXTURE
    points = (np.argwhere(textured)[:, ::-1] + 0.5) * np.divide((width, height), grid)
    shifts = cv2.resize(flow, grid)[textured]
    if textured.mean() >= _TEXTURED_SHARE:
        matrix, _ = cv2.estimateAffinePartial2D(points, points + shifts, ransacReprojThreshold=_TOLERANCE, maxIters=100)
        if matrix is not None:
            centre, scale = np.array([width, height]) / 2, np.hypot(*matrix[:, 0])
            return np.array([scale, *(matrix @ [*centre, 1] - scale * centre)])
    elif len(points):
        # Before a blank background, only things that move as one right across the frame show a pan.
        shift = np.median(shifts, axis=0)
        agree = np.linalg.norm(shifts - shift, axis=1) <= np.linalg.norm(shift) / 4
        if agree.mean() > 0.5 and (np.ptp(points[agree], axis=0) / (width, height)).max() > 0.5:
            return np.array([1.0, *shift])
    return STILL


def to_first_frame(steps: np.ndarray) -> np.ndarray:
    """[frames, 3] transforms to the first frame's coordinates. `steps[n]` leads from frame n - 1 to frame n."""
    scales = 1 / np.cumprod([1.0, *steps[1:, 0]])
    shifts = -np.cumsum(np.vstack([[0.0, 0.0], steps[1:, 1:]]) * scales[:, None], axis=0)
    return np.column_stack([scales, shifts])


def warp(boxes: np.ndarray, transforms: np.ndarray) -> np.ndarray:
    """Apply transforms [..., 3] to boxes [..., 4]."""
    return boxes * transforms[..., :1] + transforms[..., [1, 2, 1, 2]]


def unwarp(boxes: np.ndarray, transforms: np.ndarray) -> np.ndarray:
    """Undo `warp`."""
    return (boxes - transforms[..., [1, 2, 1, 2]]) / transforms[..., :1]
