"""A video as windows: runs of one shot's frames that are few enough to hold in memory, with their detections."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice, pairwise, takewhile

import numpy as np
from PIL import Image

from graph_builders.scene_graph import SceneGraph, SceneObject
from rgl.core import progress
from rgl.inference.description import Grounding, SegmentDescription
from rgl.inference.graph_builder import GraphBuilder
from rgl.inference.grounding.grounder import Grounder
from rgl.inference.shots import Shot
from rgl.inference.tracking.motion import STILL, camera_step, runs
from rgl.media import Media
from rgl.media.info import ROUNDING

_VIDEO_SIZE, _PHOTO_SIZE = (448, 448), (1024, 1024)  # At 448, the frame is a whole number of SAM 2's attention windows.
_WINDOW_KEYS, _WINDOW_FRAMES = 16, 200  # A window has about so many key frames, or so many frames if that is less.

WordId = tuple[int, int]
"""A segment's place in the video, and a word's place in the segment."""


@dataclass(frozen=True, eq=False)
class Detection:
    """A box in pixels on a frame. Its `name` is a word, or the label of an `item` of the frame's `graph`."""

    frame: int
    box: np.ndarray
    score: float
    name: WordId | str
    item: SceneObject | None = None
    graph: SceneGraph | None = None


@dataclass(frozen=True)
class Window:
    """Frames at SAM 2's size by their numbers, and a group of detections for each sentence or graph on a key frame."""

    images: dict[int, Image.Image]
    keys: list[int]
    groups: list[list[Detection]]


class WindowReader:
    """Has the grounder and the graph builder look at key frames. A word is looked for in its grounding's shot alone.

    Attributes:
        times: Each frame's time, up to the end of the last segment.
        camera: The camera's step into each frame that has been read.
        aliases: For each word, the first one that has its box, as "woman" is for "she". Only that one is looked for.
    """

    def __init__(
        self, media: Media, segments: Sequence[SegmentDescription], grounder: Grounder, builder: GraphBuilder | None
    ) -> None:
        self._media, self._segments, self._grounder, self._builder = media, segments, grounder, builder
        end = max((segment.end or math.inf for segment in segments), default=math.inf) - ROUNDING
        self.times = list(takewhile(lambda time: time < end, (time for time, _ in media.lazy_frames()))) or [0.0]
        self._shots = np.searchsorted(media.cuts, np.add(self.times, ROUNDING))
        self._frames = progress.track(enumerate(media.lazy_frames()), f"Tracking {media.name}", len(self.times))
        self.camera, self.aliases = dict[int, np.ndarray](), dict[WordId, WordId]()
        self._words, self._wanted = dict[WordId, tuple[Grounding, range]](), np.full(len(self.times), not segments)
        for place, segment in enumerate(segments):
            start, stop = self.frame_at(segment.start), self.frame_at((segment.end or math.inf) - 2 * ROUNDING) + 1
            self._wanted[start:stop] |= builder is not None
            for word in segment.groundings:
                first = next(it for it in segment.groundings if (it.time, it.box) == (word.time, word.box))
                frame, self.aliases[place, word.index] = self.frame_at(word.time), (place, first.index)
                opens, closes = np.searchsorted(self._shots, self._shots[frame] + np.arange(2)).tolist()
                scope = range(max(min(start, frame), opens), min(max(stop, frame + 1), closes))
                self._words[place, first.index], self._wanted[scope] = (first, scope), True

    def frame_at(self, time: float) -> int:
        """The frame that is displayed at a time."""
        return max(bisect_right(self.times, time + ROUNDING) - 1, 0)

    def shots(self) -> Iterator[range]:
        """The frames to track: each shot, or each part of one that the segments cover."""
        frames = np.flatnonzero(self._wanted)
        return (range(frames[run[0]], frames[run[-1]] + 1) for run in runs(frames + self._shots[frames]))

    def windows(self, shot: range, stride: float) -> Iterator[Window]:
        """Key frames are about `stride` frames apart. Where they can be, they are frames that were detected before."""
        known, images = [self.frame_at(word.time) for word, _ in self._words.values()], dict[int, Image.Image]()
        for segment in self._segments:
            seen = [self.frame_at(time) for time in segment.times]
            known += seen[:: math.ceil(stride / np.diff(seen).max(initial=1))]
        edges = spread([shot[0], shot[-1]], min(_WINDOW_KEYS * stride, _WINDOW_FRAMES))
        for first, last in pairwise(edges if len(shot) > 1 else edges * 2):
            images = {first: images[first]} if images else {}  # Tracks go on from the last frame of the window before.
            window = Window(images, spread([first, last, *(n for n in known if first < n < last)], stride), [])
            frames = ((number, frame) for number, (_, frame) in self._frames if number >= first)
            for number, frame in islice(frames, last + 1 - first - len(images)):
                images[number] = frame(_PHOTO_SIZE if self._media.info.is_photo else _VIDEO_SIZE)
                before = images.get(number - 1)
                self.camera[number] = STILL if before is None else camera_step(before, images[number], self._media.info)
                if number in window.keys:
                    window.groups.extend(filter(None, self._detect(number, frame(None))))
            yield window

    def _detect(self, number: int, image: Image.Image) -> Iterator[list[Detection]]:
        asked = [name for name, (_, scope) in self._words.items() if number in scope]
        for place, group in groupby(asked, lambda name: name[0]):
            segment, given = self._segments[place], {name: self._words[name][0] for name in group}
            found = {name: word for name, word in given.items() if self.frame_at(word.time) == number}
            if len(found) < len(given):
                shot = Shot(segment.start, segment.end, (self.times[number],), (image,), self._media.info.duration)
                found = {
                    (place, it.index): it for it in self._grounder.ground(shot, segment.sentence).groundings
                } | found
            yield [Detection(number, np.array(it.box), it.score, name) for name, it in found.items() if name in given]
        for graph in self._builder.build([image]) if self._builder else ():
            seen = [item for item in graph.objects if item.region is not None]
            boxes = [(item, np.array(item.box) * (image.size * 2)) for item in seen]
            yield [Detection(number, box, item.score or 0, item.label, item, graph) for item, box in boxes]


def spread(fixed: Sequence[int], stride: float) -> list[int]:
    """The fixed frames in order, with enough between them, evenly spaced, that each is about `stride` from the next."""
    between = (np.linspace(a, b, round((b - a) / stride) + 1).round().tolist() for a, b in pairwise(sorted(fixed)))
    return sorted({*fixed, *map(int, chain(*between))})
