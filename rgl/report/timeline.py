"""What the page's player draws: each object's boxes through time, and each tracked object's rows of the timeline."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from graph_builders.scene_graph import Box
from rgl.inference.description import Description, Grounding, SegmentDescription
from rgl.inference.video_graph import TrackedObject
from rgl.media import Span
from rgl.report.objects import boxes_of, is_tracked, moment, point_at, tracked_objects
from rgl.report.words import bare, frame_of, frame_times, object_colour, word_colours


class TimelineRow(NamedTuple):
    """An attribute, a motion or a relation of an object, and when it holds."""

    kind: str
    text: str
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class PageObject:
    """A tracked object, or an untracked word's one box. `time` is where choosing it goes to.

    `members` has the boxes of a plural's objects, in thousandths of the box around them.
    """

    label: str
    score: float
    colour: str
    time: float
    spans: tuple[Span, ...]
    boxes: dict[float, Box]
    id: int | None = None
    segment: int | None = None
    facts: tuple[TimelineRow, ...] = ()
    members: tuple[list[int], ...] = ()


class GroundedWord(NamedTuple):
    """A grounded word: its object's place in the timeline's `objects`, and the time of the frame that shows it."""

    object: int
    time: float
    label: str
    score: float
    colour: str
    phrase: str


class PageTimeline:
    """A description's objects, and for each segment its grounded words, by their places."""

    def __init__(self, description: Description) -> None:
        self._description = description
        self.tracked = tracked_objects(description)
        self._places = {item.id: place for place, item in enumerate(self.tracked)}
        self.objects = [self._of_track(item) for item in self.tracked]
        self.mentions = [
            {word.index: self._mention(number, segment, word) for word in segment.groundings}
            for number, segment in enumerate(description.segments)
        ]
        spans = [(segment.start, segment.end) for segment in description.segments]
        spans += [span for item in self.tracked for span in item.spans]
        self.span = min((start for start, _ in spans), default=0.0), max((end for _, end in spans), default=0.0)

    def frame_times(self, number: int) -> list[float]:
        """A segment's frames: those that the model saw, and any other that one of its words leads to."""
        times = frame_times(self._description.segments[number])
        return sorted({*times, *(mention.time for mention in self.mentions[number].values())})

    def to_json(self, size: tuple[int, int]) -> list[dict[str, Any]]:
        """The objects for the script, with boxes in thousandths of the frame."""
        return [
            {
                "segment": item.segment,
                "spans": [[round(float(time), 4) for time in span] for span in item.spans],
                "times": [round(float(time), 4) for time in item.boxes],
                "boxes": [in_thousandths(box, size) for box in item.boxes.values()],
            }
            for item in self.objects
        ]

    def _of_track(self, item: TrackedObject) -> PageObject:
        graph = self._description.graph
        facts = [TimelineRow("attributes", fact.label, fact.spans) for fact in item.attributes]
        facts += [TimelineRow("motion", fact.label, fact.spans) for fact in item.motion]
        for fact in graph.relations if graph else ():
            if fact.subject == item.id and fact.object in self._places:
                other = self.tracked[self._places[fact.object]]
                facts.append(TimelineRow("relations", f"{fact.predicate} {other.label} #{other.id}", fact.spans))
        middle, boxes = item.track[len(item.track) // 2].time, {point.time: point.box for point in item.track}
        colour = object_colour(item.id)
        return PageObject(item.label, item.score, colour, middle, item.spans, boxes, item.id, facts=tuple(facts))

    def _mention(self, number: int, segment: SegmentDescription, grounding: Grounding) -> GroundedWord:
        label, colour = bare(grounding.word), word_colours(segment)[grounding.index]
        if grounding.id is not None and is_tracked(grounding):
            item = self.tracked[place := self._places[grounding.id]]
            nearest = min(item.track, key=lambda point: abs(point.time - grounding.time))
            time = grounding.time if point_at(item, grounding.time) else nearest.time
            return GroundedWord(place, time, label, grounding.score, colour, grounding.phrase or label)
        time = frame_times(segment)[frame_of(segment, grounding.time)]
        around = _around(boxes_of(grounding))
        spans, boxes = (moment(segment, grounding),), {time: around}
        members = tuple(_inside(member, around) for member in grounding.members)
        self.objects.append(
            PageObject(label, grounding.score, colour, time, spans, boxes, segment=number, members=members)
        )
        return GroundedWord(len(self.objects) - 1, time, label, grounding.score, colour, grounding.phrase or label)


def _around(boxes: tuple[Box, ...]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _inside(box: Box, around: Box) -> list[int]:
    left, top, right, bottom = around
    return in_thousandths(
        (box[0] - left, box[1] - top, box[2] - left, box[3] - top), (right - left or 1, bottom - top or 1)
    )


def in_thousandths(box: Box, size: tuple[float, float]) -> list[int]:
    """A box in thousandths of the frame, cut at its edges."""
    return [round(1000 * min(max(float(edge) / side, 0), 1)) for edge, side in zip(box, size * 2, strict=True)]
