"""Any result as one flat list of boxes, which each export format then writes in its own way."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from graph_builders.scene_graph import Box, SceneGraph
from rgl.core.errors import InputError
from rgl.inference.description import Description, Grounding
from rgl.inference.masks import Mask
from rgl.inference.video_graph import TrackedObject, VideoGraph
from rgl.media import Media
from rgl.media.info import ROUNDING
from rgl.report.frames import find_media, frame_number, frame_starts
from rgl.report.objects import boxes_of, is_tracked, label_of, tracked_objects

Exportable = Description | VideoGraph | SceneGraph


class ExportedFrame(NamedTuple):
    """A frame's time, and its number from 0. A photo has neither, and a video that is gone has no numbers."""

    time: float | None = None
    number: int | None = None


class ExportedBox(NamedTuple):
    """One object's box, and any mask, on one frame."""

    frame: ExportedFrame
    box: Box
    label: str
    score: float
    phrase: str
    id: int | None = None
    mask: Mask | None = None


@dataclass(frozen=True)
class ExportedBoxes:
    """A result's boxes in order of time, and the frames that were searched, each with its sentence if it has one."""

    boxes: list[ExportedBox]
    frames: dict[ExportedFrame, str]


def exported_boxes(result: Exportable) -> ExportedBoxes:
    """Flatten a description, a video's scene graph or a frame's."""
    if isinstance(result, SceneGraph):
        return of_scene_graph(result, ExportedFrame())
    if isinstance(result, VideoGraph):
        result = Description(result.file, result.width, result.height, (), media=result.media, graph=result)
    if not isinstance(result, Description):
        raise InputError(f"a {type(result).__name__} cannot be exported; give one result of describe, ground or detect")
    return _of_description(result)


def of_scene_graph(graph: SceneGraph, frame: ExportedFrame) -> ExportedBoxes:
    """The objects of one frame's graph. An object's phrase is its attributes and its label."""
    boxes = []
    for item in graph.objects:
        if item.box is None:
            raise InputError(f"the graph's {item.label!r} has no box; export a graph that `detect` found in a picture")
        score = 1.0 if item.score is None else item.score
        boxes.append(ExportedBox(frame, item.box, item.label, score, " ".join([*item.attributes, item.label])))
    return ExportedBoxes(boxes, {frame: ""})


def frame_at(media: Media, time: float | None) -> ExportedFrame:
    """The frame that `detect` reads for this time: by default, a video's middle one."""
    if media.info.is_photo:
        return ExportedFrame()
    time = media.info.duration / 2 if time is None else time
    return _frame(frame_starts(media, time), time)


def _of_description(description: Description) -> ExportedBoxes:
    segments, graph = description.segments, description.graph
    groundings = [grounding for segment in segments for grounding in segment.groundings]
    boxes = [box for item in tracked_objects(description) for box in _of_track(item, description)]
    starts = list(graph.times) if graph else []
    untracked = [grounding for grounding in groundings if not is_tracked(grounding)]
    last_times = [*starts[-1:], *(segment.end for segment in segments), *(box.frame.time for box in boxes)]
    is_photo = not any(last_times)
    if is_photo:
        boxes = [box._replace(frame=ExportedFrame()) for box in boxes]
    elif untracked and (last := max(grounding.time for grounding in untracked)) > max(starts, default=-1):
        media = find_media(description.file, description.media)
        starts = frame_starts(media, last) if media else []
    for word in untracked:
        frame = ExportedFrame() if is_photo else _frame(starts, word.time)
        boxes += [ExportedBox(frame, box, label_of(word), word.score, word.phrase) for box in boxes_of(word)]
    boxes.sort(key=lambda box: (box.frame.time or 0, box.id is None, box.id or 0))
    if is_photo:
        return ExportedBoxes(boxes, {ExportedFrame(): description.paragraph})

    def sentences(time: float) -> list[str]:
        return [segment.sentence for segment in segments if segment.start <= time + ROUNDING < segment.end]

    # A tracked frame with no box says that its objects are hidden, so it is kept.
    tracked = [ExportedFrame(time, number) for number, time in enumerate(graph.times if graph else ())]
    frames = {frame for frame in tracked if not segments or sentences(frame.time or 0)} | {box.frame for box in boxes}
    return ExportedBoxes(boxes, {frame: " ".join(sentences(frame.time or 0)) for frame in sorted(frames)})


def _of_track(item: TrackedObject, description: Description) -> Iterator[ExportedBox]:
    """A track has the score and phrase that are printed for its word, in the sentence that is nearest in time."""
    words = [(segment, word) for segment in description.segments for word in segment.groundings if word.id == item.id]

    def word_at(time: float) -> Grounding:
        return min(words, key=lambda pair: max(pair[0].start - time, time - pair[0].end, 0))[1]

    for point in item.track:
        word = word_at(point.time + ROUNDING) if words else None
        score, phrase = (word.score, word.phrase or item.label) if word else (item.score, item.label)
        frame = ExportedFrame(point.time, point.frame)
        yield ExportedBox(frame, point.box, item.label, score, phrase, item.id, point.mask)


def _frame(starts: list[float], time: float) -> ExportedFrame:
    if not starts:
        return ExportedFrame(time)
    number = frame_number(starts, time)
    return ExportedFrame(starts[number], number)
