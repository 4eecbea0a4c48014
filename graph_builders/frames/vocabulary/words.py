"""Which of the captions' words a frame graph may use."""

from collections import Counter
from collections.abc import Sequence

from graph_builders.language import lexicon
from graph_builders.language.lemmas import known_lemma, verb_lemma
from graph_builders.language.lexicon import word_set
from graph_builders.language.noun_classes import is_a
from graph_builders.language.visibility import is_comment, is_visible, is_visible_attribute
from graph_builders.scene_graph import SceneGraph

# Nouns that say nothing of what a frame shows, whatever comes before them.
_EMPTY = (
    lexicon.PICTURES
    | lexicon.DURATIONS
    | lexicon.PLACES
    | (lexicon.COLOURS - {"orange"})
    | (lexicon.QUANTITIES - {"crowd", "couple"})
    | word_set("segment part piece item thing stuff object individual other others another one viewer color colour")
    | word_set("channel compilation help instruction job media member montage option report section sequence system")
    | word_set("brand death future level making need plan preparation product recording self talent trick")
    | word_set("add best good same up wild")
    | frozenset(lexicon.NUMBERS)
) - {"top"}
_GENRES = word_set(
    "ad advertisement animation anime art battle cartoon comedy commercial competition concert conference contest "
    "debate demonstration documentary exercise fashion festival fight film game gameplay interview lecture match "
    "meeting minecraft movie news night parade party performance presentation race recipe show slideshow speech sport "
    "sunset tournament trailer tutorial war wedding winter wrestling"
)
_SPEECH_AND_SOUND = word_set(
    "accent audio commentator english language narrator noise spanish voice voiceover topic information"
)
_NO_NAMES = word_set("someone somebody everyone anyone something anything everything nothing eachother else")
# A picture does not tell where people are from, and a graph does not judge them.
_NOT_TO_BE_SEEN = word_set(
    "african american arab asian british caucasian chinese english european foreign french german hispanic indian "
    "italian japanese korean mexican oriental russian spanish "
    "amazing attractive bad best cool cute famous fancy fat favorite funny good great hot nice popular pretty sexy "
    "silly ugly weird"
)
_NO_LOOKS = lexicon.EMPTY_MODIFIERS | word_set(
    "animal back color colored colour current delicious dress dressed due fake fast first front full given go haired "
    "half high hip important instructional last late latest live low made middle military model modern musical new "
    "next no online part played political prepared professional random real second set slow smaller special strange "
    "super third top upcoming used various world busy female game heavy male mouth older piece pop public wild"
)
_NO_ACTIONS = word_set(
    "ask be call come comment commentate describe discuss display do dress enjoy explain feature find follow get go "
    "have hear help include interact introduce involve keep leave listen live look move narrate put record review say "
    "see set share show showcase take tell try use want wear"
)
_DETERMINERS = lexicon.DETERMINERS | lexicon.POSSESSIVES
_ENOUGH_MENTIONS, _COMMON_SHARE, _VERBAL_SHARE = 20, 0.15, 0.2


class Usage:
    """How captions use their words, which tells "a dog" from "Rex", and the verb "cook" from the adjective "brown"."""

    def __init__(self) -> None:
        self._nouns: Counter[str] = Counter()
        self._common: Counter[str] = Counter()
        self._said: Counter[str] = Counter()
        self._participles: Counter[str] = Counter()

    def add(self, graphs: Sequence[SceneGraph]) -> None:
        """Take note of some parsed captions."""
        for graph in graphs:
            tokens = graph.text.lower().split()
            self._participles.update(word for token in tokens if (word := token.strip(".,;!?")).endswith("ing"))
            self._said.update(relation.predicate.split()[0] for relation in graph.relations)
            for item in graph.objects:
                start = item.span[0] if item.span else 0
                determined = not _DETERMINERS.isdisjoint(tokens[max(start - 2, 0) : start])
                self._nouns[item.label] += 1
                self._common[item.label] += determined or item.text.lower() != item.label
                self._said.update(item.attributes)

    def is_proper(self, noun: str) -> bool:
        """Whether a noun is often used, and hardly ever with a determiner or in the plural."""
        if noun in lexicon.PEOPLE | lexicon.CLOTHES or self._nouns[noun] < _ENOUGH_MENTIONS:
            return False
        return self._common[noun] < _COMMON_SHARE * self._nouns[noun]

    def participles(self) -> dict[str, str]:
        """The attributes and first words of predicates that are used as verbs, each with its form in -ing."""
        rarest_first = (form for form, _ in reversed(self._participles.most_common()))
        forms = {verb: form for form in rarest_first if (verb := verb_lemma(form)) != form}
        return {v: form for v, form in forms.items() if self._participles[form] >= _VERBAL_SHARE * self._said[v]}


def is_name(noun: str) -> bool:
    """Whether a noun may name a region."""
    head = noun.rpartition(" ")[2]
    if head in _EMPTY | _SPEECH_AND_SOUND | _NO_NAMES | _GENRES | _NOT_TO_BE_SEEN or head in lexicon.PRONOUNS:
        return False
    return is_visible(noun) and _is_known(head) and _is_plain(noun)


def is_genre(noun: str) -> bool:
    """Whether a noun names a kind of video or an event, which a whole frame shows and no box does."""
    return (noun.rpartition(" ")[2] in _GENRES or noun == "music video") and noun not in ("show", "game")


def is_attribute(word: str) -> bool:
    """Whether an attribute says how something looks."""
    if word in _NOT_TO_BE_SEEN | _NO_LOOKS or word in lexicon.NUMBERS or not word.isalpha() or word.endswith("ing"):
        return False
    return word in lexicon.COLOURS or (known_lemma(word, "adj") == word and is_visible_attribute(word))


def is_action(verb: str) -> bool:
    """Whether a verb names something that can be seen being done."""
    if verb in _NO_ACTIONS or verb in lexicon.PREPOSITIONS or verb in lexicon.PHASES or is_comment(verb):
        return False
    return known_lemma(verb, "verb") == verb


def is_predicate(predicate: str) -> bool:
    """Whether a predicate can hold between two things in a frame."""
    first, *rest = predicate.split()
    if {"about", "for", "of", "as"} & {*rest[-1:]} and "front" not in rest and "top" not in rest:
        return False
    if first in lexicon.PREPOSITIONS or first == "next":
        return predicate not in ("about", "as", "during", "for", "from", "like", "of", "to", "after", "than")
    return predicate in ("have", "wear", "look at", "use") or is_action(first)


def can_act(noun: str) -> bool:
    """Whether a noun can be the one that does an action. In "food cooking", food is not."""
    head = noun.rpartition(" ")[2]
    return lexicon.is_person(noun) or head in lexicon.ANIMALS or is_a(head, "animal") or is_a(head, "vehicle")


def fits(noun: str, attribute: str) -> bool:
    """Whether an attribute may be said of a noun. People get no colour, which would be read as their skin's."""
    coloured = attribute in lexicon.COLOURS or attribute in ("dark", "light", "colorful")
    return not (coloured and lexicon.is_person(noun)) and not attribute.startswith(noun) and attribute not in noun


def _is_known(word: str) -> bool:
    return word in lexicon.CLOTHES or word in lexicon.PEOPLE or known_lemma(word, "noun") is not None


def _is_plain(noun: str) -> bool:
    return all(len(word) > 1 and word.replace("-", "").isalpha() for word in noun.split())
