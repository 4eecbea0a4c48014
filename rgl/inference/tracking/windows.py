"""A video as a series of windows: runs of one shot's frames that are few enough to hold in memory."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, pairwise

import numpy as np
from PIL import Image

from graph_builders.scene_graph import SceneGraph
from rgl.core import progress
from rgl.inference.description import Grounding, SegmentDescription
from rgl.inference.graph_builder import GraphBuilder
from rgl.inference.grounding.grounder import Grounder
from rgl.inference.shots import Shot
from rgl.inference.tracking.camera import STILL, camera_step
from rgl.inference.tracking.tracks import Detection, WordId
from rgl.media import Media, Span
from rgl.media.source import LazyFrame

_VIDEO_SIZE, _PHOTO_SIZE = (448, 448), (1024, 1024)  # At 448, the frame is a whole number of SAM 2's attention windows.
_MOST_FRAMES, _MOST_KEYS = 240, 16  # Of a window.
_ROUNDING = 1e-3  # Containers round their time stamps.


@dataclass(frozen=True)
class Window:
    """Frames at SAM 2's size by their numbers, the graphs of the key frames, and each detector's finds on a frame."""

    images: dict[int, Image.Image]
    graphs: dict[int, SceneGraph]
    detections: list[list[Detection]]


class WindowReader:
    """Reads a video once, and has the grounder and the graph builder look at its key frames.

    A word is looked for in one shot: the one that holds its grounding. A word that has the same box as an earlier
    one, as "she" has, is not looked for.

    Attributes:
        times: The time of each frame so far.
        steps: The camera's motion into each frame that was tracked.
        words: For each word, the first that has its box.
    """

    def __init__(
        self, media: Media, segments: Sequence[SegmentDescription], grounder: Grounder, builder: GraphBuilder | None
    ) -> None:
        self._media, self._segments, self._grounder, self._builder = media, segments, grounder, builder
        self._size, self.times = (media.info.width, media.info.height), list[float]()
        self.steps: dict[int, np.ndarray] = {}
        self.words: dict[WordId, WordId] = {}
        self._given: dict[WordId, Grounding] = {}
        for place, segment in enumerate(segments):
            firsts: dict[object, WordId] = {}
            for word in segment.groundings:
                self.words[place, word.index] = first = firsts.setdefault((word.time, *word.box), (place, word.index))
                self._given.setdefault(first, word)
        self._ids, self._given_times = list(self._given), np.array([word.time for word in self._given.values()])
        self._word_spans = np.reshape([self._span(word) for word in self._ids], (-1, 2))
        spans = [(segment.start, segment.end or math.inf) for segment in segments] or [(0, math.inf)]
        self._spans = np.vstack([self._word_spans, *(spans if builder else ())])

    def shots(self, interval: float) -> Iterator[Iterator[Window]]:
        """The windows of each shot, or of each part of it that the segments cover."""
        for shot, frames in groupby(self._frames(), lambda frame: self._shot(frame[0])):
            if shot is not None:
                yield self._windows(frames, interval)

    def _span(self, word: WordId) -> Span:
        segment, edges = self._segments[word[0]], [0, *self._media.cuts, math.inf]
        shot = bisect_right(edges, self._given[word].time + _ROUNDING)
        return max(segment.start, edges[shot - 1]), min(segment.end or math.inf, edges[shot])

    def _frames(self) -> Iterator[tuple[Span, LazyFrame]]:
        """Each frame, with the span in which it is displayed, until no more are wanted."""
        info, last = self._media.info, self._spans.max(initial=-1)
        total = round(min(last, info.duration) * info.rate) + 1
        frames = progress.track(self._media.lazy_frames(), f"Tracking {self._media.name}", total)
        for (time, frame), (until, _) in pairwise(chain(frames, [(math.inf, lambda size: Image.Image())])):
            if self.times and time > last:
                return
            self.times.append(time)
            yield (time - _ROUNDING if len(self.times) > 1 else -_ROUNDING, until - _ROUNDING), frame

    def _shot(self, shown: Span) -> int | None:
        wanted = _overlap(self._spans, shown).any() or self._given_on(shown)
        return bisect_right(self._media.cuts, shown[0] + 2 * _ROUNDING) if wanted else None

    def _given_on(self, shown: Span) -> list[WordId]:
        return [self._ids[n] for n in np.flatnonzero((shown[0] <= self._given_times) & (self._given_times < shown[1]))]

    def _windows(self, frames: Iterator[tuple[Span, LazyFrame]], interval: float) -> Iterator[Window]:
        """A window starts with the last frame of the one before, from which its tracks go on."""
        info, due, carried = self._media.info, -math.inf, dict[int, Image.Image]()
        length = max(_MOST_KEYS, min(_MOST_FRAMES, round(_MOST_KEYS * interval * info.rate)))
        while True:
            window = Window(dict(carried), {}, [])
            for shown, frame in islice(frames, length):
                number = len(self.times) - 1
                window.images[number] = image = frame(_PHOTO_SIZE if info.is_photo else _VIDEO_SIZE)
                before = window.images.get(number - 1)
                self.steps[number] = STILL if before is None else camera_step(before, image, self._size)
                given = {word: self._given[word] for word in self._given_on(shown)}
                if shown[0] + _ROUNDING >= due:
                    due = shown[0] + interval - 0.5 / (info.rate or 1)
                    given = self._look(window, frame(None), shown, given)
                for _, group in groupby(sorted(given), lambda word: word[0]):
                    window.detections.append([self._detection(word, given[word]) for word in group])
            if window.images.keys() == carried.keys():
                return
            yield window
            carried = {number: image}

    def _look(
        self, window: Window, image: Image.Image, shown: Span, given: dict[WordId, Grounding]
    ) -> dict[WordId, Grounding]:
        """Add a key frame's graph to a window, and find the words that are not `given` on it."""
        number, time, found = len(self.times) - 1, self.times[-1], {}
        asked = {self._ids[n] for n in np.flatnonzero(_overlap(self._word_spans, shown))} - given.keys()
        for place in sorted({place for place, _ in asked}):
            segment = self._segments[place]
            shot = Shot(segment.start, segment.end, (time,), (image,), self._media.info.duration)
            found |= {(place, word.index): word for word in self._grounder.ground(shot, segment.sentence).groundings}
        if self._builder is not None:
            (window.graphs[number],) = self._builder.build([image])
            objects = [item for item in window.graphs[number].objects if item.region is not None]
            window.detections.append([Detection(number, np.array(it.box), it.score or 0, item=it) for it in objects])
        return {word: found[word] for word in asked & found.keys()} | given

    def _detection(self, word: WordId, found: Grounding) -> Detection:
        return Detection(len(self.times) - 1, np.divide(found.box, self._size * 2).clip(0, 1), found.score, word)


def _overlap(spans: np.ndarray, shown: Span) -> np.ndarray:
    return (spans[:, 0] < shown[1]) & (shown[0] + 2 * _ROUNDING < spans[:, 1])
