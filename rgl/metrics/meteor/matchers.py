"""METEOR's four matchers: exact, stem, synonym and paraphrase."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from rgl.metrics.meteor.tables import Words, WordTables

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)


class Match(NamedTuple):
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
        stems: The places of the words with each stem.
        senses: The places of the words in each WordNet synonym set.
        phrases: Where each of its phrases that the paraphrase table knows starts.
        paraphrases: (start, end, paraphrase) for each paraphrase of each of its phrases.
    """

    words: Words
    stems: dict[str, list[int]]
    senses: dict[str, list[int]]
    phrases: dict[Words, list[int]]
    paraphrases: list[tuple[int, int, Words]]


class Matcher:
    """Lists every possible match between two sentences."""

    def __init__(self, tables: WordTables, paraphrases: Mapping[Words, list[Words]]) -> None:
        # The package's `stemmer()` would prefer PyStemmer, which may hold a later version of the algorithm.
        from snowballstemmer.english_stemmer import EnglishStemmer

        self._stem, self._senses = cache(EnglishStemmer().stemWord), cache(tables.senses)
        self._paraphrases = paraphrases
        phrases = set(paraphrases).union(*paraphrases.values())
        self._prefixes = {phrase[:end] for phrase in phrases for end in range(1, len(phrase) + 1)}

    def index(self, words: Words) -> IndexedSentence:
        """Look up a sentence's words and phrases, once for all the sentences that it is compared with."""
        sentence = IndexedSentence(words, defaultdict(list), defaultdict(list), defaultdict(list), [])
        for start, word in enumerate(words):
            sentence.stems[self._stem(word)].append(start)
            for sense in self._senses(word):
                sentence.senses[sense].append(start)
            for end in range(start + 1, len(words) + 1):
                if (phrase := words[start:end]) not in self._prefixes:
                    break
                sentence.phrases[phrase].append(start)
                sentence.paraphrases.extend([(start, end, other) for other in self._paraphrases.get(phrase, ())])
        return sentence

    def matches(self, candidate: IndexedSentence, reference: IndexedSentence) -> list[list[Match]]:
        """For each word of the reference, the matches that start at it. Their order decides ties in the alignment."""
        found = [self._word_matches(candidate, word, place) for place, word in enumerate(reference.words)]
        if candidate.words == reference.words:
            return [[match for match in matches if match.kind == EXACT] for matches in found]
        # The table is not symmetric, so the phrases of both sentences are looked up.
        for start, end, phrase in reference.paraphrases:
            for at in candidate.phrases.get(phrase, ()):
                found[start].append(Match(PARAPHRASE, at, at + len(phrase), start, end))
        for start, end, phrase in candidate.paraphrases:
            for at in reference.phrases.get(phrase, ()):
                found[at].append(Match(PARAPHRASE, start, end, at, at + len(phrase)))
        return found

    def _word_matches(self, candidate: IndexedSentence, word: str, place: int) -> list[Match]:
        words, senses = candidate.words, candidate.senses
        pairs = {(EXACT if words[at] == word else STEM, at) for at in candidate.stems.get(self._stem(word), ())}
        for sense in senses.keys() & self._senses(word):
            pairs.update((SYNONYM, at) for at in senses[sense] if words[at] != word)
        return [Match(kind, at, at + 1, place, place + 1) for kind, at in sorted(pairs)]
