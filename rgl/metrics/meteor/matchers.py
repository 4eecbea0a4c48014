"""METEOR's four matchers: exact, stem, synonym and paraphrase."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, permutations
from typing import NamedTuple

from rgl.metrics.meteor.tables import MeteorWords, WordTables

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)


class WordMatch(NamedTuple):
    """The candidate's words [start, end), which the matcher `kind` pairs with some of the reference's."""

    kind: int
    start: int
    end: int
    reference_start: int
    reference_end: int


@dataclass(frozen=True)
class IndexedSentence:
    """A sentence, with the places of everything in it that can be matched.

    Attributes:
        words: Its normalized words.
        places: Where each of its words is.
        phrases: Where each of its phrases that the paraphrase table knows starts.
        spans: (start, end, the phrase's paraphrases) for each of its phrases that has some, from left to right.
    """

    words: MeteorWords
    places: dict[str, list[int]]
    phrases: dict[MeteorWords, list[int]]
    spans: list[tuple[int, int, Mapping[MeteorWords, int]]]


class WordMatcher:
    """Lists every possible match between two sentences whose words are in `vocabulary`."""

    def __init__(
        self, vocabulary: Iterable[str], tables: WordTables, paraphrases: Mapping[MeteorWords, list[MeteorWords]]
    ) -> None:
        self._related = _related_words(vocabulary, tables)
        # For each phrase, the rank of each of its paraphrases in the table.
        self._paraphrases = {phrase: dict(zip(others, count())) for phrase, others in paraphrases.items()}
        phrases = set(paraphrases).union(*paraphrases.values())
        self._prefixes = {phrase[:end] for phrase in phrases for end in range(1, len(phrase) + 1)}

    def index(self, words: MeteorWords) -> IndexedSentence:
        """Look up a sentence's words and phrases, once for all the sentences that it is compared with."""
        sentence = IndexedSentence(words, {}, {}, [])
        for start, word in enumerate(words):
            sentence.places.setdefault(word, []).append(start)
            for end in range(start + 1, len(words) + 1):
                if (phrase := words[start:end]) not in self._prefixes:
                    break
                sentence.phrases.setdefault(phrase, []).append(start)
                if phrase in self._paraphrases:
                    sentence.spans.append((start, end, self._paraphrases[phrase]))
        return sentence

    def matches(self, candidate: IndexedSentence, reference: IndexedSentence) -> list[list[WordMatch]]:
        """For each word of the reference, the matches that start at it. Their order decides ties in the alignment."""
        found = [self._word_matches(candidate, word, place) for place, word in enumerate(reference.words)]
        if candidate.words == reference.words:
            return [[match for match in matches if match.kind == EXACT] for matches in found]
        # The table is not symmetric, so the phrases of both sentences are looked up.
        for start, end, at, until in _paraphrased(reference, candidate):
            found[start].append(WordMatch(PARAPHRASE, at, until, start, end))
        for start, end, at, until in _paraphrased(candidate, reference):
            found[at].append(WordMatch(PARAPHRASE, start, end, at, until))
        return found

    def _word_matches(self, candidate: IndexedSentence, word: str, place: int) -> list[WordMatch]:
        related = self._related[word]
        return sorted(
            WordMatch(kind, at, at + 1, place, place + 1)
            for other in related.keys() & candidate.places.keys()
            for kind in related[other]
            for at in candidate.places[other]
        )


def _related_words(vocabulary: Iterable[str], tables: WordTables) -> dict[str, dict[str, set[int]]]:
    """For each word, the words that it matches, and by which matchers. Two words may share both a stem and a sense."""
    # The package's `stemmer()` would prefer PyStemmer, which may hold a later version of the algorithm.
    from snowballstemmer.english_stemmer import EnglishStemmer

    stem = EnglishStemmer().stemWord
    related = {word: {word: {EXACT}} for word in vocabulary}
    groups = defaultdict(list)
    for word in related:
        groups[STEM, stem(word)].append(word)
        for sense in tables.senses(word):
            groups[SYNONYM, sense].append(word)
    for (kind, _), words in groups.items():
        for word, other in permutations(words, 2):
            related[word].setdefault(other, set()).add(kind)
    return related


def _paraphrased(sentence: IndexedSentence, other: IndexedSentence) -> Iterator[tuple[int, int, int, int]]:
    """The start and end of each phrase of `sentence`, and those of each of its paraphrases in `other`."""
    for start, end, ranks in sentence.spans:
        if shared := ranks.keys() & other.phrases.keys():
            for phrase in sorted(shared, key=ranks.__getitem__):
                yield from ((start, end, at, at + len(phrase)) for at in other.phrases[phrase])
