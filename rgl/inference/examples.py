"""A video's example, divided for a model that never saw several frames or several segments at once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rgl.data.batch.collator import Example
from rgl.data.records import Segment, SegmentRegions, Sentence, Video, VideoFeatures


def by_segment(example: Example) -> list[Example]:
    """Each segment as a video of its own."""
    parts = []
    for rank, segment in enumerate(example.video.segments):
        one, features = slice(rank, rank + 1), example.features
        if features is not None:
            rows = features.temporal[slice(*features.spans[rank])]
            span = ((0, len(rows)),)
            features = VideoFeatures(
                features.regions[one], features.frame_graphs[one], rows, span, features.key_frames[one]
            )
        language = None if example.language is None else example.language[one]
        parts.append(Example(replace(example.video, segments=(segment,)), features, language))
    return parts


def by_frame(example: Example) -> list[Example]:
    """Each frame of a video of one segment as a photo, with an equal part of the segment's frame features."""
    features = example.features
    assert features is not None
    (regions,), video = features.regions, Video(example.video.id, example.video.split, (Segment("0", 0, 0),))
    photos = []
    for frame, rows in enumerate(np.array_split(features.temporal[slice(*features.spans[0])], len(regions.mask))):
        alone = SegmentRegions(**{name: array[frame : frame + 1] for name, array in vars(regions).items()})
        graphs = ((features.frame_graphs[0][frame],),) if features.frame_graphs else ()
        photos.append(Example(video, VideoFeatures((alone,), graphs, rows, ((0, len(rows)),)), example.language))
    return photos


def with_sentences(example: Example, sentences: Sequence[Sentence]) -> Example:
    """A video of one segment, with these sentences in place of its own, and no annotation."""
    segment = replace(example.video.segments[0], sentences=tuple(Sentence(s.text, s.tokens) for s in sentences))
    language = example.language
    if language is not None and len(language[0]) < len(sentences):  # The oracle's candidates all come from one graph.
        language = [list(language[0][:1]) * len(sentences)]
    return Example(replace(example.video, segments=(segment,)), example.features, language)
