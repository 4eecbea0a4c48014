"""Words become a scene graph: the rules, in order."""

from collections.abc import Iterator

from graph_builders.language import learnt
from graph_builders.language.clauses import find_subjects
from graph_builders.language.nouns import find_nouns, see_through_quantities
from graph_builders.language.phrases import Phrase
from graph_builders.language.pronouns import resolve_pronouns
from graph_builders.language.relations import Link, find_links
from graph_builders.language.tagger import tag
from graph_builders.language.verbs import find_verbs, see_through_phases, see_through_showing, see_through_viewer
from graph_builders.language.words import Kind, Word
from graph_builders.scene_graph import Relation, SceneGraph, SceneObject

_PHRASE_RULES = (find_verbs, see_through_quantities, see_through_viewer, see_through_showing, see_through_phases)


def build_graph(words: list[Word], text: str, choose: learnt.Chooser = learnt.choose) -> SceneGraph:
    """The graph of a sentence. `choose` settles what the rules leave open; training passes its own."""
    tag(words)
    phrases = find_nouns(words)
    for rule in _PHRASE_RULES:
        phrases = rule(phrases)
    find_subjects(phrases, choose)
    resolve_pronouns(phrases)
    links = find_links(phrases, choose)
    nouns = sorted(set(_nouns(phrases)), key=lambda noun: noun.head.index)
    return SceneGraph(tuple(map(_object, nouns)), tuple(dict.fromkeys(_relations(links, nouns))), text)


def _nouns(phrases: list[Phrase]) -> Iterator[Phrase]:
    for phrase in phrases:
        noun = phrase if phrase.kind == Kind.NOUN else None
        while noun:
            if not _is_mutual(noun):
                yield noun
            noun = noun.owner


def _object(noun: Phrase) -> SceneObject:
    written = " ".join(word.written for word in noun.words)
    span = noun.words[0].position, noun.head.position + 1
    positions: dict[str, int] = {}
    for label, word in noun.attributes:
        positions.setdefault(label, word.position)
    return SceneObject(noun.label, written, tuple(positions), span, attribute_positions=tuple(positions.values()))


def _relations(links: list[Link], nouns: list[Phrase]) -> Iterator[Relation]:
    places = {noun: place for place, noun in enumerate(nouns)}
    for link in links:
        mutual = link.objects[0].label == "each other" if link.objects else False
        for subject in _meant(link.subjects):
            targets = _meant(link.objects)
            for target in targets:
                if subject is not target or (mutual and len(targets) == 1):
                    yield Relation(places[subject], link.predicate, places[target], position=link.word.position)


def _meant(nouns: list[Phrase]) -> list[Phrase]:
    """The nouns that these stand for. A pronoun may point at an "each other", which is no object and points on."""
    referents = [meant for noun in nouns for meant in noun.referent or [noun]]
    onward = [meant for noun in referents for meant in (noun.referent if _is_mutual(noun) else [noun])]
    return [noun for noun in onward if not _is_mutual(noun)]


def _is_mutual(noun: Phrase) -> bool:
    return bool(noun.referent) and noun.label == "each other"
