"""A text's scene graph as the grounder reads it: nodes to find in a frame, and what is said of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from graph_builders import SceneObject
from graph_builders.language import lexicon
from graph_builders.language.claims import Bound, Claim, Statement
from graph_builders.language.lemmas import noun_lemma
from graph_builders.language.substitutes import PLURAL_SUBSTITUTES, SUBSTITUTES
from graph_builders.language.visibility import is_visible_attribute

QueryReading = Literal["graph", "bag", "head"]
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

    @property
    def name(self) -> str:
        """What one such object is called."""
        *front, head = self.words[-1].split()
        return " ".join([*front, "person" if head == "people" else noun_lemma(head)])


class Count(NamedTuple):
    """How many objects a node stands for."""

    node: int
    number: int
    bound: Bound = "exactly"


@dataclass(frozen=True)
class Query:
    """What a text asks of a frame.

    Attributes:
        nodes: In the order of their words.
        attributes: (node, label).
        relations: (subject, predicate, object).
        places: (node, its position in the frame).
        layouts: (relation, the position that it gives its subject). Boxes judge these relations, and not the network.
        counts: The numbers of objects.
    """

    nodes: tuple[Node, ...] = ()
    attributes: tuple[tuple[int, str], ...] = ()
    relations: tuple[tuple[int, str, int], ...] = ()
    places: tuple[tuple[int, str], ...] = ()
    layouts: tuple[tuple[int, str], ...] = ()
    counts: tuple[Count, ...] = ()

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

    def read_as(self, reading: QueryReading) -> "Query":
        """The same nodes, with less of the text."""
        if reading == "graph":
            return self
        said = self.attributes if reading == "bag" else ()
        bags = ((*(label for owner, label in said if owner == n), *node.words) for n, node in enumerate(self.nodes))
        return Query(tuple(node._replace(words=bag) for node, bag in zip(self.nodes, bags, strict=True)))


class Asked(NamedTuple):
    """A claim, the field of the query that asks it, its row there, and the nodes that it is about."""

    claim: Claim
    field: Literal["nodes", "attributes", "relations", "places", "counts"]
    row: int
    nodes: tuple[int, ...]


@dataclass(frozen=True)
class Questions:
    """A query, tied to the words of its text.

    Attributes:
        query: What is asked.
        claims: The claims that it asks, in the order of their words.
        mentions: For each node, the spans of the nouns that name it. Only a pronoun with no noun counts as one.
        clothes: The nodes that stand for clothes which are named by their colour alone.
    """

    query: Query
    claims: tuple[Asked, ...]
    mentions: tuple[tuple[tuple[int, int], ...], ...]
    clothes: frozenset[int] = frozenset()


def ask(statement: Statement) -> Questions:
    """The questions about all that a text says is there. "A man in red" asks for a man who wears red clothes."""
    return _questions(statement, [claim for claim in statement.claims if not (claim.denied or claim.unjudged)])


def ask_denial(statement: Statement, denial: Claim) -> Questions:
    """The questions about what a denial says is not so: "no red car" asks for a car, and whether it is red.

    An object that the text takes for granted keeps its attributes, which help to find it.
    """
    claims = {}
    for place in denial.objects:
        item = statement.objects[place]
        head = (item.span or (0, 1))[1] - 1
        claims[item.label, place] = Claim("object", (item.label,), head, (place,))
        for label in filter(is_visible_attribute, item.attributes):
            if not (label.startswith("not ") or label.isdecimal()):
                claims[label, place] = Claim("attribute", (item.label, label), head, (place,))
    return _questions(statement, [*claims.values(), *([denial] if denial.kind != "object" else [])])


def _questions(statement: Statement, claims: Sequence[Claim]) -> Questions:
    items, words = statement.objects, [word.lower().strip(".,;:!?\"'()") for word in statement.graph.text.split()]
    spans = {claim.objects[0]: _mentions(items[claim.objects[0]], words) for claim in _of(claims, "object")}
    claims = [claim for claim in claims if all(item in spans for item in claim.objects)]
    worn = {claim.objects[0]: claim.index for claim in _of(claims, "attribute") if _colour_worn(claim)}
    found = [(mentions[0][0], (item, False), mentions) for item, mentions in spans.items()]
    found += [(index, (item, True), ((index, index + 1),)) for item, index in worn.items()]
    found.sort()
    rows = {key: row for row, (_, key, _) in enumerate(found)}
    nodes = [Node(("clothes",)) if is_worn else _node(items[item]) for item, is_worn in rows]
    relations = [(rows[item, False], "wear", rows[item, True]) for item in worn]
    described = {claim.objects[0] for claim in _of(claims, "attribute") if _narrows(claim, items[claim.objects[0]])}
    attributes: list[tuple[int, str]] = []
    places, layouts, counts, asked = list[tuple[int, str]](), list[tuple[int, str]](), list[Count](), []
    for claim in claims:
        about = tuple(rows[item, False] for item in claim.objects)
        if claim.kind == "object":
            asked.append(Asked(claim, "nodes", about[0], about))
        elif claim.number is not None:
            asked.append(Asked(claim, "counts", len(counts), about))
            # Objects are counted by their name alone, so "two black dogs" allows a third dog.
            bound = "at least" if claim.bound == "exactly" and claim.objects[0] in described else claim.bound
            counts.append(Count(about[0], claim.number, bound))
            attributes.append((about[0], str(claim.number)))
        elif claim.kind == "attribute" and claim.position:
            asked.append(Asked(claim, "places", len(places), about))
            places.append((about[0], claim.position))
        elif claim.kind == "attribute":
            asked.append(Asked(claim, "attributes", len(attributes), about))
            colour = _colour_worn(claim)
            attributes.append((rows[claim.objects[0], bool(colour)], colour or claim.labels[1]))
        elif about[0] != about[1]:
            asked.append(Asked(claim, "relations", len(relations), about))
            layouts += [(len(relations), claim.position)] if claim.position else []
            relations.append((about[0], claim.labels[1], about[1]))
    query = Query(tuple(nodes), tuple(attributes), tuple(relations), tuple(places), tuple(layouts), tuple(counts))
    clothes = frozenset(rows[item, True] for item in worn)
    return Questions(query, tuple(asked), tuple(mentions for _, _, mentions in found), clothes)


def _narrows(claim: Claim, item: SceneObject) -> bool:
    """Whether an attribute says which objects are meant: it stands before its noun, or gives a colour or a place."""
    return bool(claim.position or _colour_worn(claim) or (item.span and claim.index < item.span[1]))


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
