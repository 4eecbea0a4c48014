"""Predicates that boxes alone can tell, for graphs made without a relation head."""

import numpy as np

from graph_builders.frames.boxes import box_area, box_centre, box_inside

PREDICATES = ("inside", "overlap", "left of", "above")
_INSIDE = 0.9
_OVERLAP = 0.25


def geometric_predicates(boxes: np.ndarray) -> np.ndarray:
    """[K, K, predicates] scores of K boxes: one predicate for a pair, in one direction, and higher for nearer boxes."""
    inside = box_inside(boxes, boxes)
    shared = np.maximum(inside, inside.T)
    area, centre = box_area(boxes), box_centre(boxes)
    smaller = area[:, None] <= area[None, :]
    right, down = np.moveaxis(centre[None, :] - centre[:, None], -1, 0)
    apart, sideways = shared < _OVERLAP, np.abs(right) >= np.abs(down)
    holds = [
        smaller & (shared >= _INSIDE),
        smaller & (shared < _INSIDE) & ~apart,
        apart & sideways & (right > 0),
        apart & ~sideways & (down > 0),
    ]
    nearness = 1 - np.hypot(right, down) / np.sqrt(2)
    return np.stack(holds, axis=-1) * nearness[..., None]
