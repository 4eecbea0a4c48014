"""Drafts become records: what has one meaning is repaired and counted, and the rest is refused."""

from collections import Counter
from pathlib import Path

from graph_builders.scene_graph import Box
from rgl.captions import MAX_SEGMENTS, MAX_TOKENS, CaptionRecord, tokenize
from rgl.captions.tokens import plain_text
from rgl.core.errors import InputError
from rgl.data.datasets.drafts import Draft
from rgl.data.records import FrameBox, Mention, Segment, Sentence, Video

# Times are written to a hundredth of a second, or to a frame. An end that is late by so little is not worth a word.
_ROUNDING = 0.05


class Repairs:
    """Counts the repairs that are made to annotation, and keeps the first place of each kind.

    Example:
        >>> from rgl.data.datasets.repairs import Repairs
        >>> repairs = Repairs()
        >>> repairs.add("blank sentences, left out", "a.csv, line 2")
        >>> repairs.lines()
        ['blank sentences, left out: 1 (first: a.csv, line 2)']
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, kind: str, place: str) -> None:
        """Count one repair.

        Args:
            kind: The things, in the plural, and what was done with them.
            place: Where this one is.
        """
        self.counts[kind] += 1
        self._first.setdefault(kind, place)

    def lines(self) -> list[str]:
        """Summarise the repairs.

        Returns:
            One line for each kind.
        """
        return [f"{kind}: {count:,} (first: {self._first[kind]})" for kind, count in self.counts.items()]


def repair(draft: Draft, duration: float, size: tuple[int, int], repairs: Repairs, path: Path | None = None) -> Video:
    """The record of a video that lasts `duration` (0 if unknown) and whose boxes are in a frame of `size`."""
    if len(draft.segments) > MAX_SEGMENTS:
        place = draft.segments[MAX_SEGMENTS].place
        raise InputError(f"{place}: the video has more than {MAX_SEGMENTS:,} segments; cut it into parts")
    segments = [
        Segment(segment.segment or "", *_span(segment, duration, repairs), _sentences(segment, size, repairs))
        for segment in draft.segments
    ]
    ordered = sorted(segments, key=lambda segment: segment.start)
    if ordered != segments:
        repairs.add("videos with segments out of order, sorted by start", draft.id)
    duration = duration or max(segment.end for segment in segments)
    return Video(draft.id, draft.split, tuple(ordered), duration, *size, path)


def _span(segment: CaptionRecord, duration: float, repairs: Repairs) -> tuple[float, float]:
    if (segment.start is None) != (segment.end is None):
        repairs.add("rows with one blank time, read as the video's start or end", segment.place)
    start = segment.start or 0.0
    end = max(start, duration) if segment.end is None else segment.end
    if end < start:
        start, end = end, start
        repairs.add("segments that end before they start, times swapped", segment.place)
    if end < 0 or (duration and start > duration + _ROUNDING):
        raise InputError(
            f"{segment.place}: {start:g}-{end:g} s lies outside the video, which lasts {duration:g} s; "
            "correct the times, which are in seconds"
        )
    if start < 0:
        start = 0.0
        repairs.add("segments that start before 0, cut there", segment.place)
    if duration and end > duration:
        if end > duration + _ROUNDING:
            repairs.add("segments that pass the video's end, cut there", segment.place)
        start, end = min(start, duration), duration
    if start == end and segment.end is not None:
        repairs.add("segments of no length, read as one instant", segment.place)
    return start, end


def _sentences(segment: CaptionRecord, size: tuple[int, int], repairs: Repairs) -> tuple[Sentence, ...]:
    if segment.tokens and any(token.strip() for token in segment.tokens):
        sentences = [Sentence(segment.texts[0], segment.tokens, _mentions(segment, size, repairs))]
    else:
        sentences = [Sentence(plain_text(text), tuple(tokenize(text))) for text in segment.texts]
    for sentence in sentences:
        if not sentence.tokens:
            repairs.add("blank sentences, left out", segment.place)
        if len(sentence.tokens) > MAX_TOKENS:
            raise InputError(f"{segment.place}: the sentence has more than {MAX_TOKENS} tokens; divide it")
    return tuple(sentence for sentence in sentences if sentence.tokens)


def _mentions(segment: CaptionRecord, size: tuple[int, int], repairs: Repairs) -> tuple[Mention, ...]:
    tokens = segment.tokens or ()
    labels: dict[int, str] = {}
    boxes: dict[int, list[FrameBox]] = {}
    for word in segment.words:
        index = word.index
        if not 0 <= index < len(tokens):
            places = [place for place, token in enumerate(tokens) if token.lower() == word.label.lower()]
            if len(places) != 1:
                repairs.add("token positions outside the sentence, left out", segment.place)
                continue
            repairs.add("token positions outside the sentence, moved to the one word of that class", segment.place)
            index = places[0]
        if labels.setdefault(index, word.label) != word.label:
            repairs.add("words with two classes, given the first", segment.place)
        known = boxes.setdefault(index, [])
        box = word.box and unit_box(word.box, size, segment.place, repairs)
        if box and FrameBox(word.frame, box) not in known:
            known.append(FrameBox(word.frame, box))
    return tuple(Mention(index, labels[index], tuple(boxes[index])) for index in sorted(labels))


def unit_box(box: Box, size: tuple[int, int], place: str, repairs: Repairs) -> Box | None:
    """A box in pixels as one in 0-1, repaired; None if it is outside the frame."""
    (x1, x2), (y1, y2), (width, height) = sorted(box[::2]), sorted(box[1::2]), size
    if (x1, y1, x2, y2) != box:
        repairs.add("boxes with reversed corners, put in order", place)
    if x2 < 0 or y2 < 0 or x1 > width or y1 > height:
        repairs.add("boxes wholly outside the frame, left out", place)
        return None
    if x1 < 0 or y1 < 0 or x2 > width + 1 or y2 > height + 1:
        repairs.add("boxes partly outside the frame, cut at its edge", place)
    return max(x1 / width, 0.0), max(y1 / height, 0.0), min(x2 / width, 1.0), min(y2 / height, 1.0)
