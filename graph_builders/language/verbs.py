"""Verb phrases: auxiliaries, voice, and phases such as "begins to"."""

from graph_builders.language import lexicon
from graph_builders.language.lemmas import verb_lemma
from graph_builders.language.phrases import Form, Phrase, at
from graph_builders.language.words import Kind

_HELPERS = (Kind.BE, Kind.AUXILIARY, Kind.NOT)


def find_verbs(phrases: list[Phrase]) -> list[Phrase]:
    """Join each verb to its auxiliaries, and drop adverbs. "Be" stays only where no verb follows it."""
    phrases = [phrase for phrase in phrases if phrase.kind != Kind.ADVERB]
    kept: list[Phrase] = []
    helpers: list[Phrase] = []
    for index, phrase in enumerate(phrases):
        after = at(phrases, index + 1)
        if phrase.kind == Kind.VERB:
            _conjugate(phrase, helpers, at(kept, len(kept) - 1), after)
        elif phrase.kind in _HELPERS:
            helpers.append(phrase)
            if after.kind in (*_HELPERS, Kind.VERB):
                continue
            if phrase.kind == Kind.NOT and after.label == "to" and at(phrases, index + 2).kind == Kind.VERB:
                phrases[index + 2].negated = True  # "tells him not to jump"
            if not any(helper.kind == Kind.BE for helper in helpers):
                after.absent |= after.kind == Kind.NOUN and phrase.kind == Kind.NOT  # "a cat, not a dog"
                helpers = []
                continue
            phrase = Phrase(Kind.BE, helpers[0].words, "be", finite=helpers[0].label not in ("be", "being"))
        phrase.negated |= any(helper.kind == Kind.NOT for helper in helpers)
        kept.append(phrase)
        helpers = []
    return kept


def _conjugate(verb: Phrase, helpers: list[Phrase], before: Phrase, after: Phrase) -> None:
    text = verb.head.text
    verb.label = verb_lemma(text)
    has_be = any(helper.kind == Kind.BE for helper in helpers)
    tensed = any(helper.kind != Kind.NOT and helper.label not in ("be", "being") for helper in helpers)
    past = text != verb.label and not text.endswith("s")
    if verb.head.imperative:
        verb.finite = True
        return
    if text.endswith("ing") and text != verb.label:
        verb.form = Form.ING
    elif has_be:
        verb.form = Form.PASSIVE if past or text in lexicon.SAME_PARTICIPLE else Form.PLAIN
    elif (past or verb.head.tag == "VBN") and not tensed and after.kind != Kind.NOUN:
        active = before.head.text in lexicon.SUBJECT_PRONOUNS or (verb.head.tag == "VBD" and before.animate)
        verb.form = Form.PLAIN if active and verb.label not in lexicon.WEARS else Form.PASSIVE
    tensed |= verb.head.tag == "VBD" and before.head.dep == "nsubj" and bool(before.determiner)
    verb.finite = tensed or (verb.form == Form.PLAIN and not before.is_word(Kind.PREPOSITION, "to"))


def undo_inversion(phrases: list[Phrase]) -> list[Phrase]:
    """In "above the sink hangs a mirror", the subject comes last, as it does after "is"."""
    if not any(phrase.label in lexicon.POSTURES for phrase in phrases):
        return phrases
    fronted = False
    for index, phrase in enumerate(phrases):
        before, after = at(phrases, index - 1), at(phrases, index + 1)
        if phrase.kind == Kind.PREPOSITION:
            fronted |= before.kind == Kind.STOP
        elif phrase.kind == Kind.NOUN:
            fronted &= before.kind == Kind.PREPOSITION
        elif phrase.kind != Kind.COMMA:
            if fronted and phrase.finite and phrase.label in lexicon.POSTURES and after.kind == Kind.NOUN:
                phrase.kind, phrase.label = Kind.BE, "be"
            fronted = False
    return phrases


def see_through_phases(phrases: list[Phrase]) -> list[Phrase]:
    """Drop the phase: "begins to play", "keeps playing" and "is about to play" are all "plays"."""
    kept: list[Phrase] = []
    for phrase in phrases:
        while phrase.kind in (Kind.VERB, Kind.BE) and (size := _phase_size(kept, phrase)):
            first = kept[-size]
            phrase.finite, phrase.negated = first.finite, first.negated or phrase.negated
            phrase.head.imperative = first.head.imperative
            del kept[-size:]
        kept.append(phrase)
    return kept


def _phase_size(earlier: list[Phrase], verb: Phrase) -> int:
    """How many phrases at the end of `earlier` say only that `verb` starts, goes on or is tried."""
    third, second, last = (at(earlier, len(earlier) - back) for back in (3, 2, 1))
    if last.kind == Kind.VERB and last.label in lexicon.PHASES and verb.form != Form.PLAIN:
        return 1
    if last.is_word(Kind.PREPOSITION, "onto") and second.is_word(Kind.VERB, "go", "move"):  # "goes on to play"
        return 2
    if not last.is_word(Kind.PREPOSITION, "to"):
        return 0
    if second.kind == Kind.VERB and second.label in lexicon.PHASES - {"stop"}:
        return 2
    if second.head.text in ("about", "ready", "able"):
        return 3 if third.kind == Kind.BE or third.is_word(Kind.VERB, "get") else 2
    return 0
