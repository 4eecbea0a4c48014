"""Any result as one flat list of boxes, which each export format then writes in its own way."""

from dataclasses import dataclass
from typing import NamedTuple

from graph_builders.scene_graph import Box, SceneGraph
from rgl.core.errors import InputError
from rgl.inference.description import Description
from rgl.inference.video_graph import VideoGraph
from rgl.media import Media
from rgl.report.frames import ROUNDING, find_media, frame_number, frame_starts
from rgl.report.objects import boxes_of, is_tracked, label_of, tracked_objects

Result = Description | VideoGraph | SceneGraph


class Frame(NamedTuple):
    """A frame's time, and its number from 0. A photo has neither, and a video that is gone has no numbers."""

    time: float | None = None
    number: int | None = None


class Detection(NamedTuple):
    """One object's box on one frame."""

    frame: Frame
    box: Box
    label: str
    score: float
    phrase: str
    id: int | None = None


@dataclass(frozen=True)
class Detections:
    """A result's boxes in order of time, and the frames that were searched, each with its sentence if it has one."""

    boxes: list[Detection]
    frames: dict[Frame, str]


def detections_of(result: Result) -> Detections:
    """Flatten a description, a video's scene graph or a frame's."""
    if isinstance(result, SceneGraph):
        return of_scene_graph(result, Frame())
    if isinstance(result, VideoGraph):
        result = Description(result.file, result.width, result.height, (), media=result.media, graph=result)
    if not isinstance(result, Description):
        raise InputError(f"a {type(result).__name__} cannot be exported; give one result of describe, ground or detect")
    return _of_description(result)


def of_scene_graph(graph: SceneGraph, frame: Frame) -> Detections:
    """The objects of one frame's graph. An object's phrase is its attributes and its label."""
    boxes = []
    for item in graph.objects:
        if item.box is None:
            raise InputError(f"the graph's {item.label!r} has no box; export a graph that `detect` found in a picture")
        score = 1.0 if item.score is None else item.score
        boxes.append(Detection(frame, item.box, item.label, score, " ".join([*item.attributes, item.label])))
    return Detections(boxes, {frame: ""})


def frame_at(media: Media, time: float | None) -> Frame:
    """The frame that `detect` reads for this time: by default, a video's middle one."""
    if media.info.is_photo:
        return Frame()
    time = media.info.duration / 2 if time is None else time
    return _frame(frame_starts(media, time), time)


def _of_description(description: Description) -> Detections:
    segments, graph = description.segments, description.graph
    groundings = [grounding for segment in segments for grounding in segment.groundings]
    phrases = {grounding.id: grounding.phrase for grounding in reversed(groundings)}
    boxes = [
        Detection(Frame(at.time, at.frame), at.box, item.label, item.score, phrases.get(item.id, item.label), item.id)
        for item in tracked_objects(description)
        for at in item.track
    ]
    starts = list(graph.times) if graph else []
    untracked = [grounding for grounding in groundings if not is_tracked(grounding)]
    last_times = [*starts[-1:], *(segment.end for segment in segments), *(box.frame.time for box in boxes)]
    is_photo = not any(last_times)
    if is_photo:
        boxes = [box._replace(frame=Frame()) for box in boxes]
    elif untracked and (last := max(grounding.time for grounding in untracked)) > max(starts, default=-1):
        media = find_media(description.file, description.media)
        starts = frame_starts(media, last) if media else []
    for own in untracked:
        frame = Frame() if is_photo else _frame(starts, own.time)
        boxes += [Detection(frame, box, label_of(own), own.score, own.phrase) for box in boxes_of(own)]
    boxes.sort(key=lambda box: (box.frame.time or 0, box.id is None, box.id or 0))
    if is_photo:
        return Detections(boxes, {Frame(): description.paragraph})

    def sentences(time: float) -> list[str]:
        return [segment.sentence for segment in segments if segment.start <= time + ROUNDING < segment.end]

    # A tracked frame with no box says that its objects are hidden, so it is kept.
    tracked = [Frame(time, number) for number, time in enumerate(graph.times if graph else ())]
    frames = {frame for frame in tracked if not segments or sentences(frame.time or 0)} | {box.frame for box in boxes}
    return Detections(boxes, {frame: " ".join(sentences(frame.time or 0)) for frame in sorted(frames)})


def _frame(starts: list[float], time: float) -> Frame:
    if not starts:
        return Frame(time)
    number = frame_number(starts, time)
    return Frame(starts[number], number)
