"""The kinds of function words and of several-word expressions, by lists and by spaCy's tags."""

from graph_builders.language import lexicon
from graph_builders.language.lemmas import known_lemma
from graph_builders.language.words import Kind, Word, word_at

_MARKS = {",": Kind.COMMA, "-": Kind.COMMA, "(": Kind.COMMA, ")": Kind.COMMA}
# An expression of several words has one of these for its first or its second word. Most words are spared the search.
_FIRST_WORDS = {words[0] for words in (*lexicon.ADVERBIALS, *lexicon.PREPOSITION_NAMES)} | lexicon.word_set(
    "as each one it on in at to along much far way more less than no not neither or"
)
_SECOND_WORDS = lexicon.BODIED | lexicon.LIKENED | lexicon.word_set("than year years bit little lot")


def tag_function_words(words: list[Word]) -> None:
    """Set the kinds that lists settle, and leave the other words open."""
    for word in words:
        after = word_at(words, word.index + 1)
        opens = word.text in _FIRST_WORDS or after.text in _SECOND_WORDS
        if word.kind == Kind.OPEN and not (opens and _tag_several_words(words, word.index)):
            word.kind = _function_kind(word, word_at(words, word.index - 1), after)


def _tag_several_words(words: list[Word], start: int) -> bool:
    """Tag an expression that works as one word. Its first word takes its name, and the others are skipped."""
    texts = tuple(word.text for word in words[start : start + 6])
    before = word_at(words, start - 1)
    if texts[:3] == ("as", "well", "as"):
        found = 3, Kind.AND, "and"
    elif texts[:2] in (("each", "other"), ("one", "another")):
        found = 2, Kind.PRONOUN, "each other"
    elif texts[:2] == ("it", "'s") and before.kind == Kind.PREPOSITION:  # a common way to spell "its"
        found = 2, Kind.POSSESSIVE, "its"
    elif texts[1:3] in (("year", "old"), ("years", "old")):
        found = 3, Kind.MODIFIER, f"{lexicon.NUMBERS.get(texts[0], texts[0])} year old"
    elif texts[:2] in (("or", "more"), ("or", "fewer")) and before.kind == Kind.NUMBER:
        found = 2, Kind.SKIP, ""
    elif texts[:2] == ("no", "one") and word_at(words, start + 2).tag[:2] != "NN":
        found = 2, Kind.PRONOUN, "nobody"
    elif compared := _comparison(texts):
        found = compared
    elif texts[0] == "than":
        found = 1, Kind.PREPOSITION, _compared_noun(words[max(0, start - 3) : start])
    elif _is_joined_modifier(words, start):
        found = 2, Kind.MODIFIER, f"{lexicon.NUMBERS.get(texts[0], texts[0])} {texts[1]}"
    elif texts[:2] == ("no", "longer") or (texts[0] == "neither" and _is_predicate(before, word_at(words, start + 1))):
        found = 1 + (texts[0] == "no"), Kind.NOT, "not"
    elif texts[0] == "no" and len(texts) > 2 and (before.text in ("a", "the") or texts[2] in ("sign", "signs")):
        found = 2, Kind.MODIFIER, f"no {texts[1]}"  # "a no parking sign"
    elif size := _adverbial(texts):
        found = size, Kind.ADVERB, texts[0]
    elif before.kind != Kind.DETERMINER and (preposition := _place(texts) or _listed_preposition(words, texts, start)):
        found = preposition[0], Kind.PREPOSITION, preposition[1]
    else:
        return False
    size, words[start].kind, words[start].name = found
    for word in words[start + 1 : start + size]:
        word.kind = Kind.SKIP
    return True


def _comparison(texts: tuple[str, ...]) -> tuple[int, Kind, str] | None:
    """A comparison works as a preposition: "taller than", "much more colorful than", "as tall as"."""
    start = int(texts[0] in ("much", "far", "way")) or 2 * (texts[:2] in (("a", "bit"), ("a", "little"), ("a", "lot")))
    start = start or int(texts[0] in ("no", "not") and texts[2:3] == ("than",) and _is_number((*texts, "")[3]))
    first, second, third = (*texts[start:], "", "", "")[:3]
    if second == "than" and first in ("more", "less", "fewer") and _is_number(third):
        return start + 2, Kind.ADVERB, first  # "more than ten people"
    if second == "than" and (first in ("more", "less") or _is_comparative(first)):
        return start + 2, Kind.PREPOSITION, f"{first} than"
    degree = (first, third) in (("more", "than"), ("less", "than"), ("as", "as"))
    if degree and (known_lemma(second, "adj") or second.endswith("ly")):
        return start + 3, Kind.PREPOSITION, f"{first} {second} {third}"
    return None


def _is_number(text: str) -> bool:
    return text in lexicon.NUMBERS or text.isdecimal()


def _compared_noun(words: list[Word]) -> str:
    """The name of a "than" that follows a noun: "more cats than dogs", "has longer hair than"."""
    for place, word in enumerate(words):
        if word.text in ("more", "less", "fewer"):
            return f"{word.text} than"
        if word.tag == "JJR":
            return " ".join([*(other.text for other in words[place:]), "than"])
    return "than"


def _is_comparative(text: str) -> bool:
    """Nouns end in "er" too: "a bigger burger than"."""
    stems = (text[:-2], text[:-1], text[:-3], text[:-3] + "y") if text.endswith("er") else ()
    return text in ("better", "worse") or (
        text not in ("rather", "other") and any(known_lemma(s, "adj") for s in stems)
    )


def _is_joined_modifier(words: list[Word], start: int) -> bool:
    """True of "brown haired", and not of "a man headed home"."""
    second = word_at(words, start + 1)
    if second.text not in lexicon.BODIED and second.text not in lexicon.LIKENED:
        return False
    before, first, after = (word_at(words, start + step) for step in (-1, 0, 2))
    if first.text in lexicon.DETERMINERS | lexicon.ANIMATE | lexicon.BE | lexicon.PREPOSITIONS | lexicon.CONJUNCTIONS:
        return False
    if first.text.endswith("ing"):
        return False
    describes = known_lemma(first.text, "adj") or first.text in lexicon.NUMBERS or first.text in lexicon.COLOURS
    modifies = after.tag.startswith(("NN", "JJ", "VB")) or after.text in (",", "and") or before.kind == Kind.BE
    if not known_lemma(second.text, "verb"):
        return bool(describes) or (first.text.isalpha() and first.tag.startswith(("NN", "JJ")))
    return modifies and (bool(describes) or (second.text in lexicon.LIKENED and first.tag.startswith(("NN", "JJ"))))


def _is_predicate(before: Word, after: Word) -> bool:
    """Whether a "neither" between two words denies a predicate: "he neither smiles", "it is neither red"."""
    if before.kind == Kind.BE:
        return after.text not in lexicon.DETERMINERS
    follows_subject = before.kind == Kind.PRONOUN or (before.kind == Kind.OPEN and before.tag.startswith("NN"))
    return follows_subject and bool(known_lemma(after.text, "verb"))


def _adverbial(texts: tuple[str, ...]) -> int:
    return next((size for size in (4, 3, 2) if texts[:size] in lexicon.ADVERBIALS and len(texts) >= size), 0)


def _place(texts: tuple[str, ...]) -> tuple[int, str] | None:
    """A preposition that names a place: "on the far side of" is "on side of"."""
    if texts[0] not in ("on", "in", "at", "to", "along") or "of" not in texts[2:]:
        return None
    end = texts.index("of", 2)
    *qualifiers, place = texts[1:end]
    if place not in lexicon.PLACES or not lexicon.PLACE_QUALIFIERS.issuperset(qualifiers):
        return None
    for side in ("left", "right"):
        if side in texts[1:end]:
            return end + 1, f"to the {side} of"
    if place in ("heart", "midst"):
        return end + 1, "in"
    return end + 1, f"{lexicon.PLACE_PREPOSITIONS.get(place, texts[0])} {place} of"


def _listed_preposition(words: list[Word], texts: tuple[str, ...], start: int) -> tuple[int, str] | None:
    for size in range(min(3, len(texts)), 0, -1):
        if name := lexicon.PREPOSITION_NAMES.get(texts[:size]):
            modifies = texts[size - 1] in ("top", "front") and word_at(words, start + size).tag.startswith("NN")
            return None if modifies else (size, name)  # "on top shelf"
    return None


def _function_kind(word: Word, before: Word, after: Word) -> Kind:
    text = word.text
    if text in lexicon.CONJUNCTIONS:
        return Kind.AND
    if text in ("'s", "'"):
        return _apostrophe_kind(word, before, after)
    if not any(map(str.isalnum, text)):
        return Kind.STOP if text[0] in ".;:!?" else _MARKS.get(text, Kind.SKIP)
    if text in lexicon.INTERJECTIONS or (
        text in ("itself", "themselves") and before.tag.startswith("NN") and after.tag.startswith("VB")
    ):
        return Kind.SKIP
    if text in lexicon.PRONOUNS:
        owns = text in lexicon.POSSESSIVES and (text != "her" or _opens_noun(word, after))
        return Kind.POSSESSIVE if owns else Kind.PRONOUN
    if text in lexicon.DETERMINERS or (text == "that" and word.tag == "DT" and word.dep == "det"):
        return Kind.DETERMINER
    if word.index == 0 and text.isdecimal() and after.text in (".", ")"):  # the number of a step
        return Kind.SKIP
    if (
        text == "like"
        and (before.text in ("n't", "to") or before.text in lexicon.SUBJECT_PRONOUNS)
        and word.tag.startswith("VB")
    ):
        return Kind.VERB
    if _is_number(text):
        return Kind.NUMBER
    if text in lexicon.RELATIVES:
        return Kind.RELATIVE
    if text in lexicon.SUBORDINATORS:
        return Kind.SUBORDINATOR
    if text in ("not", "n't", "never"):
        return Kind.NOT
    if text in lexicon.BE:
        return Kind.BE
    if _is_auxiliary(word, before, after):
        return Kind.AUXILIARY
    determined = before.kind in (Kind.DETERMINER, Kind.POSSESSIVE) and before.text not in ("all", "both")
    if text in lexicon.PREPOSITIONS and not (determined and text in lexicon.NOMINAL_PREPOSITIONS):
        return Kind.PREPOSITION
    return Kind.ADVERB if _is_adverb(word, determined) else Kind.OPEN


def _apostrophe_kind(word: Word, before: Word, after: Word) -> Kind:
    if word.text == "'":
        return Kind.GENITIVE if before.text.endswith("s") and after.text.isalpha() and word.tag == "POS" else Kind.SKIP
    contracted = before.kind in (Kind.PRONOUN, Kind.RELATIVE, Kind.ADVERB) and not before.text.startswith("some")
    return Kind.BE if contracted or after.tag in ("DT", "IN") else Kind.GENITIVE


def _opens_noun(word: Word, after: Word) -> bool:
    """True of "her" in "brushes her hair", and not in "next to her"."""
    return after.tag.startswith(("NN", "JJ", "CD")) or (word.tag == "PRP$" and after.tag.startswith("VB"))


def _is_auxiliary(word: Word, before: Word, after: Word) -> bool:
    if word.text in lexicon.MODALS:  # and not "a trash can"
        return (
            (after.tag in ("VB", "RB") or word.text[0] == "'")
            and after.text not in lexicon.PREPOSITIONS
            and after.text != "next"
        )
    if word.text in ("has", "have", "had", "having"):
        return after.text == "been" or (word.dep == "aux" and after.tag in ("VBN", "RB") and before.kind != Kind.STOP)
    return word.text in ("do", "does", "did") and after.text in ("not", "n't")


def _is_adverb(word: Word, determined: bool) -> bool:
    if word.text == "there":
        return True
    if word.text in lexicon.ADVERBS:
        return not determined or word.tag == "RB"
    loose = word.text in lexicon.LOOSE_ADVERBS and not determined
    return word.tag == "RB" and (loose or word.text.endswith(("ly", "ward", "wards")))
