import pytest

from graph_builders import InputError, SceneGraph
from graph_builders.frames import from_scene_graph_benchmark
from graph_builders.frames.scene_graph_benchmark import resized

INFO = {
    "idx_to_files": ["/photos/a.jpg"],
    "ind_to_classes": ["__background__", "man", "horse", "hat"],
    "ind_to_predicates": ["__background__", "riding", "near"],
}
PREDICTION = {
    "bbox": [[100, 0, 300, 300], [0, 240, 800, 600], [600, 0, 700, 60], [100, 0, 300, 290], [400, 0, 500, 90]],
    "bbox_labels": [1, 2, 3, 1, 0],
    "bbox_scores": [0.9, 0.8, 0.2, 0.5, 0.9],
    "rel_pairs": [[2, 0], [3, 1], [0, 1], [1, 0], [1, 2]],
    "rel_labels": [2, 2, 1, 2, 0],
    "rel_scores": [0.9, 0.8, 0.5, 0.4, 0.4],
    "rel_all_scores": [],
}


@pytest.mark.parametrize(
    ("size", "seen"),
    [((400, 300), (800, 600)), ((333, 500), (600, 900)), ((1920, 1080), (999, 562)), ((50, 50), (600, 600))],
)
def test_the_resized_image(size, seen):
    assert resized(*size) == seen


@pytest.mark.parametrize("sizes", [{"a.jpg": (400, 300)}, {"/photos/a.jpg": (400, 300)}, lambda _: (400, 300)])
def test_boxes_are_in_true_pixels_and_relations_go_by_triplet_score(sizes):
    graph = from_scene_graph_benchmark({"0": PREDICTION}, INFO, sizes)["/photos/a.jpg"]
    assert [(item.label, item.box) for item in graph.objects] == [
        ("man", (50, 0, 150, 150)),
        ("horse", (0, 120, 400, 300)),
        ("hat", (300, 0, 350, 30)),
    ]
    assert [(r.subject, r.predicate, r.object) for r in graph.relations] == [(0, "riding", 1), (2, "near", 0)]
    assert graph.relations[0].score == pytest.approx(0.9 * 0.5 * 0.8)


def test_an_image_with_no_box():
    graphs = from_scene_graph_benchmark({"0": {key: [] for key in PREDICTION}}, INFO, {"a.jpg": (4, 3)})
    assert graphs == {"/photos/a.jpg": SceneGraph()}


@pytest.mark.parametrize(
    ("predictions", "sizes", "message"),
    [
        ([PREDICTION], {}, "is not an object"),
        ({"1": PREDICTION}, {}, "lists no such image"),
        ({"0": PREDICTION}, {}, "true size is needed"),
        ({"0": PREDICTION}, {"a.jpg": (300, 400)}, "do not fit an image of 300×400"),
        ({"0": PREDICTION | {"bbox_labels": [1, 2, 3, 1, 4]}}, {}, "bbox_labels: 4 is past"),
        ({"0": PREDICTION | {"bbox_scores": [0.9]}}, {}, "differ in length"),
        ({"0": PREDICTION | {"rel_pairs": [[0, -1]] * 5}}, {}, "image 0, rel_pairs, 0, 1"),
    ],
)
def test_what_is_refused(predictions, sizes, message):
    with pytest.raises(InputError, match=message):
        from_scene_graph_benchmark(predictions, INFO, sizes)
