"""What the tracker keeps of a stretch of frames: small maps of their colours and of their optical flow.

Within the tracker, boxes are in the pixels of these maps.
"""

import cv2
import numpy as np
from PIL import Image

from graph_builders.frames.boxes import box_centre
from rgl.inference.tracking.old.camera import STILL, camera_step, warp

_SIDE, _LEAST_SIDE = 256, 32
_COLOUR_BITS = 3
COLOURS = 1 << 3 * _COLOUR_BITS
_FLOW_STRIDE = 2
_SAMPLES = 16
_SURROUND = 0.5  # How far an object's surroundings reach on each side, as a share of its box.


def map_size(width: int, height: int) -> tuple[int, int]:
    """The size of the maps of a video's frames. Both sides are even."""
    scale = _SIDE / max(width, height) / _FLOW_STRIDE
    across, down = (max(_LEAST_SIDE, _FLOW_STRIDE * round(side * scale)) for side in (width, height))
    return across, down


class Footage:
    """Consecutive frames of one shot, which are numbered from 0 here.

    Attributes:
        size: The maps' width and height.
        times: Each frame's time.
        steps: For each frame, the camera's motion since the frame before.
        grey: The last frame, from which the shot's next footage continues.
    """

    def __init__(self, size: tuple[int, int], grey: np.ndarray | None = None) -> None:
        self.size, self.grey = size, grey
        self.times: list[float] = []
        self.steps: list[np.ndarray] = []
        self._colours: list[np.ndarray] = []
        self._flows: list[np.ndarray] = []  # From each frame to the next.
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(1)
        self._dis.setPatchStride(6)

    def add(self, time: float, image: Image.Image) -> None:
        """Append a frame, which has the maps' size."""
        small = np.asarray(image)
        grey, step = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), STILL
        if self.grey is not None:
            flow = self._dis.calc(self.grey, grey, None)  # type: ignore[call-overload]
            step = camera_step(self.grey, flow)
            if self.times:
                self._flows.append(cv2.resize(flow, None, fx=1 / _FLOW_STRIDE, fy=1 / _FLOW_STRIDE))
        red, green, blue = (channel.astype(np.uint16) >> 8 - _COLOUR_BITS for channel in cv2.split(small))
        self._colours.append(red << 2 * _COLOUR_BITS | green << _COLOUR_BITS | blue)
        self.grey = grey
        self.times.append(time)
        self.steps.append(step)

    def histogram(self, frame: int, box: np.ndarray) -> np.ndarray:
        """How many pixels of each colour a box holds."""
        return np.bincount(_crop(self._colours[frame], box).ravel(), minlength=COLOURS)

    def surround(self, frame: int, box: np.ndarray) -> np.ndarray:
        """The same for the pixels around a box."""
        margin = _SURROUND * (box[2:] - box[:2])
        return self.histogram(frame, box + np.concatenate([-margin, margin])) - self.histogram(frame, box)

    def mean_weight(self, frame: int, box: np.ndarray, weights: np.ndarray) -> float:
        """The mean over a box's pixels of a weight for each colour."""
        own = weights.take(_sample(self._colours[frame], box))
        return float(own.sum()) / own.size

    def shift(self, frame: int, box: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """[4], how a box moves from a frame to the next: the median flow of its pixels whose colours weigh most."""
        own = weights.take(_sample(self._colours[frame][::_FLOW_STRIDE, ::_FLOW_STRIDE], box / _FLOW_STRIDE))
        flow = _sample(self._flows[frame], box / _FLOW_STRIDE)[own >= own.sum() / own.size - 1e-9]
        middle = len(flow) // 2
        return np.partition(flow, middle, axis=0)[middle, [0, 1, 0, 1]]

    def activity(self, frame: int, box: np.ndarray) -> float:
        """How far a box's pixels move on average, in any direction, from a frame to the next, beyond the camera."""
        own = _sample(self._flows[frame], box / _FLOW_STRIDE) - box_centre(warp(box, self.steps[frame + 1]) - box)
        return float(np.linalg.norm(own, axis=2).mean())


def object_weights(inside: np.ndarray, around: np.ndarray) -> np.ndarray:
    """For each colour, the probability that a pixel of it is the object's, from the histograms in and around a box."""
    inside, around = inside / max(inside.sum(), 1), around / max(around.sum(), 1)
    return inside / (inside + around + 1e-9)


def _crop(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The part of a map under a box, which is at least the one nearest pixel."""
    height, width = pixels.shape[:2]
    x1, y1, x2, y2 = map(round, box.tolist())
    x1, y1 = min(max(x1, 0), width - 1), min(max(y1, 0), height - 1)
    return pixels[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)]


def _sample(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The same on a grid of a few hundred points, which is enough for a mean or a median."""
    crop = _crop(pixels, box)
    return crop[:: max(1, crop.shape[0] // _SAMPLES), :: max(1, crop.shape[1] // _SAMPLES)]
