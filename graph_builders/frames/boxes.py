"""Overlap of boxes, given as (x1, y1, x2, y2) in any one unit."""

import numpy as np

_TINY = 1e-12


def box_area(boxes: np.ndarray) -> np.ndarray:
    """[..., 4] -> [...]. A reversed box has no area."""
    return (boxes[..., 2] - boxes[..., 0]).clip(min=0) * (boxes[..., 3] - boxes[..., 1]).clip(min=0)


def box_centre(boxes: np.ndarray) -> np.ndarray:
    """[..., 4] -> [..., 2]."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """[..., 4] as (centre x, centre y, width, height) in 0-1 -> [..., 4] as corners, cut to the frame."""
    centre, size = boxes[..., :2], boxes[..., 2:]
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1).clip(0, 1)


def _intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = first[..., :, None, :], second[..., None, :, :]
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return width.clip(min=0) * height.clip(min=0)


def _widened(boxes: np.ndarray) -> np.ndarray:
    """Areas overflow in half precision and in small integers."""
    return np.asarray(boxes, dtype=np.float64)


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union: [..., N, 4] and [..., M, 4] -> [..., N, M]. Boxes with no area give 0."""
    first, second = _widened(first), _widened(second)
    shared = _intersection(first, second)
    return shared / (box_area(first)[..., :, None] + box_area(second)[..., None, :] - shared).clip(min=_TINY)


def box_inside(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of each first box that lies in each second box: [..., N, 4] and [..., M, 4] -> [..., N, M]."""
    first, second = _widened(first), _widened(second)
    return _intersection(first, second) / box_area(first)[..., :, None].clip(min=_TINY)


def suppress(conflicts: np.ndarray, scores: np.ndarray, limit: int | None = None) -> np.ndarray:
    """The places of at most `limit` items, best first, each kept unless it conflicts ([N, N]) with a kept one."""
    dropped = np.zeros(len(scores), dtype=bool)
    kept: list[int] = []
    for place in np.argsort(-scores, kind="stable").tolist():
        if len(kept) == limit:
            break
        if not dropped[place]:
            kept.append(place)
            dropped |= conflicts[place]
    return np.array(kept, dtype=np.int64)


def nms(boxes: np.ndarray, scores: np.ndarray, threshold: float, limit: int | None = None) -> np.ndarray:
    """Non-maximum suppression: the places of the kept boxes, best first. No two overlap by more than `threshold`."""
    return suppress(box_iou(boxes, boxes) > threshold, scores, limit)
