"""Each word gets a kind. A learnt model and a few rules repair spaCy's tags of nouns, modifiers and verbs.

spaCy's model learnt from running prose, and often takes a caption's verb for a noun: "a man climbs", "dog running".
"""

from functools import lru_cache
from itertools import pairwise

from graph_builders.language import lexicon
from graph_builders.language.function_words import tag_function_words
from graph_builders.language.instructions import repair_objects, tag_instructions
from graph_builders.language.learnt import classify
from graph_builders.language.lemmas import known_lemma, noun_lemma, verb_lemma
from graph_builders.language.noun_classes import is_a
from graph_builders.language.prompts import skip_style_words
from graph_builders.language.visibility import PARTS_OF_THE_PICTURE, is_visible, makes_visible
from graph_builders.language.words import Kind, Word, word_at

_FILLERS = (Kind.ADVERB, Kind.STOP, Kind.AND, Kind.COMMA, Kind.SKIP, Kind.NOT)


def tag(words: list[Word]) -> None:
    """Set every word's kind."""
    tag_function_words(words)
    skip_style_words(words)
    _tag_bare_nouns(words)
    tag_instructions(words)
    sound = is_sound(words)
    kinds = [(word, _content_kind(words, word, sound)) for word in words if word.kind == Kind.OPEN]
    for word, kind in kinds:
        word.kind = kind
    _find_verb_by_number(words)
    _find_noun_after_colour(words)
    _find_missing_verb(words)
    _find_parallel_verbs(words)
    _find_governed_verbs(words)
    _find_compounds(words)
    if any(word.imperative for word in words):
        repair_objects(words, {word.index for word, _ in kinds})


def _tag_bare_nouns(words: list[Word]) -> None:
    """With no other word to go by, spaCy's tags are a guess: a word that can name a thing does."""
    content = [word for word in words if word.kind not in _FILLERS]
    apart = all(second.index > first.index + 1 for first, second in pairwise(content))
    if apart and all(word.kind == Kind.OPEN and _can_name_thing(word.text) for word in content):
        for word in content:
            word.kind, word.alone = Kind.NOUN, True


def _can_name_thing(text: str) -> bool:
    """True of "bench", "building" and an unknown word, and not of "jumping", "red" or "wooden"."""
    if is_a(noun_lemma(text), "artifact") and text not in lexicon.COLOURS | PARTS_OF_THE_PICTURE:
        return True
    if _ending(text) in ("ing", "ed") and known_lemma(text, "verb") not in (None, text):
        return False
    is_other = known_lemma(text, "verb") or known_lemma(text, "adj")
    return is_visible(text) and bool(known_lemma(text, "noun") or not is_other)


def _find_compounds(words: list[Word]) -> None:
    """In "a door frame", the frame is a thing only together with the door, so the two are one name."""
    for before, word in pairwise(words):
        if before.kind == word.kind == Kind.NOUN and makes_visible(before.text, word.text):
            before.kind = Kind.MODIFIER


def is_sound(words: list[Word]) -> bool:
    """Whether spaCy found a whole sentence, a tensed verb with a subject. Its tags deserve more trust then."""
    return any(word.dep.startswith("nsubj") and words[word.head].dep == "ROOT" for word in words) and any(
        word.tag in ("VBZ", "VBP", "VBD") for word in words
    )


def _content_kind(words: list[Word], word: Word, sound: bool) -> Kind:
    """A noun phrase's head, a modifier or a verb."""
    before = word_at(words, word.index - 1)
    if word.tag.startswith(("VB", "JJ")) and all(other is word or other.kind in _FILLERS for other in words):
        return Kind.VERB if word.tag.startswith("VB") else Kind.MODIFIER  # "jumping!" names nothing
    follows_subject = before.text in lexicon.SUBJECT_PRONOUNS or before.kind == Kind.AUXILIARY
    if (follows_subject or _is_denied_verb(words, before)) and known_lemma(word.text, "verb"):
        return Kind.VERB
    if before.text in lexicon.PICTURES and word.text.endswith("s") and verb_lemma(word.text) in lexicon.SHOWS:
        return Kind.VERB
    if word.text in lexicon.PICTURES and word_at(words, word.index + 1).text.removesuffix("s") in lexicon.SHOWS:
        return Kind.NOUN
    if word.text == "setting" and before.kind == Kind.OPEN and before.text not in ("sun", "moon"):
        after = word_at(words, word.index + 1)
        if after.kind in (Kind.STOP, Kind.COMMA, Kind.AND) or after.text == "with":
            return Kind.NOUN  # "a farm setting"
    if before.kind == Kind.ADVERB:
        before = word_at(words, word.index - 2)
    if before.kind == Kind.BE and word.text in lexicon.SHOWN:
        return Kind.VERB
    if before.text in lexicon.SHOWN and word.text.endswith("ing") and known_lemma(word.text, "verb"):
        return Kind.VERB
    return Kind(classify("kind", kind_features(words, word.index, sound)))


def _is_denied_verb(words: list[Word], before: Word) -> bool:
    """Whether a verb must follow: "does not", and both halves of "he neither smiles nor waves"."""
    if before.text == "nor":
        before = next((word for word in words[: before.index] if word.text == "neither"), before)
    helper = word_at(words, before.index - 1).kind
    return before.kind == Kind.NOT and (helper == Kind.AUXILIARY or (before.text == "neither" and helper != Kind.BE))


def _find_verb_by_number(words: list[Word]) -> None:
    """In "chasing a ball barks", "a" allows no plural, so "barks" is a verb."""
    for word in words:
        if word.kind == Kind.NOUN and noun_lemma(word.text) != word.text and known_lemma(word.text, "verb"):
            before, start = word_at(words, word.index - 1), word.index - 1
            while word_at(words, start).kind == Kind.MODIFIER:
                start -= 1
            after = word_at(words, word.index + 1)
            singular = word_at(words, start).text in ("a", "an") and not after.tag.startswith("VB")
            singular &= before.text not in lexicon.QUANTITIES
            if singular and before.kind == Kind.MODIFIER and before.tag == "NN" and word.text.endswith("s"):
                before.kind, word.kind = Kind.NOUN, Kind.VERB


def _find_noun_after_colour(words: list[Word]) -> None:
    """In "a red rose in a vase", no red has risen."""
    for before, word in pairwise(words):
        coloured = before.text in lexicon.COLOURS - {"orange"} and word_at(words, before.index - 1).text in (
            "a",
            "an",
            "the",
        )
        if coloured and word.kind == Kind.VERB and not _ending(word.text) and known_lemma(word.text, "noun"):
            before.kind, word.kind = Kind.MODIFIER, Kind.NOUN


def _find_missing_verb(words: list[Word]) -> None:
    """A noun straight after "the boy", in a clause with no verb, is the verb if it agrees: "the boy dismounts"."""
    has_verb = False
    for before, word in pairwise(words):
        has_verb = before.kind in (Kind.VERB, Kind.BE) or (has_verb and before.kind != Kind.SUBORDINATOR)
        if before.kind == Kind.COMMA and word.kind == Kind.NOUN and _ends_relative_clause(words, word):
            word.kind = Kind.VERB
        if has_verb or word.kind != Kind.NOUN:
            continue
        ends = word_at(words, word.index + 1).kind == Kind.STOP and word.text.endswith("s")
        if ends and before.text in lexicon.ANIMATE and verb_lemma(word.text) in lexicon.INTRANSITIVE:
            before.kind, word.kind = Kind.NOUN, Kind.VERB  # "the black dog barks"
        if before.kind == word.kind == Kind.NOUN and known_lemma(word.text, "verb"):
            after = word_at(words, word.index + 1)
            plural = noun_lemma(before.text) != before.text or before.text == "people"
            agrees = plural != word.text.endswith("s") or any(other.text == "and" for other in words[: word.index])
            acts = plural or before.text in lexicon.PEOPLE or before.text == "camera" or word.tag.startswith("VB")
            if acts and agrees and after.kind not in (Kind.VERB, Kind.BE):
                word.kind = Kind.VERB


def _ends_relative_clause(words: list[Word], word: Word) -> bool:
    """Whether `word` can be the main verb of "the woman, who wears a dress, dances"."""
    commas = [other.index for other in words[: word.index] if other.kind == Kind.COMMA]
    enclosed = len(commas) == 2 and words[commas[0] + 1].kind == Kind.RELATIVE
    return enclosed and verb_lemma(word.text) in lexicon.INTRANSITIVE


def _find_parallel_verbs(words: list[Word]) -> None:
    """After "and", a word in the form of an earlier verb is a verb, given one more sign: "takes a ball and spins"."""
    endings = set()
    for word in words:
        if word.kind == Kind.NOUN and _ending(word.text) in endings and known_lemma(word.text, "verb"):
            earlier, before, after = (word_at(words, word.index + step) for step in (-2, -1, 1))
            if before.text == "then" or (before.kind == Kind.AND and _looks_like_verb(word, earlier, after)):
                word.kind = Kind.VERB
        if word.kind == Kind.VERB and word.text != "has":
            endings.add(_ending(word.text))


def _find_governed_verbs(words: list[Word]) -> None:
    """The word after "to" is a verb in "asks a boy to water the plants", and so is "asks"."""
    request = None
    for before, word in pairwise(words if any(word.text == "to" for word in words) else []):
        takes_object = word_at(words, word.index + 1).kind in (Kind.DETERMINER, Kind.POSSESSIVE, Kind.PRONOUN)
        acts = word.kind == Kind.VERB or (
            word.kind == Kind.NOUN and before.kind in (Kind.NOUN, Kind.MODIFIER) and takes_object
        )
        if acts and verb_lemma(word.text) in lexicon.REQUESTS:
            request, asker = word, before
        elif request and before.text == "to" and known_lemma(word.text, "verb") == word.text:
            if word.kind in (Kind.NOUN, Kind.MODIFIER, Kind.VERB) and word.text not in ("bed", "school", "court"):
                request.kind = word.kind = Kind.VERB
                asker.kind = Kind.NOUN if asker.kind == Kind.MODIFIER else asker.kind
            request = None
        elif word.kind in (Kind.VERB, Kind.STOP):
            request = None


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
    return shape(word.text) if word.kind == Kind.OPEN else word.kind


def kind_features(words: list[Word], index: int, sound: bool) -> list[str]:
    """What the model of content words goes by. Only the function words have their kinds yet."""
    earlier, before, word, after, later = (word_at(words, index + step) for step in range(-2, 3))
    start = index
    while word_at(words, start - 1).kind == Kind.OPEN:
        start -= 1
    opener = word_at(words, start - 1)
    form, left, right = shape(word.text), _outline(before), _outline(after)
    ending = _ending(word.text)
    verb_tags = [other.tag for other in words[max(0, index - 20) : index] if other.tag.startswith("VB")]
    verb_after = any(other.tag in ("VBZ", "VBP") for other in words[index + 1 : index + 20])
    return [
        "bias",
        f"word {word.text}",
        f"shape {form}",
        f"end {word.text[-3:]}",
        f"tag {word.tag}",
        f"arc {word.tag} {word.dep}",
        f"arc to {word.dep} {max(-2, min(2, word.head - index))}",
        f"before {before.text}",
        f"after {after.text}",
        f"before+ending {before.text} {ending}",
        f"after+ending {after.text} {ending}",
        f"word+left {word.text} {before.kind}",
        f"word+right {word.text} {after.kind}",
        f"left {left} {form}",
        f"right {form} {right}",
        f"around {left} {ending} {right}",
        f"two right {ending} {right} {_outline(later)}",
        f"two left {_outline(earlier)} {left} {ending}",
        f"tags left {before.tag} {word.tag}",
        f"tags right {word.tag} {after.tag}",
        f"next arc {after.dep} {after.tag}",
        f"opener {opener.text} {min(index - start, 2)} {ending} {after.kind == Kind.OPEN}",
        f"verbs {bool(verb_tags)} {verb_after} {form}",
        f"parallel {verb_tags[:1]} {before.kind} {form}",
        f"sound {sound} {word.tag} {word.dep}",
        f"sound {sound} {left} {ending} {after.kind}",
        f"pair {word.text} {after.text}" if after.kind == Kind.OPEN else "last",
    ]
