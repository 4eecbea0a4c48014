"""Choosing among the possible matches, by beam search along the reference.

The paper asks for an alignment in which no word is covered twice, and then, in order of importance: the most words
covered, the fewest chunks (runs of matches that are contiguous in both sentences), and the smallest distance between
the places of matched words. Published scores come from the Java program, which departs from that in two ways that
are followed here: see `_coverage` and `_extend`.
"""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from rgl.metrics.meteor.matchers import EXACT, WordMatch

_BEAM = 40
# A cost is one integer that orders alignments by all three criteria. A word of distance costs 1.
_CHUNK, _COVERED_WORD = 1 << 40, -(1 << 60)
_NO_CHUNK = -1

# A partial alignment: its cost; a bit for each candidate word that it covers; the candidate's place at which its open
# chunk would continue; the reference's place after its last match; and its matches, as nested (last, earlier) pairs.
_Path = tuple[int, int, int, int, Any]


def align(matches: Sequence[Sequence[WordMatch]]) -> list[WordMatch]:
    """The chosen matches, in the reference's order, from those that start at each of its words."""
    certain = _uncontested(matches)
    paths: list[_Path] = [(0, 0, _NO_CHUNK, 0, None)]
    for place, options in enumerate(matches):
        paths = _extend(paths, place, options, may_skip=place not in certain)
        paths.sort(key=itemgetter(0))
        del paths[_BEAM:]
    trail = min(paths, key=lambda path: path[0] + _CHUNK * (path[2] != _NO_CHUNK))[-1]
    chosen = []
    while trail:
        match, trail = trail
        chosen.append(match)
    return chosen[::-1]


def _uncontested(matches: Sequence[Sequence[WordMatch]]) -> set[int]:
    """The reference's places whose only match shares no word with another. Every alignment has those matches."""
    flat = [match for options in matches for match in options]
    ours = Counter([at for match in flat for at in range(match.start, match.end)])
    theirs = Counter([at for match in flat for at in range(match.reference_start, match.reference_end)])
    return {
        match.reference_start
        for match in (options[0] for options in matches if len(options) == 1)
        if all(ours[at] == 1 for at in range(match.start, match.end))
        and all(theirs[at] == 1 for at in range(match.reference_start, match.reference_end))
    }


def _coverage(match: WordMatch) -> int:
    """The words that a match counts as covering. An inexact one counts half of each side, rounded down.

    So a contested match of one word by stem or synonym is kept only where it adds no chunk.
    """
    lengths = match.end - match.start, match.reference_end - match.reference_start
    return sum(lengths) if match.kind == EXACT else lengths[0] // 2 + lengths[1] // 2


def _extend(paths: Sequence[_Path], place: int, options: Sequence[WordMatch], *, may_skip: bool) -> list[_Path]:
    """Each path with each match that it can take at the reference's `place`, and then with none.

    The distance of a match is charged not to the path that takes it, but to those that pass over it.
    """
    steps = [
        (_COVERED_WORD * _coverage(m), (1 << m.end) - (1 << m.start), m.start, m.end, abs(m.start - place), m)
        for m in options
    ]
    extended = []
    for path in paths:
        cost, covered, chunk_end, reference_end, trail = path
        if place < reference_end:
            extended.append(path)
            continue
        closing = 0 if chunk_end == _NO_CHUNK else _CHUNK
        for gain, words, start, end, distance, match in steps:
            if not covered & words:
                total = cost + gain if start == chunk_end else cost + gain + closing
                extended.append((total, covered | words, end, match.reference_end, (match, trail)))
                cost += distance
        if may_skip:
            extended.append((cost + closing, covered, _NO_CHUNK, reference_end, trail))
    return extended
