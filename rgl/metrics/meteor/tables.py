"""METEOR's English tables, read from the official files that the `coco` extra installs."""

import gzip
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from rgl.core.errors import InputError

MeteorWords = tuple[str, ...]

_BYTES_AT_ONCE = 1 << 20
_LONGEST_PHRASE = 7
_HASH_BITS, _HASH_FACTOR = 24, np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=np.uint64)
# WordNet's rules for finding a base form: those of nouns, then verbs, then adjectives.
_ENDINGS = [
    rule.split(">")
    for rule in (
        *("s>", "ses>s", "xes>x", "zes>z", "ches>ch", "shes>sh", "men>man", "ies>y"),
        *("es>e", "es>", "ed>e", "ed>", "ing>e", "ing>"),
        *("er>", "est>", "er>e", "est>e"),
    )
]


@dataclass(frozen=True)
class WordTables:
    """The tables of single words.

    Attributes:
        function_words: The words that count less than content words.
        abbreviations: For each word that keeps its full stop, whether it does so only before a number.
        synsets: For each word in WordNet, the numbers of its synonym sets, separated by spaces.
        base_forms: For each irregular form, such as "ran", its base forms.
    """

    function_words: frozenset[str]
    abbreviations: Mapping[str, bool]
    synsets: Mapping[str, str]
    base_forms: Mapping[str, list[str]]

    def senses(self, word: str) -> frozenset[str]:
        """The synonym sets of a word and of its base forms."""
        forms = [word, *(self.base_forms.get(word) or [self._regular_base(word)])]
        return frozenset(synset for form in forms for synset in self.synsets.get(form, "").split())

    def _regular_base(self, word: str) -> str:
        if len(word) <= 2 or word.endswith("ss"):
            return word
        guesses = (word.removesuffix(old) + new for old, new in _ENDINGS if word.endswith(old))
        return next((guess for guess in guesses if guess in self.synsets), word)


@lru_cache(maxsize=1)
def read_word_tables(folder: Path) -> WordTables:
    """The tables inside the Java program's archive, which lies in `folder`."""
    path = folder / "meteor-1.5.jar"
    names = "function/english.words", "nonbreaking/english.prefixes", "synonym/english.synsets"
    with _reading(path), zipfile.ZipFile(path) as jar:
        function_words, prefixes, synsets, exceptions = (
            jar.read(name).decode().splitlines() for name in (*names, "synonym/english.exceptions")
        )
    base_forms = defaultdict(list)
    for base, forms in zip(exceptions[::2], exceptions[1::2], strict=True):
        for form in forms.split():
            base_forms[form].append(base)
    return WordTables(
        frozenset(function_words),
        {line.split()[0]: "#NUMERIC_ONLY#" in line for line in prefixes if line.strip() and not line.startswith("#")},
        dict(zip(synsets[::2], synsets[1::2], strict=True)),
        dict(base_forms),
    )


def read_paraphrases(folder: Path, sentences: Collection[MeteorWords]) -> dict[MeteorWords, list[MeteorWords]]:
    """The paraphrases of each phrase, in the table's order, less those that cannot occur in `sentences`.

    The table has five million pairs, and few of them matter to one corpus, so it is filtered as it is read.
    """
    bigrams = {bigram for sentence in sentences for bigram in pairwise(sentence)}
    table = defaultdict(list)
    for line, other in _paraphrase_lines(folder / "data/paraphrase-en.gz", _known_openings(sentences)):
        phrase, paraphrase = tuple(line.decode().split()), tuple(other.decode().split())
        if bigrams.issuperset(pairwise(phrase)) and bigrams.issuperset(pairwise(paraphrase)):
            table[phrase].append(paraphrase)
    return dict(table)


def _known_openings(sentences: Collection[MeteorWords]) -> np.ndarray:
    """A hash set, as an array of flags, of the first 16 bytes of every phrase in `sentences`."""
    text = "".join(f"{word} " for sentence in sentences for word in sentence).encode(errors="replace")
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(" "))
    starts = np.concatenate([[0], ends + 1])
    known = np.zeros(1 << _HASH_BITS, dtype=bool)
    for words in range(min(_LONGEST_PHRASE, len(ends))):
        known[_hash_openings(text, starts[: len(ends) - words], ends[words:])] = True
    return known


def _hash_openings(text: bytes, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A hash of the first 16 bytes of each `text[start:end]`."""
    eight_bytes_at = np.ndarray(len(text) + 8, "<u8", text + bytes(16), strides=1)
    hashes = np.zeros(len(starts), np.uint64)
    for offset in (0, 8):
        hashes += eight_bytes_at[starts + offset] & _FIRST_BYTES[np.clip(ends - starts - offset, 0, 8)]
        hashes *= _HASH_FACTOR
    return hashes >> np.uint64(64 - _HASH_BITS)


def _paraphrase_lines(path: Path, known_openings: np.ndarray) -> Iterator[tuple[bytes, bytes]]:
    """The table's pairs in which both phrases open in a known way. An entry is three lines: a probability and a pair.

    NumPy sifts the entries, since making a Python object of each of their lines takes twice as long.
    """
    text = b""
    with _reading(path), gzip.open(path) as file:
        while block := file.read(_BYTES_AT_ONCE):
            text += block
            breaks = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
            entries = breaks[: len(breaks) // 3 * 3].reshape(-1, 3)
            done = entries[-1, -1] + 1 if len(entries) else 0
            for line in (0, 1):
                entries = entries[known_openings[_hash_openings(text, entries[:, line] + 1, entries[:, line + 1])]]
            yield from ((text[a + 1 : b], text[b + 1 : c]) for a, b, c in entries.tolist())
            text = text[done:]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, KeyError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: METEOR's table is missing or damaged; run: pip install --force-reinstall --no-deps pycocoevalcap"
        ) from error
