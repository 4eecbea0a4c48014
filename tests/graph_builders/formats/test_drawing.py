from xml.etree import ElementTree

from rich.console import Console

from graph_builders import Relation, SceneGraph, SceneObject
from graph_builders.formats.drawing import to_tree

SVG = "{http://www.w3.org/2000/svg}"
DOGS = SceneGraph(
    [SceneObject("dog", attributes=["big", "wet"]), SceneObject("dog"), SceneObject("ball")],
    [Relation(0, "chase", 1), Relation(0, "want", 2), Relation(1, "carry", 2), Relation(2, "hit", 2)],
    "two dogs",
)


def drawn(graph):
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(to_tree(graph))
    return [line.rstrip() for line in capture.get().splitlines()]


def labels(graph):
    return list(ElementTree.fromstring(graph._repr_svg_()).iter(f"{SVG}text"))


def test_the_tree_numbers_namesakes():
    assert drawn(DOGS)[:4] == ["two dogs", "├── dog #1 (big, wet)", "│   ├── chase -> dog #2", "│   └── want -> ball"]


def test_the_tree_obeys_neither_markup_nor_control_codes():
    assert drawn(SceneGraph(text="[/bold] \x1b[2J")) == ["[/bold]  [2J", "└── no objects"]


def test_the_svg_gives_every_label_a_place_of_its_own():
    texts = labels(DOGS)
    assert {text.text for text in texts} == {
        *("two dogs", "dog #1", "dog #2", "ball", "big", "wet", "chase", "want", "carry", "hit")
    }
    heights = {text.text: text.get("y") for text in texts}
    assert len({heights["chase"], heights["want"], heights["carry"]}) == 3


def test_the_svg_escapes_labels():
    odd = '<script>&"'
    graph = SceneGraph([SceneObject(odd, attributes=[odd])], [Relation(0, odd, 0)], odd + "\0")
    assert [text.text for text in labels(graph)] == [odd] * 4


def test_an_empty_graph_draws():
    assert [text.text for text in labels(SceneGraph())] == ["no objects"]
