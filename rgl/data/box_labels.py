"""Model-labelled boxes: the objects that captions name, boxed by a model where it is sure of them."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace

import numpy as np

from graph_builders import SceneGraph
from graph_builders.frames import Regions
from rgl.data.records import FrameBox, Mention, Segment, Sentence, Video, VideoFeatures

THRESHOLD = 0.2
"""The least score of a box, by default. It is chosen for OWL-ViT, with `benchmarks/box_labels.py`."""

Matcher = Callable[[Regions, Sequence[str]], np.ndarray]
"""Scores a frame's regions against object words, [regions, words] in 0-1, as `Detector.match` does."""
VideoMentions = tuple[tuple[tuple[Mention, ...], ...], ...]
"""A video's object words, by [segment][sentence]."""


def label_video(
    video: Video,
    language: Sequence[Sequence[SceneGraph]],
    features: VideoFeatures,
    classes: Container[str],
    match: Matcher,
    threshold: float,
) -> VideoMentions:
    """Find the object words of a video's sentences, and box those that a model is sure of. No pixels are read.

    Args:
        video: Its record. A sentence that has annotated words of its own gets none.
        language: Its sentences' graphs.
        features: Its stored regions.
        classes: The words that may be boxed.
        match: The model.
        threshold: On each frame, a word gets its best region's box if that scores at least so much.

    Returns:
        A mention for each object word of a class. It has no box where the model is not sure.
    """
    labelled = []
    for rank, (segment, graphs) in enumerate(zip(video.segments, language, strict=True)):
        words = [_object_words(*pair, classes) for pair in zip(segment.sentences, graphs, strict=True)]
        names = sorted({name for placed in words for name in placed.values()})
        boxes = _sure_boxes(features, rank, names, match, threshold)
        labelled.append(tuple(tuple(Mention(at, name, boxes[name]) for at, name in placed.items()) for placed in words))
    return tuple(labelled)


def _object_words(sentence: Sentence, graph: SceneGraph, classes: Container[str]) -> dict[int, str]:
    """By the position of its last head word, each object's class: its head words as written, or else its label."""
    found = {}
    for item in () if sentence.mentions else graph.objects:
        if item.span is not None:
            names = (item.text.lower(), item.label, sentence.tokens[item.span[1] - 1].lower())
            if name := next((name for name in names if name in classes), None):
                found[item.span[1] - 1] = name
    return dict(sorted(found.items()))


def _sure_boxes(
    features: VideoFeatures, rank: int, names: Sequence[str], match: Matcher, threshold: float
) -> dict[str, tuple[FrameBox, ...]]:
    regions, boxes = features.regions[rank], dict.fromkeys(names, tuple[FrameBox, ...]())
    samples = features.key_frames[rank].samples if features.key_frames else range(len(regions.mask))
    for frame, (sample, kept) in enumerate(zip(samples, regions.mask, strict=True)):
        if not (names and kept.any()):
            continue
        seen = Regions(*(getattr(regions, name)[frame, kept] for name in ("boxes", "features", "labels", "scores")))
        for name, scores in zip(names, match(seen, names).T, strict=True):
            if scores.max() >= threshold:
                x1, y1, x2, y2 = (round(edge, 4) for edge in seen.boxes[scores.argmax()].tolist())
                boxes[name] += (FrameBox(sample, (x1, y1, x2, y2)),)
    return boxes


def with_mentions(video: Video, mentions: VideoMentions) -> Video:
    """A video to train on, in which model-labelled words stand beside the annotated ones. Never score against it."""

    def joined(segment: Segment, labelled: Sequence[tuple[Mention, ...]]) -> Segment:
        pairs = zip(segment.sentences, labelled, strict=True)
        return replace(segment, sentences=tuple(replace(old, mentions=old.mentions + more) for old, more in pairs))

    return replace(video, segments=tuple(map(joined, video.segments, mentions))) if mentions else video
