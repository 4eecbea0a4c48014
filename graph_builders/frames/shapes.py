"""A detector for the toy videos: bright shapes on a dark ground, found from the pixels alone."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from graph_builders.frames.regions import DetectorSettings, Regions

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
SETTINGS = DetectorSettings(model="shapes", size=128, regions=4)

# A region's feature says how well each of these words fits it, and ends with its width and height.
_WORDS = (*SHAPES, *COLOURS, "background")
_FEATURES = len(_WORDS) + 2
_OUTLINES, _PALETTE = np.array(list(SHAPES.values())), np.array(list(COLOURS.values()))
_OUTLINE_SPREAD, _COLOUR_SPREAD = 0.05, 30.0
_LEAST_BRIGHTNESS, _LEAST_PIXELS, _LEAST_SATURATION = 75, 12, 60
_BANDS = np.linspace(0.125, 0.875, 4)
_SLOPE = 8.0


class ShapeDetector:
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

    def find(self, images: Sequence[Image.Image], words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each word's best region. In a frame with no shape, it is an empty box that scores 0."""
        boxes, scores = np.zeros((len(images), len(words), 4)), np.zeros((len(images), len(words)))
        for place, regions in enumerate(self.detect(images)):
            if len(regions.boxes):
                logits = self.score(regions.features, words)
                boxes[place], scores[place] = regions.boxes[logits.argmax(0)], 1 / (1 + np.exp(-logits.max(0)))
        return boxes, scores

    def class_transfer(self) -> dict[str, np.ndarray]:
        """`score` for the classes, as a linear classifier."""
        bias = np.full(len(self.classes), -_SLOPE / 2, np.float32)
        return {"class_weight": self._class_weight.copy(), "class_bias": bias}

    def _regions(self, image: Image.Image) -> Regions:
        side = self.settings.size
        image = image.resize((side, side))
        pixels = np.asarray(image)
        # Video codecs blur colour but keep brightness sharp, so outlines come from brightness.
        patches, _ = ndimage.label(np.asarray(image.convert("L")) > _LEAST_BRIGHTNESS)
        boxes, features, coloured = [], [], []
        for number, (rows, columns) in enumerate(ndimage.find_objects(patches), 1):
            mask = patches[rows, columns] == number
            if np.count_nonzero(mask) < _LEAST_PIXELS:
                continue
            box = np.array([columns.start, rows.start, columns.stop, rows.stop]) / side
            colour = pixels[rows, columns][mask].mean(axis=0)
            boxes.append(box)
            features.append(
                np.concatenate([_shape_fit(mask), _fit(colour, _PALETTE, _COLOUR_SPREAD), [0], box[2:] - box[:2]])
            )
            if np.ptp(colour) > _LEAST_SATURATION:
                coloured.append((box[:2] + box[2:]) / 2)
        boxes.append(np.array([0.0, 0.0, 1.0, 1.0]))
        features.append(np.concatenate([np.zeros(len(_WORDS) - 1), [1, 1, 1]]))
        stacked = np.array(features, np.float32)
        logits = stacked @ self._class_weight.T - _SLOPE / 2
        scores = 1 / (1 + np.exp(-logits.max(axis=1)))
        best = np.argsort(-scores, kind="stable")[: self.settings.regions]
        return Regions(
            np.array(boxes, np.float32)[best],
            stacked[best],
            logits.argmax(axis=1)[best],
            scores[best],
            _place(coloured),
        )


def _word_weights(words: Sequence[str]) -> np.ndarray:
    weights = np.zeros((len(words), _FEATURES), np.float32)
    for row, word in enumerate(words):
        if (singular := word.lower().removesuffix("s")) in _WORDS:
            weights[row, _WORDS.index(singular)] = _SLOPE
    return weights


def _shape_fit(mask: np.ndarray) -> np.ndarray:
    widths = mask.sum(axis=1)
    centre = widths @ (np.arange(len(widths)) + 0.5) / widths.sum() / len(widths)
    return _fit(np.array([widths.sum() / mask.size, centre - 0.5]), _OUTLINES, _OUTLINE_SPREAD)


def _fit(value: np.ndarray, prototypes: np.ndarray, spread: float) -> np.ndarray:
    """A share for each prototype, the most for the nearest."""
    distances = (((prototypes - value) / spread) ** 2).sum(axis=1) / 2
    shares = np.exp(distances.min() - distances)
    return shares / shares.sum()


def _place(centres: list[np.ndarray]) -> np.ndarray:
    """[1, 10]: the centres' mean about the frame's middle, and its nearness to each of four columns and four rows."""
    centre = np.mean(centres, axis=0) if centres else np.array([0.5, 0.5])
    nearness = np.maximum(0, 1 - len(_BANDS) * np.abs(centre[:, None] - _BANDS)) * bool(centres)
    return np.concatenate([4 * (centre - 0.5), nearness.ravel()]).astype(np.float32)[None]
