"""Drawings of a scene graph: a tree for the terminal, and SVG for notebooks."""

from collections import Counter
from collections.abc import Iterator
from html import escape

from rich.cells import cell_len
from rich.text import Text
from rich.tree import Tree

from graph_builders.nodes import Graph, Relation

_LETTER, _ROW, _PAD = 8, 26, 10  # pixels: the width of a letter in the monospace font, the pitch of rows, and margins
_OBJECT, _ATTRIBUTE, _RELATION = "#ffd9d0", "#d6e6ff", "#1d6b3a"


def to_tree(graph: Graph) -> Tree:
    """Each object with its attributes, and under it the relations that it is the subject of."""
    names = _names(graph)
    tree = Tree(Text(_printable(graph.text)))
    branches = []
    for name, item in zip(names, graph.objects, strict=True):
        attributes = f" ({_printable(', '.join(item.attributes))})" if item.attributes else ""
        branches.append(tree.add(Text.assemble((name, "bold"), (attributes, "cyan"))))
    for relation in graph.relations:
        line = Text.assemble((_printable(relation.predicate), "green"), " -> ", (names[relation.object], "bold"))
        branches[relation.subject].add(line)
    if not branches:
        tree.add(Text("no objects", "dim"))
    return tree


def to_svg(graph: Graph) -> str:
    """The objects in a row, their attributes below them, and the relations as arrows above."""
    names = _names(graph)
    columns = [[name, *map(_printable, item.attributes)] for name, item in zip(names, graph.objects, strict=True)]
    widest_predicate = max((_width(relation.predicate) for relation in graph.relations), default=0)
    pitch = max(widest_predicate + _ROW, *(_width(text) + _PAD for column in columns for text in column), 0)
    centres = [_PAD + pitch * (place + 0.5) for place in range(len(columns))]
    levels = _levels(graph.relations)
    top = _ROW * (max(levels, default=0) + 1) + _PAD
    caption = _printable(graph.text) or ("" if columns else "no objects")
    shapes = [f'<text x="{_PAD}" y="{_ROW - _PAD}" fill="#555">{escape(caption)}</text>']
    for relation, level in zip(graph.relations, levels, strict=True):
        start, end = centres[relation.subject], centres[relation.object]
        shapes += _arrow(start, end, top, top - _ROW * level + _PAD, _printable(relation.predicate))
    for centre, column in zip(centres, columns, strict=True):
        for row, text in enumerate(column):
            shapes += _box(centre, top + _ROW * row, text, _ATTRIBUTE if row else _OBJECT)
    width = max(pitch * len(columns), _width(caption)) + 2 * _PAD
    height = top + _ROW * max(map(len, columns), default=0) + _PAD
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="monospace" font-size="13"><rect width="100%" height="100%" fill="white"/>{"".join(shapes)}</svg>'
    )


def _names(graph: Graph) -> list[str]:
    """The objects' words. Those that repeat are numbered."""
    texts = [_printable(item.text) for item in graph.objects]
    totals, seen, names = Counter(texts), Counter[str](), []
    for text in texts:
        seen[text] += 1
        names.append(f"{text} #{seen[text]}" if totals[text] > 1 else text)
    return names


def _printable(text: str) -> str:
    """Control characters would drive a terminal, and are not allowed in XML."""
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()


def _width(text: str) -> int:
    return _LETTER * cell_len(text) + _PAD


def _levels(relations: tuple[Relation, ...]) -> list[int]:
    """A height for each arrow, from 1: above every shorter arrow that it overlaps."""
    spans = [sorted((relation.subject, relation.object)) for relation in relations]
    levels = [0] * len(spans)
    for place in sorted(range(len(spans)), key=lambda place: spans[place][1] - spans[place][0]):
        left, right = spans[place]
        below = (level for level, (start, end) in zip(levels, spans, strict=True) if start <= right and left <= end)
        levels[place] = max(below) + 1
    return levels


def _arrow(start: float, end: float, foot: int, height: int, label: str) -> Iterator[str]:
    """Arrows leave a box on its left and reach it on its right, so that a head never lies on a tail."""
    start, end = start - 5, end + 5
    yield f'<path d="M{start} {foot}V{height}H{end}V{foot}" fill="none" stroke="{_RELATION}"/>'
    yield f'<path d="M{end} {foot}l-4 -7h8z" fill="{_RELATION}"/>'
    yield _label((start + end) / 2, height - 4, label, _RELATION)


def _box(centre: float, top: int, text: str, colour: str) -> Iterator[str]:
    width = _width(text)
    yield f'<rect x="{centre - width / 2}" y="{top}" width="{width}" height="{_ROW - 4}" rx="5" fill="{colour}"/>'
    yield _label(centre, top + 15, text, "#111")


def _label(centre: float, baseline: int, text: str, colour: str) -> str:
    return f'<text x="{centre}" y="{baseline}" text-anchor="middle" fill="{colour}">{escape(text)}</text>'
