"""One self-contained HTML page of descriptions and their evidence."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from PIL import Image

from rgl.core.progress import note
from rgl.inference.description import Description, SegmentDescription
from rgl.media import Media
from rgl.report.concepts import concepts, weigh
from rgl.report.diagram import lay_out
from rgl.report.document import USUAL_SHAPE, write_document
from rgl.report.embedded import Clip, as_jpeg, readable_media, stills, temporary_clip
from rgl.report.objects import key_frame
from rgl.report.timeline import PageTimeline
from rgl.report.words import frame_times, is_placed_by_run, pieces

# The longest side of a frame that has a box on it, and of one that has none. Beside a video, the frames are only
# thumbnails, and a stand-in for a browser that cannot play it.
_SIDES, _SIDES_BESIDE_VIDEO = (800, 480), (480, 160)


def write_page(
    descriptions: Sequence[Description],
    path: Path | str,
    *,
    title: str = "Grounded descriptions",
    scores: Mapping[str, float | str] | None = None,
    video_seconds: float = 1800,
    overwrite: bool = False,
) -> None:
    """Write a page that needs no other file. It plays each video with its boxes, and each word leads to its object.

    Args:
        descriptions: What to show. Where a description's file is gone, its boxes are drawn on blank frames.
        path: The HTML file to write.
        title: The page's heading.
        scores: Figures to show under the heading.
        video_seconds: The most video that the page holds in all, at up to 7.5 MB a minute. A video that does not fit
            is shown as still frames.
        overwrite: Whether to replace a file that RGL did not write, or that has been edited since.

    Example:
        >>> from rgl.inference import Description, SegmentDescription
        >>> from rgl.report import write_page
        >>> write_page([Description("clip.mp4", 640, 360, (SegmentDescription(0, 4, "A dog runs."),))], "page.html")
    """
    # The footer explains only what the page has.
    has = dict.fromkeys(("probabilities", "shares", "selection", "weights"), False)
    for segment in (segment for description in descriptions for segment in description.segments):
        has["probabilities"] |= bool(segment.absent or (segment.groundings and not is_placed_by_run(segment)))
        has["shares"] |= bool(segment.groundings and is_placed_by_run(segment))
        has["selection"] |= bool(segment.selection)
        has["weights"] |= any(graph.objects is not None for graph in segment.graphs)
    # Generators all the way down: only one segment's frames, or one part of a video, are in memory at once.
    files = _files(descriptions, video_seconds)
    inputs = (description.file for description in descriptions)
    write_document("page.html", path, inputs, overwrite, title=title, scores=scores or {}, has=has, files=files)


def _files(descriptions: Sequence[Description], video_seconds: float) -> Iterator[dict[str, Any]]:
    room, too_long = video_seconds, 0
    for description in descriptions:
        media, timeline = readable_media(description.file, description.media), PageTimeline(description)
        start, end = timeline.span
        seconds = max(0, min(end, media.info.duration) - start) if media and description.segments else 0
        too_long += seconds > room
        with temporary_clip(media if 0 < seconds <= room else None, timeline.span) as clip:
            room -= seconds if clip else 0
            yield _file(description, timeline, media, clip)
    if too_long and video_seconds:
        note(f"The page holds at most {video_seconds:g} s of video, so it shows {too_long} of its videos as stills.")


def _file(description: Description, timeline: PageTimeline, media: Media | None, clip: Clip | None) -> dict[str, Any]:
    segments = description.segments
    size = (description.width, description.height) if description.width and description.height else USUAL_SHAPE
    span = (clip.start, clip.end) if clip else timeline.span
    images = stills(media, [time for number in range(len(segments)) for time in timeline.frame_times(number)])
    sides = _SIDES_BESIDE_VIDEO if clip else _SIDES
    return {
        "name": PureWindowsPath(description.file).name,  # It reads the separators of any system.
        "size": size,
        "span": span,
        "is_photo": all(segment.end == 0 for segment in segments),
        "clip": clip,
        "objects": timeline.objects,
        "described": segments,
        "segments": (_segment(segment, number, timeline, images, sides) for number, segment in enumerate(segments)),
        "json": {"span": [*map(float, span)], "rate": clip and clip.rate, "objects": timeline.to_json(size)},
    }


def _segment(
    segment: SegmentDescription,
    number: int,
    timeline: PageTimeline,
    images: Iterator[Image.Image | None],
    sides: tuple[int, int],
) -> dict[str, Any]:
    mentions, first = timeline.mentions[number], frame_times(segment)[key_frame(segment, timeline.tracked)]
    frames = []
    for time in timeline.frame_times(number):
        marks, image = [mention.colour for mention in mentions.values() if mention.time == time], next(images)
        source = image and as_jpeg(image, sides[0] if marks or time == first else sides[1])
        frames.append({"time": time, "marks": marks, "source": source})
    weighed = zip(frame_times(segment), segment.graphs, weigh(segment.graphs), strict=False)
    return {
        "described": segment,
        "pieces": pieces(segment),
        "mentions": mentions,
        "absent": {absence.index: absence for absence in segment.absent},
        "lists_found": not is_placed_by_run(segment),
        "frames": frames,
        "first": first,
        "selection": list(zip(segment.words, segment.selection or (), strict=False)),
        "diagrams": [(time, lay_out(weighted.graph, nodes)) for time, weighted, nodes in weighed],
        "concepts": concepts(segment.graphs),
    }
