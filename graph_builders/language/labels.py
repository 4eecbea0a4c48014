"""The labels of other data sets, written as the parser writes its own, so that graphs of both can be compared."""

from functools import lru_cache

from graph_builders.language import lexicon
from graph_builders.language.function_words import tag_function_words
from graph_builders.language.lemmas import known_lemma, noun_lemma
from graph_builders.language.phrases import Form, Phrase
from graph_builders.language.relations import verb_link
from graph_builders.language.verbs import find_verbs
from graph_builders.language.words import EDGE, Kind, Word, split

_MEASURES = lexicon.DEPICTIONS | lexicon.CONTAINERS | lexicon.QUANTITIES | lexicon.PORTIONS


def object_label(name: str) -> str:
    """The name in lower case and in the singular, without an article."""
    *front, head = name.lower().split()
    return " ".join([*(word for word in front if word not in ("a", "an", "the")), noun_lemma(head)])


def attribute_label(name: str) -> str:
    """The name in lower case, or a number in digits."""
    label = " ".join(name.lower().split())
    return lexicon.NUMBERS.get(label, label)


def predicate_label(subject: str, predicate: str, target: str) -> tuple[str, bool]:
    """The label of a predicate between two objects' labels, and whether the two change places.

    "Is riding" is "ride". "Worn by" is "wear", from the object to the subject.
    """
    label, flipped = _read_predicate(predicate, lexicon.is_animate(target))
    if label == "of" and subject.rpartition(" ")[2] not in _MEASURES:
        return "have", True
    if label == "in" and lexicon.is_animate(subject) and target.rpartition(" ")[2] in lexicon.CLOTHES:
        return "wear", False
    return label, flipped


@lru_cache(maxsize=1 << 16)
def _read_predicate(predicate: str, animate: bool) -> tuple[str, bool]:
    texts = [piece for _, piece in split(predicate.lower().split())]
    words = [Word(index, index, text, text, "", "", index) for index, text in enumerate(texts)]
    tag_function_words(words)
    kept = [word for word in words if word.kind not in (Kind.SKIP, Kind.DETERMINER, Kind.STOP)]
    first = next((word for word in kept if word.kind not in (Kind.BE, Kind.NOT, Kind.ADVERB)), EDGE)
    if first.kind == Kind.OPEN and known_lemma(first.text, "verb") and not _is_place(first, words):
        first.kind = Kind.VERB
    phrases = find_verbs([Phrase(word.kind, [word], word.name or word.text) for word in kept])
    if not phrases:
        return " ".join(predicate.lower().split()), False
    verb, rest = phrases[0], [phrase.label for phrase in phrases[1:]]
    if verb.kind == Kind.VERB and rest and all(phrase.kind == Kind.PREPOSITION for phrase in phrases[1:]):
        target = [Phrase(Kind.NOUN, [EDGE], "person" if animate else "thing")]
        verb.form = Form.PASSIVE if verb.form == Form.PLAIN and verb.head.text in lexicon.SAME_PARTICIPLE else verb.form
        link = verb_link(verb, rest[-1], target)
        return link.predicate, link.subjects is target
    return " ".join(["not"] * verb.negated + [verb.label] * (verb.kind != Kind.BE or not rest) + rest), False


def _is_place(word: Word, words: list[Word]) -> bool:
    """True of "left" in "left of", which is no form of "leave"."""
    return word.text in lexicon.PLACES and words[-1].text == "of"
