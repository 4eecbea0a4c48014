"""Words that stand for a noun and name a further thing of its kind: "one", "another", "the others"."""

from dataclasses import replace

from graph_builders.language.lexicon import PLURALS, word_set
from graph_builders.language.paraphrases import is_colour, names_thing
from graph_builders.language.phrases import Phrase, at
from graph_builders.language.words import Kind

PLURAL_SUBSTITUTES = word_set("ones others")
SUBSTITUTES = word_set("one other another") | PLURAL_SUBSTITUTES
_HANDLING = word_set("bite carry catch chase chew drink eat grab hold pour pull push throw with")


def name_substitutes(earlier: list[Phrase], phrases: list[Phrase]) -> list[Phrase]:
    """Give each such word of a sentence the noun that it stands for. `earlier` are the nouns of the sentence before.

    In "two girls, one in a skirt and the other in shorts", both are girls. "Something" that is held is an object.
    """
    named = list(filter(_is_kind, earlier))
    current: list[Phrase] = []
    for index, noun in enumerate(phrases):
        if noun.kind != Kind.NOUN:
            continue
        before = at(phrases, index - 1)
        if noun.head.text == "something" and before.label in _HANDLING:
            _rename(noun, "object")
            noun.determiner = "an"
        elif noun.head.text not in SUBSTITUTES:
            current += [noun] * _is_kind(noun)
        elif label := _kind(noun, current, named, acts=before.kind not in (Kind.PREPOSITION, Kind.VERB)):
            _rename(noun, label)
    return phrases


def _is_kind(noun: Phrase) -> bool:
    return noun.head.kind == Kind.NOUN and names_thing(noun)


def _kind(noun: Phrase, current: list[Phrase], earlier: list[Phrase], acts: bool) -> str | None:
    """A coloured one is like the last thing with a colour. A bare one is of a group, or else like the subject."""
    if noun.determiner and _has_colour(noun) and (coloured := list(filter(_has_colour, [*earlier, *current]))):
        return coloured[-1].label
    named = [*current, *earlier]
    if not named or not (acts or noun.head.text == "others"):
        return None
    kind = min(named, key=lambda kind: (not kind.animate, not kind.plural))
    return "person" if kind.person and (kind.noun in PLURALS or noun.head.text == "others") else kind.label


def _has_colour(noun: Phrase) -> bool:
    return any(is_colour(said.label) for said in noun.attributes)


def _rename(noun: Phrase, label: str) -> None:
    noun.label, noun.contrasted = label, True
    plural = noun.head.text in PLURAL_SUBSTITUTES
    noun.words = [replace(noun.head, kind=Kind.NOUN, text=noun.head.text if plural else noun.noun)]
