"""A frame's scene graph, drawn over the frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from graph_builders.frames.boxes import box_area, box_centre, box_inside
from graph_builders.scene_graph import SceneGraph

_SHORTEST, _LONGEST = 800, 1600
_COLOURS = (
    "#ffd43b",
    "#74c0fc",
    "#ff8787",
    "#8ce99a",
    "#e599f7",
    "#ffa94d",
    "#66d9e8",
    "#faa2c1",
    "#c0eb75",
    "#b197fc",
)
_PAD = 3


def graph_colour(place: int) -> str:
    """The colour in which the object at this place in a graph is drawn."""
    return _COLOURS[place % len(_COLOURS)]


def draw_frame_graph(image: Image.Image, graph: SceneGraph) -> Image.Image:
    """Draw a labelled box for each object, and an arrow between the labels of each relation.

    Args:
        image: The frame. It is not changed.
        graph: Its scene graph, with boxes in the image's pixels.

    Returns:
        The drawing, at a legible size.

    Example:
        >>> from PIL import Image
        >>> from graph_builders import SceneGraph, SceneObject
        >>> from graph_builders.frames import draw_frame_graph
        >>> graph = SceneGraph([SceneObject("dog", box=(100, 80, 400, 380))])
        >>> draw_frame_graph(Image.new("RGB", (640, 480)), graph).save("graph.png")
    """
    longest = max(image.size)
    scale = min(max(longest, _SHORTEST), _LONGEST) / longest
    size = (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
    canvas = _Canvas(image.convert("RGB").resize(size, Image.Resampling.BICUBIC))
    boxes = np.array([item.box or (0, 0, *image.size) for item in graph.objects], dtype=float).reshape(-1, 4) * scale
    colours = [graph_colour(place) for place in range(len(boxes))]
    for box, colour in zip(boxes, colours, strict=True):
        canvas.draw.rectangle(box.tolist(), outline=colour, width=canvas.line)
    texts = [f"{', '.join(item.attributes)} {item.label}".strip() for item in graph.objects]
    tags = np.zeros_like(boxes)
    for place in np.argsort(box_area(boxes)):
        (x1, y1, x2, y2), (width, height) = boxes[place], canvas.measure(texts[place])
        spots = [(x, y) for y in (y1, y2 - height, y1 - height, y2) for x in (x1, x2 - width)]
        tags[place] = canvas.reserve(texts[place], spots, margin=2.5 * height)
    arrows = [(_edge(tags[r.subject], tags[r.object]), _edge(tags[r.object], tags[r.subject])) for r in graph.relations]
    for relation, (start, end) in zip(graph.relations, arrows, strict=True):
        canvas.arrow(start, end, colours[relation.subject])
    for text, tag, colour in zip(texts, tags, colours, strict=True):
        canvas.write(text, tag, ink="black", paper=colour)
    for relation, (start, end) in zip(graph.relations, arrows, strict=True):
        half = np.array(canvas.measure(relation.predicate)) / 2
        shifts = (0, 0), (half[0], 0), (-half[0], 0)
        spots = [start + share * (end - start) - half + shift for shift in shifts for share in (0.45, 0.3, 0.6, 0.2)]
        tag = canvas.reserve(relation.predicate, spots)
        canvas.write(relation.predicate, tag, ink=colours[relation.subject], paper="black")
    return canvas.image


def _edge(tag: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Where the line between the centres of two tags leaves the first."""
    way = box_centre(other) - box_centre(tag)
    return box_centre(tag) + way / max((np.abs(way) / (tag[2:] - tag[:2]) * 2).max(), 1)


class _Canvas:
    """Draws arrows, and words that keep out of one another's way."""

    def __init__(self, image: Image.Image) -> None:
        self.image, self.draw = image, ImageDraw.Draw(image)
        self.line = round(max(image.size) / 300)
        self._font = ImageFont.load_default(max(image.size) // 45)
        self._taken = np.zeros((0, 4))

    def measure(self, text: str) -> tuple[float, float]:
        return self._font.getlength(text) + 2 * _PAD, self._font.getbbox("Ag")[3] + 2 * _PAD

    def reserve(self, text: str, spots: Sequence[Any], margin: float = 0) -> np.ndarray:
        """A box for `text`, at the first of the top left corners `spots` that has the most room around it."""
        size = np.array(self.measure(text))
        corners = np.minimum(np.array(spots), self.image.size - size).clip(min=0)
        boxes = np.hstack([corners, corners + size])
        around = boxes + margin * np.array([-1, -1, 1, 1])
        box = boxes[(box_inside(self._taken, boxes) + box_inside(self._taken, around)).sum(axis=0).argmin()]
        self._taken = np.vstack([self._taken, box])
        return box

    def write(self, text: str, box: np.ndarray, ink: str, paper: str) -> None:
        self.draw.rectangle(box.tolist(), fill=paper)
        self.draw.text((box[0] + _PAD, box[1] + _PAD), text, fill=ink, font=self._font)

    def arrow(self, start: np.ndarray, end: np.ndarray, colour: str) -> None:
        along = (end - start) / max(float(np.linalg.norm(end - start)), 1e-6) * self.line
        across = np.array([-along[1], along[0]])
        for ink, width in (("black", self.line + 2), (colour, self.line)):
            self.draw.line([*start, *(end - 3 * along)], fill=ink, width=width)
        head = [*end, *(end - 6 * along + 2.5 * across), *(end - 6 * along - 2.5 * across)]
        self.draw.polygon(head, fill=colour, outline="black")
