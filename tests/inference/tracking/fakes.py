"""Quick stand-ins for SAM 2 and for the grounder, which work from the pixels of drawn videos."""

import numpy as np
from scipy import ndimage

from graph_builders.frames.boxes import box_centre, box_inside, box_iou
from graph_builders.frames.detectors.shapes import COLOURS, SHAPES, ShapeDetector
from rgl.inference import Grounder, Grounding, SegmentDescription
from rgl.inference.tracking.sam2 import Sam2, Segmentation, _box


class ColourSegmenter(Sam2):
    """Takes a bright patch for an object and remembers only its colour, so that look-alikes do fool it.

    Like SAM 2, it goes on masking both of two look-alikes that have once touched.
    """

    def __init__(self):
        self.encoded = []

    def encode(self, image):
        self.encoded.append(hash(image.tobytes()))
        small = image.resize((224, 224))
        patches, _ = ndimage.label(np.asarray(small.convert("L")) > 90)
        pixels, found = np.asarray(small), []
        for number, (rows, columns) in enumerate(ndimage.find_objects(patches), 1):
            box, inside = np.array([columns.start, rows.start, columns.stop, rows.stop]) / 224, patches == number
            found.append(Segmentation(box, inside - 0.5, None, None, np.median(pixels[inside], axis=0)))
        return Patches(found)

    def segment(self, frame, box):
        return max(frame, key=lambda patch: box_iou(patch.box[None], box[None]).item())

    def find(self, frame, past, box, reach):
        region = box + np.multiply(reach + 0.07, [-1, -1, 1, 1])
        near = [patch for patch in frame if box_iou(patch.box[None], region[None]).item()]
        alike = [patch for patch in near if np.abs(patch.pointer - past[0].pointer).max() < 40]
        if len(merged := [patch for patch in alike if box_inside(patch.box[None], box[None]).item() > 0.3]) > 1:
            return self._remember(frame, np.max([patch.logits for patch in merged], axis=0), past[0].pointer, False)
        return min(alike, key=lambda patch: np.linalg.norm(box_centre(patch.box - box)), default=None)

    def _remember(self, frame, logits, pointer, prompted):
        return Segmentation(_box(logits), logits, None, None, pointer)


class Patches(list):
    """A frame's encoding. Unlike a list, it can be watched by a weak reference."""


class ShapeGrounder(Grounder):
    """Boxes each "COLOUR SHAPE" of a text, on the last frame that shows one."""

    def ground(self, shot, text):
        words, detector, groundings = text.split(), ShapeDetector(), {}
        for frame, regions in enumerate(detector.detect(shot.images)):
            for index, word in enumerate(word.strip(".,") for word in words):
                if word in SHAPES and words[index - 1] in COLOURS:
                    scores = detector.match(regions, [f"{words[index - 1]} {word}"])[:, 0]
                    if scores.max() > 0.5:
                        box = tuple((regions.boxes[scores.argmax()] * (shot.images[0].size * 2)).tolist())
                        groundings[index] = Grounding(word, index, shot.times[frame], box, float(scores.max()), frame)
        found = tuple(groundings[index] for index in sorted(groundings))
        return SegmentDescription(shot.start, shot.end, text, tuple(words), found, times=shot.times)
