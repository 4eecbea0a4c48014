"""Using a model on more than it was trained on, by going round the parts that it never used.

A model of photos sees each frame as a photo. One that never saw a second sentence sees each segment as a video.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rgl.data.batch.collator import Example, Key
from rgl.data.batch.visual import Proposals
from rgl.data.records import Segment, SegmentRegions, Sentence, Video, VideoFeatures
from rgl.inference.captioner import Captioner, Seen, Told
from rgl.models.config import SearchConfig


def write(captioner: Captioner, examples: Sequence[Example], search: SearchConfig) -> list[list[Told]]:
    """`Captioner.write`, for any videos."""
    if _by_frame(captioner, examples):
        return [[write_frames(captioner, as_photos(part), search) for part in _segments(e)] for e in examples]
    if _by_segment(captioner, examples):
        return [[told for (told,) in captioner.write(_segments(example), search)] for example in examples]
    return captioner.write(examples, search)


def read(captioner: Captioner, examples: Sequence[Example]) -> dict[Key, Told]:
    """`Captioner.read`, for any videos."""
    by_frame = _by_frame(captioner, examples)
    if not by_frame and not _by_segment(captioner, examples):
        return captioner.read(examples)
    told: dict[Key, Told] = {}
    for video, example in enumerate(examples):
        for segment, part in enumerate(_segments(example)):
            fed = read_frames(captioner, as_photos(part) if by_frame else [part], part.video.segments[0].sentences)
            told |= {(video, segment, place): one for place, one in enumerate(fed)}
    return told


def write_frames(captioner: Captioner, photos: Sequence[Example], search: SearchConfig) -> Told:
    """One sentence for several frames: of the frames' own sentences, the likeliest over all of them, a word."""
    candidates = dict.fromkeys(tuple(told.words) for (told,) in captioner.write(photos, search))
    fed = read_frames(captioner, photos, [Sentence(" ".join(words), words) for words in candidates])
    return max(fed, key=lambda told: told.log_probability)


def read_frames(captioner: Captioner, photos: Sequence[Example], sentences: Sequence[Sentence]) -> list[Told]:
    """Feed each sentence with each frame, and join the frames as if they had been seen together."""
    fed = captioner.read([_with_sentences(photo, sentences) for photo in photos])
    return [_join([fed[frame, 0, place] for frame in range(len(photos))]) for place in range(len(sentences))]


def as_photos(example: Example) -> list[Example]:
    """Each frame of each segment as a photo, with an equal part of the segment's frame features."""
    features = example.features
    assert features is not None
    photos = []
    for rank, (regions, span) in enumerate(zip(features.regions, features.spans, strict=True)):
        for frame, rows in enumerate(np.array_split(features.temporal[slice(*span)], len(regions.mask))):
            own = SegmentRegions(**{name: array[frame : frame + 1] for name, array in vars(regions).items()})
            graphs = ((features.frame_graphs[rank][frame],),) if features.frame_graphs else ()
            video = Video(example.video.id, example.video.split, (Segment("0", 0, 0),))
            language = None if example.language is None else [example.language[rank]]
            photos.append(Example(video, VideoFeatures((own,), graphs, rows, ((0, len(rows)),)), language))
    return photos


def _by_frame(captioner: Captioner, examples: Sequence[Example]) -> bool:
    several = (len(regions.mask) > 1 for e in examples if e.features for regions in e.features.regions)
    return captioner.recipe.kind == "photos" and any(several)


def _by_segment(captioner: Captioner, examples: Sequence[Example]) -> bool:
    untrained = captioner.config.model.context and not captioner.learnt_context
    return untrained and any(len(example.video.segments) > 1 for example in examples)


def _segments(example: Example) -> list[Example]:
    parts = []
    for rank, segment in enumerate(example.video.segments):
        own, features = slice(rank, rank + 1), example.features
        if features is not None:
            rows = features.temporal[slice(*features.spans[rank])]
            features = VideoFeatures(features.regions[own], features.frame_graphs[own], rows, ((0, len(rows)),))
        language = None if example.language is None else example.language[own]
        parts.append(Example(replace(example.video, segments=(segment,)), features, language))
    return parts


def _with_sentences(example: Example, sentences: Sequence[Sentence]) -> Example:
    segment = replace(example.video.segments[0], sentences=tuple(Sentence(s.text, s.tokens) for s in sentences))
    language = example.language
    if language is not None and len(language[0]) < len(sentences):  # The oracle's candidates all come of one graph.
        language = [list(language[0][:1]) * len(sentences)]
    return Example(replace(example.video, segments=(segment,)), example.features, language)


def _join(frames: Sequence[Told]) -> Told:
    if len(frames) == 1:
        return frames[0]
    seen = [told.seen for told in frames if told.seen is not None]
    proposals = Proposals(
        np.concatenate([own.proposals.frames + frame for frame, own in enumerate(seen)]),
        np.concatenate([own.proposals.slots for own in seen]),
        np.concatenate([own.proposals.boxes for own in seen]),
    )
    weights = None
    if each := [own.graph_weights for own in seen if own.graph_weights is not None]:
        objects, attributes, relations = (np.concatenate(kind) / len(frames) for kind in zip(*each, strict=True))
        weights = (objects, attributes, relations)
    return Told(
        frames[0].words,
        np.concatenate([told.attention for told in frames], axis=1),
        np.mean([told.selection for told in frames], axis=0),
        Seen(proposals, np.concatenate([own.class_logits for own in seen]), weights),
        float(np.mean([told.log_probability for told in frames])),
    )
