"""The default tracker. The grounder and the frame graphs say what to follow, and SAM 2 follows it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from graph_builders.scene_graph import SceneGraph
from rgl.data.extractor import Networks
from rgl.inference.description import Grounding, SegmentDescription
from rgl.inference.graph_builder import GraphBuilder
from rgl.inference.grounding.grounder import Grounder
from rgl.inference.tracking.follower import Follower
from rgl.inference.tracking.graph import shot_graph
from rgl.inference.tracking.sam2 import Sam2
from rgl.inference.tracking.tracker import Tracker
from rgl.inference.tracking.tracks import Track, WordId
from rgl.inference.tracking.windows import WindowReader
from rgl.inference.video_graph import TimedRelation, TrackedObject, VideoGraph
from rgl.media import Media


class Sam2Tracker(Tracker):
    """Tracks with SAM 2, which loads on first use with the device and precision of `networks`."""

    def __init__(self, networks: Networks) -> None:
        self._networks = networks

    @cached_property
    def sam(self) -> Sam2:
        return Sam2(self._networks.device, self._networks.precision)

    def track(
        self,
        media: Media,
        segments: Sequence[SegmentDescription],
        grounder: Grounder,
        graph_builder: GraphBuilder | None,
        *,
        key_interval: float,
        masks: bool,
    ) -> tuple[tuple[SegmentDescription, ...], VideoGraph]:
        info, reader = media.info, WindowReader(media, segments, grounder, graph_builder)
        given = {(place, word.index): word for place, segment in enumerate(segments) for word in segment.groundings}
        objects, relations, tracked = list[TrackedObject](), list[TimedRelation](), dict[WordId, Grounding]()
        for windows in reader.shots(key_interval):
            follower = Follower(self.sam, reader.times, key_interval, (info.width, info.height) if masks else None)
            graphs, frames = dict[int, SceneGraph](), list[int]()
            for window in windows:
                follower.add(window)
                graphs |= window.graphs
                frames += [min(window.images), max(window.images)]
            named = _named(follower.tracks)
            names = {track: given[word] for word, track in sorted(named.items(), reverse=True)}
            tracks = [track for track in follower.tracks if track in names or _is_object(track, len(graphs))]
            span = frames[0], frames[-1]
            nodes, edges = shot_graph(tracks, names, graphs, span, reader, info, first_id=len(objects) + 1)
            objects += nodes.values()
            relations += edges
            for word in (word for word, first in reader.words.items() if first in named):
                track = named[reader.words[word]]
                sightings = {found.frame: found.score for found in track.detections if found.word == reader.words[word]}
                tracked[word] = _on_track(given[word], segments[word[0]], nodes[track], sightings)
        described = tuple(
            replace(segment, groundings=tuple(tracked.get((place, word.index), word) for word in segment.groundings))
            for place, segment in enumerate(segments)
        )
        kept = None if media.name == str(media.path) else media
        graph = tuple(objects), tuple(relations), tuple(reader.times), media.cuts, kept
        return described, VideoGraph(media.name, info.width, info.height, *graph)


def _named(tracks: Sequence[Track]) -> dict[WordId, Track]:
    """Each word's track: the one with the most of its score, but another than its neighbour's where that is close."""
    votes: dict[tuple[WordId, Track], float] = defaultdict(float)
    for track in tracks:
        for found in track.detections:
            if found.word:
                votes[found.word, track] += found.score
    named, best, taken = dict[WordId, Track](), dict[WordId, Track](), Counter[tuple[int, Track]]()
    for word, track in sorted(votes, key=votes.__getitem__, reverse=True):
        first = best.setdefault(word, track)
        if word not in named and not taken[word[0], track] and 2 * votes[word, track] >= votes[word, first]:
            named[word] = track
            taken[word[0], track] += 1
    return best | named


def _is_object(track: Track, keys: int) -> bool:
    """Whether the graphs of two key frames hold a track's object. In a shot of one or two, one will do."""
    return sum(found.item is not None for found in track.detections) >= (2 if keys > 2 else 1)


def _on_track(word: Grounding, segment: SegmentDescription, node: TrackedObject, scores: dict[int, float]) -> Grounding:
    """A word with its track. It keeps its time if its box is of that object, and takes its surest frame's if not."""
    points = [point for point in node.track if point.frame in scores]
    shown = max((point for point in node.track if point.time <= word.time + 1e-3), key=lambda p: p.time, default=None)
    if shown in points and (box := node.box_at(word.time)):
        return replace(word, box=box, id=node.id, track=node.track)
    surest = max(points, key=lambda point: scores[point.frame])
    frame = int(np.abs(np.subtract(segment.times or [0], surest.time)).argmin())
    return replace(word, time=surest.time, box=surest.box, frame=frame, id=node.id, track=node.track, members=())
