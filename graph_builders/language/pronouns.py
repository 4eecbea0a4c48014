"""What pronouns stand for. A pronoun stays an object, since it can be grounded, but its relations go to its noun."""

from graph_builders.language import lexicon
from graph_builders.language.phrases import Phrase, at
from graph_builders.language.words import Kind


def resolve_pronouns(phrases: list[Phrase]) -> None:
    """Set the referents that the sentence itself makes plain."""
    for index, phrase in enumerate(phrases):
        if phrase.kind != Kind.NOUN:
            continue
        earlier = [*phrase.outer, *phrase.nouns_before]
        owner = phrase
        while owner.owner:
            owner = owner.owner
        if owner.head.kind == Kind.POSSESSIVE:
            owner.referent = _possessor(owner.label, earlier)
        elif phrase.label == "each other" and earlier:
            phrase.referent = earlier[0].group
        elif phrase.head.text in ("it", "them") and at(phrases, index - 1).head.imperative:
            phrase.referent = _last_handled(phrases, index - 1)
        elif phrase.head.text in ("it", "them", "him", "her") and at(phrases, index - 1).kind == Kind.PREPOSITION:
            bearer = _bearer(phrases, index)
            if bearer and phrase.label in ("he", "she"):
                bearer = _possessor(phrase.label, earlier[:-1])
            phrase.referent = bearer or _possessor(phrase.label, phrase.outer)  # "a sailor, a gull above him"


def _possessor(pronoun: str, earlier: list[Phrase]) -> list[Phrase]:
    """The owner behind "his" is the first person of the clause who could be a "he"; likewise for the others."""
    fitting = [noun for noun in earlier if _agrees(pronoun, noun)]
    animate = [noun for noun in fitting if noun.animate]
    first = (animate or fitting)[:1]
    return first[0].group if first and pronoun == "they" else first


def _agrees(pronoun: str, noun: Phrase) -> bool:
    if noun.label in lexicon.PRONOUNS.values() and not noun.label.startswith("some"):
        return noun.label == pronoun
    plural = noun.head.text != noun.noun or noun.noun == "people"
    if pronoun == "they":
        return plural or len(noun.group) > 1 or noun.animate
    if pronoun == "it":
        return not plural and len(noun.group) == 1 and not noun.person
    other_sex = {"he": lexicon.FEMALE, "she": lexicon.MALE}.get(pronoun)
    return other_sex is not None and noun.animate and not plural and noun.noun not in other_sex


def _last_handled(phrases: list[Phrase], index: int) -> list[Phrase]:
    """The mug in "pick up the mug and put it away": the object of the instruction before."""
    orders = [phrase for phrase in phrases[:index] if phrase.head.imperative and phrase.clause]
    return orders[-1].clause[0].referent or orders[-1].clause[0].group if orders else []


def _bearer(phrases: list[Phrase], index: int) -> list[Phrase]:
    """The plate in "a plate with food (piled) on it", and in "the plate has food on it"."""
    for back in range(index - 3, max(0, index - 8), -1):
        link = phrases[back]
        if link.is_word(Kind.VERB, "have"):
            return link.subjects
        if link.is_word(Kind.PREPOSITION, "with") and phrases[back - 1].kind == Kind.NOUN:
            return [phrases[back - 1]]
    return []
