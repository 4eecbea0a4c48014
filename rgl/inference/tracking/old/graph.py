"""From tracks to the nodes and edges of a video's scene graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, permutations

import numpy as np

from rgl.inference.tracking.old.motion import FrameSpan, Motion, measure_motion, runs
from rgl.inference.tracking.old.tracks import Track
from rgl.inference.video_graph import TimedLabel, TimedRelation, TrackedObject, TrackPoint
from rgl.media import MediaInfo, Span

_LEAST_SIGHTINGS = 0.9  # The least sum of an object's scores in the key frames' graphs.


@dataclass
class TrackedShot:
    """A shot's first frame, the camera's motion into each of its frames, and the numbers of its key frames."""

    first: int
    steps: list[np.ndarray] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)

    @property
    def span(self) -> FrameSpan:
        return self.first, self.first + sum(map(len, self.steps)) - 1


def is_object(track: Track, shot: TrackedShot) -> bool:
    """Whether the key frames' graphs show a track surely or often enough for a node. Half of a short shot's will do."""
    total = sum(item.score or 0 for item in track.sightings.values())
    return total >= _LEAST_SIGHTINGS or 2 * len(track.sightings) >= len(shot.keys)


class GraphBuilder:
    """Builds nodes and edges, with times in seconds and boxes in the file's pixels.

    Args:
        info: The video's size and length.
        size: The maps' size.
        times: Each frame's time.
        shots: By their first frames.
    """

    def __init__(
        self, info: MediaInfo, size: tuple[int, int], times: Sequence[float], shots: Mapping[int, TrackedShot]
    ) -> None:
        self._size, self._shots = size, shots
        self._scale = np.tile(np.divide((info.width, info.height), size), 2)
        self._times = [*times, times[-1] + (info.rate and 1 / info.rate)]

    def build(
        self, tracks: Sequence[Track], names: Mapping[Track, tuple[str, float]]
    ) -> tuple[tuple[TrackedObject, ...], tuple[TimedRelation, ...]]:
        """Number tracks from 1, in their order, which is by shot. `names` has the labels and scores given by words."""
        ids, clock = {track: number for number, track in enumerate(tracks, 1)}, np.array(self._times)
        objects: list[TrackedObject] = []
        relations: list[TimedRelation] = []
        for first, members in groupby(tracks, lambda track: track.shot):
            shot = self._shots[first]
            steps = np.concatenate(shot.steps)
            motions = {
                own: measure_motion(self._size, own.frames, clock[own.frames], own.boxes, steps[own.frames - first])
                for own in members
            }
            for track, motion in motions.items():
                objects.append(self._node(ids[track], track, motion, *(names.get(track) or _voted_name(track))))
                relations += self._relations(track, ids)
            for track, other in permutations(motions, 2):
                if track.frames[0] <= other.frames[-1] and other.frames[0] <= track.frames[-1]:
                    found = self._labels(motions[track].approaches(motions[other]))
                    relations += [TimedRelation(ids[track], own.label, ids[other], own.spans) for own in found]
        return tuple(objects), tuple(sorted(relations, key=lambda own: (own.subject, own.object, own.spans)))

    def _node(self, number: int, track: Track, motion: Motion, label: str, score: float) -> TrackedObject:
        points = zip(track.frames.tolist(), (track.boxes * self._scale).tolist(), strict=True)
        seen: dict[str, list[int]] = defaultdict(list)
        for frame, item in track.sightings.items():
            for attribute in item.attributes:
                seen[attribute].append(frame)
        attributes = {word: _held(own, list(track.sightings), track.frames) for word, own in seen.items()}
        return TrackedObject(
            number,
            label,
            score,
            tuple(TrackPoint(self._times[frame], tuple(box), frame) for frame, box in points),
            self._seconds(_frame_spans(track.frames)),
            self._labels(attributes),
            self._labels(motion.crossings(self._shots[track.shot].span) | motion.directions()),
        )

    def _relations(self, track: Track, ids: Mapping[Track, int]) -> Iterator[TimedRelation]:
        for (predicate, other), scores in track.relations.items():
            if other in ids:
                together = sorted(track.sightings.keys() & other.sightings.keys())
                if spans := _held(list(scores), together, np.intersect1d(track.frames, other.frames)):
                    score = float(np.mean(list(scores.values())))
                    yield TimedRelation(ids[track], predicate, ids[other], self._seconds(spans), score)

    def _labels(self, spans: Mapping[str, Sequence[FrameSpan]]) -> tuple[TimedLabel, ...]:
        labels = (TimedLabel(label, self._seconds(own)) for label, own in spans.items() if own)
        return tuple(sorted(labels, key=lambda label: label.spans[0][0]))

    def _seconds(self, spans: Iterable[FrameSpan]) -> tuple[Span, ...]:
        return tuple((self._times[first], self._times[last + 1]) for first, last in spans)


def _held(said: Sequence[int], asked: Sequence[int], visible: np.ndarray) -> list[FrameSpan]:
    """When something holds, from the key frames that say so among those that could.

    One key frame that disagrees with both of its neighbours is overruled, and a frame follows its nearest one.
    """
    votes = np.isin(asked, said).astype(int)
    if len(votes) > 2:
        votes = np.convolve(np.pad(votes, 1, "reflect"), [1, 1, 1], "valid") // 2
    nearest = np.searchsorted(np.convolve(asked, [0.5, 0.5], "full")[1:-1], visible)
    return _frame_spans(visible[votes[nearest] > 0])


def _frame_spans(frames: np.ndarray) -> list[FrameSpan]:
    return [(int(frames[run[0]]), int(frames[run[-1]])) for run in runs(frames)]


def _voted_name(track: Track) -> tuple[str, float]:
    """The label with the greatest sum of scores over the key frames, and the track's mean score."""
    votes: dict[str, float] = defaultdict(float)
    for item in track.sightings.values():
        votes[item.label] += item.score or 0
    return max(votes, key=votes.__getitem__), sum(votes.values()) / len(track.sightings)
