import weakref
from collections import Counter

import numpy as np
import pytest

from rgl.inference.tracking import windows
from rgl.inference.tracking.windows import spread
from tests.inference.tracking.scenes import RATE, Figure, Scene, random_scene, score_motion

GROUND = (60, 60, 90)
TWIN = Figure("circle", "red", (40, 150))
ALSO_WITH_SAM = pytest.mark.parametrize(
    "segmenter", ["fake", pytest.param("sam", marks=pytest.mark.large)], indirect=True
)


def motions(item):
    return {motion.label for motion in item.motion}


def assert_each_is_one_node(scene, graph):
    assert len(graph.objects) == len(scene.figures)
    for figure in scene.figures:
        node = scene.node_of(figure, graph)
        assert node.label == figure.shape and np.mean(scene.overlaps(figure, node.track)) > 0.8


@ALSO_WITH_SAM
@pytest.mark.parametrize(("speed", "offset", "tint"), [(60, 0, None), (25, 0, GROUND), (40, 20, GROUND)])
def test_look_alikes_that_cross_keep_their_ids(track, speed, offset, tint):
    figures = (
        Figure("circle", "red", (128 - 1.5 * speed, 96), (speed, 0)),
        Figure("circle", "red", (128 + 1.5 * speed, 96 + offset), (-speed, 0)),
    )
    graph = track(scene := Scene(figures, tint=tint))
    assert_each_is_one_node(scene, graph)
    first, second = (scene.node_of(figure, graph) for figure in figures)
    assert (motions(first), motions(second)) == ({"move right"}, {"move left"})
    for relation in graph.relations:
        if relation.predicate.startswith("move"):
            assert all((end <= 1.5) == (relation.predicate == "move toward") for _, end in relation.spans)


@ALSO_WITH_SAM
@pytest.mark.parametrize("gap", [(1.0, 1.25), (0.75, 3.0)], ids=["between key frames", "over several"])
def test_an_object_that_vanishes_has_a_gap_of_those_frames_and_does_not_jump_to_its_twin(track, gap):
    figure = Figure("circle", "red", (30, 60), (45, 0), hidden=lambda time: gap[0] <= time < gap[1])
    graph = track(scene := Scene((figure, TWIN), 4))
    assert_each_is_one_node(scene, graph)
    node = scene.node_of(figure, graph)
    np.testing.assert_allclose(node.spans, [(0, gap[0]), (gap[1], 4)])
    assert node.box_at(gap[0]) is None and motions(node) == {"move right"}


@ALSO_WITH_SAM
def test_an_object_that_passes_behind_a_wall_returns_with_its_id(track):
    figure = Figure("circle", "red", (30, 60), (50, 0))
    graph = track(scene := Scene((figure, TWIN), 4, tint=GROUND, wall=(90, 170)))
    assert_each_is_one_node(scene, graph)
    (_, hides), (returns, _) = scene.node_of(figure, graph).spans
    assert 0.9 < hides <= 1.5 and 2.5 <= returns < 3.1


@ALSO_WITH_SAM
@pytest.mark.parametrize("tint", [GROUND, None], ids=["textured", "blank"])
def test_a_pan_is_no_motion_and_what_the_camera_follows_moves(track, tint):
    still = (
        Figure("circle", "red", (60, 40)),
        Figure("square", "blue", (230, 150)),
        Figure("square", "red", (200, 40)),
    )
    followed = Figure("circle", "green", (100, 95), (30, 0))
    graph = track(scene := Scene((*still, followed), pan=(30, 0), tint=tint))
    assert [motions(scene.node_of(figure, graph)) for figure in scene.figures] == [set(), set(), set(), {"move right"}]


@ALSO_WITH_SAM
def test_a_track_ends_at_a_cut(track):
    figures = (Figure("circle", "red", (100, 90)),)
    graph = track(Scene(figures, 1.5, tint=GROUND), Scene(figures, 0.5, tint=(120, 30, 10)))
    assert graph.cuts == (1.5,)
    np.testing.assert_allclose([item.spans for item in graph.objects], [[(0, 1.5)], [(1.5, 2)]])
    assert [point.frame for item in graph.objects for point in item.track] == list(range(2 * RATE))


def test_an_object_enters_and_leaves(track):
    (node,) = track(Scene((Figure("square", "blue", (-60, 90), (125, 0)),))).objects
    spans = {motion.label: motion.spans for motion in node.motion}
    assert list(spans) == ["enter", "move right", "leave"]
    assert spans["enter"][0][0] == node.spans[0][0] == pytest.approx(0.45, abs=0.15)
    assert spans["leave"][0][1] == node.spans[0][1] == pytest.approx(2.6, abs=0.15)


def test_motion_predicates_are_right_in_random_scenes(track):
    counts = sum((score_motion(scene, track(scene)) for scene in map(random_scene, range(6))), Counter())
    assert counts["right"] >= 10 and counts["right"] / counts.total() >= 0.9


def test_tracks_run_on_from_window_to_window_through_a_pan_and_a_gap(track, monkeypatch):
    monkeypatch.setattr(windows, "_WINDOW_KEYS", 2)
    figure = Figure("circle", "red", (30, 60), (45, 0), hidden=lambda time: 1.5 <= time < 2)
    scene = Scene((figure, Figure("circle", "red", (200, 150))), 5, pan=(25, 0), tint=GROUND)
    assert_each_is_one_node(scene, graph := track(scene))
    np.testing.assert_allclose(scene.node_of(figure, graph).spans, [(0, 1.5), (2, 5)])


def test_relations_have_spans_and_the_graph_converts_to_a_scene_graph(track):
    mover, post = Figure("circle", "red", (30, 60), (65, 0)), Figure("square", "blue", (130, 95))
    graph = track(scene := Scene((mover, post)), key_interval=0.25)
    circle = scene.node_of(mover, graph)
    assert ("circle", "left of", "square") in graph.to_scene_graph(0.2).tuples()
    assert ("square", "left of", "circle") in graph.to_scene_graph(2.8).tuples()
    assert ("circle", "left of", "square") not in graph.to_scene_graph(2.8).tuples()
    assert {("circle", "move right"), ("circle", "move toward", "square")} <= graph.to_scene_graph().tuples()
    assert graph.to_scene_graph(1.0).objects[circle.id - 1].box == circle.track[RATE].box


def test_an_empty_video_has_an_empty_graph(track):
    graph = track(Scene((), 1))
    assert (graph.objects, graph.relations, len(graph.times)) == ((), (), RATE)


def test_frames_are_spread_evenly_around_those_that_are_fixed():
    assert spread([0, 20], 5) == [0, 5, 10, 15, 20]
    assert spread([20, 0, 1, 8, 8], 4) == [0, 1, 4, 8, 12, 16, 20]
    assert spread([3, 3], 5) == [3]


def test_a_frame_is_encoded_once_for_all_objects_and_more_are_where_things_move_fast(track, segmenter, monkeypatch):
    def encoded(speed, count, **options):
        segmenter.encoded.clear()
        colours = list(enumerate(("red", "green", "blue")[:count]))
        figures = [Figure("square", it, (20, 40 + 55 * n), (speed, 0), side=16) for n, it in colours]
        assert len(track(Scene(tuple(figures), 2, (5, 0), GROUND, rate=24), **options).objects) == count
        assert len(set(segmenter.encoded)) == len(segmenter.encoded)
        return len(segmenter.encoded)

    assert encoded(10, 1, key_interval=1) < encoded(10, 1) == encoded(10, 3) < encoded(100, 1) < 48
    monkeypatch.setattr(windows, "_WINDOW_KEYS", 1)
    encoded(10, 3)


def test_a_longer_video_holds_no_more_frames_or_encodings(track, segmenter, monkeypatch):
    def most_held(seconds):
        images, encodings, counts = [], [], []

        def watched(image):
            encodings.append(weakref.ref(encoding := encode(image)))
            images.append(weakref.ref(image))
            counts.append([sum(reference() is not None for reference in kind) for kind in (images, encodings)])
            return encoding

        monkeypatch.setattr(segmenter, "encode", watched)
        (node,) = track(Scene((TWIN,), seconds)).objects
        assert len(node.track) == seconds * RATE
        return np.max(counts, axis=0)

    encode = segmenter.encode
    monkeypatch.setattr(windows, "_WINDOW_KEYS", 2)
    assert (most_held(12) <= most_held(3) + 1).all()


def test_an_object_that_returns_elsewhere_keeps_its_id_unless_it_was_gone_for_long(track):
    def spans(back):
        before = Figure("circle", "red", (30, 40), hidden=lambda time: time >= 1)
        after = Figure("circle", "red", (220, 150), hidden=lambda time: time < back)
        return [item.spans for item in track(Scene((before, after), back + 2)).objects]

    np.testing.assert_allclose(spans(2), [[(0, 1), (2, 4)]])
    np.testing.assert_allclose(spans(7), [[(0, 1)], [(7, 9)]])
