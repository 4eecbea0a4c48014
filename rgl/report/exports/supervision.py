"""Boxes and tracks as the supervision library's `Detections`."""

from typing import Any

import numpy as np

from rgl.core.errors import InputError
from rgl.report.exports.boxes import Exportable, exported_boxes


def to_supervision(result: Exportable) -> Any:
    """Convert one file's boxes to `supervision.Detections`. It needs the `supervision` extra.

    A video's boxes all come in one object. Those of frame `n` are `detections[detections["frame"] == n]`.

    Args:
        result: What `describe`, `ground` or `detect` returned for one file.

    Returns:
        The boxes in order of time. `class_id` numbers the result's labels in alphabetical order. `tracker_id` is None
        without tracks, and -1 for a box that belongs to none. `data` holds `class_name`, `phrase`, `time` in seconds,
        and `frame`, which counts from 0 and is -1 where the video is gone. Where the boxes have masks, `mask` is a
        `supervision.CompactMask`, which is indexed like an array but does not hold a whole frame for each box.

    Example:
        >>> from graph_builders import SceneGraph, SceneObject
        >>> from rgl.report import to_supervision
        >>> detections = to_supervision(SceneGraph([SceneObject("dog", box=(10, 20, 110, 90), score=0.9)]))
        >>> detections["class_name"].tolist(), detections.area.tolist()
        (['dog'], [7000.0])
    """
    try:
        import supervision
    except ImportError as error:
        raise InputError(
            "supervision cannot be imported; install it with: pip install 'rgl-scenegraph[supervision]'"
        ) from error
    boxes = exported_boxes(result).boxes
    labels = np.array([box.label for box in boxes], str)
    ids = np.array([-1 if box.id is None else box.id for box in boxes], int)
    frames = [0 if box.frame.time is None else box.frame.number for box in boxes]
    masks = [box.mask.to_dict() for box in boxes if box.mask]
    has_masks = 0 < len(masks) == len(boxes)
    return supervision.Detections(
        xyxy=np.array([box.box for box in boxes], np.float32).reshape(-1, 4),
        mask=supervision.CompactMask.from_coco_rle(masks, image_shape=tuple(masks[0]["size"])) if has_masks else None,
        confidence=np.array([box.score for box in boxes], np.float32),
        class_id=np.unique(labels, return_inverse=True)[1],
        tracker_id=ids if (ids >= 0).any() else None,
        data={
            "class_name": labels,
            "phrase": np.array([box.phrase for box in boxes], str),
            "time": np.array([box.frame.time or 0 for box in boxes], float),
            "frame": np.array([-1 if frame is None else frame for frame in frames], int),
        },
    )
