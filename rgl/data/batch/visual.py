"""The visual side of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from graph_builders import Relation, SceneGraph, SceneObject
from rgl.core.batch import PLACE_DIM, FrameGraphs, Visual
from rgl.core.ragged import Ragged
from rgl.data.batch.votes import counted
from rgl.data.records import SegmentRegions, Video, VideoFeatures
from rgl.graphs import GraphVocabulary, to_batch
from rgl.models.captioner.config import ModelConfig

_MANY_SEGMENTS = 10


@dataclass(frozen=True)
class Proposals:
    """The n proposals of a segment that a model uses: each one's frame, place in that frame, and box."""

    frames: np.ndarray
    slots: np.ndarray
    boxes: np.ndarray

    @classmethod
    def of(cls, regions: SegmentRegions, per_frame: int | None) -> "Proposals":
        """The unmasked proposals, frame by frame, and at most the best `per_frame` of each."""
        mask = regions.mask if per_frame is None else regions.mask & (regions.mask.cumsum(1) <= per_frame)
        frames, slots = mask.nonzero()
        return cls(frames, slots, regions.boxes[frames, slots].astype(np.float32))


def collate_visual(
    videos: Sequence[Video],
    features: Sequence[VideoFeatures],
    proposals: Sequence[Proposals],
    config: ModelConfig,
    frame_labels: GraphVocabulary | None,
) -> Visual:
    """Join the videos' features. `proposals` has an entry for each segment of each video."""
    segments = [regions for video in features for regions in video.regions]
    pairs = list(zip(segments, proposals, strict=True))
    spans = [video.temporal[start:end] for video in features for start, end in video.spans]
    if config.temporal.scope == "video":
        sequences = [video.temporal for video in features]
        firsts = np.cumsum([0, *map(len, sequences)])
        rows = [
            first + np.arange(*span) for video, first in zip(features, firsts, strict=False) for span in video.spans
        ]
    else:
        sequences, rows = spans, [np.arange(sum(map(len, spans)))]
    graphs = [frames for video in features for frames in video.frame_graphs]
    if config.graph.blank:
        graphs = [(SceneGraph(),) * len(frames) for frames in graphs]
    elif config.text_first:
        graphs = [tuple(map(counted, frames)) for frames in graphs]
    return Visual(
        features=_join([regions.features[kept.frames, kept.slots] for regions, kept in pairs]),
        places=_join([_places(regions, kept.frames, kept.boxes) for regions, kept in pairs]),
        frames=_join([kept.frames for kept in proposals]),
        regions=Ragged.of([len(kept.frames) for kept in proposals]),
        temporal=_join(sequences),
        sequences=Ragged.of([len(sequence) for sequence in sequences]),
        span_rows=_join(rows),
        spans=Ragged.of([len(span) for span in spans]),
        summary=_join([span.mean(0, dtype=np.float32, keepdims=True) for span in spans]),
        position=torch.tensor([position for video in videos for position in _positions(video)]),
        graphs=None if frame_labels is None else _frame_graphs(segments, graphs, frame_labels),
    )


def _join(arrays: Sequence[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.concatenate(arrays))


def _places(regions: SegmentRegions, frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return np.column_stack([boxes, (frames + 0.5) / len(regions.mask)]).astype(np.float32).reshape(-1, PLACE_DIM)


def _positions(video: Video) -> list[list[float]]:
    count, duration = len(video.segments), video.duration
    return [
        [
            min(segment.start / duration, 1.0) if duration else 0.0,
            min(segment.end / duration, 1.0) if duration else 1.0,
            rank / count,
            min(count / _MANY_SEGMENTS, 1.0),
        ]
        for rank, segment in enumerate(video.segments)
    ]


def _frame_graphs(
    segments: Sequence[SegmentRegions], graphs: Sequence[Sequence[SceneGraph]], labels: GraphVocabulary
) -> FrameGraphs:
    features, places = [], []
    for regions, frames in zip(segments, graphs, strict=True):
        found = [(frame, item.region) for frame, graph in enumerate(frames) for item in graph.objects]
        frame, slot = np.array([(rank, -1 if at is None else at) for rank, at in found], np.int64).reshape(-1, 2).T
        # A whole-frame concept has no region, so it has no features, and its box is the frame.
        boxed = slot[:, None] >= 0
        features.append(regions.features[frame, slot] * boxed)
        places.append(_places(regions, frame, np.where(boxed, regions.boxes[frame, slot], (0, 0, 1, 1))))
    return FrameGraphs(to_batch([_union(frames) for frames in graphs], labels), _join(features), _join(places))


def _union(graphs: Sequence[SceneGraph]) -> SceneGraph:
    if len(graphs) == 1:
        return graphs[0]
    objects: list[SceneObject] = []
    relations: list[Relation] = []
    for graph in graphs:
        first = len(objects)
        relations += [Relation(first + r.subject, r.predicate, first + r.object, r.score) for r in graph.relations]
        objects += graph.objects
    return SceneGraph(tuple(objects), tuple(relations))
