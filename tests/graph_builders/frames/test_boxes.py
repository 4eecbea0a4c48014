import numpy as np
import pytest

from graph_builders.frames.boxes import box_inside, box_iou, nms


def test_overlaps_by_hand():
    first, second = np.array([[0, 0, 2, 2]]), np.array([[1, 1, 3, 3], [0, 0, 1, 1], [5, 5, 6, 6], [1, 1, 1, 1]])
    assert box_iou(first, second)[0] == pytest.approx([1 / 7, 1 / 4, 0, 0])
    assert box_inside(second, first)[:, 0] == pytest.approx([1 / 4, 1, 0, 0])


@pytest.mark.parametrize("dtype", [np.float16, np.int16, np.uint16])
def test_pixel_boxes_in_small_types_do_not_overflow(dtype):
    boxes = np.array([[0, 0, 1000, 1000], [0, 0, 500, 1000], [1200, 0, 1300, 10]], dtype=dtype)
    assert box_iou(boxes, boxes)[0] == pytest.approx([1, 0.5, 0])


def test_a_dropped_box_suppresses_nothing():
    boxes = np.array([[2, 0, 12, 1], [0, 0, 10, 1], [4, 0, 14, 1]])
    scores = np.array([0.8, 0.9, 0.7])
    assert nms(boxes, scores, 0.5).tolist() == [1, 2]
    assert nms(boxes, scores, 0.9, limit=2).tolist() == [1, 0]
    assert nms(boxes[:0], scores[:0], 0.5).tolist() == []
