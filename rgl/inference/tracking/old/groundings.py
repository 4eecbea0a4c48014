"""A described segment's words, tied to the nodes that the tracker found for them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graph_builders.frames import Detector
from graph_builders.frames.boxes import box_iou
from rgl.inference.description import Grounding, SegmentDescription
from rgl.inference.phrases import Phrase
from rgl.inference.tracking.old.tracker import Mention
from rgl.inference.tracking.old.windows import WindowReader

_ROUNDING = 1e-3


def in_detector_words(
    phrases: Sequence[Phrase], segment: SegmentDescription, detector: Detector, reader: WindowReader
) -> list[Phrase]:
    """A detector with fixed labels may know "person" and not "man". Such a word is tracked by the label of its box."""
    translated = list(phrases)
    for place, grounding in enumerate(segment.groundings if tuple(detector.labels) != tuple(detector.classes) else ()):
        regions = reader.regions_at(grounding.time)
        if len(regions.boxes) and not detector.match(regions, [phrases[place].head]).any():
            box = np.divide([grounding.box], reader.frame_size * 2)
            label = detector.labels[regions.labels[box_iou(box, regions.boxes).argmax()]]
            translated[place] = replace(phrases[place], head=label, text=label)
    return translated


def with_tracks(
    segment: SegmentDescription, mentions: Sequence[Mention | None], times: Sequence[float], rescore: bool
) -> SegmentDescription:
    """Give each grounding its id and track, and a box from that track. A word that has no track is left out.

    Args:
        segment: The segment.
        mentions: One for each of its groundings.
        times: The time of each frame of the video.
        rescore: Whether a word takes the tracker's score for its box. The grounder's probability is kept instead.
    """
    shown = (np.searchsorted(times, np.add(segment.times, _ROUNDING), "right") - 1).clip(min=0).tolist()
    pairs = zip(segment.groundings, mentions, strict=True)
    tracked = (_tracked(segment, shown, word, own, rescore) for word, own in pairs if own)
    return replace(segment, groundings=tuple(tracked))


def _tracked(
    segment: SegmentDescription, shown: list[int], grounding: Grounding, mention: Mention, rescore: bool
) -> Grounding:
    """The box is that of the key frame with the best score, which is one of the segment's own frames if possible."""
    node, scores = mention.node, mention.scores
    best = max(scores, key=lambda frame: (scores[frame] > 0, frame in shown, scores[frame]))
    point = next(point for point in node.track if point.frame == best)
    place = int(np.abs(np.subtract(shown, best)).argmin())
    time = segment.times[place] if best in shown else point.time
    score, members = scores[best] if rescore else grounding.score, grounding.members if time == grounding.time else ()
    return replace(
        grounding, time=time, box=point.box, score=score, frame=place, id=node.id, track=node.track, members=members
    )
