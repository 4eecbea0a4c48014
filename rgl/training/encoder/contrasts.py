"""Triples for training: a graph, a rewording of it, and a copy with swapped roles or attributes, or with a negation."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.graphs.labels import LabelEmbedder
from rgl.graphs.vocabulary import KINDS, LabelKind, labels_by_kind

Picture = Sequence[SceneGraph]
"""The graphs of one picture's captions."""

_SYMMETRIC_WORDS = ("beside", "near", "alongside", "opposite", "by", "and", "with", "meet", "fight", "wrestle")
_SYMMETRIC_PHRASES = ("next to", "close to", "adjacent to", "across from")
_CONVERSES = (
    ("above", "under"),
    ("over", "under"),
    ("on top of", "under"),
    ("inside", "contain"),
    ("in front of", "behind"),
    ("to the left of", "to the right of"),
)
_HAVING = ("wear", "with", "have")
_DENIABLE = 1000  # Each kind's commonest labels. Every negation is one more label to embed.
_NEIGHBOURS = 6
_MIN_PARAPHRASES = 3
_MIN_OVERLAP = 0.4
_REPLACED, _REVERSED, _RENAMED, _DROPPED, _NEGATED = 0.35, 0.6, 0.5, 0.25, 0.2


def is_symmetric(predicate: str) -> bool:
    """Whether a relation may still hold when its subject and object change places, as "stand next to" does."""
    return predicate.rpartition(" ")[2] in _SYMMETRIC_WORDS or predicate.endswith(_SYMMETRIC_PHRASES)


def role_pairs(graph: SceneGraph) -> list[tuple[int, int]]:
    """The subjects and objects whose swap changes what a graph says."""
    ends = [(r.subject, r.object) for r in graph.relations if not is_symmetric(r.predicate)]
    return [(i, j) for i, j in ends if graph.objects[i].label != graph.objects[j].label]


def attribute_pairs(graph: SceneGraph) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """The pairs of attributes whose swap changes what a graph says, each as (its object's place, its place there)."""
    return [
        ((i, k), (j, n))
        for (i, first), (j, second) in combinations(enumerate(graph.objects), 2)
        for k, one in enumerate(first.attributes)
        for n, other in enumerate(second.attributes)
        if first.label != second.label and one not in second.attributes and other not in first.attributes
    ]


def negated(graph: SceneGraph, kind: LabelKind, label: str) -> SceneGraph:
    """The graph with a label denied as the parser denies it: "not red", "not ride", or "without hat" for an object."""
    objects, relations = list(graph.objects), list(graph.relations)
    if kind == "predicates":
        relations = [replace(r, predicate=f"not {label}") if r.predicate == label else r for r in relations]
    elif kind == "attributes":
        said = [[f"not {word}" if word == label else word for word in item.attributes] for item in objects]
        objects = [SceneObject(item.label, attributes=tuple(words)) for item, words in zip(objects, said, strict=True)]
    else:
        for r in relations:
            if r.predicate in _HAVING and objects[r.object].label == label:
                owner = objects[r.subject]
                objects[r.subject] = SceneObject(owner.label, attributes=(*owner.attributes, f"without {label}"))
        rows = {old: new for new, old in enumerate(i for i, item in enumerate(objects) if item.label != label)}
        kept = [r for r in relations if r.subject in rows and r.object in rows]
        objects = [objects[row] for row in rows]
        relations = [Relation(rows[r.subject], r.predicate, rows[r.object]) for r in kept]
    return SceneGraph(tuple(objects), tuple(relations))


def _asserted(graph: SceneGraph) -> dict[LabelKind, list[str]]:
    """The labels that `negated` can deny."""
    labels = labels_by_kind([graph])
    labels["objects"] = [graph.objects[r.object].label for r in graph.relations if r.predicate in _HAVING]
    return {kind: [x for x in labels[kind] if not x.startswith(("not ", "without "))] for kind in KINDS}


class Contrasts:
    """Draws triples from a corpus.

    The rewording is the closest other caption of the picture, if one is close, and otherwise the graph with similar
    words in place of some of its own. In half of the triples, random words then replace the objects and attributes.
    Without that, the encoder could learn only that "a shirt wears a man" is an unlikely sentence.
    """

    def __init__(self, pictures: Sequence[Picture], embedder: LabelEmbedder, generator: random.Random) -> None:
        self._random = generator
        graphs = [(graph, picture) for picture in pictures for graph in picture]
        self._graphs = graphs
        roles = [(graph, picture) for graph, picture in graphs if role_pairs(graph)]
        attributes = [(graph, picture) for graph, picture in graphs if attribute_pairs(graph)]
        # Predicates with a converse are rare, and their direction cannot be guessed, so they get a share of their own.
        reversible = [(graph, ()) for graph, _ in roles + attributes if _is_reversible(graph)]
        self._anchors = [anchors for anchors in (roles, attributes, reversible) if anchors]
        counts = {kind: Counter(labels) for kind, labels in labels_by_kind([graph for graph, _ in graphs]).items()}
        self._words = {kind: list(counts[kind]) for kind in KINDS}
        self._similar = {kind: _neighbours(counts[kind], embedder) for kind in KINDS[:2]}
        self._paraphrases = _predicate_paraphrases(pictures)
        self._deniable = {kind: dict(counts[kind].most_common(_DENIABLE)) for kind in KINDS}
        embedder([f"{'without' if kind == 'objects' else 'not'} {x}" for kind in KINDS for x in self._deniable[kind]])

    def __bool__(self) -> bool:
        return bool(self._anchors)

    def draw(self) -> tuple[SceneGraph, SceneGraph, SceneGraph]:
        """A graph, its rewording, and its swapped or negated copy."""
        if self._random.random() < _NEGATED and (triple := self._negate(*self._random.choice(self._graphs))):
            return triple
        graph, picture = self._random.choice(self._random.choice(self._anchors))
        swaps = [(self._swap_roles, role_pairs), (self._swap_attributes, attribute_pairs)]
        swapped, words = self._random.choice([swap for swap, pairs in swaps if pairs(graph)])(graph)
        written = _closest(graph, picture, words)
        if self._random.random() < _RENAMED:
            names = self._new_names(graph)
            graph, swapped, written = (
                _rename(graph, names),
                _rename(swapped, names),
                written and _rename(written, names),
            )
        return graph, written or self._reword(graph), swapped

    def _negate(self, graph: SceneGraph, picture: Picture) -> tuple[SceneGraph, SceneGraph, SceneGraph] | None:
        """In half of these the graph and its rewording are the ones denied, so a denial must keep its meaning."""
        choices = [(kind, x) for kind, labels in _asserted(graph).items() for x in labels if x in self._deniable[kind]]
        if not choices:
            return None
        kind, label = self._random.choice(choices)
        denied, written = negated(graph, kind, label), _closest(graph, picture, {label})
        if self._random.random() < 0.5:
            return graph, written or self._reword(graph), denied
        if written and label in _asserted(written)[kind]:
            return denied, negated(written, kind, label), graph
        return denied, self._reword(denied), graph

    def _swap_roles(self, graph: SceneGraph) -> tuple[SceneGraph, set[str]]:
        i, j = self._random.choice(role_pairs(graph))
        other, everywhere = {i: j, j: i}, self._random.random() < 0.5  # In all their relations, or only between them.
        relations = [
            Relation(other.get(r.subject, r.subject), r.predicate, other.get(r.object, r.object))
            if everywhere or (r.subject in other and r.object in other)
            else r
            for r in graph.relations
        ]
        return SceneGraph(graph.objects, tuple(relations)), {graph.objects[i].label, graph.objects[j].label}

    def _swap_attributes(self, graph: SceneGraph) -> tuple[SceneGraph, set[str]]:
        (i, k), (j, n) = self._random.choice(attribute_pairs(graph))
        lists = [list(item.attributes) for item in graph.objects]
        lists[i][k], lists[j][n] = lists[j][n], lists[i][k]
        objects = (
            SceneObject(item.label, attributes=tuple(said)) for item, said in zip(graph.objects, lists, strict=True)
        )
        return SceneGraph(tuple(objects), graph.relations), {lists[i][k], lists[j][n]}

    def _new_names(self, graph: SceneGraph) -> dict[tuple[LabelKind, str], str]:
        labels = labels_by_kind([graph])
        return {(kind, label): self._random.choice(self._words[kind]) for kind in KINDS[:2] for label in labels[kind]}

    def _reword(self, graph: SceneGraph) -> SceneGraph:
        labels, chance = labels_by_kind([graph]), self._random.random
        names = {
            (kind, label): self._random.choice(similar[label])
            for kind, similar in self._similar.items()
            for label in labels[kind]
            if similar.get(label) and chance() < _REPLACED
        }
        relations = [self._paraphrase(relation) for relation in graph.relations]
        if len(relations) > 2 and chance() < _DROPPED:
            relations.pop(self._random.randrange(len(relations)))
        return _rename(SceneGraph(graph.objects, tuple(relations)), names)

    def _paraphrase(self, relation: Relation) -> Relation:
        converses, others = _converses(relation.predicate), self._paraphrases.get(relation.predicate)
        if converses and self._random.random() < _REVERSED:
            predicate, reverse = self._random.choice(converses), True
        elif others and self._random.random() < _REPLACED:
            predicate, reverse = self._random.choice(others)
        else:
            return relation
        ends = (relation.object, relation.subject) if reverse else (relation.subject, relation.object)
        return Relation(ends[0], predicate, ends[1])


@cache
def _converses(predicate: str) -> list[str]:
    """The predicates that say the same once the subject and the object have changed places."""
    if is_symmetric(predicate):
        return [] if predicate.endswith("with") else [predicate]  # Only some uses of "with" are symmetric.
    pairs = [ordered for pair in _CONVERSES for ordered in permutations(pair)]
    return [predicate.removesuffix(one) + other for one, other in pairs if f" {predicate}".endswith(f" {one}")]


def _is_reversible(graph: SceneGraph) -> bool:
    return len(graph.relations) <= 2 and any(_converses(relation.predicate) for relation in graph.relations)


def _predicate_paraphrases(pictures: Sequence[Picture]) -> dict[str, list[tuple[str, bool]]]:
    """For each predicate, those that other captions of a picture put between the same objects, and whether reversed."""
    counts = Counter[tuple[str, str, bool]]()
    for picture in pictures:
        between: dict[frozenset[str], dict[tuple[str, str], int]] = defaultdict(dict)
        for number, graph in enumerate(picture):
            for r in graph.relations:
                subject, target = graph.objects[r.subject].label, graph.objects[r.object].label
                if subject != target:
                    between[frozenset((subject, target))][r.predicate, subject] = number
        for said in between.values():
            for ((one, first), i), ((other, second), j) in permutations(said.items(), 2):
                if i != j and one != other:
                    counts[one, other, first != second] += 1
    found: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for (one, other, reverse), count in counts.items():
        if count >= _MIN_PARAPHRASES:
            found[one] += [(other, reverse)] * count
    return dict(found)


def _neighbours(counts: Counter[str], embedder: LabelEmbedder) -> dict[str, list[str]]:
    """Each label's nearest labels, among those that occur more than once and so are seldom misspelt."""
    labels, common = list(counts), [label for label, count in counts.items() if count > 1]
    candidates, nearest = embedder(common).t(), []
    for vectors in embedder(labels).split(1024):
        nearest += (vectors @ candidates).topk(min(_NEIGHBOURS, len(common))).indices.tolist()
    return {
        label: [common[row] for row in rows if common[row] != label]
        for label, rows in zip(labels, nearest, strict=True)
    }


def _closest(graph: SceneGraph, picture: Picture, words: set[str]) -> SceneGraph | None:
    """The other caption that shares the most labels with `graph`, if it shares enough, and `words` among them."""
    wanted, best, overlap = _label_set(graph), None, _MIN_OVERLAP
    for other in picture:
        labels = _label_set(other)
        if words <= labels and overlap <= (shared := len(wanted & labels) / len(wanted | labels)) < 1:
            best, overlap = other, shared
    return best


def _label_set(graph: SceneGraph) -> set[str]:
    return {label for labels in labels_by_kind([graph]).values() for label in labels}


def _rename(graph: SceneGraph, names: Mapping[tuple[LabelKind, str], str]) -> SceneGraph:
    objects = (
        SceneObject(
            names.get(("objects", item.label), item.label),
            attributes=tuple(names.get(("attributes", label), label) for label in item.attributes),
        )
        for item in graph.objects
    )
    return SceneGraph(tuple(objects), graph.relations)
