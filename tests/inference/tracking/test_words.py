import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from pycocotools import mask as rle

import rgl
from graph_builders.frames.detectors.shapes import ShapeDetector
from rgl.inference import Writer, detect
from rgl.inference.paragraph.paragraph import Paragraph
from rgl.inference.tracking import windows
from rgl.media import write_frames
from tests.inference.tracking.fakes import ShapeGrounder
from tests.inference.tracking.scenes import RATE, SIZE, Figure, Scene

RED, BLUE = Figure("circle", "red", (40, 40), (50, 0)), Figure("circle", "blue", (200, 100), (-30, 0))
SQUARE = Figure("square", "white", (60, 160))
SCENE = Scene((RED, BLUE, SQUARE))
pytestmark = pytest.mark.usefixtures("segmenter")


class Says(Writer):
    name, frames = "says", 2

    def write(self, shots):
        return ("A red circle passes a white square." for _ in shots)


class Mistaken(ShapeGrounder):
    """At some times it is sure that the square is what is asked for."""

    def __init__(self, is_wrong):
        self.is_wrong = is_wrong

    def ground(self, shot, text):
        (word,) = (segment := super().ground(shot, text)).groundings
        wrong = replace(word, box=tuple(SCENE.box(SQUARE, 0)), score=1.0)
        return replace(segment, groundings=(wrong if self.is_wrong(word.time) else replace(word, score=0.9),))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / "my clip.mp4"
    write_frames(path, zip(SCENE.times, SCENE.frames(), strict=True), SIZE, RATE, preset="ultrafast", qp="10")
    return path


@pytest.fixture
def model(shapes_run):
    return rgl.load(writer=Says(), grounder=ShapeGrounder(), graph_builder=shapes_run)


def follows(grounding, figure, scene=SCENE):
    return np.mean(scene.overlaps(figure, grounding.track)) > 0.8


def circle_iou(pixels, figure, time):
    y, x = np.mgrid[: SIZE[1], : SIZE[0]] + 0.5
    left, top = figure.centre(time)
    true = np.hypot(x - left, y - top) <= figure.side / 2
    return (true & pixels).sum() / (true | pixels).sum()


def test_each_phrase_follows_its_object_and_an_absent_one_has_no_track(model, video):
    grounded = model.ground(video, "A blue circle passes the red circle, and a green square.", track=True)
    blue, red = (segment := grounded.segments[0]).groundings
    assert follows(blue, BLUE) and follows(red, RED) and len(grounded.graph.objects) == 2
    for word in (blue, red):
        node = grounded.graph.objects[word.id - 1]
        assert word.track == node.track and word.box == node.box_at(word.time) and word.time in segment.times
    points = grounded.to_dict()["segments"][0]["groundings"][0]["track"]
    assert [point["time"] for point in points] == pytest.approx(SCENE.times, abs=1e-3)
    assert set(points[0]) == {"time", "box"}


def test_two_words_with_one_box_share_a_track(model, video):
    first, second = model.ground(video, "A red circle is the red circle.", track=True).segments[0].groundings
    assert first.id == second.id and follows(second, RED)


def test_one_bad_box_is_not_followed_though_it_is_the_surest(video):
    model = rgl.load(grounder=Mistaken(lambda time: time == 2.5))
    assert model.ground(video, "A red circle.").segments[0].groundings[0].box == tuple(SCENE.box(SQUARE, 0))
    grounded = model.ground(video, "A red circle.", track=True)
    (word,), (node,) = grounded.segments[0].groundings, grounded.graph.objects
    assert follows(word, RED) and word.time != 2.5 and word.box == node.box_at(word.time)


@pytest.mark.parametrize("keys", [16, 2], ids=["in one window", "in a later window"])
def test_detections_start_a_track_again_when_it_has_drifted(model, segmenter, video, monkeypatch, keys):
    def drifting(frame, past, box, reach):
        """A track that started at the left gets stuck there."""
        found = find(frame, past, box, reach)
        return past[-1] if past[0].box[0] < 0.2 and (not found or found.box[0] > 0.4) else found

    find, ground = segmenter.find, model.grounder.ground
    monkeypatch.setattr(segmenter, "find", drifting)
    monkeypatch.setattr(windows, "_WINDOW_KEYS", keys)

    def surest_first(shot, text):
        segment = ground(shot, text)
        return replace(segment, groundings=tuple(replace(it, score=1 - it.time / 10) for it in segment.groundings))

    monkeypatch.setattr(model.grounder, "ground", surest_first)
    (word,) = model.ground(video, "A red circle.", track=True).segments[0].groundings
    overlaps = SCENE.overlaps(RED, word.track)
    assert min(overlaps[:RATE] + overlaps[-RATE // 2 :]) > 0.8


def test_a_word_keeps_to_its_shot_and_to_its_segment(model, video):
    first, second = Scene((RED,), 1.5, tint=(60, 60, 90)), Scene((RED, SQUARE), 1, tint=(120, 30, 10))
    frames = [*first.frames(), *second.frames()]
    words = model.ground(frames, "A red circle and a white square.", fps=RATE, track=True).segments[0].groundings
    assert [(word.track[0].time, len(word.track)) for word in words] == [(1.5, RATE)] * 2
    (found,) = model.ground(video, "A white square.", (1, 2), track=True).segments[0].groundings
    assert [point.frame for point in found.track] == list(range(RATE, 2 * RATE))


@pytest.mark.parametrize("segments", [[(0, 1.4), (1.4, 3)], [(0, 3), (1, 2)]], ids=["adjacent", "nested"])
def test_the_words_of_all_segments_point_at_the_nodes_of_one_graph(model, video, segments, monkeypatch):
    monkeypatch.setattr(Paragraph, "_is_repeated", lambda *_: False)  # The toy run says the same of both.
    described = model.describe(video, segments, track=True)
    first, second = ([word.id for word in segment.groundings] for segment in described.segments)
    assert first == second and follows(described.segments[1].groundings[0], RED)
    assert [described.graph.objects[number - 1].label for number in first] == ["circle", "square"]
    assert len(described.graph.objects) == 3  # The blue circle, which no word names, is a node too.


def test_tracking_changes_no_sentence_and_reuses_the_frames_that_were_detected(photo_run, video, monkeypatch):
    model, seen, detect_shapes = rgl.load(photo_run[1]), [], ShapeDetector.detect

    def watched(detector, images):
        seen.extend(image.tobytes() for image in images)
        return detect_shapes(detector, images)

    monkeypatch.setattr(ShapeDetector, "detect", watched)
    plain = model.describe(video)
    assert plain.graph is None and all(word.id is None for word in plain.segments[0].groundings)
    before, tracked = set(seen), model.describe(video, track=True)
    assert tracked.paragraph == plain.paragraph and tracked.segments[0].groundings
    assert all(word.id and word.track for word in tracked.segments[0].groundings)
    assert len(set(seen) - before) <= 2  # The first frame and the last.


def test_every_frame_has_its_mask_in_the_json(model, video):
    points = model.ground(video, "A red circle.", masks=True).to_dict()["segments"][0]["groundings"][0]["track"]
    overlaps = [circle_iou(rle.decode(point["mask"]) > 0, RED, point["time"]) for point in points]
    assert len(overlaps) == 3 * RATE and min(overlaps) > 0.8


@pytest.mark.parametrize("segmenter", ["sam"], indirect=True)
def test_sam_masks_a_circle_and_follows_it(model):
    scene = Scene((figure := replace(RED, start=(60, 60), side=50), SQUARE), 1 / 3)
    (word,) = model.ground(list(scene.frames()), "A red circle.", fps=RATE, masks=True).segments[0].groundings
    assert [circle_iou(point.mask.to_array(), figure, point.time) > 0.85 for point in word.track] == [True] * 4


def test_a_photo_gets_masks_from_each_command(cli, photo_run, tmp_path):
    next(SCENE.frames()).save(photo := tmp_path / "photo.png")
    options = ("--model", photo_run[1], "--masks", "--json", "--coco", tmp_path / "masks.json")
    for command in (["ground", photo, "A square."], ["describe", photo], ["detect", photo, "--picture", tmp_path]):
        printed = json.loads(cli(*command, *options).out)
        masks = [point["mask"] for item in printed.get("graph", printed)["objects"] for point in item["track"]]
        annotations = json.loads((tmp_path / "masks.json").read_text())["annotations"]
        assert masks and [annotation["segmentation"] for annotation in annotations] == masks
    assert len(masks) == 3 and max(circle_iou(rle.decode(mask) > 0, BLUE, 0) for mask in masks) > 0.8
    assert (tmp_path / "photo.graph.png").is_file()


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


def test_detect_prints_the_graph_that_python_returns_and_a_job_keeps_its_masks(cli, shapes_run, video, tmp_path):
    command = ("detect", video, "--model", shapes_run, "--masks", "--json", "--out", tmp_path / "job.jsonl")
    assert json.loads(printed := cli(*command).out) == detect(video, shapes_run, masks=True).to_dict()
    assert cli(*command).out == printed and '"counts"' in printed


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
