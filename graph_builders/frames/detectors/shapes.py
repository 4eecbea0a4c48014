"""A detector for the toy videos: bright shapes on a dark ground, found from the pixels alone."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import expit

from graph_builders.frames.detectors.detector import Detector, DetectorSettings
from graph_builders.frames.regions import Regions

BACKGROUND = (18, 20, 28)
COLOURS = {
    "red": (250, 90, 80),
    "green": (60, 200, 100),
    "blue": (80, 150, 255),
    "yellow": (250, 210, 60),
    "white": (240, 240, 240),
    "grey": (140, 140, 140),
}
# How much of its box a shape fills, and how far below the box's middle its centre of mass lies.
SHAPES = {"circle": (0.785, 0.0), "square": (1.0, 0.0), "triangle": (0.5, 0.167), "diamond": (0.5, 0.0)}
SETTINGS = DetectorSettings(model="shapes", size=128, regions=4, nms=0.7, grid=1)

# A region's feature says how well each of these words fits it, and ends with its width and height.
_WORDS = (*SHAPES, *COLOURS, "background")
_FEATURES = len(_WORDS) + 2
_WHOLE_FRAME = np.array([0] * (_FEATURES - 3) + [1, 1, 1])
_NEIGHBOURS = np.ones((3, 3), bool)
_OUTLINES, _PALETTE = np.array(list(SHAPES.values())), np.array(list(COLOURS.values()))
_OUTLINE_SPREAD, _COLOUR_SPREAD = 0.05, 30.0
_LEAST_BRIGHTNESS, _LEAST_PIXELS, _LEAST_SATURATION = 75, 12, 60
_BANDS = np.linspace(0.125, 0.875, 4)
_SLOPE = 8.0


class ShapeDetector(Detector):
    """Finds each bright patch, names its shape and its colour, and adds the whole frame as a last region.

    The frame feature says where the coloured patches are. It says nothing of their colours, nor of time: motion shows
    only in a sequence of them.
    """

    def __init__(self, settings: DetectorSettings = SETTINGS, classes: Sequence[str] = tuple(SHAPES)) -> None:
        self.settings = settings
        self.classes = tuple(classes)
        self._class_weight = _word_weights(self.classes)

    def detect(self, images: Sequence[Image.Image]) -> list[Regions]:
        """The regions of each RGB image."""
        return [self._regions(image) for image in images]

    def score(self, features: np.ndarray, words: Sequence[str]) -> np.ndarray:
        """[N, words] logits. It knows the shapes and the colours; any other word fits nothing."""
        return features @ _word_weights(words).T - _SLOPE / 2

    def match(self, regions: Regions, phrases: Sequence[str]) -> np.ndarray:
        """[regions, phrases] scores in 0-1: the product of the scores of a phrase's last word and of its colours."""
        scores = np.zeros((len(regions.boxes), len(phrases)))
        for place, (*modifiers, head) in enumerate(map(str.split, phrases)):
            if _word_weights([head]).any():
                words = [head, *(word for word in modifiers if word in COLOURS)]
                scores[:, place] = expit(self.score(regions.features, words)).prod(axis=1)
        return scores

    def class_transfer(self) -> dict[str, np.ndarray]:
        """`score` for the classes, as a linear classifier."""
        bias = np.full(len(self.classes), -_SLOPE / 2, np.float32)
        return {"class_weight": self._class_weight.copy(), "class_bias": bias}

    def _regions(self, image: Image.Image) -> Regions:
        boxes, outlines, colours = np.hsplit(_patches(image, self.settings.size), (4, 6))
        fits = [_fit(outlines, _OUTLINES, _OUTLINE_SPREAD), _fit(colours, _PALETTE, _COLOUR_SPREAD)]
        features = np.hstack([*fits, np.zeros((len(boxes), 1)), boxes[:, 2:] - boxes[:, :2]])
        frame = _place(boxes[np.ptp(colours, axis=1) > _LEAST_SATURATION])
        boxes = np.vstack([boxes, (0, 0, 1, 1)]).astype(np.float32)
        features = np.vstack([features, _WHOLE_FRAME]).astype(np.float32)
        logits = features @ self._class_weight.T - _SLOPE / 2
        scores = expit(logits.max(axis=1))
        best = np.argsort(-scores, kind="stable")[: self.settings.regions]
        return Regions(boxes[best], features[best], logits.argmax(axis=1)[best], scores[best], frame)


def _patches(image: Image.Image, side: int) -> np.ndarray:
    """A row for each bright patch: its box, the two measures of its outline, and the colour at its middle."""
    if image.size != (side, side):
        image = image.resize((side, side))
    # Video codecs blur colour but keep brightness sharp, so outlines come from brightness.
    patches, _ = ndimage.label(np.asarray(image.convert("L")) > _LEAST_BRIGHTNESS, _NEIGHBOURS)
    found = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(patches), 1):
        widths = (patches[rows, columns] == number).sum(axis=1).tolist()
        if (area := sum(widths)) >= _LEAST_PIXELS:
            x1, y1, x2, y2 = columns.start, rows.start, columns.stop, rows.stop
            centre = sum(width * (row + 0.5) for row, width in enumerate(widths)) / area
            outline = area / ((x2 - x1) * (y2 - y1)), centre / (y2 - y1) - 0.5
            colour = cast(tuple[int, int, int], image.getpixel(((x1 + x2) // 2, y1 + int(centre))))
            found.append((x1 / side, y1 / side, x2 / side, y2 / side, *outline, *colour))
    return np.array(found).reshape(-1, 9)


def _word_weights(words: Sequence[str]) -> np.ndarray:
    weights = np.zeros((len(words), _FEATURES), np.float32)
    for row, word in enumerate(words):
        if (singular := word.lower().removesuffix("s")) in _WORDS:
            weights[row, _WORDS.index(singular)] = _SLOPE
    return weights


def _fit(values: np.ndarray, prototypes: np.ndarray, spread: float) -> np.ndarray:
    """[values, prototypes]: a share for each prototype, the most for the nearest."""
    distances = ((values[:, None] - prototypes) ** 2).sum(axis=2) / (2 * spread**2)
    shares = np.exp(distances.min(axis=1, keepdims=True) - distances)
    return shares / shares.sum(axis=1, keepdims=True)


def _place(boxes: np.ndarray) -> np.ndarray:
    """[1, 10]: the boxes' mean centre about the frame's middle, and its nearness to four columns and four rows."""
    if not len(boxes):
        return np.zeros((1, 2 + 2 * len(_BANDS)), np.float32)
    centre = boxes.reshape(-1, 2).mean(axis=0)
    nearness = np.maximum(0, 1 - len(_BANDS) * np.abs(centre[:, None] - _BANDS))
    return np.concatenate([4 * (centre - 0.5), nearness.ravel()]).astype(np.float32)[None]
