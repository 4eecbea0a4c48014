"""One scene graph for a whole video. Times are in seconds, and boxes are (x1, y1, x2, y2) in the file's pixels."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from graph_builders.scene_graph import Box, Relation, SceneGraph, SceneObject

if TYPE_CHECKING:
    from rgl.inference.masks import Mask
    from rgl.media import Media, Span


@dataclass(frozen=True, slots=True)
class TrackPoint:
    """An object's box on one frame, and perhaps its mask.

    Attributes:
        time: When the frame is first displayed.
        box: Where the object is.
        frame: The frame's number in the whole video, from 0. A track has a gap where numbers are skipped.
        mask: The object's pixels, where masks were asked for.

    Example:
        >>> from rgl.inference import TrackPoint
        >>> TrackPoint(0.5, (10, 20, 110, 90), frame=12).to_dict()
        {'time': 0.5, 'box': [10.0, 20.0, 110.0, 90.0]}
    """

    time: float
    box: Box
    frame: int = 0
    mask: Mask | None = None

    def toward(self, other: TrackPoint, time: float, frame: int) -> TrackPoint:
        """Interpolate between this point and another of the same object.

        Args:
            other: A point at another time.
            time: A time between the two.
            frame: The number of the frame at that time.

        Returns:
            The point there. Its mask is that of the nearer point, stretched over its box.
        """
        share = (time - self.time) / (other.time - self.time) if other.time != self.time else 0
        x1, y1, x2, y2 = (start + share * (end - start) for start, end in zip(self.box, other.box, strict=True))
        nearer, box = self if share < 0.5 else other, (x1, y1, x2, y2)
        return TrackPoint(time, box, frame, nearer.mask and nearer.mask.moved(nearer.box, box))

    def to_dict(self) -> dict[str, Any]:
        """Convert the point to JSON values.

        Returns:
            Its `time` and `box`, and its `mask` if it has one.
        """
        masked = {} if self.mask is None else {"mask": self.mask.to_dict()}
        return {"time": round(float(self.time), 3), "box": [round(float(edge), 2) for edge in self.box], **masked}


@dataclass(frozen=True)
class TimedLabel:
    """An attribute or a motion of one object, with the times at which it holds.

    Attributes:
        label: Such as "red", "enter" or "move left".
        spans: (start, end) pairs, in order. A span includes its start and excludes its end.
        score: The confidence, in 0-1, where a network gave one.

    Example:
        >>> from rgl.inference import TimedLabel
        >>> TimedLabel("move left", ((0.5, 2.0),)).to_dict()
        {'label': 'move left', 'spans': [[0.5, 2.0]]}
    """

    label: str
    spans: tuple[Span, ...]
    score: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Convert the label to JSON values.

        Returns:
            Its `label`, its `spans`, and its `score` if it has one.
        """
        return {"label": self.label, **_timed(self.spans, self.score)}


@dataclass(frozen=True)
class TimedRelation:
    """A relation between two tracked objects, with the times at which it holds.

    Attributes:
        subject: The subject's `id`.
        predicate: Such as "ride", "move toward" or "move away from".
        object: The object's `id`.
        spans: (start, end) pairs, in order.
        score: The confidence, in 0-1, where a network gave one.

    Example:
        >>> from rgl.inference import TimedRelation
        >>> TimedRelation(1, "move toward", 2, ((0.0, 1.5),)).to_dict()
        {'subject': 1, 'predicate': 'move toward', 'object': 2, 'spans': [[0.0, 1.5]]}
    """

    subject: int
    predicate: str
    object: int
    spans: tuple[Span, ...]
    score: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Convert the relation to JSON values.

        Returns:
            Its `subject`, `predicate`, `object` and `spans`, and its `score` if it has one.
        """
        triplet = {"subject": self.subject, "predicate": self.predicate, "object": self.object}
        return triplet | _timed(self.spans, self.score)


@dataclass(frozen=True)
class TrackedObject:
    """A node of a video's scene graph: one object, with one name, and its track.

    Attributes:
        id: Its number in the video, from 1. Relations and a description's words refer to it by this.
        label: Its name.
        score: The confidence in it, in 0-1.
        track: Its box on each frame that shows it, in order.
        spans: The (start, end) of each stretch in which it is visible. Between two of them it is hidden or gone.
        attributes: What it looks like.
        motion: "enter", "leave", "move left", "move right", "move up" and "move down".

    Example:
        >>> from rgl.inference import TrackedObject, TrackPoint
        >>> dog = TrackedObject(1, "dog", 0.9, (TrackPoint(0.0, (10, 20, 110, 90)),), spans=((0.0, 0.04),))
        >>> dog.box_at(0.02), dog.box_at(1.0)
        ((10, 20, 110, 90), None)
    """

    id: int
    label: str
    score: float
    track: tuple[TrackPoint, ...] = field(repr=False)
    spans: tuple[Span, ...] = ()
    attributes: tuple[TimedLabel, ...] = ()
    motion: tuple[TimedLabel, ...] = ()

    def box_at(self, time: float) -> Box | None:
        """Find the object on the frame that is displayed at a time.

        Args:
            time: In seconds.

        Returns:
            Its box, or None if that frame does not show it.
        """
        return point.box if (point := self.point_at(time)) else None

    def point_at(self, time: float) -> TrackPoint | None:
        """Find the entry of its track for the frame that is displayed at a time.

        Args:
            time: In seconds.

        Returns:
            The point, with its box and any mask, or None if that frame does not show the object.
        """
        if not _holds(self.spans, time):
            return None
        return self.track[bisect_right(self.track, time, key=lambda point: point.time) - 1]

    def to_dict(self) -> dict[str, Any]:
        """Convert the object to JSON values.

        Returns:
            Its `id`, `label`, `spans`, `score`, `attributes`, `motion` and `track`.
        """
        return {
            "id": self.id,
            "label": self.label,
            **_timed(self.spans, self.score),
            "attributes": [attribute.to_dict() for attribute in self.attributes],
            "motion": [motion.to_dict() for motion in self.motion],
            "track": [point.to_dict() for point in self.track],
        }


@dataclass(frozen=True)
class VideoGraph:
    """A video's scene graph: its tracked objects, and what holds of them and when.

    Attributes:
        file: The file's path. A source with no name is `<image>`, `<frames>` or `<file>`.
        width: The width of the frame that the boxes are in: the file's, as displayed.
        height: Its height.
        objects: The nodes, in the order of their ids.
        relations: The edges, including "move toward" and "move away from".
        times: The time of each frame of the video, by its number, up to the last one that was tracked.
        cuts: The times at which a new shot starts. Only an object that the sentences name is known again after one.
        media: The frames of a source that was no path, kept so that reports can draw on them.

    Example:
        >>> from rgl.inference import TimedLabel, TrackedObject, TrackPoint, VideoGraph
        >>> track, spans = (TrackPoint(0.0, (10, 20, 110, 90)),), ((0.0, 0.04),)
        >>> dog = TrackedObject(1, "dog", 0.9, track, spans, motion=(TimedLabel("move left", spans),))
        >>> VideoGraph("clip.mp4", 640, 360, (dog,)).to_scene_graph().to_factual()
        '( dog , is , move left )'
    """

    file: str
    width: int
    height: int
    objects: tuple[TrackedObject, ...] = ()
    relations: tuple[TimedRelation, ...] = ()
    times: tuple[float, ...] = field(default=(), repr=False)
    cuts: tuple[float, ...] = ()
    media: Media | None = field(default=None, compare=False, repr=False)

    def to_scene_graph(self, time: float | None = None) -> SceneGraph:
        """Convert the graph to a plain `SceneGraph`, which `rgl.graphs` can encode. Motions become attributes.

        Args:
            time: Keep only what holds at this time, and give the objects their boxes then. By default, keep
                everything that holds at any time, and give no boxes.

        Returns:
            The graph, with its objects in the order of their ids.
        """
        visible = [item for item in self.objects if _holds(item.spans, time)]
        places = {item.id: place for place, item in enumerate(visible)}
        objects = [
            SceneObject(
                item.label,
                attributes=tuple(it.label for it in (*item.attributes, *item.motion) if _holds(it.spans, time)),
                box=None if time is None else item.box_at(time),
                score=item.score,
            )
            for item in visible
        ]
        relations = [
            Relation(places[edge.subject], edge.predicate, places[edge.object], edge.score)
            for edge in self.relations
            if _holds(edge.spans, time) and edge.subject in places and edge.object in places
        ]
        return SceneGraph(tuple(objects), tuple(relations))

    def to_dict(self) -> dict[str, Any]:
        """Convert the graph to JSON values, as `rgl detect --track --json` prints them.

        Returns:
            Its `file`, `width`, `height`, `cuts`, `objects` and `relations`.
        """
        return {
            "file": str(self.file),
            "width": int(self.width),
            "height": int(self.height),
            "cuts": [round(float(time), 3) for time in self.cuts],
            "objects": [item.to_dict() for item in self.objects],
            "relations": [relation.to_dict() for relation in self.relations],
        }


def _holds(spans: Iterable[Span], time: float | None) -> bool:
    return time is None or any(start <= time < end or start == time for start, end in spans)


def _timed(spans: Sequence[Span], score: float | None) -> dict[str, Any]:
    rounded = [[round(float(start), 3), round(float(end), 3)] for start, end in spans]
    return {"spans": rounded} if score is None else {"spans": rounded, "score": round(float(score), 4)}
