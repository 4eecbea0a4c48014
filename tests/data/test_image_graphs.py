import json

import pytest

from graph_builders import InputError
from rgl.data import read_image_graphs

CAT, BED = {"label": "cat", "box": [5, 10, 35, 25]}, {"label": "bed", "box": [0, 15, 90, 55]}
TRIPLET = {"subject": CAT, "predicate": "lying on", "object": BED}
RECORD = {"img_path": "7.jpg", "boxes": [CAT["box"], BED["box"]], "classes": [1, 0], "ix1": [0], "ix2": [1]}
RECORD |= {"rel_classes": [[1, 1]]}
LINE = {"file": "7.jpg", "objects": [CAT | {"score": 0.9}, BED | {"whole_frame": True}]}
LINE |= {"relations": [{"subject": 0, "predicate": "lying on", "object": 1}] * 2}
NUMBERED = {"subject": {"category": 1, "bbox": [10, 25, 5, 35]}, "predicate": 1}
NUMBERED |= {"object": {"category": 0, "bbox": [15, 55, 0, 90]}}
SIZED = [{"name": "cat", "x": 5, "y": 10, "w": 30, "h": 15}, {"name": "bed", "x": 0, "y": 15, "w": 90, "h": 40}]
GENOME = {"image_id": 7, "objects": [item | {"object_id": key} for key, item in enumerate(SIZED)]}
GENOME |= {"relationships": [{"subject_id": 0, "predicate": "lying on", "object_id": 1}] * 2}
GQA = {"objects": {"a": SIZED[0] | {"relations": [{"name": "lying on", "object": "b"}] * 2}, "b": SIZED[1]}}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "objects.txt").write_text("bed\ncat\n")
    (tmp_path / "predicates.json").write_text('["near", "lying on"]')

    def read_lines(*values):
        (tmp_path / "graphs.json").write_text("\n".join(map(json.dumps, values)))
        return read_image_graphs(tmp_path / "graphs.json")

    return read_lines


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({"7.jpg": [TRIPLET] * 2}, "7.jpg"),
        ({"7.jpg": [NUMBERED] * 2}, "7.jpg"),
        ([None, RECORD], "7.jpg"),
        (LINE, "7.jpg"),
        ([GENOME], "7"),
        ({"7": GQA}, "7"),
    ],
)
def test_every_layout_gives_the_same_graph_as_it_is_written(read, values, name):
    ((found, graph),) = read(values).items()
    assert found == name
    assert [(item.label, list(item.box)) for item in graph.objects] == [("cat", CAT["box"]), ("bed", BED["box"])]
    assert [(r.subject, r.predicate, r.object) for r in graph.relations] == [(0, "lying on", 1)] * 2


def test_a_reversed_box_is_repaired_and_counted(read, capsys):
    graph = read(RECORD | {"boxes": [[35, 10, 5, 25], BED["box"]]})["7.jpg"]
    assert list(graph.objects[0].box) == CAT["box"] and "1 boxes end before they start" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[]], "holds no scene graphs"),
        ([{"7.jpg": "a cat"}], "no known layout"),
        ([{"7.jpg": ["a cat"]}], "7.jpg, triplet 1"),
        ([LINE, LINE | {"relations": []}], "a second, different graph"),
        ([LINE | {"objects": [CAT]}], "names object 1, and there are 1"),
        ([LINE | {"objects": [CAT, {"label": "bed"}]}], r"record 1.*box"),
        ([RECORD | {"classes": [1, 2]}], r"2 is past the 2 names of objects\.txt"),
        ([RECORD | {"ix2": []}], "differ in length"),
    ],
)
def test_a_fault_is_named(read, values, message):
    with pytest.raises(InputError, match=message):
        read(*values)
