"""The one record that every data set becomes. A photo is a video of one segment with one frame."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from graph_builders.scene_graph import Box, SceneGraph

FRAMES = 10
"""The frames that are sampled from a segment of a video, as in ActivityNet-Entities."""


@dataclass(frozen=True)
class FrameBox:
    """An annotated box, in 0-1, on one of a segment's frames."""

    frame: int
    box: Box


@dataclass(frozen=True)
class Mention:
    """An annotated object word: its token position, its class, and its boxes (none in a skeleton split)."""

    index: int
    label: str
    boxes: tuple[FrameBox, ...] = ()


@dataclass(frozen=True)
class Sentence:
    """A reference sentence. `tokens` are the data set's own: uncut, in their case, empty ones included."""

    text: str
    tokens: tuple[str, ...]
    mentions: tuple[Mention, ...] = ()


@dataclass(frozen=True)
class Segment:
    """A stretch of a video, in seconds. `key` is its name in the data set's annotation and submission files."""

    key: str
    start: float
    end: float
    sentences: tuple[Sentence, ...] = ()


@dataclass(frozen=True)
class Video:
    """A video or a photo, with its segments in order of time.

    `width` and `height` are the pixels in which its boxes are annotated and reported. A photo has no duration.
    """

    id: str
    split: str
    segments: tuple[Segment, ...]
    duration: float = 0.0
    width: int = 0
    height: int = 0
    path: Path | None = None


@dataclass(frozen=True)
class SegmentRegions:
    """The proposals on a segment's F frames, R a frame, best first within a frame.

    Attributes:
        features: [F, R, D], in half or single precision.
        boxes: [F, R, 4], in 0-1.
        labels: [F, R], places in the detector's own list of labels.
        scores: [F, R].
        mask: [F, R], true for a proposal that is real and good enough to use.
    """

    features: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    mask: np.ndarray


@dataclass(frozen=True)
class KeyFrames:
    """The K distinct frames that stand for a segment's sampled frames.

    Attributes:
        samples: [K], each one's place among the sampled frames, in order.
        detected: The places, among the K, of those that the detector saw. The others have only masked proposals.
        twins: For each sampled frame, the key frame that looks the same, or None.
    """

    samples: tuple[int, ...]
    detected: tuple[int, ...]
    twins: tuple[int | None, ...]

    def nearest_detected(self, sample: int) -> int:
        """The key frame whose regions best stand for a sampled frame: its twin, or else the nearest in time."""
        return min(self.detected, key=lambda key: (key != self.twins[sample], abs(self.samples[key] - sample)))


@dataclass(frozen=True)
class VideoFeatures:
    """All that a model sees of a video. Nothing in it comes from a reference sentence.

    Attributes:
        regions: One entry a segment.
        frame_graphs: [segment][frame]. Each object has its `region` in the frame, and its box in 0-1.
        temporal: [T, Dt], frame features over the whole video; for a photo, one row, or a row a grid cell.
        spans: One entry a segment: its rows [start, end) of `temporal`, never empty.
        key_frames: One entry a segment, in a store with key frames. A segment's regions, graphs and rows of
            `temporal` are then those of its key frames, while annotated boxes still count the sampled frames.
    """

    regions: tuple[SegmentRegions, ...]
    frame_graphs: tuple[tuple[SceneGraph, ...], ...]
    temporal: np.ndarray
    spans: tuple[tuple[int, int], ...]
    key_frames: tuple[KeyFrames, ...] = ()
