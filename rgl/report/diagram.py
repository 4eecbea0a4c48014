"""The layout of a weighted frame graph, in three columns: attributes, objects and relations."""

from collections.abc import Mapping
from dataclasses import dataclass

from graph_builders.scene_graph import Box, SceneGraph
from rgl.report.concepts import Concept

_MOST_OBJECTS, _MOST_RELATIONS = 8, 7
_ROW = 30
# The columns' left edges.
_ATTRIBUTES, _OBJECTS, _RELATIONS = 0, 141, 324
_PILL = 132


@dataclass(frozen=True)
class DiagramNode:
    """A pill, by its left edge and its rows of the grid, with SVG paths to its object or its subject and object."""

    concept: Concept
    text: str
    x: float
    rows: range
    box: Box | None = None
    line: str = ""
    arrow: str = ""


@dataclass(frozen=True)
class Diagram:
    """What to draw, and how many of the graph's nodes found no room. The page stretches it to fit its labels."""

    width: int
    height: int
    nodes: list[DiagramNode]
    hidden: int
    pill: int = _PILL


def lay_out(graph: SceneGraph, concepts: Mapping[tuple[str, int], Concept]) -> Diagram:
    """Place as much of a frame's graph as can be read at a glance."""
    objects, relations = _choose(graph, concepts)
    height = _ROW * max(len(objects), len(relations), 1)
    # Where a column is empty, the others move to the middle.
    has_attributes = any(("attributes", place) in concepts for place in objects)
    shift = (0 if has_attributes else _OBJECTS // 2) - (0 if relations else (_RELATIONS - _OBJECTS) // 2)
    left, middle, right = _ATTRIBUTES - shift, _OBJECTS - shift, _RELATIONS - shift
    heights, nodes = _heights(objects, height), []
    # The grid has a row for each pair of an object and a relation, so that both columns divide it evenly.
    object_rows, relation_rows = max(len(relations), 1), len(objects)
    for rank, (place, y) in enumerate(heights.items()):
        item, rows = concepts["objects", place], range(rank * object_rows, (rank + 1) * object_rows)
        nodes.append(DiagramNode(item, item.label, middle, rows, box=graph.objects[place].box))
        if attributes := concepts.get(("attributes", place)):
            line = _curve(left + _PILL, y, middle, y)
            nodes.append(DiagramNode(attributes, attributes.label, left, rows, line=line))
    # In the order of their ends' heights, relations cross least.
    relations.sort(key=lambda place: heights[graph.relations[place].subject] + heights[graph.relations[place].object])
    for rank, (place, y) in enumerate(_heights(relations, height).items()):
        relation, rows = graph.relations[place], range(rank * relation_rows, (rank + 1) * relation_rows)
        line = _curve(middle + _PILL, heights[relation.subject] - 4, right, y - 4)
        arrow = _curve(right, y + 4, middle + _PILL + 1, heights[relation.object] + 4)
        nodes.append(DiagramNode(concepts["relations", place], relation.predicate, right, rows, line=line, arrow=arrow))
    return Diagram(_RELATIONS + _PILL, height, nodes, len(concepts) - len(nodes))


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


def _heights(places: list[int], height: int) -> dict[int, float]:
    return {place: round((row + 0.5) * height / len(places), 1) for row, place in enumerate(places)}


def _curve(x1: float, y1: float, x2: float, y2: float) -> str:
    middle = (x1 + x2) / 2
    return f"M{x1:g} {y1:g}C{middle:g} {y1:g} {middle:g} {y2:g} {x2:g} {y2:g}"
