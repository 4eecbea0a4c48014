"""Lemmas from the word lists in spaCy's model. Its own lemmatiser would go by the tags that we repair."""

from functools import cache, lru_cache

from graph_builders.language.lexicon import word_set
from graph_builders.language.words import load_spacy

# Plurals whose singular is another thing or none, and words that the lists take for Latin plurals.
_OWN_LEMMAS = word_set(
    "clothes glasses sunglasses eyeglasses goggles jeans pants shorts trousers overalls leggings tights pajamas "
    "scissors tongs pliers binoculars people species series gymnastics aerobics news dive graffiti media data"
)
# Where the lists offer a rare word first.
_USUAL = {
    "noun": {
        "leaves": "leaf",
        "bases": "base",
        "axes": "axe",
        "skis": "ski",
        "taxis": "taxi",
        "lenses": "lens",
        "chilies": "chili",
        "chillies": "chilli",
    },
    "verb": {"lay": "lay", "lying": "lie", "skiing": "ski", "singing": "sing", "swinging": "swing", "feed": "feed"},
}


@cache
def _tables(part: str) -> tuple[frozenset[str], dict[str, list[str]], list[list[str]]]:
    lookups = load_spacy().get_pipe("lemmatizer").lookups
    known, exceptions, endings = (lookups.get_table(f"lemma_{name}")[part] for name in ("index", "exc", "rules"))
    return frozenset(known), exceptions, endings


@lru_cache(maxsize=1 << 16)
def known_lemma(word: str, part: str) -> str | None:
    """The lemma of `word` as a "noun", "verb" or "adj", or None if the lists have no such word."""
    known, exceptions, endings = _tables(part)
    if word in _USUAL.get(part, ()):
        return _USUAL[part][word]
    if word in exceptions:
        return exceptions[word][0]
    if word in known and (not word.endswith(("s", "ing", "ed")) or word.endswith(("ss", "us"))):
        return word
    stems = [word.removesuffix(old) + new for old, new in endings if word.endswith(old)]
    return next((stem for stem in (*stems, word) if stem in known and len(stem) > 1), None)


def noun_lemma(word: str) -> str:
    if word in _OWN_LEMMAS:
        return word
    front, hyphen, last = word.rpartition("-")
    plural = len(last) > 3 and last.endswith("s") and not last.endswith(("ss", "us", "is"))
    return front + hyphen + (known_lemma(last, "noun") or (last[:-1] if plural else last))


def verb_lemma(word: str) -> str:
    if lemma := known_lemma(word, "verb"):
        return lemma
    stem = next((word.removesuffix(end) for end in ("ing", "ed", "s") if word.endswith(end)), word)
    if len(stem) < 3 or stem == word:
        return word
    return stem + "e" if known_lemma(stem + "e", "noun") and not known_lemma(stem, "noun") else stem
