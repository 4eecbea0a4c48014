"""From one shot's tracks to nodes and edges of the video's scene graph."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations

import numpy as np

from rgl.inference.description import Grounding
from rgl.inference.tracking.follower import Track
from rgl.inference.tracking.motion import FrameSpan, Motion, runs
from rgl.inference.tracking.windows import WindowReader
from rgl.inference.video_graph import TimedLabel, TimedRelation, TrackedObject
from rgl.media import MediaInfo, Span


def shot_graph(
    tracks: Sequence[Track],
    names: Mapping[Track, Grounding],
    shot: range,
    reader: WindowReader,
    info: MediaInfo,
    first_id: int,
) -> tuple[dict[Track, TrackedObject], list[TimedRelation]]:
    """Each track's node, numbered in order of appearance, and their edges."""
    size, clock = (info.width, info.height), [*reader.times, reader.times[-1] + (info.rate and 1 / info.rate)]
    points = {track: tuple(track.points[frame] for frame in sorted(track.points)) for track in tracks}
    motions = {track: Motion(size, points[track], reader.camera) for track in tracks}
    graphs = {found.frame: found.graph for track in tracks for found in track.detections if found.graph}
    items = {track: {found.frame: found.item for found in track.detections if found.item} for track in tracks}

    def seconds(spans: Iterable[FrameSpan]) -> tuple[Span, ...]:
        return tuple((clock[first], clock[last + 1]) for first, last in spans)

    def timed(spans: Mapping[str, Sequence[FrameSpan]]) -> tuple[TimedLabel, ...]:
        labels = (TimedLabel(label, seconds(held)) for label, held in spans.items() if held)
        return tuple(sorted(labels, key=lambda label: (label.spans[0][0], label.label)))

    nodes, edges = {}, []
    for number, track in enumerate(sorted(tracks, key=lambda track: points[track][0].frame), first_id):
        motion, seen, votes = motions[track], items[track], defaultdict[str, float](float)
        for item in seen.values():
            votes[item.label] += (item.score or 0) / len(seen)
        label = names[track].word if track in names else max(votes, key=votes.__getitem__)
        score = names[track].score if track in names else sum(votes.values())
        attributes = {
            word: _held({frame: word in item.attributes for frame, item in seen.items()}, motion.frames)
            for word in {word for item in seen.values() for word in item.attributes}
        }
        visible, moves = seconds(_spans(motion.frames)), timed(motion.crossings(shot) | motion.directions())
        nodes[track] = TrackedObject(number, label, score, points[track], visible, timed(attributes), moves)
    for track, other in permutations(nodes, 2):
        together, scores = items[track].keys() & items[other].keys(), defaultdict[str, dict[int, float]](dict)
        for frame in together:
            objects, pair = graphs[frame].objects, (items[track][frame], items[other][frame])
            for relation in graphs[frame].relations:
                if (objects[relation.subject], objects[relation.object]) == pair:
                    scores[relation.predicate][frame] = relation.score or 0
        both, ids = np.intersect1d(motions[track].frames, motions[other].frames), (nodes[track].id, nodes[other].id)
        for predicate, said in scores.items():
            if spans := seconds(_held({frame: frame in said for frame in together}, both)):
                edges.append(TimedRelation(ids[0], predicate, ids[1], spans, sum(said.values()) / len(said)))
        approaches = timed(motions[track].approaches(motions[other]))
        edges += [TimedRelation(ids[0], approach.label, ids[1], approach.spans) for approach in approaches]
    return nodes, sorted(edges, key=lambda edge: (edge.subject, edge.object, edge.spans))


def _held(said: Mapping[int, bool], visible: np.ndarray) -> list[FrameSpan]:
    """When something holds, from whether each key frame says so.

    One key frame that disagrees with both of its neighbours is overruled, and a frame follows its nearest one.
    """
    keys = sorted(said)
    votes = np.array([said[key] for key in keys], int)
    if len(votes) > 2:
        votes = np.convolve(np.pad(votes, 1, "reflect"), [1, 1, 1], "valid") // 2
    nearest = np.searchsorted(np.convolve(keys, [0.5, 0.5], "full")[1:-1], visible)
    return _spans(visible[votes[nearest] > 0])


def _spans(frames: np.ndarray) -> list[FrameSpan]:
    return [(int(frames[run[0]]), int(frames[run[-1]])) for run in runs(frames)]
