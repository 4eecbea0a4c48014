"""Where the noun phrase of an object word starts."""

from collections.abc import Collection, Sequence

_NUMBERS = "one two three four five six seven eight nine ten several many both"
_DETERMINERS = frozenset(f"a an the this these those his her its their my your our another some {_NUMBERS}".split())
_PREPOSITIONS = "of in on at to by with from for into onto over under near next behind beside above below inside"
_NO_MODIFIERS = frozenset(f"is are was were has have as that who while {_PREPOSITIONS}".split())
_MOST_MODIFIERS = 4


def phrase_start(words: Sequence[str], head: int, heads: Collection[int], start: int | None = None) -> int:
    """Where the noun phrase of `words[head]` starts: at its determiner, or else at `start`, where a parser gave one.

    It needs no parser itself, so that a run describes a file without loading one.
    """
    start = head if start is None else start
    for place in range(start, max(start - _MOST_MODIFIERS - 2, -1), -1):
        if words[place].lower() in _DETERMINERS:
            return place
        if place < start and (place in heads or words[place].lower() in _NO_MODIFIERS):
            break
    return start
