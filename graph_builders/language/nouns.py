"""Noun phrases: heads, compounds, attributes, counts, owners, and "a group of"."""

from graph_builders.language import lexicon
from graph_builders.language.learnt import classify
from graph_builders.language.lemmas import known_lemma, noun_lemma
from graph_builders.language.phrases import Attribute, Phrase, at
from graph_builders.language.tagger import shape
from graph_builders.language.visibility import makes_visible
from graph_builders.language.words import Kind, Word

COMPOUND, ATTRIBUTE, JOINED = "compound", "attribute", "joined"  # "tennis racket", "red car", "dark blue"
_OPENERS = (Kind.DETERMINER, Kind.POSSESSIVE, Kind.GENITIVE, Kind.NUMBER)


def find_nouns(words: list[Word]) -> list[Phrase]:
    """Gather noun phrases and lone adjectives. Every other word is a phrase by itself."""
    words = [word for word in words if word.kind != Kind.SKIP]
    phrases: list[Phrase] = []
    start = 0
    while start < len(words):
        word, end = words[start], start + 1
        if word.kind in (*_OPENERS, Kind.MODIFIER, Kind.NOUN):
            end = _end_of_noun(words, start)
            phrases += _read_noun(words[start:end], phrases, words[end] if end < len(words) else None)
        elif word.kind == Kind.PRONOUN:
            phrases.append(_pronoun(word))
        else:
            phrases.append(Phrase(word.kind, [word], word.name or word.text))
        start = end
    return phrases


def _end_of_noun(words: list[Word], start: int) -> int:
    end = start + 1
    while end < len(words) and words[end - 1].kind != Kind.NOUN:
        last, word = words[end - 1], words[end]
        following = words[end + 1].kind if end + 1 < len(words) else Kind.STOP
        if word.kind == Kind.VERB and last.kind in _OPENERS and last.text not in lexicon.STANDS_ALONE | {"all"}:
            if last.kind == Kind.NUMBER:
                break
            word.kind = Kind.MODIFIER if following in (Kind.MODIFIER, Kind.NOUN) else Kind.NOUN  # "a running dog"
        if not (
            word.kind in (Kind.MODIFIER, Kind.NOUN)
            or (word.kind in (Kind.DETERMINER, Kind.POSSESSIVE, Kind.NUMBER) and last.kind in _OPENERS)
            or (word.kind == Kind.NUMBER and (word.text == "one" or following in (Kind.MODIFIER, Kind.NOUN)))
            or (word.kind == Kind.ADVERB and following == Kind.MODIFIER)
            or (word.kind in (Kind.AND, Kind.COMMA) and last.kind not in _OPENERS and _lists_on(words, end))
        ):
            break
        end += 1
    return end


def _lists_on(words: list[Word], index: int) -> bool:
    """Whether another modifier follows the "and" or the comma at `index`: "red , white , and blue"."""
    kinds = [word.kind for word in words[index + 1 : index + 3]]
    return kinds[:1] == [Kind.MODIFIER] or kinds in ([Kind.AND, Kind.MODIFIER], [Kind.ADVERB, Kind.MODIFIER])


def _pronoun(word: Word) -> Phrase:
    text = word.name or word.text
    return Phrase(Kind.NOUN, [word], lexicon.PRONOUNS.get(text, text))


def _read_noun(run: list[Word], earlier: list[Phrase], after: Word | None) -> list[Phrase]:
    """The phrase that a run of words makes, if any. A genitive takes its owner off the end of `earlier`."""
    before = at(earlier, len(earlier) - 1)
    if run[-1].kind != Kind.NOUN and not _serves_as_noun(run, before, after):
        adjectives = _attributes([word for word in run if word.kind == Kind.MODIFIER], None)
        return [Phrase(Kind.MODIFIER, run, attributes=adjectives)] if adjectives else []
    *front, head = run
    if head.kind == Kind.POSSESSIVE:
        return [_pronoun(head)]
    modifiers = [word for word in front if word.kind == Kind.MODIFIER]
    name = [head]
    while modifiers and len(name) < 3 and _compounds(modifiers[-1], name[0], head):
        name.insert(0, modifiers.pop())
    phrase = Phrase(Kind.NOUN, name, " ".join([*(word.text for word in name[:-1]), noun_lemma(head.text)]))
    phrase.first, phrase.alone = run[0], head.alone
    phrase.attributes = _counts(front) + _attributes(modifiers, head)
    if run[0].kind not in _OPENERS and _names_whole(before, run[0]):
        phrase.owner = whole = earlier.pop()
        phrase.attributes, whole.attributes = whole.attributes, []
        phrase.first = whole.opening
    phrase.contrasted = any(word.text in lexicon.CONTRASTS for word in front)
    for word in front:
        if word.kind == Kind.DETERMINER:
            phrase.determiner = phrase.determiner if phrase.determiner == "neither" else word.text
        elif word.kind == Kind.POSSESSIVE:
            phrase.owner, phrase.genitive = _pronoun(word), word
        elif word.kind == Kind.GENITIVE and before.kind == Kind.NOUN:
            phrase.owner, phrase.genitive = earlier.pop(), word
            phrase.first = before.opening
    if any(said.label == "0" for said in phrase.attributes) and phrase.determiner in ("", "no"):  # "zero horses"
        phrase.determiner, phrase.attributes = "no", [said for said in phrase.attributes if said.label != "0"]
    return [phrase]


def _names_whole(before: Phrase, first: Word) -> bool:
    """Where the tagger finds two heads in a row, as in "a tree branch", the first has the second."""
    adjacent = before.kind == Kind.NOUN and before.head.kind == Kind.NOUN and before.head.index + 1 == first.index
    return adjacent and first.kind == Kind.NOUN and before.noun not in lexicon.PEOPLE


def _serves_as_noun(run: list[Word], before: Phrase, after: Word | None) -> bool:
    """Whether words with no noun among them name a thing all the same: "another jumps", "in red", "the second"."""
    last = run[-1]
    if after and after.text == "of" and last.kind in (Kind.NUMBER, Kind.DETERMINER):
        return last.text not in ("a", "an", "the")
    if last.kind == Kind.DETERMINER:
        return last.text in lexicon.STANDS_ALONE | {"neither", "none"} and before.kind not in (Kind.NOUN, Kind.BE)
    if last.text == "one" and len(run) > 1:
        return True
    if last.kind == Kind.MODIFIER:
        is_object = before.kind == Kind.PREPOSITION or before.label in ("wear", "wears", "wearing")
        return run[0].kind in _OPENERS or (is_object and bool(known_lemma(last.text, "noun")))
    return last.kind == Kind.POSSESSIVE or (last.kind == Kind.NUMBER and before.kind != Kind.NOUN)


def _counts(front: list[Word]) -> list[Attribute]:
    """Numbers as digits. "One" says no more than "a"."""
    counts = (Attribute(lexicon.NUMBERS.get(word.text, word.text), word) for word in front if word.kind == Kind.NUMBER)
    return [count for count in counts if count.label != "1"]


def _compounds(word: Word, after: Word, head: Word) -> bool:
    if word.index + 1 != after.index:
        return False
    needed = after is head and makes_visible(word.text, head.text)
    return needed or classify("modifier", modifier_features(word, after, head)) == COMPOUND


def _attributes(modifiers: list[Word], head: Word | None) -> list[Attribute]:
    attributes, held = [], []
    for word, after in zip(modifiers, [*modifiers[1:], None], strict=False):
        held.append(word.name or word.text)
        if after and after.index == word.index + 1 and _joins(word, after, head):
            continue
        attributes.append(Attribute(" ".join(held), word))
        held = []
    return [attribute for attribute in attributes if attribute.label not in lexicon.EMPTY_MODIFIERS]


def _joins(word: Word, after: Word, head: Word | None) -> bool:
    if word.text in ("light", "dark", "bright", "pale") and after.text in lexicon.COLOURS:
        return True
    return head is not None and classify("modifier", modifier_features(word, after, head)) == JOINED


def modifier_features(word: Word, after: Word, head: Word) -> list[str]:
    """What decides whether a modifier is part of its noun's name, an attribute, or the first half of one."""
    last = after is head
    return [
        "bias",
        f"last {last}",
        f"word {word.text}",
        f"word+last {word.text} {last}",
        f"pair {word.text} {noun_lemma(after.text)}",
        f"after {noun_lemma(after.text)} {last}",
        f"after+tag {noun_lemma(after.text)} {word.tag[:2]}",
        f"shape {shape(word.text)} {last}",
        f"shapes {shape(word.text)} {shape(after.text)} {last}",
        f"arc {word.tag} {word.dep} {word.head == after.index} {last}",
        f"colour {word.text in lexicon.COLOURS} {after.text in lexicon.COLOURS}",
    ]


def see_through_quantities(phrases: list[Phrase]) -> list[Phrase]:
    """Drop the measure: "a group of people", "lots of people" and "some of the people" are about the people."""
    kept: list[Phrase] = []
    for phrase in phrases:
        measure, link = at(kept, len(kept) - 2), at(kept, len(kept) - 1)
        if phrase.kind == measure.kind == Kind.NOUN and link.label == "of" and _measures(measure, phrase):
            if measure.label in lexicon.PORTIONS:
                phrase.attributes.append(
                    Attribute("group of" if measure.label == "group" else measure.label, measure.head)
                )
            if measure.head.kind == Kind.NUMBER:
                phrase.attributes += _counts(measure.words)
            phrase.attributes += [said for said in measure.attributes if said.label in lexicon.COLOURS]
            if measure.label in ("neither", "none") or measure.determiner == "no":
                phrase.determiner = measure.determiner or measure.label
            if not phrase.owner:
                phrase.owner, phrase.genitive = measure.owner, measure.genitive
            del kept[-2:]
        kept.append(phrase)
    return kept


def _measures(measure: Phrase, noun: Phrase) -> bool:
    if measure.label in ("body", "number", "set"):  # and not "the body of a cat"
        return not noun.determiner
    listed = measure.label in lexicon.PORTIONS or measure.label in lexicon.QUANTITIES
    return listed or measure.head.kind in (Kind.NUMBER, Kind.DETERMINER)
