"""A text's scene graph as the grounder reads it: nodes to find in a frame, and what is said of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from graph_builders import SceneGraph, SceneObject
from graph_builders.language import lexicon
from graph_builders.language.claims import Claim, find_claims
from graph_builders.language.substitutes import PLURAL_SUBSTITUTES, SUBSTITUTES

Reading = Literal["graph", "bag", "head"]
"""How much of a text is read: its graph, each noun phrase as a bag of words, or each head noun alone."""

_PRONOUN_NAMES = {"he": "man", "she": "woman", "they": "people", "i": "person", "someone": "person"}
_OWNING = ("wear", "have")


class Node(NamedTuple):
    """Something to find.

    Attributes:
        words: Its noun as it is written, after any other words of a bag. The node is the mean of their vectors.
        plural: Whether it names several objects.
        animate: Whether it is a person or an animal.
    """

    words: tuple[str, ...]
    plural: bool = False
    animate: bool = False


@dataclass(frozen=True)
class Query:
    """What a text asks of a frame.

    Attributes:
        nodes: In the order of their words.
        attributes: (node, label).
        relations: (subject, predicate, object).
    """

    nodes: tuple[Node, ...] = ()
    attributes: tuple[tuple[int, str], ...] = ()
    relations: tuple[tuple[int, str, int], ...] = ()

    def labels(self) -> Iterable[str]:
        """Every word and phrase that needs a text vector."""
        yield from (word for node in self.nodes for word in node.words)
        yield from (label for _, label in self.attributes)
        yield from (predicate for _, predicate, _ in self.relations)

    def owners(self) -> list[int]:
        """For each node, the node that wears or has it, through any chain of parts; or else the node itself."""
        owners = list(range(len(self.nodes)))
        for subject, predicate, part in self.relations:
            if predicate in _OWNING and owners[part] == part:
                owners = [owners[subject] if owner == part else owner for owner in owners]
        return owners

    def read_as(self, reading: Reading) -> "Query":
        """The same nodes, with less of the text."""
        if reading == "graph":
            return self
        said = self.attributes if reading == "bag" else ()
        bags = ((*(label for own, label in said if own == place), *node.words) for place, node in enumerate(self.nodes))
        return Query(tuple(node._replace(words=bag) for node, bag in zip(self.nodes, bags, strict=True)))


class Asked(NamedTuple):
    """A claim, its place among the query's nodes, attributes or relations, and the nodes that it presupposes."""

    claim: Claim
    place: int
    nodes: tuple[int, ...]


@dataclass(frozen=True)
class Questions:
    """A query, tied to the words of its text.

    Attributes:
        query: What is asked.
        claims: The graph's claims, in the order of their words.
        mentions: For each node, the spans of the nouns that name it. Only a pronoun with no noun counts as one.
        clothes: The nodes that stand for clothes which are named by their colour alone.
    """

    query: Query
    claims: tuple[Asked, ...]
    mentions: tuple[tuple[tuple[int, int], ...], ...]
    clothes: frozenset[int] = frozenset()


def ask(graph: SceneGraph) -> Questions:
    """The questions that a freshly parsed text raises. "A man in red" asks for a man who wears red clothes."""
    claims, words = find_claims(graph), [word.lower().strip(".,;:!?\"'()") for word in graph.text.split()]
    spans = {claim.objects[0]: _mentions(graph.objects[claim.objects[0]], words) for claim in _of(claims, "object")}
    worn = {claim.objects[0]: claim.index for claim in _of(claims, "attribute") if _colour_worn(claim)}
    found = [(own[0][0], (item, False), own) for item, own in spans.items()]
    found += [(index, (item, True), ((index, index + 1),)) for item, index in worn.items()]
    found.sort()
    places = {key: place for place, (_, key, _) in enumerate(found)}
    nodes = [Node(("clothes",)) if is_worn else _node(graph.objects[item]) for item, is_worn in places]
    attributes: list[tuple[int, str]] = []
    relations = [(places[item, False], "wear", places[item, True]) for item in worn]
    asked = []
    for claim in claims:
        own = tuple(places[item, False] for item in claim.objects)
        if claim.kind == "object":
            asked.append(Asked(claim, own[0], own))
        elif claim.kind == "attribute":
            asked.append(Asked(claim, len(attributes), own))
            colour = _colour_worn(claim)
            attributes.append((places[claim.objects[0], bool(colour)], colour or claim.labels[1]))
        elif own[0] != own[1]:
            asked.append(Asked(claim, len(relations), own))
            relations.append((own[0], claim.labels[1], own[1]))
    query = Query(tuple(nodes), tuple(attributes), tuple(relations))
    clothes = frozenset(places[item, True] for item in worn)
    return Questions(query, tuple(asked), tuple(own for _, _, own in found), clothes)


def _of(claims: Iterable[Claim], kind: str) -> Iterable[Claim]:
    return (claim for claim in claims if claim.kind == kind)


def _colour_worn(claim: Claim) -> str:
    """The "red" of "in red"; empty for any other attribute."""
    label = claim.labels[1]
    return label.removeprefix("in ") if label.startswith("in ") and label.split()[-1] in lexicon.COLOURS else ""


def _node(item: SceneObject) -> Node:
    label, text = item.label, item.text.lower()
    if label in _PRONOUN_NAMES:
        return Node((_PRONOUN_NAMES[label],), label == "they", animate=True)
    if text in (*SUBSTITUTES, "something"):
        return Node((label,), text in PLURAL_SUBSTITUTES, lexicon.is_animate(label))
    return Node((text,), text != label or label.split()[-1] in lexicon.PLURALS, lexicon.is_animate(label))


def _mentions(item: SceneObject, words: list[str]) -> tuple[tuple[int, int], ...]:
    assert item.span is not None
    nouns = (span for span in item.spans or () if words[span[1] - 1] not in lexicon.PRONOUNS)
    return tuple(sorted({item.span, *nouns}))
