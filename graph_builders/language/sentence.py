"""A sentence's words become a scene graph: the rules, in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from graph_builders.language import learnt
from graph_builders.language.clauses import find_subjects
from graph_builders.language.framing import see_through_picture, see_through_showing, see_through_viewer
from graph_builders.language.negation import drop_absent, find_absent, find_unseen, negate_verbs
from graph_builders.language.nouns import find_nouns, see_through_quantities
from graph_builders.language.phrases import Attribute, Link, Phrase
from graph_builders.language.pronouns import resolve_pronouns
from graph_builders.language.relations import find_links
from graph_builders.language.tagger import tag
from graph_builders.language.verbs import find_verbs, see_through_phases, undo_inversion
from graph_builders.language.words import Kind, Word
from graph_builders.nodes import Relation, SceneObject
from graph_builders.scene_graph import SceneGraph

PhraseRule = Callable[[list[Phrase]], list[Phrase]]

_PHRASE_RULES = (
    find_verbs,
    see_through_quantities,
    see_through_picture,
    see_through_viewer,
    see_through_showing,
    see_through_phases,
    undo_inversion,
)


class Reading(NamedTuple):
    """What the rules make of a sentence: its phrases, the nouns that are there, and the links among those.

    `all_links` also has the links of what is absent.
    """

    phrases: list[Phrase]
    nouns: list[Phrase]
    links: list[Link]
    all_links: list[Link]


def read_sentence(
    words: list[Word], choose: learnt.Chooser = learnt.choose, more_rules: Sequence[PhraseRule] = ()
) -> Reading:
    """Apply the rules. `choose` settles what they leave open; training passes its own."""
    tag(words)
    phrases = find_nouns(words)
    for rule in (*_PHRASE_RULES, *more_rules, find_absent):
        phrases = rule(phrases)
    find_subjects(phrases, choose)
    negate_verbs(phrases)
    find_unseen(phrases)
    resolve_pronouns(phrases)
    links = [part for link in find_links(phrases, choose) for part in _resolved(link)]
    return Reading(phrases, sorted(set(_nouns(phrases)), key=lambda noun: noun.head.index), drop_absent(links), links)


def build_graph(words: list[Word], text: str) -> SceneGraph:
    """The graph of a sentence."""
    _, nouns, links, _ = read_sentence(words)
    places = {noun: place for place, noun in enumerate(nouns)}
    relations = (
        Relation(places[subject], link.predicate, places[target], position=link.word.position)
        for link in links
        for subject in link.subjects
        for target in link.objects
    )
    objects = (scene_object(noun, noun.attributes) for noun in nouns)
    return SceneGraph(tuple(objects), tuple(dict.fromkeys(relations)), text)


def scene_object(noun: Phrase, attributes: Iterable[Attribute], mentions: Iterable[Phrase] = ()) -> SceneObject:
    """The object that a noun names. An attribute that is said twice has the position of its first word."""
    positions: dict[str, int] = {}
    for label, word in attributes:
        positions.setdefault(label, word.position)
    phrase_spans = dict(sorted((mention.span, mention.phrase_span) for mention in mentions))
    return SceneObject(
        noun.label,
        " ".join(word.written for word in noun.words),
        tuple(positions),
        noun.span,
        spans=tuple(phrase_spans) or None,
        attribute_positions=tuple(positions.values()),
        phrase_spans=tuple(phrase_spans.values()) or (noun.phrase_span,),
    )


def _nouns(phrases: list[Phrase]) -> Iterator[Phrase]:
    for phrase in phrases:
        noun = phrase if phrase.kind == Kind.NOUN else None
        while noun:
            if not noun.absent and not _is_mutual(noun):
                yield noun
            noun = noun.owner


def _resolved(link: Link) -> Iterator[Link]:
    """The link between the nouns that its pronouns stand for. Only "each other" relates a noun to itself."""
    mutual = bool(link.objects) and link.objects[0].label == "each other"
    targets = _meant(link.objects)
    for subject in _meant(link.subjects):
        others = [target for target in targets if target is not subject or (mutual and len(targets) == 1)]
        yield link._replace(subjects=[subject], objects=others)


def _meant(nouns: list[Phrase]) -> list[Phrase]:
    """The nouns that these stand for. A pronoun may point at an "each other", which is no object and points on."""
    referents = [meant for noun in nouns for meant in noun.referent or [noun]]
    onward = [meant for noun in referents for meant in (noun.referent if _is_mutual(noun) else [noun])]
    return [noun for noun in onward if not _is_mutual(noun)]


def _is_mutual(noun: Phrase) -> bool:
    return bool(noun.referent) and noun.label == "each other"
