"""The one path from a detector's regions to what a model sees, for `rgl prepare` and for inference alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from graph_builders.frames import FrameProposals, FrameVocabulary, Regions, build_graphs
from graph_builders.frames.graphs import RegionNamer
from graph_builders.scene_graph import SceneGraph
from rgl.core.recipe import BACKGROUND, Recipe, head_folder, open_head
from rgl.data.records import SegmentRegions, VideoFeatures

if TYPE_CHECKING:
    from graph_builders.frames import RelationHead, SceneGraphGenerator

    Head = RelationHead | SceneGraphGenerator | FrameVocabulary


def load_head(folder: str | Path) -> Head | None:
    """The generator, relation head or frame vocabulary of a run or a store, if it has one."""
    return None if (path := head_folder(folder)) is None else open_head(path)


def reads_frames(head: Head | None, recipe: Recipe) -> bool:
    """Whether a head's graphs depend on the recipe's frame features. A generator reads only its frame encoder's."""
    if isinstance(head, FrameVocabulary):
        return bool(head.frame_encoder and recipe.frame_encoder)
    return isinstance(head, RegionNamer) and head.frame_encoder == recipe.frame_encoder


def video_features(segments: Iterable[Sequence[Regions]], recipe: Recipe, head: Head | None = None) -> VideoFeatures:
    """A video's features and frame graphs, from its regions by [segment][frame], just as a store would hold them."""
    features = pack_regions(segments, recipe)
    graphs = frame_graphs(features.regions, recipe, head, frame_features(features))
    return replace(features, frame_graphs=tuple(map(tuple, graphs)))


def frame_features(features: VideoFeatures) -> list[np.ndarray]:
    """Each segment's rows of frame features. With a frame encoder, that is a row a frame."""
    return [features.temporal[start:end] for start, end in features.spans]


def graphs_of(frames: Sequence[Regions], recipe: Recipe, head: Head | None) -> list[SceneGraph]:
    """The graphs of single frames. One that the frame encoder has not seen, as in tracking, gets no concepts."""
    assert recipe.detector is not None
    rows = [
        found.frame[0].astype(np.float16) if found.frame.shape == (1, recipe.temporal_dim) else None for found in frames
    ]
    return frame_graphs([_padded(frames, recipe.detector.regions)], recipe, head, [rows])[0]


def pack_regions(segments: Iterable[Sequence[Regions]], recipe: Recipe) -> VideoFeatures:
    """Regions as padded arrays in half precision, with no graphs yet.

    `temporal` has a row for each frame of each segment; in a recipe for photos, a row for each grid cell of each.
    """
    assert recipe.detector is not None, "released features and captions do not come from pixels"
    regions, rows = [], []
    spans: list[tuple[int, int]] = []
    for frames in segments:
        regions.append(_padded(frames, recipe.detector.regions))
        cells = np.stack([frame.frame for frame in frames]).astype(np.float32)
        rows.append(np.concatenate(cells) if recipe.kind == "photos" else cells.mean(axis=1))
        start = spans[-1][1] if spans else 0
        spans.append((start, start + len(rows[-1])))
    return VideoFeatures(tuple(regions), (), np.concatenate(rows).astype(np.float16), tuple(spans))


def frame_graphs(
    segments: Sequence[SegmentRegions], recipe: Recipe, head: Head | None, rows: Sequence[Iterable[Any]] = ()
) -> list[list[SceneGraph]]:
    """The graphs of segments' frames, [segment][frame]. Masked and background proposals are in no graph.

    `rows` are the frames' features, [segment][frame], from which a generator takes its whole-frame concepts.
    """
    background = 0 if recipe.region_labels[0] == BACKGROUND else -1
    frames = [
        (segment, frame, np.flatnonzero(usable))
        for segment in segments
        for frame, usable in enumerate(segment.mask & (segment.labels != background))
    ]
    proposals = [
        FrameProposals(s.boxes[f, kept], s.labels[f, kept], s.scores[f, kept], s.features[f, kept].astype(np.float32))
        for s, f, kept in frames
    ]
    if not isinstance(head, RegionNamer):
        graphs = build_graphs(proposals, recipe.region_labels, recipe.graphs, head)
    else:
        if rows and reads_frames(head, recipe):
            proposals = [replace(found, frame=row) for found, row in zip(proposals, chain(*rows), strict=True)]
        graphs = head.build_graphs(proposals, recipe.graphs)
    placed = (_with_places(graph, kept) for graph, (_, _, kept) in zip(graphs, frames, strict=True))
    return [[next(placed) for _ in segment.mask] for segment in segments]


def _with_places(graph: SceneGraph, kept: np.ndarray) -> SceneGraph:
    """Count the objects' regions among all proposals, and not among the unmasked."""
    if len(kept) == 0 or kept[-1] == len(kept) - 1:
        return graph
    placed = (item if item.region is None else replace(item, region=int(kept[item.region])) for item in graph.objects)
    return replace(graph, objects=tuple(placed))


def _padded(frames: Sequence[Regions], most: int) -> SegmentRegions:
    shape = (len(frames), most)
    packed = SegmentRegions(
        features=np.zeros((*shape, frames[0].features.shape[-1]), np.float16),
        boxes=np.zeros((*shape, 4), np.float32),
        labels=np.zeros(shape, np.int32),
        scores=np.zeros(shape, np.float32),
        mask=np.zeros(shape, bool),
    )
    for place, frame in enumerate(frames):
        if count := min(len(frame.boxes), most):
            packed.mask[place, :count] = True
            for name in ("features", "boxes", "labels", "scores"):
                getattr(packed, name)[place, :count] = getattr(frame, name)[:count]
    return packed
