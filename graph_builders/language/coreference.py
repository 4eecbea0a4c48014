"""Coreference: which mentions in a text are of one thing."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import islice

from graph_builders.language import lexicon
from graph_builders.language.lexicon import word_set
from graph_builders.language.noun_classes import is_a
from graph_builders.language.paraphrases import is_colour, names_thing
from graph_builders.language.phrases import Phrase
from graph_builders.language.visibility import ASPECTS
from graph_builders.language.words import Kind

_DEFINITE = word_set("the this these that those both all each")
_OPPOSITES = [
    word_set(words)
    for words in ("left right", "front rear hind back", "large larger big small smaller", "young younger old older")
]
_REMEMBERED = 200  # how many of the last things mentioned a noun can refer to
_REACH = 10  # how many sentences back a pronoun can refer
# A text that has introduced a man or a woman may go on to call them one of these.
_ROLES = word_set(
    "artist athlete climber cook chef cyclist dancer gymnast hiker musician performer player rider runner singer "
    "skateboarder skater skier snowboarder speaker surfer swimmer worker"
)
_ANYONE = word_set("person individual figure people")
_SYNONYMS = {
    "creature": "animal",
    "pet": "animal",
    "feline": "cat",
    "canine": "dog",
    "structure": "building",
    "edifice": "building",
    "aircraft": "plane",
    "airplane": "plane",
    "vessel": "boat",
    "bloom": "flower",
    "blossom": "flower",
}
_SAME = [
    word_set(words)
    for words in (
        *("bike bicycle", "bike motorcycle motorbike", "plane airplane aircraft", "couch sofa", "sea ocean"),
        *("woman lady", "man guy gentleman", "child kid boy", "child kid girl", "tv television"),
    )
]


@dataclass(eq=False)
class Entity:
    """One thing that a text speaks of.

    Attributes:
        mentions: The nouns and pronouns that refer to it, in order.
        owner: The entity whose it is, where the text says so.
    """

    mentions: list[Phrase] = field(default_factory=list)
    owner: Entity | None = None

    @property
    def name(self) -> Phrase:
        """The first mention that names a visible thing with a noun, or else the first."""
        nouns = (noun for noun in self.mentions if not is_pronoun(noun) and names_thing(noun))
        return next(nouns, self.mentions[0])

    @property
    def said(self) -> set[str]:
        return {attribute.label for noun in self.mentions for attribute in noun.attributes}


def is_pronoun(noun: Phrase) -> bool:
    return noun.head.text in lexicon.PRONOUNS and noun.label in ("i", "you", "he", "she", "it", "we", "they")


class Discourse:
    """Reads a text's nouns in order, and gives each its entity, or several: "they" after "a boy and a girl"."""

    def __init__(self) -> None:
        self.entities: list[Entity] = []
        self.meaning: dict[Phrase, list[Entity]] = {}
        self._recent: dict[Entity, None] = {}  # in the order of their last mentions
        self._sentences: list[list[Phrase]] = []

    def read(self, nouns: list[Phrase], equals: dict[Phrase, Phrase]) -> None:
        """Add a sentence's nouns. `equals` leads from "chef" to "man" in "the man is a chef"."""
        self._sentences.append([])
        for noun in nouns:
            found = self.meaning.get(equals.get(noun, noun)) or self._antecedent(noun)
            if not found:
                self.entities.append(Entity(owner=self._owner(noun)))
                found = self.entities[-1:]
            for entity in found:
                entity.mentions.append(noun)
                self._recent[entity] = self._recent.pop(entity, None)
            self.meaning[noun] = found
            self._sentences[-1].append(noun)

    def _owner(self, noun: Phrase) -> Entity | None:
        return self.meaning[noun.owner][0] if noun.owner in self.meaning else None

    def _antecedent(self, noun: Phrase) -> list[Entity]:
        if is_pronoun(noun):
            stated = [entity for referent in noun.referent for entity in self.meaning.get(referent, [])]
            return stated or self._behind_pronoun(noun)
        if noun.noun in ASPECTS and noun.owner in self.meaning:
            return self.meaning[noun.owner]
        if noun.contrasted or noun.noun == "one":
            return []
        recent = self._by_recency()
        described = {attribute.label for attribute in noun.attributes}
        namesakes = [entity for entity in recent if _is_namesake(noun, entity) and self._can_be(noun, entity)]
        if noun.determiner in _DEFINITE and not namesakes:
            earlier = (entity for entity in recent if not self._in_this_sentence(entity))
            found = [entity for entity in earlier if _is_general(noun, entity.name) and self._can_be(noun, entity)]
        elif noun.determiner in _DEFINITE or noun.owner or (not noun.determiner and described <= _all_said(namesakes)):
            found = namesakes
        else:  # A text that sums itself up says "a red bus" again.
            found = [
                entity
                for entity in namesakes
                if described and described <= entity.said and not self._in_this_sentence(entity)
            ]
        return sorted(found, key=lambda entity: -len(described & entity.said))[:1]

    def _by_recency(self) -> list[Entity]:
        return list(islice(reversed(self._recent), _REMEMBERED))

    def _in_this_sentence(self, entity: Entity) -> bool:
        return entity.mentions[-1] in self._sentences[-1]

    def _can_be(self, noun: Phrase, entity: Entity) -> bool:
        name, owner = entity.name, self._owner(noun)
        if name.plural != noun.plural or (owner and entity.owner and owner is not entity.owner):
            return False
        if any(other in noun.group or _places_differ(noun, other) for other in entity.mentions):
            return False
        described, said = {attribute.label for attribute in noun.attributes}, entity.said
        colours = [{label.rpartition(" ")[2] for label in labels if is_colour(label)} for labels in (described, said)]
        if all(colours) and colours[0].isdisjoint(colours[1]):
            return False
        counts = [{label for label in labels if label.isdecimal()} for labels in (described, said)]
        kinds = [counts, *([described & words, said & words] for words in _OPPOSITES)]
        return not any(first and second and first.isdisjoint(second) for first, second in kinds)

    def _behind_pronoun(self, pronoun: Phrase) -> list[Entity]:
        """The first noun that agrees: in this sentence, or else in the one before, and so on. Subjects come first."""
        reflexive = pronoun.head.text.endswith(("self", "selves"))
        free = pronoun.head.kind == Kind.POSSESSIVE or reflexive
        # In "he feeds him" and "a cloth under it", the two are not the same.
        others = [noun for noun in pronoun.nouns_before if noun.acts or noun.head.index + 2 == pronoun.head.index]
        barred = [] if free else [entity for noun in others for entity in self.meaning.get(noun, [])]
        for fits, reach in ((_agrees_in_sex, 2), (_agrees, _REACH), (_agrees_loosely, _REACH)):
            for sentence in self._sentences[: -reach - 2 : -1]:
                for noun in sorted(sentence, key=lambda noun: not noun.acts):
                    group = noun.group if pronoun.label == "they" else [noun]
                    meant = list(dict.fromkeys(entity for mate in group for entity in self.meaning.get(mate, [])))
                    if meant and meant[0] not in barred and fits(pronoun, meant):
                        return meant
        return []


def _all_said(entities: list[Entity]) -> set[str]:
    return {label for entity in entities for label in entity.said}


def _places_differ(noun: Phrase, other: Phrase) -> bool:
    return bool(noun.side and other.side) and noun.side != other.side


def _is_namesake(noun: Phrase, entity: Entity) -> bool:
    """True of "the racket" after "a tennis racket", and not of "the coffee cup" after "a tea cup"."""
    names = {noun.label, noun.noun}.union(*(words for words in _SAME if noun.label in words))
    return any(other.label in names or other.noun == noun.label for other in entity.mentions)


def _is_general(noun: Phrase, name: Phrase) -> bool:
    """True of "the flower" after "a tulip", and of "the man" after "a skier"."""
    if noun.noun in _ANYONE:
        return name.person
    if noun.noun in ("man", "woman"):
        sexed = name.noun in lexicon.MALE | lexicon.FEMALE or name.noun in ("child", "kid", "baby", "toddler")
        return name.label == ("he" if noun.noun == "man" else "she") or (
            name.person and not sexed and not is_pronoun(name)
        )
    if noun.person:
        return name.noun in _ANYONE or (noun.noun in _ROLES and name.noun in ("man", "woman", "boy", "girl"))
    general = _SYNONYMS.get(noun.label, noun.label)
    return is_a(name.noun, general) or (general == "animal" and name.noun in lexicon.ANIMALS)


def _agrees(pronoun: Phrase, meant: list[Entity]) -> bool:
    name = meant[0].name
    if is_pronoun(name) or pronoun.label in ("i", "we", "you"):
        return name.label == pronoun.label
    plural = len(meant) > 1 or name.plural
    if pronoun.label == "they":
        named_so = any(noun.label == "they" for noun in meant[0].mentions)
        return names_thing(name) and (plural or named_so or name.noun in _ANYONE)
    if pronoun.label == "it":
        return not plural and not name.person and (names_thing(name) or name.noun in lexicon.PICTURES)
    return name.person and not plural and _sex_fits(pronoun, meant[0])


def _agrees_in_sex(pronoun: Phrase, meant: list[Entity]) -> bool:
    """A woman is a likelier "she" than a baby is."""
    gendered = {"he": lexicon.MALE, "she": lexicon.FEMALE}.get(pronoun.label, ())
    stated = any(noun.noun in gendered or noun.label == pronoun.label for noun in meant[0].mentions)
    return bool(gendered) and stated and _agrees(pronoun, meant)


def _agrees_loosely(pronoun: Phrase, meant: list[Entity]) -> bool:
    """A dog can be "he", and a skier "they"."""
    name = meant[0].name
    if pronoun.label == "they":
        return name.person and not is_pronoun(name)
    return pronoun.label in ("he", "she") and name.animate and not name.plural and _sex_fits(pronoun, meant[0])


def _sex_fits(pronoun: Phrase, entity: Entity) -> bool:
    other = lexicon.FEMALE | {"she"} if pronoun.label == "he" else lexicon.MALE | {"he"}
    return entity.name.label not in ("i", "you", "we", "they") and not any(n.noun in other for n in entity.mentions)
