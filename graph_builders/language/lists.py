"""Whether the noun after a comma or an "and" is the next in a list, and which noun it is listed with."""

from graph_builders.language import lexicon
from graph_builders.language.phrases import Phrase, at
from graph_builders.language.words import Kind


def stands_alone(phrases: list[Phrase], index: int) -> bool:
    """True of the parrot in "a pirate on a deck, a parrot on his arm", and not in "a dog, a parrot and a cat"."""
    noun, last, after = phrases[index], at(phrases, index - 2), at(phrases, index + 1)
    if last.kind != Kind.NOUN:
        return True
    described = after.kind in (Kind.VERB, Kind.MODIFIER)
    placed = after.kind == Kind.PREPOSITION and after.label not in ("of", "with")
    if noun.owner and (described or placed):
        return True
    both_subjects = last.clause[0] is last and last.animate and noun.animate and noun.determiner == last.determiner
    if both_subjects or (_are_alike(noun, last) and not placed):
        return False
    if described or placed:
        return bool(noun.determiner or last.determiner) or not _closes_with_and(phrases, index)
    if _closes_with_and(phrases, index):
        return False
    # With no "and", only nouns of one form make a list, and only of what something has: "a bowl of figs, plums, nuts".
    start = index - 2
    while at(phrases, start - 1).kind == Kind.COMMA and at(phrases, start - 2).kind == Kind.NOUN:
        start -= 2
    governed = at(phrases, start - 1).label in ("with", "of", "have", "contain", "include")
    return not governed or bool(noun.determiner) != bool(last.determiner)


def _closes_with_and(phrases: list[Phrase], index: int) -> bool:
    for place in range(index + 1, len(phrases)):
        if phrases[place].kind == Kind.AND:
            return at(phrases, place + 1).kind == Kind.NOUN
        if phrases[place].kind not in (Kind.NOUN, Kind.COMMA, Kind.PREPOSITION):
            break
    return False


def _are_alike(first: Phrase, second: Phrase) -> bool:
    return any(first.noun in kind and second.noun in kind for kind in (lexicon.CLOTHES, lexicon.COLOURS))


def parallel_noun(phrases: list[Phrase], index: int) -> Phrase | None:
    """The cup in "a cup on a table and a book on a shelf": the noun whose pattern the book repeats."""
    twin, first, last, join, noun, second = (at(phrases, index + step) for step in range(-4, 2))
    if not (twin.kind == last.kind == Kind.NOUN and first.kind == second.kind == Kind.PREPOSITION):
        return None
    if first.label != second.label or first.label == "of" or _are_alike(noun, last) or join.kind != Kind.AND:
        return None
    return twin if twin.clause is last.clause and (noun.animate == twin.animate or not last.animate) else None
