import json
from collections import Counter

import numpy as np
import pytest

import rgl
from graph_builders import parse_tokens
from graph_builders.frames import Detector, Regions
from graph_builders.frames.detectors.shapes import ShapeDetector
from rgl.inference import Writer, detect
from rgl.inference.phrases import Phrase, phrase_start, read_phrases, score_phrases
from rgl.media import write_frames
from tests.inference.tracking.scenes import RATE, SIZE, Figure, Scene

RED, BLUE = Figure("circle", "red", (40, 40), (50, 0)), Figure("circle", "blue", (200, 100), (-30, 0))
SQUARE = Figure("square", "white", (60, 160))
SCENE = Scene((RED, BLUE, SQUARE))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / "my clip.mp4"
    write_frames(path, zip(SCENE.times, SCENE.frames(), strict=True), SIZE, RATE, preset="ultrafast", qp="10")
    return path


@pytest.fixture(scope="module")
def model(photo_run):
    return rgl.load(photo_run[1])


class Says(Writer):
    name, frames = "says", 2

    def write(self, shots):
        return ("A red circle passes a square." for _ in shots)


def follows(grounding, figure, scene=SCENE, first=0):
    return np.mean(scene.overlaps(figure, grounding.track, first)) > 0.8


def test_each_phrase_follows_its_own_object_and_an_absent_one_has_no_box(model, video):
    grounded = model.ground(video, "A blue circle passes the red circle, and a dog.", track=True)
    blue, red = (segment := grounded.segments[0]).groundings
    assert (blue.phrase, red.phrase) == ("A blue circle", "the red circle")
    assert follows(blue, BLUE) and follows(red, RED)
    for own in (blue, red):
        node = grounded.graph.objects[own.id - 1]
        assert own.track == node.track and own.box == node.box_at(own.time) and own.time == segment.times[own.frame]
    values = grounded.to_dict()["segments"][0]["groundings"][0]
    assert [point["time"] for point in values["track"]] == pytest.approx(SCENE.times, abs=1e-3)


def test_two_phrases_take_two_look_alikes_and_what_acts_is_the_one_that_moves(model):
    scene = Scene((Figure("circle", "red", (180, 140), side=36), RED), 2)
    mover, other = (
        model.ground(list(scene.frames()), "A circle passes a circle.", fps=RATE, track=True).segments[0].groundings
    )
    assert follows(mover, RED, scene) and follows(other, scene.figures[0], scene)


def test_a_sentence_s_words_keep_to_one_shot(model):
    first, second = Scene((RED,), 1.5, tint=(60, 60, 90)), Scene((RED, SQUARE), 1, tint=(120, 30, 10))
    grounded = model.ground([*first.frames(), *second.frames()], "A circle and a square.", fps=RATE, track=True)
    assert [(own.track[0].time, len(own.track)) for own in grounded.segments[0].groundings] == [(1.5, RATE)] * 2


def test_a_segment_limits_the_track(model, video):
    (found,) = model.ground(video, "A square.", (1, 2), track=True).segments[0].groundings
    assert [point.frame for point in found.track] == list(range(RATE, 2 * RATE))


@pytest.mark.parametrize("segments", [[(0, 1.4), (1.4, 3)], [(0, 3), (1, 2)]], ids=["adjacent", "nested"])
def test_the_words_of_all_segments_point_at_the_nodes_of_one_graph(photo_run, video, segments):
    described = rgl.load(photo_run[1], writer=Says()).describe(video, segments, track=True)
    first, second = ([own.id for own in segment.groundings] for segment in described.segments)
    assert first == second and follows(described.segments[1].groundings[0], RED)
    assert [described.graph.objects[own - 1].label for own in first] == ["circle", "square"]
    assert len(described.graph.objects) == 3  # The blue circle, which no word names, is a node too.


def test_tracking_changes_no_sentence_and_shows_the_detector_no_frame_twice(model, video, monkeypatch):
    plain, seen, original = model.describe(video), Counter(), ShapeDetector.detect
    monkeypatch.setattr(
        ShapeDetector, "detect", lambda own, images: seen.update(i.tobytes() for i in images) or original(own, images)
    )
    tracked = model.describe(video, track=True, key_interval=0.1)
    assert tracked.paragraph == plain.paragraph and tracked.segments[0].groundings
    assert len(seen) > 20 and set(seen.values()) == {1}
    assert plain.graph is None and all(own.id is None and own.phrase for own in plain.segments[0].groundings)


def test_a_model_of_videos_tracks_and_a_photo_is_one_frame(toy_runs, video):
    model = rgl.load(toy_runs[1])
    assert follows(model.ground(video, "A blue circle.", track=True).segments[0].groundings[0], BLUE)
    (found,) = model.ground(next(SCENE.frames()), "A square.", track=True).segments[0].groundings
    assert [(point.time, point.box) for point in found.track] == [(0, found.box)]


def test_with_fixed_labels_a_word_is_tracked_by_the_label_of_its_box(model, video, monkeypatch):
    names = {"circle": "ball", "square": "block"}
    monkeypatch.setattr(ShapeDetector, "match", Detector.match)
    monkeypatch.setattr(ShapeDetector, "labels", property(lambda own: tuple(names.get(c, c) for c in own.classes)))
    assert follows(model.ground(video, "A circle above a square.", track=True).segments[0].groundings[1], SQUARE)


def test_the_commands_print_tracks_and_write_exports(cli, photo_run, video, tmp_path):
    exports = ("--model", photo_run[1], "--track", "--coco", tmp_path / "boxes.json", "--mot", tmp_path)
    for command, text, objects in (
        (["ground", video, "A square."], "#1, visible 0.00-3.00 s", 1),
        (["describe", video], "visible 0.00-3.00 s", 3),
        (["detect", video, "--picture", tmp_path], "move right  0.00-3.00 s", 3),
    ):
        done = cli(*command, *exports)
        assert done.status == 0 and text in done.out
        boxes = json.loads((tmp_path / "boxes.json").read_text())["annotations"]
        assert Counter(box["track_id"] for box in boxes) == dict.fromkeys(range(1, objects + 1), 3 * RATE)
        assert len((tmp_path / "my clip.txt").read_text().splitlines()) == len(boxes)
    assert (tmp_path / "my clip.graph.png").is_file()


def test_detect_prints_the_graph_that_python_returns_and_exports_a_single_frame(cli, shapes_run, video, tmp_path):
    printed = json.loads(cli("detect", video, "--model", shapes_run, "--track", "--json").out)
    assert printed == detect(video, shapes_run, track=True).to_dict()
    cli("detect", video, "--model", shapes_run, "--time", 1, "--coco", tmp_path / "frame.json")
    (image,) = json.loads((tmp_path / "frame.json").read_text())["images"]
    assert image["time"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["describe", "--coco", "clip.mp4"], "ends in .json"),
        (["detect", "--mot", __file__], "is a file"),
        (["ground", "A dog.", "--key-interval", "1"], "give --track"),
        (["describe", "--track", "--key-interval", "0"], "give at least 0.01"),
        (["detect", "--track", "--time", "1"], "--track covers the whole video"),
    ],
)
def test_a_mistake_is_refused_before_the_model_is_opened(cli, video, arguments, message):
    refused = cli(arguments[0], video, *arguments[1:], "--model", "absent")
    assert refused.status == 2 and message in refused.err and refused.err.count("\n") == 1


def test_phrases_have_their_attributes_owners_and_actions():
    tokens = ["A", "tall", "man", "in", "a", "red", "shirt", "chases", "two", "dogs"]
    assert read_phrases(tokens, [2, 6, 9], parse_tokens([tokens])[0]) == [
        Phrase("man", "man", "tall man", acts=True),
        Phrase("shirt", "shirt", "red shirt", owner=0),
        Phrase("dog", "dogs", "dogs"),
    ]
    words = ["a", "small", "dog", "eats", "grass", "in", "snow"]
    assert [phrase_start(words, head, {2, 4, 6}) for head in (2, 4, 6)] == [0, 4, 6]


def test_of_two_men_the_one_in_the_shirt_scores_best():
    class Labels(Detector):
        classes = ("man", "shirt")

    boxes = np.array([[0, 0, 0.4, 1], [0.5, 0, 0.9, 1], [0.55, 0.2, 0.85, 0.5]])
    regions = Regions(boxes, np.ones((3, 2)), np.array([0, 0, 1]), np.array([0.9, 0.6, 0.5]))
    scores = score_phrases(Labels(), regions, [Phrase("man", "man", "man"), Phrase("shirt", "shirt", "red shirt", 0)])
    np.testing.assert_allclose(scores, [[0.09, 0], [0.6, 0], [0, 0.5]])
