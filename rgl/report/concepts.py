"""Which concepts of a segment's frame graphs the refinement kept, and which it dropped.

Pooling shares a weight of 1 among each type's nodes, over all the frames. A node is kept if it got at least an even
share, and a concept if any of its nodes is.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rgl.inference.description import WeightedGraph

KINDS = ("objects", "attributes", "relations")
# Weights that are even but for rounding count as even.
_ROUNDING = 0.99


@dataclass(frozen=True)
class Concept:
    """A node, or all the nodes with one label: a relation's label is its triplet. Without pooling it has no weight."""

    kind: str
    label: str
    weight: float | None
    kept: bool


def weigh(graphs: Sequence[WeightedGraph]) -> list[dict[tuple[str, int], Concept]]:
    """Each frame's nodes, by their kind and their place among the graph's objects or relations."""
    counts = Counter(kind for graph in graphs for kind, *_ in _nodes(graph))
    return [
        {
            (kind, place): Concept(kind, label, weight, weight is None or weight * counts[kind] >= _ROUNDING)
            for kind, place, label, weight in _nodes(graph)
        }
        for graph in graphs
    ]


def concepts(graphs: Sequence[WeightedGraph]) -> list[Concept]:
    """The segment's weighted concepts, by kind and then heaviest first, each with its nodes' total weight."""
    totals: dict[tuple[str, str], float] = {}
    kept = set()
    for nodes in weigh(graphs):
        for node in nodes.values():
            if node.weight is not None:
                key = node.kind, node.label
                totals[key] = totals.get(key, 0.0) + node.weight
                if node.kept:
                    kept.add(key)
    found = [Concept(*key, weight, key in kept) for key, weight in totals.items()]
    return sorted(found, key=lambda concept: (KINDS.index(concept.kind), -(concept.weight or 0)))


def _nodes(weighted: WeightedGraph) -> Iterator[tuple[str, int, str, float | None]]:
    def weight(weights: tuple[float, ...] | None, place: int) -> float | None:
        return None if weights is None else float(weights[place])

    objects = weighted.graph.objects
    for place, item in enumerate(objects):
        yield "objects", place, item.label, weight(weighted.objects, place)
        if item.attributes:
            yield "attributes", place, ", ".join(item.attributes), weight(weighted.attributes, place)
    for place, relation in enumerate(weighted.graph.relations):
        triplet = f"{objects[relation.subject].label} {relation.predicate} {objects[relation.object].label}"
        yield "relations", place, triplet, weight(weighted.relations, place)
