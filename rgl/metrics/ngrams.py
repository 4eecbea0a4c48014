"""BLEU (Papineni 2002) and CIDEr-D (Vedantam 2015), from one count of the n-grams of all items at once."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, count

import numpy as np

from rgl.core.errors import InputError
from rgl.metrics.scores import ratio

ORDERS = 4
_SIGMA = 6.0

Tokens = Sequence[Hashable]


def ngrams(tokens: Tokens, order: int) -> Iterator[tuple[Hashable, ...]]:
    return zip(*(tokens[start:] for start in range(order)), strict=False)


def ngram_statistics(items: Sequence[Sequence[Tokens]], corpora: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's BLEU counts [items, 10], which `bleu` reads, and its CIDEr-D [items].

    An item is a candidate followed by its references. `corpora` numbers the corpus of each: CIDEr-D's document
    frequencies are counted within a corpus.
    """
    sizes = np.array([len(item) for item in items])
    item_of = np.repeat(np.arange(len(items)), sizes)
    candidates = np.cumsum(sizes) - sizes
    is_reference = np.ones(len(item_of), dtype=bool)
    is_reference[candidates] = False
    sentences = list(chain.from_iterable(items))
    lengths = np.array([len(sentence) for sentence in sentences])
    log_corpus_size = np.log(np.bincount(corpora)[corpora])

    matches, similarity = [], np.zeros(len(sentences))
    for sentence, gram, times in _count(sentences, lengths, corpora[item_of]):
        # A slot is one n-gram in one item.
        item, from_reference = item_of[sentence], is_reference[sentence]
        _, first, slot = np.unique(gram * len(items) + item, return_index=True, return_inverse=True)
        said = np.bincount(slot, times * ~from_reference)
        allowed = np.zeros(len(first))
        np.maximum.at(allowed, slot, times * from_reference)
        matches.append(np.bincount(item[first], np.minimum(said, allowed), len(items)))

        documents = np.bincount(gram[first], allowed > 0)
        idf = log_corpus_size[item] - np.log(np.maximum(documents[gram], 1))
        norms = np.sqrt(np.bincount(sentence, (times * idf) ** 2, len(sentences)))
        overlap = np.bincount(sentence, np.minimum(said[slot], times) * times * idf**2, len(sentences))
        similarity += ratio(overlap, norms * norms[candidates][item_of])

    gaps = lengths - lengths[candidates][item_of]
    cider = np.bincount(item_of, _cider(similarity, gaps) * is_reference) / (sizes - 1)
    # The closest reference length; of two as close, the shorter.
    distance = np.where(is_reference, np.abs(gaps + 0.25), np.inf)
    closest = lengths[np.lexsort((distance, item_of))[candidates]]
    tried = [np.maximum(lengths[candidates] - order, 0) for order in range(ORDERS)]
    return np.column_stack([*matches, *tried, lengths[candidates], closest]), cider


def consensus(items: Sequence[Sequence[Tokens]]) -> list[np.ndarray]:
    """For each item's sentences, how well its other sentences agree with each: their plain CIDEr, up to a factor."""
    sizes = [len(item) for item in items]
    sentences, item_of = list(chain.from_iterable(items)), np.repeat(np.arange(len(items)), sizes)
    lengths, agreement = np.array([len(sentence) for sentence in sentences], int), np.zeros(len(sentences))
    for sentence, gram, times in _count(sentences, lengths, np.zeros(len(sentences), int)):
        _, first, slot = np.unique(gram * len(items) + item_of[sentence], return_index=True, return_inverse=True)
        weights = times * np.log(len(items) / np.bincount(gram[first])[gram])
        weights = ratio(weights, np.sqrt(np.bincount(sentence, weights**2))[sentence])
        agreement += np.bincount(sentence, weights * (np.bincount(slot, weights)[slot] - weights), len(sentences))
    return np.split(agreement, np.cumsum(sizes)[:-1])


def _count(
    sentences: Sequence[Tokens], lengths: np.ndarray, corpora: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each order: (sentence, n-gram, times). One n-gram has another number in each corpus."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(sentences)), np.int64)
    sentence_of = np.repeat(np.arange(len(sentences)), lengths)
    ends = np.cumsum(lengths)[sentence_of]
    starts, grams = np.arange(len(words)), corpora[sentence_of].astype(np.int64)
    for last in range(ORDERS):
        fits = starts + last < ends[starts]
        starts = starts[fits]
        grams = np.unique(grams[fits] * len(numbers) + words[starts + last], return_inverse=True)[1]
        pairs, times = np.unique(grams * len(sentences) + sentence_of[starts], return_counts=True)
        yield pairs % len(sentences), pairs // len(sentences), times.astype(float)


def _cider(similarity: np.ndarray, length_gaps: np.ndarray) -> np.ndarray:
    """CIDEr-D against one reference, from the clipped cosines summed over the orders."""
    return 10 * similarity / ORDERS * np.exp(-(length_gaps**2) / (2 * _SIGMA**2))


def bleu(counts: np.ndarray) -> dict[str, np.ndarray]:
    """BLEU-1 to 4 from a corpus's summed counts [..., 10]."""
    # The COCO tools' constants. In a small corpus with no 4-gram match they show in the score.
    tiny, small = 1e-15, 1e-9
    precisions = np.cumprod((counts[..., :ORDERS] + tiny) / (counts[..., ORDERS : 2 * ORDERS] + small), axis=-1)
    brevity = np.exp(np.minimum(0, 1 - (counts[..., -1] + small) / (counts[..., -2] + tiny)))
    return {f"BLEU-{n}": brevity * precisions[..., n - 1] ** (1 / n) for n in range(1, ORDERS + 1)}


_Vector = list[dict[tuple[Hashable, ...], float]]


class CiderD:
    """CIDEr-D with document frequencies fixed from a corpus: the reward of self-critical training.

    Tokens are words or word numbers, and are used as they are.

    Args:
        corpus: For each training item, its reference sentences, each a list of tokens.

    Example:
        >>> from rgl.metrics import CiderD
        >>> dog, cat = "a dog runs home".split(), "a cat sits down".split()
        >>> CiderD([[dog], [cat]]).score([dog, cat], [[dog], [dog]]).round(2).tolist()
        [10.0, 0.0]
    """

    def __init__(self, corpus: Iterable[Sequence[Tokens]]) -> None:
        documents: Counter[tuple[Hashable, ...]] = Counter()
        items = 0
        for references in corpus:
            items += 1
            sentences = [_listed(tokens) for tokens in references]
            documents.update({g for tokens in sentences for n in range(1, ORDERS + 1) for g in ngrams(tokens, n)})
        if items < 2:
            raise InputError("CIDEr-D is always 0 with document frequencies from one item; give the training split")
        self._rarest = math.log(items)
        # Most n-grams occur once, and weigh as much as unseen ones: leaving them out saves most of the memory.
        self._idf = {gram: self._rarest - math.log(times) for gram, times in documents.items() if times > 1}

    def score(self, candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> np.ndarray:
        """Score each candidate against its own references.

        Args:
            candidates: The sentences to score, each a list of tokens.
            references: For each candidate, one or more reference sentences, each a list of tokens.

        Returns:
            The scores [candidates], from 0 to 10. Papers print them ×100.
        """
        if len(candidates) != len(references) or not all(len(sentences) for sentences in references):
            raise InputError("CIDEr-D needs a list of one or more references for each candidate")
        vectors: dict[tuple[Hashable, ...], tuple[_Vector, list[float]]] = {}

        def vector(tokens: Tokens) -> tuple[_Vector, list[float]]:
            if (key := _listed(tokens)) not in vectors:
                vectors[key] = self._weigh(key)
            return vectors[key]

        similarity, gaps, owners = [], [], []
        for place, (candidate, sentences) in enumerate(zip(candidates, references, strict=True)):
            said = vector(candidate)
            for reference in sentences:
                similarity.append(_clipped_cosines(*said, *vector(reference)))
                gaps.append(len(candidate) - len(reference))
                owners.append(place)
        owner = np.array(owners, dtype=int)
        return np.bincount(owner, _cider(np.array(similarity), np.array(gaps))) / np.bincount(owner)

    def _weigh(self, tokens: Tokens) -> tuple[_Vector, list[float]]:
        weights = [
            {gram: times * self._idf.get(gram, self._rarest) for gram, times in Counter(ngrams(tokens, n)).items()}
            for n in range(1, ORDERS + 1)
        ]
        return weights, [math.hypot(*order.values()) for order in weights]


def _listed(tokens: Tokens) -> tuple[Hashable, ...]:
    if isinstance(tokens, str):
        raise InputError(f"CIDEr-D was given the string {tokens[:40]!r} as a sentence; give a list of tokens")
    # A tensor's elements hash by identity, and would never match.
    return tuple(tokens.tolist() if hasattr(tokens, "tolist") else tokens)


def _clipped_cosines(said: _Vector, said_norms: list[float], true: _Vector, true_norms: list[float]) -> float:
    return sum(
        sum(min(ours[gram], theirs[gram]) * theirs[gram] for gram in ours.keys() & theirs.keys()) / (a * b)
        for ours, a, theirs, b in zip(said, said_norms, true, true_norms, strict=True)
        if a and b
    )
