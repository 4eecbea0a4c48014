"""The default tracker. The grounder and the frame graphs say what to follow, and SAM 2 follows it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rgl.data.extractor import Networks
from rgl.inference.description import Grounding, SegmentDescription
from rgl.inference.graph_builder import GraphBuilder
from rgl.inference.grounding.grounder import Grounder
from rgl.inference.tracking.follower import Follower, Track
from rgl.inference.tracking.graph import shot_graph
from rgl.inference.tracking.sam2 import Sam2
from rgl.inference.tracking.tracker import Tracker
from rgl.inference.tracking.windows import WindowReader, WordId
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
        reader, size = WindowReader(media, segments, grounder, graph_builder), (media.info.width, media.info.height)
        words = {(place, word.index): word for place, segment in enumerate(segments) for word in segment.groundings}
        objects, relations, stride = (
            list[TrackedObject](),
            list[TimedRelation](),
            max(key_interval * media.info.rate, 1),
        )
        for shot in reader.shots():
            follower = Follower(self.sam, reader.times, stride, size, masks)
            for window in reader.windows(shot, stride):
                follower.add(window)
            named = _named(follower.tracks)
            names = {track: words[name] for name, track in sorted(named.items(), reverse=True)}
            least = 2 if len(shot) > 1.5 * stride else 1  # The key frames whose graphs must hold an unnamed object.
            tracks = [it for it in follower.tracks if it in names or sum(bool(d.item) for d in it.detections) >= least]
            nodes, edges = shot_graph(tracks, names, shot, reader, media.info, first_id=len(objects) + 1)
            objects += nodes.values()
            relations += edges
            for name, first in ((name, first) for name, first in reader.aliases.items() if first in named):
                scores = {found.frame: found.score for found in named[first].detections if found.name == first}
                word = replace(words[name], id=nodes[named[first]].id, track=nodes[named[first]].track)
                words[name] = _on_track(word, segments[name[0]], named[first], scores, reader.frame_at(word.time))
        described = tuple(
            replace(segment, groundings=tuple(words[place, word.index] for word in segment.groundings))
            for place, segment in enumerate(segments)
        )
        kept = None if media.name == str(media.path) else media
        graph = VideoGraph(media.name, *size, tuple(objects), tuple(relations), tuple(reader.times), media.cuts, kept)
        return described, graph


def _named(tracks: Sequence[Track]) -> dict[WordId, Track]:
    """Each word's track: the one with the most of its score, but another than its neighbour's where that is close."""
    votes = defaultdict[tuple[WordId, Track], float](float)
    for track in tracks:
        for found in track.detections:
            if not isinstance(found.name, str):
                votes[found.name, track] += found.score
    named, best, taken = dict[WordId, Track](), dict[WordId, Track](), set[tuple[int, Track]]()
    for word, track in sorted(votes, key=votes.__getitem__, reverse=True):
        first = best.setdefault(word, track)
        if word not in named and (word[0], track) not in taken and 2 * votes[word, track] >= votes[word, first]:
            named[word] = track
            taken.add((word[0], track))
    return best | named


def _on_track(
    word: Grounding, segment: SegmentDescription, track: Track, scores: dict[int, float], frame: int
) -> Grounding:
    """A word keeps its time if its box is of the track's object, and otherwise takes that of its surest frame."""
    if frame in scores:
        return replace(word, box=track.points[frame].box)
    surest = track.points[max(scores, key=scores.__getitem__)]
    nearest = int(np.abs(np.subtract(segment.times or [0], surest.time)).argmin())
    return replace(word, time=surest.time, box=surest.box, frame=nearest, members=())
