"""Each word gets a kind. Lists settle the function words; a learnt model repairs spaCy's tags of the rest.

spaCy's model learnt from running prose, and often takes a caption's verb for a noun: "a man climbs", "dog running".
"""

from functools import lru_cache
from itertools import pairwise

from graph_builders.language import lexicon
from graph_builders.language.learnt import classify
from graph_builders.language.lemmas import known_lemma, noun_lemma, verb_lemma
from graph_builders.language.words import Kind, Word

_EDGE = Word(-1, -1, "", "", "", "", -1, Kind.STOP)
_MARKS = {",": Kind.COMMA, "-": Kind.COMMA, "(": Kind.COMMA, ")": Kind.COMMA}


def tag(words: list[Word]) -> None:
    """Set every word's kind."""
    tag_function_words(words)
    sound = is_sound(words)
    kinds = [(word, _content_kind(words, word, sound)) for word in words if word.kind == Kind.OPEN]
    for word, kind in kinds:
        word.kind = kind
    _find_missing_verb(words)
    _find_parallel_verbs(words)


def is_sound(words: list[Word]) -> bool:
    """Whether spaCy found a whole sentence, a tensed verb with a subject. Its tags deserve more trust then."""
    return any(word.dep.startswith("nsubj") and words[word.head].dep == "ROOT" for word in words) and any(
        word.tag in ("VBZ", "VBP", "VBD") for word in words
    )


def tag_function_words(words: list[Word]) -> None:
    """Set the kinds that lists settle, and leave the other words open."""
    for word in words:
        if word.kind == Kind.OPEN and not _tag_several_words(words, word.index):
            word.kind = _function_kind(word, _at(words, word.index - 1), _at(words, word.index + 1))


def _at(words: list[Word], index: int) -> Word:
    return words[index] if 0 <= index < len(words) else _EDGE


def _tag_several_words(words: list[Word], start: int) -> bool:
    """Tag an expression that works as one word. Its first word takes its name, and the others are skipped."""
    texts = tuple(word.text for word in words[start : start + 6])
    before = _at(words, start - 1)
    if texts[:3] == ("as", "well", "as"):
        found = 3, Kind.AND, "and"
    elif texts[:2] in (("each", "other"), ("one", "another")):
        found = 2, Kind.PRONOUN, "each other"
    elif texts[:2] == ("it", "'s") and before.kind == Kind.PREPOSITION:  # a common way to spell "its"
        found = 2, Kind.POSSESSIVE, "its"
    elif size := _adverbial(texts):
        found = size, Kind.ADVERB, texts[0]
    elif before.kind != Kind.DETERMINER and (preposition := _place(texts) or _listed_preposition(texts)):
        found = preposition[0], Kind.PREPOSITION, preposition[1]
    else:
        return False
    size, words[start].kind, words[start].name = found
    for word in words[start + 1 : start + size]:
        word.kind = Kind.SKIP
    return True


def _adverbial(texts: tuple[str, ...]) -> int:
    return next((size for size in (4, 3, 2) if texts[:size] in lexicon.ADVERBIALS and len(texts) >= size), 0)


def _place(texts: tuple[str, ...]) -> tuple[int, str] | None:
    """ "on the far side of" is the preposition "on side of"."""
    if texts[0] not in ("on", "in", "at", "to", "along") or "of" not in texts[2:]:
        return None
    end = texts.index("of", 2)
    *qualifiers, place = texts[1:end]
    if place not in lexicon.PLACES or not lexicon.PLACE_QUALIFIERS.issuperset(qualifiers):
        return None
    for side in ("left", "right"):
        if side in texts[1:end]:
            return end + 1, f"to the {side} of"
    return end + 1, f"{lexicon.PLACE_PREPOSITIONS.get(place, texts[0])} {place} of"


def _listed_preposition(texts: tuple[str, ...]) -> tuple[int, str] | None:
    for size in range(min(3, len(texts)), 0, -1):
        if name := lexicon.PREPOSITION_NAMES.get(texts[:size]):
            return size, name
    return None


def _function_kind(word: Word, before: Word, after: Word) -> Kind:
    text = word.text
    if text in lexicon.CONJUNCTIONS:
        return Kind.AND
    if text in ("'s", "'"):
        return _apostrophe_kind(word, before, after)
    if not any(map(str.isalnum, text)):
        return Kind.STOP if text[0] in ".;:!?" else _MARKS.get(text, Kind.SKIP)
    if text in lexicon.PRONOUNS:
        owns = text in lexicon.POSSESSIVES and (text != "her" or _opens_noun(word, after))
        return Kind.POSSESSIVE if owns else Kind.PRONOUN
    if text in lexicon.DETERMINERS or (text == "that" and word.tag == "DT" and word.dep == "det"):
        return Kind.DETERMINER
    if text in lexicon.NUMBERS or text.isdecimal():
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
    """ "her" in "brushes her hair", and not in "next to her"."""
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
    return word.tag == "RB" and (word.text.endswith(("ly", "ward", "wards")) or word.text in lexicon.LOOSE_ADVERBS)


def _content_kind(words: list[Word], word: Word, sound: bool) -> Kind:
    """A noun phrase's head, a modifier or a verb."""
    before = _at(words, word.index - 1)
    if (before.text in lexicon.SUBJECT_PRONOUNS or before.kind == Kind.AUXILIARY) and known_lemma(word.text, "verb"):
        return Kind.VERB
    if before.kind == Kind.ADVERB:
        before = _at(words, word.index - 2)
    if before.kind == Kind.BE and word.text in lexicon.SHOWN:
        return Kind.VERB
    if before.text in lexicon.SHOWN and word.text.endswith("ing") and known_lemma(word.text, "verb"):
        return Kind.VERB
    return Kind(classify("kind", kind_features(words, word.index, sound)))


def _find_missing_verb(words: list[Word]) -> None:
    """A noun straight after "the boy", in a clause with no verb, is the verb if it agrees: "the boy dismounts"."""
    has_verb = False
    for before, word in pairwise(words):
        has_verb = before.kind in (Kind.VERB, Kind.BE) or (has_verb and before.kind != Kind.SUBORDINATOR)
        if before.kind == word.kind == Kind.NOUN and not has_verb and known_lemma(word.text, "verb"):
            after = _at(words, word.index + 1)
            plural = noun_lemma(before.text) != before.text or before.text == "people"
            agrees = plural != word.text.endswith("s") or any(other.text == "and" for other in words[: word.index])
            acts = plural or before.text in lexicon.PEOPLE or word.tag.startswith("VB")
            if acts and agrees and after.kind not in (Kind.VERB, Kind.BE):
                word.kind = Kind.VERB


def _find_parallel_verbs(words: list[Word]) -> None:
    """After "and", a word in the form of an earlier verb is a verb, given one more sign: "takes a ball and spins"."""
    endings = set()
    for word in words:
        if word.kind == Kind.NOUN and _ending(word.text) in endings and known_lemma(word.text, "verb"):
            earlier, before, after = (_at(words, word.index + step) for step in (-2, -1, 1))
            if before.text == "then" or (before.kind == Kind.AND and _looks_like_verb(word, earlier, after)):
                word.kind = Kind.VERB
        if word.kind == Kind.VERB and word.text != "has":
            endings.add(_ending(word.text))


def _looks_like_verb(word: Word, partner: Word, after: Word) -> bool:
    takes_object = after.kind in (Kind.DETERMINER, Kind.POSSESSIVE, Kind.PRONOUN) or after.text in ("up", "down", "out")
    return takes_object or partner.kind in (Kind.VERB, Kind.ADVERB) or verb_lemma(word.text) in lexicon.INTRANSITIVE


def _ending(text: str) -> str:
    return next((end for end in ("ing", "ed", "ss", "s") if text.endswith(end)), "")


@lru_cache(maxsize=1 << 16)
def shape(text: str) -> str:
    """What a word could be, and its ending: all that the models know of a word that they never saw."""
    parts = "".join(part[0] for part in ("noun", "verb", "adj") if known_lemma(text, part))
    return f"{parts}-{_ending(text)}{'-animate' if noun_lemma(text) in lexicon.ANIMATE else ''}"


def _outline(word: Word) -> str:
    return shape(word.text) if word.kind == Kind.OPEN else word.kind.value


def kind_features(words: list[Word], index: int, sound: bool) -> list[str]:
    """What the model of content words goes by. Only the function words have their kinds yet."""
    earlier, before, word, after, later = (_at(words, index + step) for step in range(-2, 3))
    start = index
    while _at(words, start - 1).kind == Kind.OPEN:
        start -= 1
    opener = _at(words, start - 1)
    own, left, right = shape(word.text), _outline(before), _outline(after)
    ending = _ending(word.text)
    verb_tags = [other.tag for other in words[max(0, index - 20) : index] if other.tag.startswith("VB")]
    verb_after = any(other.tag in ("VBZ", "VBP") for other in words[index + 1 : index + 20])
    return [
        "bias",
        f"word {word.text}",
        f"shape {own}",
        f"end {word.text[-3:]}",
        f"tag {word.tag}",
        f"arc {word.tag} {word.dep}",
        f"arc to {word.dep} {max(-2, min(2, word.head - index))}",
        f"before {before.text}",
        f"after {after.text}",
        f"before+ending {before.text} {ending}",
        f"after+ending {after.text} {ending}",
        f"word+left {word.text} {before.kind.value}",
        f"word+right {word.text} {after.kind.value}",
        f"left {left} {own}",
        f"right {own} {right}",
        f"around {left} {ending} {right}",
        f"two right {ending} {right} {_outline(later)}",
        f"two left {_outline(earlier)} {left} {ending}",
        f"tags left {before.tag} {word.tag}",
        f"tags right {word.tag} {after.tag}",
        f"next arc {after.dep} {after.tag}",
        f"opener {opener.text} {min(index - start, 2)} {ending} {after.kind == Kind.OPEN}",
        f"verbs {bool(verb_tags)} {verb_after} {own}",
        f"parallel {verb_tags[:1]} {before.kind.value} {own}",
        f"sound {sound} {word.tag} {word.dep}",
        f"sound {sound} {left} {ending} {after.kind.value}",
        f"pair {word.text} {after.text}" if after.kind == Kind.OPEN else "last",
    ]
