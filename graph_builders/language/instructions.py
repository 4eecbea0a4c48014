"""Instructions: "add the butter to a pan". They have no subject, and their verb is easily taken for a noun."""

from graph_builders.language import lexicon
from graph_builders.language.lemmas import known_lemma, noun_lemma
from graph_builders.language.lexicon import word_set
from graph_builders.language.words import Kind, Word, word_at

# A caption hardly ever opens with one of these as a noun or an adjective.
_VERBS = word_set(
    "add adjust allow apply arrange assemble attach bake baste beat begin blanch blend boil braise bring broil carry "
    "carve check chill choose chop click combine connect continue convert create crumble crush deep-fry deglaze delete "
    "discard dissolve divide drag draw drizzle dunk erase fetch fill find finish flatten flip fry garnish get give go "
    "grab grate grind hang hold insert keep knead layer leave let lift look loosen make marinate mash massage measure "
    "melt mince move pat pick plug poach pour preheat prepare press pull push put reduce reheat remove repeat replace "
    "return rinse rotate rub saute sauté scatter scoop scramble scrape scrub sear select serve shake shred sift simmer "
    "smear soak sprinkle squeeze start stir strain sweep swap take tear throw tighten toss touch transfer trim tuck "
    "turn twist unplug unscrew use wait wash whip whisk wipe zoom"
)
# A caption can open with these ("place mat", "slice on a plate"), so they need a sign that they are verbs.
_VERBS_OR_NOUNS = word_set(
    "break brush change coat cook cover crack cut dice dip drain dress drop dump dust fold form grease grill "
    "heat julienne ladle lay lower microwave mix peel pinch place poke pound puree roast roll season set shape slice "
    "slide smash spoon spray spread steam stuff toast top wrap"
)
# These open an instruction only before "the" or "it", or inside one: "brown the meat", but "brown dog".
_VERBS_OR_MODIFIERS = word_set("brown clean close cool dry empty open paint rest smooth warm water")
_COMPOUNDS = {
    *("place mat", "place mats", "place setting", "place settings", "cook top", "stir fry", "grill marks"),
    *("layer cake", "roast beef", "steam engine", "steam train", "steam locomotive", "coat rack", "coat hanger"),
    *("dress shirt", "dress shoes", "dress pants", "dump truck", "spray paint", "spray bottle", "touch screen"),
    *("microwave oven", "microwave door", "throw pillow", "throw pillows", "throw rug", "throw blanket", "dust cloud"),
    *("cut grass", "wash cloth", "wash basin", "finish line", "turn signal", "drain pipe", "slide show", "go kart"),
    *("hang glider", "flip flop", "flip flops", "flip phone", "squeeze bottle", "carry case", "push cart"),
}
_MODIFIERS_FIRST = word_set("top lower dress dust steam spoon coat brush slide microwave form shape change break")
_MOTIONS = word_set("climb drive enter exit head point proceed run step stop walk")
_DIRECTIONS = word_set("across along around down forward into left past right straight through to toward towards up")
_OPENERS = (Kind.DETERMINER, Kind.POSSESSIVE)
_OBJECT_PRONOUNS = word_set("it them me us everything")
_PARTICLES = word_set("up down out off away together back aside")
_MANNERS = word_set("with for until into to over")  # "season with salt", "cook for an hour"
_HEATS = word_set("low medium high")  # "cook on low heat"
_LEADS = (Kind.ADVERB, Kind.SKIP, Kind.NOT, Kind.AUXILIARY)


def tag_instructions(words: list[Word]) -> None:
    """Mark the verbs that give an order. Only the function words have their kinds yet."""
    ordering, subjectless = False, True  # whether an order has been given, and whether the sentence can still be one
    for word in words:
        if word.kind == Kind.STOP:
            ordering, subjectless = False, True
        elif word.kind == Kind.OPEN and (ordering or subjectless) and _gives_order(words, word, ordering):
            word.kind, word.imperative, ordering = Kind.VERB, True, True
        elif word.kind in (Kind.OPEN, Kind.PRONOUN, Kind.BE) and subjectless:
            subjectless = _sets_scene(words, word)


def _sets_scene(words: list[Word], word: Word) -> bool:
    """Whether a word is in an opening such as "in a bowl,", "using a fork," or "once it is hot,"."""
    start = word.index
    while word_at(words, start - 1).kind not in (Kind.STOP, Kind.COMMA):
        start -= 1
    first = next(other for other in words[start:] if other.kind not in _LEADS or other.text == "once" or other is word)
    return first.kind in (Kind.PREPOSITION, Kind.SUBORDINATOR) or first.text in ("using", "step", "once", "next")


def _gives_order(words: list[Word], word: Word, ordering: bool) -> bool:
    start = word.index
    while word_at(words, start - 1).kind in _LEADS:
        start -= 1
    before, after = word_at(words, start - 1), word_at(words, word.index + 1)
    listed = word.text in _VERBS or word.text in _VERBS_OR_NOUNS
    if not listed and known_lemma(word.text, "verb") != word.text:
        return False
    takes_object = after.kind in _OPENERS or after.text in _OBJECT_PRONOUNS
    if not ordering:
        if before.kind == Kind.OPEN:  # "in a bowl mix the flour"
            return (
                listed
                and (takes_object or word.text in ("add", "combine"))
                and not lexicon.is_animate(noun_lemma(before.text))
            )
        opens = before.kind in (Kind.STOP, Kind.COMMA) or (before.kind == Kind.AND and before.index == 0)
        return opens and _opens_order(words, word, takes_object)
    if before.kind not in (Kind.AND, Kind.COMMA) and not any(w.text == "then" for w in words[start : word.index]):
        return listed and takes_object and before.kind == Kind.OPEN  # "chop the onion add the salt"
    if after.text == "of" or _is_compound(word, after):
        return False
    if word.text in _VERBS_OR_MODIFIERS:
        return takes_object or word_at(words, start - 2).imperative
    return listed or takes_object or _is_only_verb(word) or (word.text in _MOTIONS and after.kind != Kind.OPEN)


def _opens_order(words: list[Word], word: Word, takes_object: bool) -> bool:
    after, later = word_at(words, word.index + 1), word_at(words, word.index + 2)
    listed = word.text in _VERBS or word.text in _VERBS_OR_NOUNS
    if takes_object:  # and not "bench the man sits on"
        return (
            listed
            or word.text in _VERBS_OR_MODIFIERS
            or not (word.text in lexicon.ANIMATE or _is_subject(words, after))
        )
    if after.text == "of" or after.kind in (Kind.BE, Kind.GENITIVE, Kind.RELATIVE) or after.text in ("has", "have"):
        return False
    if word.text in _MOTIONS and after.text in _DIRECTIONS:
        return True
    if after.text in _PARTICLES and later.text not in ("truck", "trucks", "of"):
        return listed or (word.tag == "VB" and later.kind in _OPENERS)
    if _is_compound(word, after):
        return False
    if after.kind == Kind.OPEN and after.text.endswith("ing") and later.kind != Kind.OPEN:  # "plug sitting on a desk"
        return word.text in lexicon.PHASES or word.text == "add"
    if word.text in _VERBS or _is_only_verb(word):
        named = after.kind == Kind.OPEN and later.kind == Kind.BE  # "flip phone is on a desk"
        return not named and (after.kind != Kind.STOP or _is_only_verb(word))
    if word.text not in _VERBS_OR_NOUNS:
        return word.text in _VERBS_OR_MODIFIERS and after.kind == Kind.AND and later.text in _VERBS | _VERBS_OR_NOUNS
    if after.kind == Kind.OPEN:
        link = next((other.text for other in words[after.index :] if other.kind != Kind.OPEN), "")
        applied = link in ("over", "onto", "into", "until") or (link == "with" and word.text in ("brush", "coat"))
        return (applied or word.text not in _MODIFIERS_FIRST) and not _is_subject(words, word)
    if after.kind == Kind.AND:
        return later.text in _VERBS or later.text in _VERBS_OR_NOUNS
    blends = after.text == "in" and word.text in ("mix", "fold", "dip", "place", "roll", "wrap")
    return blends or after.text in _MANNERS or after.kind in (Kind.NUMBER, Kind.ADVERB) or later.text in _HEATS


def _is_compound(word: Word, after: Word) -> bool:
    return f"{word.text} {after.text}" in _COMPOUNDS


def _is_only_verb(word: Word) -> bool:
    return not (known_lemma(word.text, "noun") or known_lemma(word.text, "adj")) and word.text not in ("have", "do")


def _is_subject(words: list[Word], first: Word) -> bool:
    """Whether the noun phrase that opens at `first` runs on into a verb of its own."""
    for word in words[first.index + 1 :]:
        if word.kind != Kind.OPEN:
            return word.kind == Kind.BE
        if word.index > first.index + 1 and word.tag in ("VBZ", "VBG"):
            return True
    return False


def repair_objects(words: list[Word], content: set[int]) -> None:
    """An instruction has no second tensed verb, so "melted" in "add melted butter" and "oil" in "heat oil" are none.

    Args:
        words: The sentence, with every kind set.
        content: The indices of the words whose kinds the learnt model chose.
    """
    ordering = False
    for word in words:
        ordering = word.imperative or (ordering and word.kind not in (Kind.STOP, Kind.SUBORDINATOR, Kind.RELATIVE))
        ordering &= word.text != "until" and word.kind != Kind.BE
        if not ordering or word.index not in content:
            continue
        before, after = word_at(words, word.index - 1), word_at(words, word.index + 1)
        opens = before.imperative or before.kind in (*_OPENERS, Kind.NUMBER, Kind.AND, Kind.COMMA, Kind.MODIFIER)
        opens |= before.kind == Kind.ADVERB or (before.kind == Kind.PREPOSITION and before.text != "to")
        participle = word.text.endswith(("ing", "ed")) and known_lemma(word.text, "verb") not in (None, word.text)
        if word.kind == Kind.VERB and participle:
            if opens and after.index in content and word.text != "using" and before.text not in lexicon.PHASES:
                word.kind = Kind.MODIFIER
        elif word.kind == Kind.VERB and not _may_be_infinitive(words, word):
            word.kind = Kind.MODIFIER if after.index in content and not _is_participle(after) else Kind.NOUN
            if before.kind == Kind.NOUN:
                before.kind = Kind.MODIFIER
        elif word.kind == Kind.MODIFIER and after.index not in content and _is_listed_noun(word):
            word.kind = Kind.NOUN
        if before.text in ("it", "them") and word_at(words, word.index - 2).text in lexicon.CONTROLS:
            word.kind = Kind.VERB if known_lemma(word.text, "verb") else word.kind  # "let it simmer"


def _may_be_infinitive(words: list[Word], word: Word) -> bool:
    """True of "cool" in "leave it to cool" and "let the cake cool"."""
    before, after = word_at(words, word.index - 1), word_at(words, word.index + 1)
    if before.text == "to":
        listed = word.text in _VERBS or word.text in _VERBS_OR_NOUNS or word.text in _VERBS_OR_MODIFIERS
        return listed or word.tag == "VB" or after.kind in _OPENERS
    order = next(other for other in words[word.index :: -1] if other.imperative)
    return order.text in lexicon.CONTROLS or not known_lemma(word.text, "noun")


def _is_participle(word: Word) -> bool:
    return word.kind == Kind.VERB and word.text.endswith(("ing", "ed"))


def _is_listed_noun(word: Word) -> bool:
    """True of "salt" in "add flour, salt and milk", and not of "red" in "add red and green peppers"."""
    if not known_lemma(word.text, "noun") or word.text in lexicon.COLOURS - {"orange"}:
        return False
    return not known_lemma(word.text, "adj") or word.tag.startswith("NN")
