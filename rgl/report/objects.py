"""A description's tracked objects, and which boxes belong on which frame."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from graph_builders.scene_graph import Box
from rgl.inference.description import Description, Grounding, SegmentDescription
from rgl.inference.video_graph import TrackedObject, TrackPoint
from rgl.media import Span
from rgl.media.info import ROUNDING
from rgl.report.words import bare, frame_of, frame_times

# An untracked box is known at one moment only. It stays for its frame's part of the segment, within these limits.
_SECONDS_DISPLAYED = (0.25, 1.2)
_USUAL_FRAME_SECONDS = 0.04


def is_tracked(grounding: Grounding) -> bool:
    """Whether a word points at an object that has a track."""
    return grounding.id is not None and bool(grounding.track)


def boxes_of(grounding: Grounding) -> tuple[Box, ...]:
    """An untracked word's boxes: one for each member of a plural, and otherwise its one box."""
    return grounding.members or (grounding.box,)


def label_of(grounding: Grounding) -> str:
    """A word as a class name."""
    return bare(grounding.word).lower()


def tracked_objects(description: Description) -> list[TrackedObject]:
    """The nodes of the description's graph, and one for each word's track that is not among them, in order of id."""
    objects = {item.id: item for item in description.graph.objects} if description.graph else {}
    for word in (grounding for segment in description.segments for grounding in segment.groundings):
        if word.id is not None and word.track and word.id not in objects:
            objects[word.id] = TrackedObject(word.id, label_of(word), word.score, word.track, _spans(word.track))
    return [item for _, item in sorted(objects.items()) if item.track]


def point_at(item: TrackedObject, time: float) -> TrackPoint | None:
    """An object on the frame that the video reader gives for a time, which allows for rounded time stamps."""
    return item.point_at(time + ROUNDING) or (item.track[0] if item.track[0].time == time else None)


def key_frame(segment: SegmentDescription, objects: Sequence[TrackedObject]) -> int:
    """The frame with the most of the sentence's boxes, or else the middle one."""
    frames = Counter(frame_of(segment, word.time) for word in segment.groundings if not is_tracked(word))
    named = [item for item in objects if any(word.id == item.id for word in segment.groundings)]
    for frame, time in enumerate(frame_times(segment)):
        frames[frame] += sum(point_at(item, time) is not None for item in named)
    return frames.most_common(1)[0][0] if frames.total() else len(frame_times(segment)) // 2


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
