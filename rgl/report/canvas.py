"""A frame with its boxes drawn on it and its sentences below it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from graph_builders.scene_graph import Box
from rgl.inference.description import Description, SegmentDescription
from rgl.inference.masks import Mask
from rgl.report.frames import even
from rgl.report.words import ABSENT_COLOUR, bare, pieces, word_colours

_LONG_SIDE = (720, 1280)
_NARROWEST = 400
_GROUND, _INK = "#14171f", "#f2f4f8"
_MOST_LINES = 8
_MASK_OPACITY = 0.45

_Line = list[tuple[str, str]]


class LabelledBox(NamedTuple):
    """A box to draw, with any mask, in the description's pixels."""

    box: Box
    text: str
    colour: str
    mask: Mask | None = None


class Canvas:
    """The picture, and under it a band with room for the longest of the `captions` that it will show."""

    def __init__(self, description: Description, captions: Iterable[list[SegmentDescription]]) -> None:
        long_side = max(description.width, description.height)
        self._scale = min(max(long_side, _LONG_SIDE[0]), _LONG_SIDE[1]) / long_side
        self.picture = even(description.width * self._scale), even(description.height * self._scale)
        width = max(self.picture[0], _NARROWEST)
        self._left = (width - self.picture[0]) // 2
        self._font = _font(max(18, width // 34))
        self._margin, self._line_height = round(self._font.size * 0.8), round(self._font.size * 1.4)
        self._room = width - 2 * self._margin
        lines = max((len(self._lines(segments)) for segments in captions), default=0)
        self.size = width, self.picture[1] + even(max(lines, 1) * self._line_height + 2 * self._margin)
        self._band: tuple[list[SegmentDescription], Image.Image] | None = None

    def draw(self, image: Image.Image, segments: list[SegmentDescription], boxes: list[LabelledBox]) -> Image.Image:
        if self._band is None or self._band[0] != segments:
            self._band = segments, self._captioned(segments)
        picture = image.resize(self.picture)  # A copy, even at the same size.
        picture = tint_masks(picture, [(box.mask, box.colour) for box in boxes if box.mask])
        self._draw_boxes(ImageDraw.Draw(picture), boxes)
        canvas = self._band[1].copy()
        canvas.paste(picture, (self._left, 0))
        return canvas

    def _captioned(self, segments: list[SegmentDescription]) -> Image.Image:
        canvas = Image.new("RGB", self.size, _GROUND)
        pen = ImageDraw.Draw(canvas)
        for number, line in enumerate(self._lines(segments)):
            x, y = float(self._margin), self.picture[1] + self._margin + (number + 0.5) * self._line_height
            for text, colour in line:
                pen.text((x, y), text, colour, self._font, anchor="lm")
                x += self._font.getlength(text)
        return canvas

    def _lines(self, segments: list[SegmentDescription]) -> list[_Line]:
        """The sentences, and below them the words whose objects are not found."""
        absent = dict.fromkeys(bare(absence.word) for segment in segments for absence in segment.absent)
        not_found = f"Not found: {', '.join(absent)}".split() if absent else []
        return [
            *self._wrapped(map(_coloured_words, segments), _MOST_LINES),
            *self._wrapped([[[(word, ABSENT_COLOUR)] for word in not_found]], _MOST_LINES // 2),
        ]

    def _wrapped(self, paragraphs: Iterable[list[_Line]], most: int) -> list[_Line]:
        lines: list[_Line] = []
        for words in paragraphs:
            used = float("inf")
            for word in words:
                length = sum(self._font.getlength(text) for text, _ in word)
                if used + length > self._room:
                    lines.append([])
                    used = 0
                lines[-1] += [*word, (" ", _INK)]
                used += length + self._font.getlength(" ")
        return lines if len(lines) <= most else [*lines[: most - 1], [("…", _INK)]]

    def _draw_boxes(self, pen: ImageDraw.ImageDraw, boxes: list[LabelledBox]) -> None:
        font = _font(round(self._font.size * 0.8))
        pad, height = round(font.size * 0.35), round(font.size * 1.45)
        labels: list[LabelledBox] = []
        for box, text, colour, _ in boxes:
            x1, y1, x2, y2 = (edge * self._scale for edge in box)
            pen.rectangle((x1, y1, max(x1, x2), max(y1, y2)), outline=colour, width=max(3, self.size[0] // 240))
            text = " ".join(text.split())
            size = font.getlength(text) + 2 * pad, height
            place = place_label((x1, y1, x2, y2), size, self.picture, [label.box for label in labels])
            labels.append(LabelledBox(place, text, colour))
        for place, text, colour, _ in labels:
            pen.rectangle(place, colour)
            pen.text((place[0] + pad, place[1] + height / 2), text, _GROUND, font, anchor="lm")


def tint_masks(picture: Image.Image, masks: Sequence[tuple[Mask, str]]) -> Image.Image:
    """A frame, at any size, with each mask tinted in its colour. A small mask, such as a hat's, covers a large one."""
    tinted = picture.copy() if masks else picture
    for mask, colour in sorted(masks, key=lambda pair: -pair[0].area):
        shape = Image.fromarray(mask.to_array()).convert("L").resize(picture.size, Image.Resampling.BILINEAR)
        layer = Image.blend(picture, Image.new("RGB", picture.size, colour), _MASK_OPACITY)
        tinted.paste(layer, mask=shape)
    return tinted


def place_label(box: Box, size: tuple[float, float], picture: tuple[int, int], taken: Sequence[Box]) -> Box:
    """The first place at a top corner of the box, or stacked there, that is in the picture and hides no label."""
    (x1, y1, x2, _), (width, height) = box, size

    def places() -> Iterator[Box]:
        for step in range(len(taken) + 2):
            for top in (y1 + (step - 1) * height, y1 - (step + 2) * height):
                for left in (x1, x2 - width):
                    x, y = max(0, min(left, picture[0] - width)), max(0, min(top, picture[1] - height))
                    yield x, y, x + width, y + height

    def is_free(place: Box) -> bool:
        left, top, right, bottom = place
        return not any(left < x2 and x1 < right and top + 1 < y2 and y1 + 1 < bottom for x1, y1, x2, y2 in taken)

    return next(filter(is_free, places()), next(places()))


def _coloured_words(segment: SegmentDescription) -> list[_Line]:
    """The stretches between spaces, each as its (text, colour) parts: the stop after `dog` is not in its colour."""
    colours = word_colours(segment) | {absence.index: ABSENT_COLOUR for absence in segment.absent}
    words: list[_Line] = [[]]
    for piece in pieces(segment):
        for text in re.findall(r"\s+|\S+", piece.text):
            if text.isspace():
                words.append([])
            else:
                words[-1].append((text, _INK if piece.word is None else colours.get(piece.word, _INK)))
    return [word for word in words if word]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's own font, which is the same everywhere and has many more letters than Pillow's."""
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf", size)
