"""ROUGE-L (Lin 2004), as the COCO caption tools define it."""

from collections.abc import Sequence

_BETA = 1.2


def rouge_l(candidate: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """The F-score of the best precision and the best recall, which two different references may give."""
    places: dict[str, int] = {}
    for place, token in enumerate(candidate):
        places[token] = places.get(token, 0) | 1 << place
    common = [_longest_common(places, len(candidate), reference) for reference in references]
    if not any(common):
        return 0.0
    precision = max(common) / len(candidate)
    recall = max(length / len(reference) for length, reference in zip(common, references, strict=True) if length)
    return (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)


def _longest_common(places: dict[str, int], length: int, reference: Sequence[str]) -> int:
    """The longest common subsequence's length. A row of its table is one integer, with a 0 bit where it steps up."""
    row = full = (1 << length) - 1
    for mask in filter(None, map(places.get, reference)):
        matched = row & mask
        row = ((row + matched) | (row - matched)) & full
    return length - row.bit_count()
