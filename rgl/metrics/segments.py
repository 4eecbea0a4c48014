"""How the dense protocol pairs predicted segments with the references that they overlap."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rgl.core.errors import InputError
from rgl.metrics.measures import Item
from rgl.metrics.scores import warn
from rgl.metrics.text_inputs import Event

THRESHOLDS = (0.3, 0.5, 0.7, 0.9)
_MOST_EVENTS = 1000  # of a video, as in the official script
_NONSENSE = "qzxjvkwqzxjvk"

# Every overlapping pair is scored, so the work can grow as the product of the two files' sizes. It is counted in
# sentences of ordinary length, beyond one pair for each segment, and limited for each video and for the whole set.
_ORDINARY_CHARACTERS = 100
_MOST_EXTRA_PAIRS = 10_000
_EXTRA_PAIRS_PER_SEGMENT = 5


def pair_segments(
    said: Mapping[str, Sequence[Event]],
    true: Sequence[Mapping[str, Sequence[Event]]],
    ids: Sequence[str],
    names: tuple[str, str],
    *,
    allow_overlap: bool,
) -> tuple[list[Item], np.ndarray]:
    """The items to score, and the corpus of each: a corpus is one of the videos `ids` at one threshold."""
    _check_segments(said, true, names)
    videos = [
        (said.get(video, [])[:_MOST_EVENTS], [event for file in true for event in file.get(video, [])]) for video in ids
    ]
    if not allow_overlap:
        _check_overlap(dict(zip(ids, videos, strict=True)), names)
    items, corpora = [], []
    for place, (events, references) in enumerate(videos):
        for threshold, item in _pairs(events, references):
            items.append(item)
            corpora.append(place * len(THRESHOLDS) + threshold)
    if all(item[1] == _NONSENSE for item in items):
        raise InputError(f"{names[0]}: no segment overlaps a reference by 0.3; give timestamps in seconds")
    return items, np.array(corpora)


def _pairs(events: Sequence[Event], references: Sequence[Event]) -> Iterator[tuple[int, Item]]:
    """A video's items, each with the place of the threshold at which it is scored."""
    overlaps = _temporal_iou(events, references)
    for place, threshold in enumerate(THRESHOLDS):
        matched = overlaps >= threshold
        # The last column stands for the nonsense word, with which a prediction that matches nothing is paired.
        for row, column in np.argwhere(np.column_stack([matched, ~matched.any(axis=1)])).tolist():
            yield place, (events[row].sentence, references[column].sentence if column < len(references) else _NONSENSE)


def _temporal_iou(events: Sequence[Event], references: Sequence[Event]) -> np.ndarray:
    """The IoU [events, references] of their spans."""
    starts, ends = np.array([event.timestamp for event in events]).reshape(-1, 2).T[..., None]
    true_starts, true_ends = np.array([event.timestamp for event in references]).reshape(-1, 2).T
    with np.errstate(all="ignore"):  # A span may be reversed, or longer than the largest float.
        shared = np.minimum(ends, true_ends) - np.maximum(starts, true_starts)
        # The official script's 1e-8 puts an IoU of exactly 0.5 below 0.5.
        union = np.maximum(ends, true_ends) - np.minimum(starts, true_starts) + 1e-8
        return np.where(shared > 0, shared / union, 0.0)


def _check_segments(
    said: Mapping[str, Sequence[Event]], true: Sequence[Mapping[str, Sequence[Event]]], names: tuple[str, str]
) -> None:
    if long := sum(len(events) > _MOST_EVENTS for events in said.values()):
        warn(f"{names[0]}: {long} videos have over {_MOST_EVENTS} segments; only their first {_MOST_EVENTS} are scored")
    for name, files in zip(names, ([said], true), strict=True):
        spans = [event.timestamp for file in files for events in file.values() for event in events]
        if empty := sum(end <= start for start, end in spans):
            warn(f"{name}: {empty} segments do not end after they start; they match nothing, as in the official tool")


def _check_overlap(videos: Mapping[str, tuple[Sequence[Event], Sequence[Event]]], names: tuple[str, str]) -> None:
    """Refuse segments that overlap so much that scoring them would take far longer than the files' sizes suggest."""

    def refusal(pairs: int, where: str) -> InputError:
        return InputError(
            f"{names[0]}: its segments overlap those of {names[1]} in {pairs:,} pairs {where}, too many to score "
            "quickly; check that each segment has its own timestamps, or pass --allow-overlap to score them all"
        )

    all_pairs, all_extra, allowed = 0, 0.0, float(_MOST_EXTRA_PAIRS)
    for video, (events, references) in videos.items():
        matched = _temporal_iou(events, references) >= THRESHOLDS[0]
        sizes = np.maximum([len(event.sentence) / _ORDINARY_CHARACTERS for event in (*events, *references)], 1)
        uses = np.concatenate([matched.sum(axis=1), matched.sum(axis=0)])
        pairs, extra = int(uses.sum()) // 2, float(sizes @ np.maximum(uses / 2 - 1, 0))
        if extra > _MOST_EXTRA_PAIRS:
            raise refusal(pairs, f"in the video {video!r}")
        all_pairs, all_extra = all_pairs + pairs, all_extra + extra
        allowed += _EXTRA_PAIRS_PER_SEGMENT * sizes.sum()
    if all_extra > allowed:
        raise refusal(all_pairs, f"over {len(videos)} videos")
