"""The layout of a weighted frame graph, in three columns: attributes, objects and relations."""

from collections.abc import Mapping
from dataclasses import dataclass

from graph_builders.scene_graph import Box, SceneGraph
from rgl.report.concepts import Concept

_MOST_OBJECTS, _MOST_RELATIONS = 8, 7
_ROW = 30
# The columns' left edges.
_ATTRIBUTES, _OBJECTS, _RELATIONS = 2, 140, 356
_PILL, _LETTERS = 116, 15


@dataclass(frozen=True)
class Node:
    """A pill, by its left edge and its middle height, with SVG paths to its object or its subject and object."""

    concept: Concept
    text: str
    x: float
    y: float
    width: float = _PILL
    box: Box | None = None
    line: str = ""
    arrow: str = ""


@dataclass(frozen=True)
class Diagram:
    """What to draw, in which view, and how many of the graph's nodes found no room."""

    left: int
    width: int
    height: int
    nodes: list[Node]
    hidden: int


def lay_out(graph: SceneGraph, concepts: Mapping[tuple[str, int], Concept]) -> Diagram:
    """Place as much of a frame's graph as can be read at a glance."""
    objects, relations = _choose(graph, concepts)
    height = _ROW * max(len(objects), len(relations), 1)
    heights, nodes = _rows(objects, height), []
    for place, y in heights.items():
        item = concepts["objects", place]
        nodes.append(Node(item, _short(item.label), _OBJECTS, y, box=graph.objects[place].box))
        if attributes := concepts.get(("attributes", place)):
            line = _curve(_ATTRIBUTES + _PILL, y, _OBJECTS, y)
            nodes.append(Node(attributes, _short(attributes.label), _ATTRIBUTES, y, line=line))
    # In the order of their ends' heights, relations cross least.
    relations.sort(key=lambda place: heights[graph.relations[place].subject] + heights[graph.relations[place].object])
    for place, y in _rows(relations, height).items():
        relation = graph.relations[place]
        line = _curve(_OBJECTS + _PILL, heights[relation.subject] - 4, _RELATIONS, y - 4)
        arrow = _curve(_RELATIONS, y + 4, _OBJECTS + _PILL + 1, heights[relation.object] + 4)
        text = _short(relation.predicate)
        nodes.append(Node(concepts["relations", place], text, _RELATIONS, y, line=line, arrow=arrow))
    nodes.sort(key=lambda node: node.concept.kept)
    # Without the column of attributes, the other two move to the middle.
    left = 0 if any(item.attributes for item in graph.objects) else (_OBJECTS - _ATTRIBUTES) // 2
    return Diagram(left, _RELATIONS + _PILL + _ATTRIBUTES, height, nodes, len(concepts) - len(nodes))


def _choose(graph: SceneGraph, concepts: Mapping[tuple[str, int], Concept]) -> tuple[list[int], list[int]]:
    """The heaviest objects, the heaviest relations with their ends, and the lightest, to show what is dropped."""

    def heaviest_first(kind: str, count: int) -> list[int]:
        return sorted(range(count), key=lambda place: -(concepts[kind, place].weight or 0))

    by_weight = heaviest_first("objects", len(graph.objects))
    objects = set(by_weight[:3] + by_weight[-1:])
    ranked = heaviest_first("relations", len(graph.relations))
    relations: list[int] = []
    for place in dict.fromkeys(ranked[:3] + ranked[-2:] + ranked):
        with_ends = objects | {graph.relations[place].subject, graph.relations[place].object}
        if len(with_ends) <= _MOST_OBJECTS and len(relations) < _MOST_RELATIONS:
            objects = with_ends
            relations.append(place)
    objects.update([place for place in by_weight if place not in objects][: _MOST_OBJECTS - len(objects)])
    return [place for place in by_weight if place in objects], relations


def _rows(places: list[int], height: int) -> dict[int, float]:
    return {place: round((row + 0.5) * height / len(places), 1) for row, place in enumerate(places)}


def _short(label: str) -> str:
    return label if len(label) <= _LETTERS else label[: _LETTERS - 1] + "…"


def _curve(x1: float, y1: float, x2: float, y2: float) -> str:
    middle = (x1 + x2) / 2
    return f"M{x1:g} {y1:g}C{middle:g} {y1:g} {middle:g} {y2:g} {x2:g} {y2:g}"
