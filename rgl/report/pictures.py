"""Frames with their boxes drawn on and their sentence below: one as a picture, or all as a video."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from rgl.core.errors import InputError
from rgl.core.files import replacing
from rgl.core.progress import track
from rgl.data.media import open_media, write_frames
from rgl.inference.description import Description, Grounding, SegmentDescription
from rgl.report.words import frame_of, frame_times, key_frame, pieces, word_colours

_LONG_SIDE = (720, 1280)
_NARROWEST = 400
_GROUND, _INK = "#14171f", "#f2f4f8"
_MOST_LINES = 8
# A box is known at one moment only. It stays for its frame's part of the segment, within these limits.
_SECONDS_DISPLAYED = (0.25, 1.2)

_Line = list[tuple[str, str]]


def write_picture(description: Description, path: Path | str, segment: int = 0) -> None:
    """Draw a photo, or a segment's frame with the most boxes, with its sentence.

    Args:
        description: What to draw.
        path: The file to write. Its suffix chooses PNG or JPEG.
        segment: The place of the segment in the description.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import Description, SegmentDescription
        >>> from rgl.report import write_picture
        >>> Image.new("RGB", (64, 48), "blue").save("sky.png")
        >>> write_picture(Description("sky.png", 64, 48, (SegmentDescription(0, 0, "A blue sky."),)), "drawn.png")
    """
    path, shown = Path(path), description.segments[segment]
    _check_target(description, path, (".png", ".jpg", ".jpeg"))
    frame = key_frame(shown)
    [image] = (description.media or open_media(description.file)).frames_at([frame_times(shown)[frame]])
    boxes = [(shown, grounding) for grounding in shown.groundings if frame_of(shown, grounding.time) == frame]
    with replacing(path) as temporary:
        _Canvas(description, [[shown]]).draw(image, [shown], boxes).save(temporary, optimize=True, quality=90)


def write_video(description: Description, path: Path | str) -> None:
    """Write the video as a silent MP4, frame by frame, with each sentence below it and each box around its moment.

    Args:
        description: Of a video.
        path: The MP4 file to write.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import Description, SegmentDescription
        >>> from rgl.report import write_video
        >>> day, night = (Image.new("RGB", (64, 48), colour) for colour in ("blue", "black"))
        >>> day.save("sky.gif", append_images=[night], save_all=True, duration=500)
        >>> write_video(Description("sky.gif", 64, 48, (SegmentDescription(0, 1, "Night falls."),)), "drawn.mp4")
    """
    path, source = Path(path), description.media or open_media(description.file)
    _check_target(description, path, (".mp4",))
    if (info := source.info).is_photo:
        raise InputError(f"{source.name}: is a photo, so it has no annotated video; ask for a picture")
    canvas = _Canvas(description, [_running(description, segment.start) for segment in description.segments])

    def frames() -> Iterator[tuple[float, Image.Image]]:
        for time, image in track(source.all_frames(), f"Drawing {path.name}", round(info.duration * info.rate)):
            segments = _running(description, time)
            boxes = [(s, box) for s in segments for box in s.groundings if _is_displayed(s, box, time, 1 / info.rate)]
            yield time, canvas.draw(image, segments, boxes)

    with replacing(path) as temporary:
        write_frames(temporary, frames(), canvas.size, info.rate, preset="veryfast", crf="20")


def _check_target(description: Description, path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: cannot be written in that format; end its name in {' or '.join(suffixes)}")
    if path.resolve() == Path(description.file).resolve():
        raise InputError(f"{path}: is the file that is described; choose another name")


def _running(description: Description, time: float) -> list[SegmentDescription]:
    return [segment for segment in description.segments if segment.start <= round(time, 6) < segment.end]


def _is_displayed(segment: SegmentDescription, grounding: Grounding, time: float, frame_seconds: float) -> bool:
    part = (segment.end - segment.start) / len(frame_times(segment))
    seconds = max(min(max(part, _SECONDS_DISPLAYED[0]), _SECONDS_DISPLAYED[1]), frame_seconds)
    return abs(time + frame_seconds / 2 - grounding.time) <= seconds / 2


class _Canvas:
    """The picture, and under it a band with room for the longest of the `captions` that it will show."""

    def __init__(self, description: Description, captions: Iterable[list[SegmentDescription]]) -> None:
        long_side = max(description.width, description.height)
        self._scale = min(max(long_side, _LONG_SIDE[0]), _LONG_SIDE[1]) / long_side
        self._picture = _even(description.width * self._scale), _even(description.height * self._scale)
        width = max(self._picture[0], _NARROWEST)
        self._left = (width - self._picture[0]) // 2
        self._font = _font(max(18, width // 34))
        self._margin, self._line_height = round(self._font.size * 0.8), round(self._font.size * 1.4)
        self._room = width - 2 * self._margin
        lines = max((len(self._lines(segments)) for segments in captions), default=0)
        self.size = width, self._picture[1] + _even(max(lines, 1) * self._line_height + 2 * self._margin)
        self._band: tuple[list[SegmentDescription], Image.Image] | None = None

    def draw(
        self, image: Image.Image, segments: list[SegmentDescription], boxes: list[tuple[SegmentDescription, Grounding]]
    ) -> Image.Image:
        if self._band is None or self._band[0] != segments:
            self._band = segments, self._captioned(segments)
        picture = image.resize(self._picture)
        self._draw_boxes(ImageDraw.Draw(picture), boxes)
        canvas = self._band[1].copy()
        canvas.paste(picture, (self._left, 0))
        return canvas

    def _captioned(self, segments: list[SegmentDescription]) -> Image.Image:
        canvas = Image.new("RGB", self.size, _GROUND)
        pen = ImageDraw.Draw(canvas)
        for number, line in enumerate(self._lines(segments)):
            x, y = float(self._margin), self._picture[1] + self._margin + (number + 0.5) * self._line_height
            for text, colour in line:
                pen.text((x, y), text, colour, self._font, anchor="lm")
                x += self._font.getlength(text)
        return canvas

    def _lines(self, segments: list[SegmentDescription]) -> list[_Line]:
        lines: list[_Line] = []
        for segment in segments:
            used = float("inf")
            for word in _coloured_words(segment):
                length = sum(self._font.getlength(text) for text, _ in word)
                if used + length > self._room:
                    lines.append([])
                    used = 0
                lines[-1] += [*word, (" ", _INK)]
                used += length + self._font.getlength(" ")
        return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], [("…", _INK)]]

    def _draw_boxes(self, pen: ImageDraw.ImageDraw, boxes: list[tuple[SegmentDescription, Grounding]]) -> None:
        font = _font(round(self._font.size * 0.8))
        pad, height = round(font.size * 0.35), round(font.size * 1.45)
        tags: list[tuple[float, float, float, str, str]] = []
        for segment, grounding in boxes:
            colour, text = word_colours(segment)[grounding.index], " ".join(grounding.word.split())
            x1, y1, x2, y2 = (edge * self._scale for edge in grounding.box)
            pen.rectangle((x1, y1, max(x1, x2), max(y1, y2)), outline=colour, width=max(3, self.size[0] // 240))
            width = font.getlength(text) + 2 * pad
            x, y = max(0, min(x1, self._picture[0] - width)), max(0, y1 - height)
            while any(x < left + wide and left < x + width and abs(y - top) < height for left, top, wide, *_ in tags):
                y += height
            tags.append((x, y, width, text, colour))
        for x, y, width, text, colour in tags:
            pen.rectangle((x, y, x + width, y + height), colour)
            pen.text((x + pad, y + height / 2), text, _GROUND, font, anchor="lm")


def _coloured_words(segment: SegmentDescription) -> list[_Line]:
    """The stretches between spaces, each as its (text, colour) parts: the stop after `dog` is not in its colour."""
    colours = word_colours(segment)
    words: list[_Line] = [[]]
    for piece in pieces(segment):
        for text in re.findall(r"\s+|\S+", piece.text):
            if text.isspace():
                words.append([])
            else:
                words[-1].append((text, _INK if piece.word is None else colours.get(piece.word, _INK)))
    return [word for word in words if word]


def _even(length: float) -> int:
    return max(2, 2 * round(length / 2))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's own font, which is the same everywhere and has many more letters than Pillow's."""
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf", size)
