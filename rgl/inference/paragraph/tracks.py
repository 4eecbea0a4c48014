"""Joining the tracks of one object. A tracker follows it within a shot, and the paragraph knows it across shots."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from rgl.inference.description import SegmentDescription
from rgl.inference.video_graph import TimedLabel, TrackedObject, VideoGraph


def without_ids(segments: Sequence[SegmentDescription]) -> list[SegmentDescription]:
    """The segments as a tracker takes them, which numbers the objects in its own way."""
    return [replace(it, groundings=tuple(replace(word, id=None) for word in it.groundings)) for it in segments]


def join_tracks(
    named: Sequence[SegmentDescription], tracked: Sequence[SegmentDescription], graph: VideoGraph
) -> tuple[tuple[SegmentDescription, ...], VideoGraph]:
    """Make one node of those whose words have one id in `named`, unless they are ever in view together."""
    nodes = {item.id: item for item in graph.objects}
    into, firsts = {number: number for number in nodes}, dict[int, int]()
    for before, after in zip(named, tracked, strict=True):
        entities = {word.index: word.id for word in before.groundings}
        for word in after.groundings:
            if (entity := entities.get(word.index)) is None or word.id not in into:
                continue
            first, later = sorted((into[firsts.setdefault(entity, word.id)], into[word.id]))
            if first != later and _frames(nodes[first]).isdisjoint(_frames(nodes[later])):
                nodes[first] = _joined(nodes[first], nodes.pop(later))
                into = {number: first if node == later else node for number, node in into.items()}
    if len(nodes) == len(into):
        return tuple(tracked), graph
    nodes = {old: replace(item, id=new) for new, (old, item) in enumerate(nodes.items(), 1)}
    of: dict[int | None, TrackedObject] = {number: nodes[node] for number, node in into.items()}
    segments = []
    for segment in tracked:
        words = (
            replace(it, id=of[it.id].id, track=of[it.id].track) if it.id in of else it for it in segment.groundings
        )
        segments.append(replace(segment, groundings=tuple(words)))
    relations = (replace(edge, subject=of[edge.subject].id, object=of[edge.object].id) for edge in graph.relations)
    return tuple(segments), replace(graph, objects=tuple(nodes.values()), relations=tuple(relations))


def _frames(item: TrackedObject) -> set[float]:
    return {point.time for point in item.track}


def _joined(first: TrackedObject, later: TrackedObject) -> TrackedObject:
    return replace(
        first,
        score=max(first.score, later.score),
        track=tuple(sorted((*first.track, *later.track), key=attrgetter("time"))),
        spans=tuple(sorted((*first.spans, *later.spans))),
        attributes=_each_once((*first.attributes, *later.attributes)),
        motion=_each_once((*first.motion, *later.motion)),
    )


def _each_once(labels: Sequence[TimedLabel]) -> tuple[TimedLabel, ...]:
    found: dict[str, TimedLabel] = {}
    for item in labels:
        earlier = found[item.label].spans if item.label in found else ()
        found[item.label] = replace(item, spans=tuple(sorted((*earlier, *item.spans))))
    return tuple(found.values())
