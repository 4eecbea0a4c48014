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
    """Make one node of those whose words have one id in `named`, unless they are ever in view together.

    A word keeps the track of its own shot.
    """
    groups = {item.id: [item] for item in graph.objects}
    times = {item.id: {point.time for point in item.track} for item in graph.objects}
    into, firsts = {number: number for number in groups}, dict[int, int]()
    for before, after in zip(named, tracked, strict=True):
        entities = {word.index: word.id for word in before.groundings}
        for word in after.groundings:
            if (entity := entities.get(word.index)) is None or word.id not in into:
                continue
            first, later = sorted((into[firsts.setdefault(entity, word.id)], into[word.id]))
            if first != later and times[first].isdisjoint(times[later]):
                into |= {item.id: first for item in groups[later]}
                groups[first] += groups.pop(later)
                times[first] |= times.pop(later)
    if len(groups) == len(into):
        return tuple(tracked), graph
    new = {item.id: number for number, group in enumerate(groups.values(), 1) for item in group}
    segments = (
        replace(it, groundings=tuple(replace(word, id=word.id and new.get(word.id)) for word in it.groundings))
        for it in tracked
    )
    objects = tuple(_joined(number, group) for number, group in enumerate(groups.values(), 1))
    relations = tuple(replace(edge, subject=new[edge.subject], object=new[edge.object]) for edge in graph.relations)
    return tuple(segments), replace(graph, objects=objects, relations=relations)


def _joined(number: int, nodes: Sequence[TrackedObject]) -> TrackedObject:
    return TrackedObject(
        number,
        nodes[0].label,
        max(item.score for item in nodes),
        tuple(sorted((point for item in nodes for point in item.track), key=attrgetter("time"))),
        tuple(sorted(span for item in nodes for span in item.spans)),
        _each_once([label for item in nodes for label in item.attributes]),
        _each_once([label for item in nodes for label in item.motion]),
    )


def _each_once(labels: Sequence[TimedLabel]) -> tuple[TimedLabel, ...]:
    found: dict[str, TimedLabel] = {}
    for item in labels:
        earlier = found[item.label].spans if item.label in found else ()
        found[item.label] = replace(item, spans=tuple(sorted((*earlier, *item.spans))))
    return tuple(found.values())
