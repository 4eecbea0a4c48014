"""Negation outside the verb phrase: "no dog", "without a hat", "neither the boy nor the girl"."""

from graph_builders.language import lexicon
from graph_builders.language.phrases import Attribute, Link, Phrase, at
from graph_builders.language.words import Kind

_VERBS = (Kind.VERB, Kind.BE)
_DENIABLE = (Kind.NOUN, *_VERBS)
_NOBODY = ("nobody", "nothing", "none", "noone", "no-one")
_LACKS = ("with", "without", "have", "wear")


def find_absent(phrases: list[Phrase]) -> list[Phrase]:
    """Mark the nouns that the sentence says are not there, and carry a negation over "or" and "nor"."""
    for index, phrase in enumerate(phrases):
        if phrase.kind not in _DENIABLE:
            continue
        earlier, before = at(phrases, index - 2), at(phrases, index - 1)
        if phrase.kind in _VERBS and before.is_word(Kind.AND, "or", "nor"):
            verbs = [other for other in phrases[:index] if other.kind in _VERBS]
            phrase.negated |= before.label == "nor" or (bool(verbs) and verbs[-1].negated)
        if phrase.kind != Kind.NOUN:
            continue
        listed = earlier.absent and (before.is_word(Kind.AND, "or", "nor") or _lists_until_or(phrases, index))
        denied = before.kind == Kind.BE and before.negated and earlier.kind != Kind.NOUN  # "there isn't a cat"
        lacking = before.is_word(Kind.PREPOSITION, "without", "instead of") or before.is_word(Kind.VERB, "lack")
        phrase.absent |= listed or denied or lacking or phrase.determiner == "no" or phrase.label in _NOBODY
        if phrase.determiner == "neither" and before.kind in (*_VERBS, Kind.PREPOSITION):
            if before.kind == Kind.VERB and before.label not in _LACKS:
                before.negated = True  # "feeds neither the cat nor the dog"
            else:
                phrase.absent = True
    return phrases


def _lists_until_or(phrases: list[Phrase], index: int) -> bool:
    """True of "dogs" in "no cats, dogs or birds"."""
    if at(phrases, index - 1).kind != Kind.COMMA or phrases[index].determiner:
        return False
    rest = (phrase for phrase in phrases[index:] if phrase.kind not in (Kind.NOUN, Kind.COMMA))
    return next(rest, phrases[index]).is_word(Kind.AND, "or", "nor")


def negate_verbs(phrases: list[Phrase]) -> None:
    """In "neither the cook nor the waiter wears a hat" and "none of them swims", the verb is what is denied."""
    for phrase in phrases:
        if phrase.kind in _VERBS and phrase.subjects and phrase.subjects[0].determiner in ("neither", "none"):
            subject = phrase.subjects[0]
            tensed = any(other.finite and subject in other.subjects for other in phrases)
            phrase.negated |= not subject.absent and (phrase.finite or not tensed)


def find_unseen(phrases: list[Phrase]) -> None:
    """Mark as absent the subjects of "is not visible", "cannot be seen", "is not in the photo" and "is absent"."""
    for index, verb in enumerate(phrases):
        if verb.kind in _VERBS:
            after = at(phrases, index + 1)
            said = {word.text for word in after.words} if after.kind == Kind.MODIFIER else set()
            shown = verb.head.text in lexicon.SHOWN or not said.isdisjoint(("visible", "present"))
            shown |= after.is_word(Kind.PREPOSITION, "in") and at(phrases, index + 2).label in lexicon.PICTURES
            missing = verb.head.text == "missing" and after.kind != Kind.NOUN
            if shown if verb.negated else missing or not said.isdisjoint(("absent", "missing")):
                for subject in verb.subjects:
                    subject.absent = True


def drop_absent(links: list[Link]) -> list[Link]:
    """The links among things that are there. What something lacks becomes its attribute: "without shoes"."""
    kept = []
    for link in links:
        subjects, objects = ([noun for noun in nouns if not noun.absent] for nouns in (link.subjects, link.objects))
        if subjects and objects:
            kept.append(link._replace(subjects=subjects, objects=objects))
        verb, _, last = link.predicate.rpartition(" ")
        for missing in link.objects if last in _LACKS and not verb.startswith("not") else []:
            if missing.absent and not missing.owner and missing.label not in _NOBODY:
                name = " ".join(word.text for word in missing.words)
                for subject in subjects:
                    subject.attributes += [Attribute(verb, link.word)] * bool(verb)
                    subject.attributes.append(Attribute(f"without {name}", missing.head))
    return kept
