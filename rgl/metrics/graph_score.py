"""GraphF and SoftGraphF: F-scores of a sentence's scene graph against those of its references."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from rgl.core.progress import track
from rgl.metrics.scores import f1, ratio

# (object), (object, attribute) or (subject, predicate, object).
GraphTuple = tuple[str, ...]

_ITEMS_AT_ONCE = 2000
# A relation that ends in one of these means the same with its subject and object swapped.
_SYMMETRIC = ("next to", "beside", "near", "alongside", "close to", "adjacent to", "across from", "opposite")


def graph_scores(items: Sequence[Sequence[str]], device: str | None = None) -> dict[str, list[float]]:
    """GraphF and SoftGraphF of each (candidate, references...)."""
    from graph_builders import parse  # spaCy imports torch.

    sentences = list(dict.fromkeys(sentence for item in items for sentence in item))
    tuples = {sentence: graph.tuples() for sentence, graph in zip(sentences, parse(sentences), strict=True)}
    distinct = list(dict.fromkeys(map(tuple, items)))
    scores = {
        "GraphF": [_graph_f(*_sides(item, tuples)) for item in distinct],
        "SoftGraphF": list(_soft_scores(distinct, tuples, device)),
    }
    places = {item: place for place, item in enumerate(distinct)}
    return {name: [values[places[tuple(item)]] for item in items] for name, values in scores.items()}


def _sides(item: Sequence[str], tuples: Mapping[str, set[GraphTuple]]) -> tuple[set[GraphTuple], set[GraphTuple]]:
    """The candidate's tuples, and those of all its references together."""
    return tuples[item[0]], set().union(*(tuples[reference] for reference in item[1:]))


def _graph_f(said: set[GraphTuple], true: set[GraphTuple]) -> float:
    return float(ratio(2 * len(said & true), len(said) + len(true)))


def _soft_scores(
    items: Sequence[Sequence[str]], tuples: Mapping[str, set[GraphTuple]], device: str | None
) -> Iterator[float]:
    """The mean of two agreements: that of the tuples, and that of the sentences, which keep what the parser drops."""
    from rgl.graphs import LabelEmbedder

    starts = range(0, len(items), _ITEMS_AT_ONCE)
    for start in track(starts, "SoftGraphF", len(starts)):
        part = items[start : start + _ITEMS_AT_ONCE]
        sentences = {sentence for item in part for sentence in item}
        phrases = {text for said in sentences for fact in tuples[said] for text in (_phrase(fact), fact[0], fact[-1])}
        texts = sorted(sentences | phrases)
        # A new embedder for each part, because it keeps every vector that it has made. The model is loaded once.
        vectors = dict(zip(texts, LabelEmbedder(device=device)(texts).numpy(), strict=True))
        for item in part:
            yield (_soft_f(*_sides(item, tuples), vectors) + _sentence_cosine(item, vectors)) / 2


def _phrase(fact: GraphTuple) -> str:
    """A tuple in the order of English: "dog", "brown dog" or "dog chase cat"."""
    return " ".join(reversed(fact) if len(fact) == 2 else fact)


def _soft_f(said: Collection[GraphTuple], true: Collection[GraphTuple], vectors: Mapping[str, np.ndarray]) -> float:
    """The F1 in which each tuple of either side earns its cosine with the closest tuple of the other."""
    if not said or not true:
        return 0.0
    ours, theirs = sorted(said), sorted(true)
    cosines = _cosines(list(map(_phrase, ours)), list(map(_phrase, theirs)), vectors)
    credit = cosines * (1 - _reversal(ours, theirs, vectors))
    precision = credit[np.arange(len(ours)), cosines.argmax(axis=1)].mean()
    recall = credit[cosines.argmax(axis=0), np.arange(len(theirs))].mean()
    return float(f1(precision, recall))


def _reversal(said: Sequence[GraphTuple], true: Sequence[GraphTuple], vectors: Mapping[str, np.ndarray]) -> np.ndarray:
    """How far each pair of relations [said, true] has its roles swapped, which a text model hardly notices.

    It is 0 where subjects and objects match at least as well straight as crossed, and 1 where they are equal crossed.
    """

    def ends(ours: int, theirs: int) -> np.ndarray:
        return _cosines([fact[ours] for fact in said], [fact[theirs] for fact in true], vectors)

    straight, crossed = (ends(0, 0) + ends(-1, -1)) / 2, (ends(0, -1) + ends(-1, 0)) / 2
    rows, columns = ([len(fact) == 3 and not fact[1].endswith(_SYMMETRIC) for fact in side] for side in (said, true))
    # The floor keeps rounding errors from counting where all four ends are one word, as in "dog chase dog".
    return np.outer(rows, columns) * np.maximum(crossed - straight, 0) / np.maximum(1 - straight, 0.01)


def _sentence_cosine(item: Sequence[str], vectors: Mapping[str, np.ndarray]) -> float:
    """The cosine of the candidate with the mean of its references. A candidate with no word has 0."""
    if not any(map(str.isalnum, item[0])):
        return 0.0
    centre = np.sum([vectors[reference] for reference in item[1:]], axis=0)
    return float(np.clip(ratio(vectors[item[0]] @ centre, np.linalg.norm(centre)), 0, 1))


def _cosines(ours: Sequence[str], theirs: Sequence[str], vectors: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.clip(np.array([vectors[text] for text in ours]) @ np.array([vectors[text] for text in theirs]).T, 0, 1)
