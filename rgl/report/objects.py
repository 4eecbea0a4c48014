"""A description's tracked objects, and the times at which its untracked words' boxes are displayed."""

from itertools import pairwise

from rgl.data.media import Span
from rgl.inference.description import Description, Grounding, SegmentDescription
from rgl.inference.video_graph import TrackedObject, TrackPoint
from rgl.report.words import bare, frame_times

# An untracked box is known at one moment only. It stays for its frame's part of the segment, within these limits.
_SECONDS_DISPLAYED = (0.25, 1.2)
_USUAL_FRAME_SECONDS = 0.04


def is_tracked(grounding: Grounding) -> bool:
    """Whether a word points at an object that has a track."""
    return grounding.id is not None and bool(grounding.track)


def label_of(grounding: Grounding) -> str:
    """A word as a class name."""
    return bare(grounding.word).lower()


def tracked_objects(description: Description) -> list[TrackedObject]:
    """The nodes of the description's graph, and one for each word's track that is not among them, in order of id."""
    objects = {item.id: item for item in description.graph.objects} if description.graph else {}
    for own in (grounding for segment in description.segments for grounding in segment.groundings):
        if own.id is not None and own.track and own.id not in objects:
            objects[own.id] = TrackedObject(own.id, label_of(own), own.score, own.track, _spans(own.track))
    return [objects[number] for number in sorted(objects) if objects[number].track]


def moment(segment: SegmentDescription, grounding: Grounding) -> Span:
    """When an untracked word's box is displayed in a video that plays."""
    part = (segment.end - segment.start) / len(frame_times(segment))
    seconds = min(max(part, _SECONDS_DISPLAYED[0]), _SECONDS_DISPLAYED[1])
    return grounding.time - seconds / 2, grounding.time + seconds / 2


def _spans(track: tuple[TrackPoint, ...]) -> tuple[Span, ...]:
    """The stretches of a track between its gaps."""
    step = min((after.time - before.time for before, after in pairwise(track)), default=_USUAL_FRAME_SECONDS)
    gaps = [(before, after) for before, after in pairwise(track) if after.frame > before.frame + 1]
    firsts, lasts = [track[0], *(after for _, after in gaps)], [*(before for before, _ in gaps), track[-1]]
    return tuple((first.time, last.time + step) for first, last in zip(firsts, lasts, strict=True))
