"""A sentence's object words, and the colours that tie them to their boxes in every output."""

import re
from itertools import cycle
from typing import NamedTuple

from rgl.inference.description import SegmentDescription

# Light enough for dark text to be read on them, and to be seen on a dark frame.
_COLOURS = ("#ffc53d", "#4ccbf5", "#ff8fb8", "#6fdc8c", "#c0a5ff", "#ff9f5a", "#5fe0d0", "#d4e157")
ABSENT_COLOUR = "#ff7b72"
_PUNCTUATION = '.,;:!?"()“”'


class SentencePiece(NamedTuple):
    """A stretch of a sentence, and its place in the segment's words if it is one."""

    text: str
    word: int | None = None


def bare(word: str) -> str:
    """A word without the punctuation around it."""
    return word.strip(_PUNCTUATION) or word


def object_colour(number: int) -> str:
    """The colour of the tracked object with this id."""
    return _COLOURS[(number - 1) % len(_COLOURS)]


def word_colours(segment: SegmentDescription) -> dict[int, str]:
    """A colour for the place of each grounded word: its tracked object's, or else one that the sentence has free."""
    colours = {word.index: object_colour(word.id) for word in segment.groundings if word.id is not None}
    free = cycle([colour for colour in _COLOURS if colour not in colours.values()] or _COLOURS)
    places = sorted({grounding.index for grounding in segment.groundings})
    return {place: colours.get(place) or next(free) for place in places}


def is_placed_by_run(segment: SegmentDescription) -> bool:
    """Whether a run placed the words itself, so that their scores are shares of its attention and not probabilities."""
    return bool(segment.selection or segment.graphs) and not segment.absent


def pieces(segment: SegmentDescription) -> list[SentencePiece]:
    """The sentence as it is written, cut at its words. Where the words are not all in it, they stand in for it."""
    named = {found.index: found.word for found in segment.groundings}
    named |= {absence.index: absence.word for absence in segment.absent}
    words = dict(enumerate(segment.words)) or named
    text, found, place = segment.sentence, [], 0
    for index, word in sorted(words.items()):
        match = re.compile(re.escape(bare(word)), re.IGNORECASE).search(text, place)
        if match is None:
            spaced = [(SentencePiece(" "), SentencePiece(other, at)) for at, other in words.items()]
            return [piece for pair in spaced for piece in pair][1:]
        found += [SentencePiece(text[place : match.start()]), SentencePiece(match[0], index)]
        place = match.end()
    return [piece for piece in (*found, SentencePiece(text[place:])) if piece.text]


def frame_times(segment: SegmentDescription) -> list[float]:
    """The times of the frames to show: those that the model saw, or at the least those with a box."""
    times = segment.times or sorted({grounding.time for grounding in segment.groundings})
    return list(times) or [(segment.start + segment.end) / 2]


def frame_of(segment: SegmentDescription, time: float) -> int:
    """The place in `frame_times` of the frame nearest to `time`."""
    times = frame_times(segment)
    return min(range(len(times)), key=lambda frame: abs(times[frame] - time))
