"""Words about the picture and its viewer, which are not part of the scene: "we see", "the image shows", "is seen"."""

from graph_builders.language import lexicon
from graph_builders.language.phrases import Form, Phrase, at
from graph_builders.language.words import Kind

_PICTURES = lexicon.PICTURES | {"painting", "drawing", "artwork", "sketch", "portrait"}


def see_through_picture(phrases: list[Phrase]) -> list[Phrase]:
    """Drop the picture: "the image shows a dog" and "in this photo, a dog runs" are about the dog."""
    dropped: set[int] = set()
    for index, phrase in enumerate(phrases):
        again = bool(dropped) and at(phrases, index - 1).kind == Kind.AND and phrase.head.text == "shows"
        if again:  # "the video shows a man and then shows a dog"
            dropped.add(index)
        if phrase.noun not in _PICTURES or phrase.kind != Kind.NOUN or phrase.owner:
            continue
        earlier, before, after, later = (at(phrases, index + step) for step in (-2, -1, 1, 2))
        opens = before.kind in (Kind.STOP, Kind.COMMA, Kind.SUBORDINATOR)
        shows = after.kind == Kind.VERB and after.label in lexicon.SHOWS and after.form != Form.PASSIVE
        if opens and shows and not after.negated:
            dropped |= {index, index + 1}
        elif opens and after.kind == Kind.BE and later.is_word(Kind.PREPOSITION, "of", "about"):
            dropped |= {index, index + 1, index + 2}
        elif before.is_word(Kind.PREPOSITION, "in") and earlier.kind == Kind.STOP and after.label != "of":
            dropped |= {index - 1, index, index + (after.kind == Kind.COMMA)}
    return [phrase for index, phrase in enumerate(phrases) if index not in dropped]


def see_through_viewer(phrases: list[Phrase]) -> list[Phrase]:
    """Drop the viewer: "we see a girl riding" and "this is a girl riding" are about the girl."""
    dropped: set[int] = set()
    for index, phrase in enumerate(phrases):
        after = at(phrases, index + 1)
        if phrase.is_word(Kind.NOUN, "we", "you", "i") and (
            after.is_word(Kind.VERB, "see") or after.head.text == "shown"
        ):
            dropped |= {index, index + 1}
            if after.negated and at(phrases, index + 2).kind == Kind.NOUN:
                phrases[index + 2].absent = True
        elif dropped and phrase.kind == Kind.AND and after.is_word(Kind.VERB, "see"):
            dropped.add(index + 1)
        elif phrase.is_word(Kind.NOUN, "this", "these") and after.kind == Kind.BE:
            dropped |= {index, index + 1} if at(phrases, index + 2).kind == Kind.NOUN else set()
    return [phrase for index, phrase in enumerate(phrases) if index not in dropped]


def framing_length(phrases: list[Phrase]) -> int:
    """How many tokens open a sentence only to speak of the picture or its viewer: "in this photo we see"."""
    kept = see_through_viewer(see_through_picture(phrases))
    if any(phrase.absent for phrase in kept):  # "we see no dog" is kept whole
        return 0
    while at(kept, 0).noun in lexicon.PICTURES and at(kept, 1).label in ("of", "be") and not at(kept, 1).negated:
        if kept[1].label == "be" and at(kept, 2).kind != Kind.NOUN:
            break
        kept = kept[2:]  # "a video of", "the image is a close-up of"
    if not kept or kept[0] is phrases[0] or kept[0].kind not in (Kind.NOUN, Kind.PREPOSITION):
        return 0
    return phrases[phrases.index(kept[0]) - 1].head.position + 1


def see_through_showing(phrases: list[Phrase]) -> list[Phrase]:
    """Drop the showing: "is seen climbing" is "is climbing", and "is shown in a gym" is "is in a gym"."""
    kept = []
    for index, phrase in enumerate(phrases):
        after = at(phrases, index + 1)
        if phrase.kind == Kind.VERB and phrase.form == Form.PASSIVE and phrase.head.text in lexicon.SHOWN:
            if after.kind == Kind.VERB:
                after.finite = phrase.finite
                continue
            if not after.is_word(Kind.PREPOSITION, "by") and phrase.head.text != "displayed":
                phrase.kind, phrase.label, phrase.form = Kind.BE, "be", Form.PLAIN
        kept.append(phrase)
    return kept
