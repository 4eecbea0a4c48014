"""One self-contained HTML page of descriptions and their evidence."""

import base64
import io
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from graph_builders.scene_graph import Box
from rgl.core.errors import InputError
from rgl.core.files import replacing
from rgl.core.progress import note
from rgl.data.media import open_media
from rgl.inference.description import Description, SegmentDescription
from rgl.report.concepts import concepts, weigh
from rgl.report.diagram import lay_out
from rgl.report.objects import key_frame
from rgl.report.words import frame_of, frame_times, pieces, word_colours

# The longest side of a frame that has a box on it, and of one that has none.
_LARGE, _SMALL = 800, 480
_USUAL_SHAPE = 16, 9


def write_page(
    descriptions: Sequence[Description],
    path: Path | str,
    *,
    title: str = "Grounded descriptions",
    scores: Mapping[str, float | str] | None = None,
) -> None:
    """Write a page that needs no other file, on which pointing at a word lights its box on its frame.

    Args:
        descriptions: What to show. Where a description's file is gone, its boxes are drawn on blank frames.
        path: The HTML file to write.
        title: The page's heading.
        scores: Figures to show under the heading.

    Example:
        >>> from rgl.inference import Description, SegmentDescription
        >>> from rgl.report import write_page
        >>> write_page([Description("clip.mp4", 640, 360, (SegmentDescription(0, 4, "A dog runs."),))], "page.html")
    """
    environment = Environment(
        loader=PackageLoader("rgl.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=_clock, placed=_placed)
    # Generators all the way down: only one segment's frames are in memory at once.
    parts = environment.get_template("page.html").generate(
        title=title, scores=scores or {}, files=(_file(description) for description in descriptions)
    )
    with replacing(Path(path)) as temporary, temporary.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(parts)


def _file(description: Description) -> dict[str, Any]:
    segments = description.segments
    images = _images(description)
    return {
        "name": PurePath(description.file).name,
        "size": (description.width, description.height) if description.width and description.height else _USUAL_SHAPE,
        "is_photo": all(segment.end == 0 for segment in segments),
        "paragraph": segments if len(segments) > 1 else (),
        "segments": (_segment(segment, images) for segment in segments),
    }


def _segment(segment: SegmentDescription, images: Iterator[Image.Image | None]) -> dict[str, Any]:
    colours, first = word_colours(segment), key_frame(segment, ())
    boxes = [(frame_of(segment, grounding.time), grounding) for grounding in segment.groundings]
    frames = []
    for number, time in enumerate(frame_times(segment)):
        marks = [colours[grounding.index] for frame, grounding in boxes if frame == number]
        image = next(images)
        source = image and _embedded(image, _LARGE if marks or number == first else _SMALL)
        frames.append({"time": time, "marks": marks, "source": source})
    weighed = zip(segment.graphs, weigh(segment.graphs), strict=True)
    return {
        "described": segment,
        "pieces": pieces(segment),
        "colours": colours,
        "boxes": boxes,
        "frames": frames,
        "first": first,
        "selection": list(zip(segment.words, segment.selection or (), strict=False)),
        "diagrams": [lay_out(weighted.graph, nodes) for weighted, nodes in weighed],
        "concepts": concepts(segment.graphs),
    }


def _images(description: Description) -> Iterator[Image.Image | None]:
    """Each segment's frames in turn, and None from where the file fails."""
    # Unlike Path.is_file, this is false for any id that cannot be a path.
    if description.media or os.path.isfile(description.file):  # noqa: PTH113
        times = [time for segment in description.segments for time in frame_times(segment)]
        try:
            yield from (description.media or open_media(description.file)).frames_at(times)
        except InputError as error:
            note(f"The page lacks frames. {error}")
    while True:
        yield None


def _embedded(image: Image.Image, side: int) -> str:
    if (scale := side / max(image.size)) < 1:
        image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))), reducing_gap=2)
    data = io.BytesIO()
    # A small picture will be enlarged, and its artefacts with it.
    image.save(data, "JPEG", **({"quality": 92, "subsampling": 0} if max(image.size) < 256 else {"quality": 78}))
    return "data:image/jpeg;base64," + base64.b64encode(data.getvalue()).decode()


def _placed(box: Box, size: tuple[int, int]) -> str:
    """A box as CSS, in shares of the frame."""
    x1, y1, x2, y2 = (100 * min(max(edge / side, 0), 1) for edge, side in zip(box, size * 2, strict=True))
    return f"left:{x1:.2f}%;top:{y1:.2f}%;width:{x2 - x1:.2f}%;height:{y2 - y1:.2f}%"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
