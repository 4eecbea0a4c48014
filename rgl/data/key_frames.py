"""Choosing a segment's key frames, so that repeated and near-identical frames cost nothing."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from rgl.core.recipe import KeyFrameSettings
from rgl.data.records import FrameBox, KeyFrames, Mention, Segment

_THUMBNAIL = (32, 32)


def choose_key_frames(
    images: Sequence[Image.Image], settings: KeyFrameSettings, annotated: Collection[int] = ()
) -> KeyFrames:
    """Choose which of a segment's sampled frames the networks see.

    Frames that look the same count as one, and the first stands for them all. Of the distinct frames, as many as the
    settings allow are taken, evenly spread. Frames of one flat colour are taken only where there are too few others.

    Args:
        images: The sampled frames, in order.
        settings: How many frames each network may see.
        annotated: Sampled frames to take before all others, as they have boxes to train on.

    Returns:
        The choice.
    """
    thumbnails = np.stack([np.asarray(image.resize(_THUMBNAIL, Image.Resampling.BOX)) / 255 for image in images])
    distinct: list[int] = []
    twins = {}
    for place in sorted(range(len(images)), key=lambda place: place not in annotated):
        same = (other for other in distinct if np.abs(thumbnails[place] - thumbnails[other]).max() <= settings.change)
        twins[place] = next(same, place)
        if twins[place] == place:
            distinct.append(place)
    flat = np.ptp(thumbnails, axis=(1, 2)).max(axis=-1) <= settings.change
    ranks = {place: 0 if place in annotated else 1 + int(flat[place]) for place in distinct}
    kept = _spread(ranks, settings.encoded)
    detected = _spread({place: ranks[place] for place in kept}, settings.detected)
    return KeyFrames(
        samples=tuple(kept),
        detected=tuple(map(kept.index, detected)),
        twins=tuple(kept.index(twins[place]) if twins[place] in kept else None for place in range(len(images))),
    )


def _spread(ranks: dict[int, int], most: int) -> list[int]:
    """Up to `most` places, in order: those of the lowest rank first, and within a rank the middles of equal parts."""
    chosen: list[int] = []
    for rank in sorted(set(ranks.values())):
        places = sorted(place for place in ranks if ranks[place] == rank)
        count = min(most - len(chosen), len(places))
        chosen += [places[int((part + 0.5) * len(places) / count)] for part in range(count)]
    return sorted(chosen)


def annotated_frames(segment: Segment) -> set[int]:
    """The sampled frames on which a segment has boxes."""
    return {box.frame for sentence in segment.sentences for mention in sentence.mentions for box in mention.boxes}


def on_key_frames(segment: Segment, key_frames: KeyFrames) -> Segment:
    """A segment whose boxes count key frames, as its regions do. A box on a frame that is like none is dropped."""

    def moved(mention: Mention) -> Mention:
        boxes = (FrameBox(key, box.box) for box in mention.boxes if (key := key_frames.twins[box.frame]) is not None)
        return replace(mention, boxes=tuple(boxes))

    sentences = (replace(sentence, mentions=tuple(map(moved, sentence.mentions))) for sentence in segment.sentences)
    return replace(segment, sentences=tuple(sentences))
