"""The words whose claims boxes and names cannot judge: text in the picture, proper names and guesses."""

from collections.abc import Iterator

from graph_builders.language import lexicon
from graph_builders.language.claims import Unjudged
from graph_builders.language.lemmas import known_lemma, verb_lemma
from graph_builders.language.lexicon import word_set
from graph_builders.language.noun_classes import is_a
from graph_builders.language.paragraph import ParagraphSentence, guessed_words
from graph_builders.language.phrases import Phrase
from graph_builders.language.words import Kind, Word, word_at

# What follows these stays in a text's graph, but the text does not vouch for it.
_HEDGES = word_set("may could apparently seemingly supposedly potentially")
_WRITING_VERBS = word_set("say read spell state label title inscribe")
_WRITING_NOUNS = word_set("word words text letters phrase slogan inscription number name")
_CLAUSE_ENDS = (Kind.STOP, Kind.COMMA, Kind.SUBORDINATOR, Kind.PREPOSITION, Kind.BE)


def unjudged_words(sentence: ParagraphSentence) -> dict[int, Unjudged]:
    """Why, for the index of each such word."""
    words, nouns = sentence.words, sentence.reading.nouns
    guesses = {*sentence.guessed, *guessed_words(words, _HEDGES), *_alternatives(words, nouns)}
    reasons: dict[int, Unjudged] = dict.fromkeys(guesses, "guess")
    reasons.update(dict.fromkeys(_names(words, nouns), "name"))
    reasons.update(dict.fromkeys({*sentence.quoted, *_written(sentence)}, "text"))
    return reasons


def _alternatives(words: list[Word], nouns: list[Phrase]) -> Iterator[int]:
    """Neither noun of "a dog or a fox" is claimed."""
    ends = {noun.head.index: noun for noun in nouns}
    for noun in nouns:
        if word_at(words, noun.opening.index - 1).text == "or" and (other := ends.get(noun.opening.index - 2)):
            yield from range(other.opening.index, noun.head.index + 1) if other.head.kind != Kind.NUMBER else ()


def _written(sentence: ParagraphSentence) -> Iterator[int]:
    """Text without quotation marks: "a sign that says no entry", "the word SALE", "the number 7"."""
    words = sentence.words
    verbs = {phrase.head.index: phrase for phrase in sentence.reading.phrases if phrase.kind == Kind.VERB}
    for word in words:
        verb, after = verbs.get(word.index), word_at(words, word.index + 1)
        tells = verb and verb_lemma(word.text) in _WRITING_VERBS and not any(noun.animate for noun in verb.subjects)
        shows = word.text in _WRITING_NOUNS and (after.written[:1].isupper() or after.text.isdecimal())
        if (verb and verb.subjects and tells) or shows:
            yield word.index
            for following in words[word.index + 1 :]:
                if following.kind in _CLAUSE_ENDS and following is not after and not following.written.isupper():
                    break
                if shows and following.written.islower():
                    break
                yield following.index


def _names(words: list[Word], nouns: list[Phrase]) -> Iterator[int]:
    """The words of "Maria", "the Eiffel Tower" and "a Nike shirt". "A Frisbee" and "the Labrador" are kinds."""
    if not any(word.written.islower() for word in words) and len(words) > 4:
        return  # In a title, capitals tell nothing.
    for noun in nouns:
        phrase = words[noun.opening.index : noun.head.index + 1]
        capitals = [word for word in phrase if word.written[0].isupper() and word.kind in (Kind.NOUN, Kind.MODIFIER)]
        names = [word for word in capitals if _is_no_common_word(word.text)]
        is_kind = noun.determiner in ("a", "an") or noun.genitive or noun.plural or is_a(noun.noun, "animal")
        if words[noun.head.index] in capitals and not is_kind and (names or not noun.alone):
            bare = not noun.determiner and noun.head.index > 0 and not noun.head.written.isupper()
            if names or bare or len(capitals) > 1:
                yield from (word.index for word in capitals)
        else:
            yield from (word.index for word in names if word.index and word not in noun.words)


def _is_no_common_word(text: str) -> bool:
    known = any(known_lemma(text.rpartition("-")[2], part) for part in ("noun", "verb", "adj"))
    return (is_a(text, "proper") and text not in lexicon.COLOURS) or not known
