"""METEOR's counts of an alignment, and the score that they give."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from rgl.core.errors import InputError
from rgl.core.progress import track
from rgl.metrics.coco_extra import program_folder
from rgl.metrics.meteor.alignment import align
from rgl.metrics.meteor.matchers import WordMatch, WordMatcher
from rgl.metrics.meteor.normalizer import normalize
from rgl.metrics.meteor.tables import MeteorWords, read_paraphrases, read_word_tables
from rgl.metrics.scores import ratio

# The paper's parameters for English, and its weights of exact, stem, synonym and paraphrase matches.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_MATCH_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])

# The counts have the Java program's layout, mostly in (candidate, reference) pairs: words; function words; for each
# matcher, the content words and the function words that it matched; the chunks; and all words matched.
COLUMNS = 23
_WORDS, _FUNCTION_WORDS, _MATCHES, _CHUNKS, _MATCHED = slice(0, 2), slice(2, 4), slice(4, 20), 20, slice(21, 23)
_INDEXED_SENTENCES = 2048
_MOST_EQUAL_WORDS = 200_000


def meteor(counts: np.ndarray) -> dict[str, np.ndarray]:
    """METEOR from the counts [..., 23] of an item, or from their sum over a corpus."""
    words, function_words = counts[..., _WORDS], counts[..., _FUNCTION_WORDS]
    matches = counts[..., _MATCHES].reshape(*counts.shape[:-1], 4, 2, 2)
    matched = np.einsum("...kws,k,w->...s", matches, _MATCH_WEIGHTS, [_DELTA, 1 - _DELTA])
    shares = ratio(matched, _DELTA * (words - function_words) + (1 - _DELTA) * function_words)
    precision, recall = shares[..., 0], shares[..., 1]
    mean = ratio(precision * recall, _ALPHA * precision + (1 - _ALPHA) * recall)
    fragmentation = ratio(counts[..., _CHUNKS], counts[..., _MATCHED].mean(axis=-1))
    return {"METEOR": mean * (1 - _GAMMA * fragmentation**_BETA)}


def without_whole_chunks(counts: np.ndarray) -> np.ndarray:
    """Items' counts [items, 23], with no chunk counted for a sentence that matches whole and in order."""
    counts = counts.copy()
    counts[(counts[:, _MATCHED] == counts[:, _WORDS]).all(axis=1) & (counts[:, _CHUNKS] == 1), _CHUNKS] = 0
    return counts


def meteor_statistics(items: Sequence[Sequence[str]]) -> np.ndarray:
    """The counts [items, 23] of each (candidate, references...) against its best reference."""
    folder = program_folder("meteor")
    tables = read_word_tables(folder)
    words = {text: normalize(text, tables.abbreviations) for text in {text for item in items for text in item}}
    places: dict[tuple[MeteorWords, MeteorWords], int] = {}
    rows = [[places.setdefault((words[item[0]], words[text]), len(places)) for text in item[1:]] for item in items]
    for said, true in places:
        _check_size(said, true)

    matcher = WordMatcher(chain.from_iterable(words.values()), tables, read_paraphrases(folder, words.values()))
    index = lru_cache(maxsize=_INDEXED_SENTENCES)(matcher.index)
    counts = np.zeros((len(places), COLUMNS))
    for place, (said, true) in enumerate(track(places, "METEOR", len(places))):
        counts[place] = _count(said, true, align(matcher.matches(index(said), index(true))), tables.function_words)
    counts = without_whole_chunks(counts)
    scores = meteor(counts)["METEOR"].tolist()
    return counts[[max(row, key=scores.__getitem__) for row in rows]]


def _check_size(candidate: MeteorWords, reference: MeteorWords) -> None:
    """Refuse a pair of texts whose alignment alone would take minutes: the search tries every pair of equal words."""
    if len(candidate) * len(reference) > _MOST_EQUAL_WORDS:
        times = Counter(candidate)
        if sum(times[word] for word in reference) > _MOST_EQUAL_WORDS:
            raise InputError(
                f"the prediction {' '.join(candidate)[:40]!r}... and its reference are too long for METEOR to align "
                f"({len(candidate):,} and {len(reference):,} words); shorten them, or pass --no-coco"
            )


def _count(
    candidate: MeteorWords, reference: MeteorWords, alignment: Sequence[WordMatch], function_words: Collection[str]
) -> list[int]:
    minor = [[word in function_words for word in words] for words in (candidate, reference)]
    matched = [0] * 16
    for kind, start, end, reference_start, reference_end in alignment:
        for side, flags in enumerate((minor[0][start:end], minor[1][reference_start:reference_end])):
            for is_function_word in flags:
                matched[4 * kind + 2 * is_function_word + side] += 1
    joins = sum((a.end, a.reference_end) == (b.start, b.reference_start) for a, b in pairwise(alignment))
    return [*map(len, minor), *map(sum, minor), *matched, len(alignment) - joins, sum(matched[::2]), sum(matched[1::2])]
