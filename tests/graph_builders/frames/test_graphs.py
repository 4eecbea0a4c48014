import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from graph_builders import Relation, SceneGraph, SceneObject
from graph_builders.frames import FrameProposals, GraphSettings, build_graphs, draw_frame_graph
from graph_builders.frames.graphs import FrameScores

LABELS = ("man", "hat", "dog", "boy", "snow")


def frame(*regions):
    labels = np.array([LABELS.index(label) for label, _, _ in regions], dtype=int)
    return FrameProposals(np.array([r[2] for r in regions]).reshape(-1, 4), labels, np.array([r[1] for r in regions]))


def triplets(graph):
    return {item for item in graph.tuples() if len(item) == 3}


def test_geometric_predicates():
    man, hat = ("man", 0.9, (0.1, 0.1, 0.4, 0.6)), ("hat", 0.5, (0.2, 0.1, 0.3, 0.2))
    dog, snow = ("dog", 0.8, (0.7, 0.3, 0.9, 0.5)), ("snow", 0.4, (0, 0.7, 0.5, 1))
    graphs = build_graphs([frame(hat, man), frame(dog, man), frame(snow, man)], LABELS)
    assert [triplets(graph) for graph in graphs] == [
        {("hat", "inside", "man")},
        {("man", "left of", "dog")},
        {("man", "above", "snow")},
    ]
    assert graphs[0].objects[0] == SceneObject("man", box=man[2], score=0.9, region=1)


def test_duplicates_and_weak_regions_are_dropped():
    regions = frame(
        ("man", 0.9, (0.1, 0.1, 0.5, 0.9)),
        ("boy", 0.8, (0.1, 0.2, 0.5, 0.9)),
        ("man", 0.7, (0.2, 0.1, 0.4, 0.4)),
        ("hat", 0.6, (0.2, 0.1, 0.4, 0.2)),
        ("man", 0.5, (0.6, 0.1, 0.9, 0.9)),
        ("dog", 0.05, (0.5, 0.9, 0.6, 1.0)),
    )
    assert [item.region for item in build_graphs([regions], LABELS)[0].objects] == [0, 3, 4]


def test_caps_keep_the_best():
    regions = frame(*(("dog", 0.9 - place / 20, (place / 10, 0, place / 10 + 0.05, 0.1)) for place in range(9)))
    [whole] = build_graphs([regions], LABELS, GraphSettings(relations=99))
    [capped] = build_graphs([regions], LABELS, GraphSettings(objects=4, relations=2))
    assert len(whole.relations) == 9 * 8 / 2
    assert (capped.objects, capped.relations) == (whole.objects[:4], whole.relations[:2])
    assert [(r.subject, r.object) for r in capped.relations] == [(0, 1), (1, 2)]


def test_frames_with_no_region_or_one():
    empty, single = build_graphs([frame(), frame(("dog", 0.9, (0, 0, 1, 1)))], LABELS)
    assert empty == SceneGraph()
    assert single.tuples() == {("dog",)}
    assert build_graphs([], LABELS) == []


def test_a_hat_has_one_wearer_and_snow_is_not_snowy():
    regions = frame(
        ("man", 0.9, (0, 0, 0.4, 1)),
        ("boy", 0.9, (0.5, 0, 1, 1)),
        ("hat", 0.9, (0.6, 0, 0.8, 0.2)),
        ("snow", 0.9, (0, 0.8, 1, 1)),
    )
    predicates = np.zeros((4, 4, 2))
    predicates[0, 2, 0], predicates[1, 2, 0], predicates[:2, 3, 1] = 0.8, 0.6, 0.5
    attributes = np.array([[0, 0], [0, 0], [0.9, 0.1], [0.9, 0.8]])
    scores = FrameScores(np.arange(4), ["man", "boy", "hat", "snow"], regions.scores, attributes, predicates)
    head = SimpleNamespace(
        uses_features=False, predicates=("wear", "on"), attributes=("snowy", "deep"), predict=lambda *_: [scores]
    )
    [graph] = build_graphs([regions], LABELS, head=head)
    assert triplets(graph) == {("boy", "wear", "hat"), ("man", "on", "snow"), ("boy", "on", "snow")}
    assert graph.relations[0].score == pytest.approx(0.9 * 0.6 * 0.9)
    assert [item.attributes for item in graph.objects] == [(), (), ("snowy",), ("deep",)]


@pytest.mark.parametrize("size", [(100, 50), (1, 1), (3000, 2)])
def test_pictures_of_odd_frames_and_boxes(size):
    image, box = Image.new("L", size), (0, 0, *size)
    objects = (
        SceneObject("café", attributes=("red",), box=box),
        SceneObject("犬", box=box),
        SceneObject("x", box=(0,) * 4),
    )
    drawn = draw_frame_graph(image, SceneGraph(objects, (Relation(0, "on", 1), Relation(2, "by", 2))))
    assert 800 <= max(drawn.size) <= 1600
    assert drawn.getbbox() is not None
    assert draw_frame_graph(image, SceneGraph()).getbbox() is None


def test_graphs_without_a_head_need_no_torch():
    code = "import sys, graph_builders.frames as f; f.build_graphs([], []); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
