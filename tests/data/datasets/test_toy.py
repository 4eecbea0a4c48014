import random
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from graph_builders.frames.boxes import box_iou
from graph_builders.frames.detectors.shapes import ShapeDetector
from rgl.data.datasets.annotation import read_videos
from rgl.data.datasets.toy import TOY_CHANCE, TOY_DETECTOR, _scene, score_toy, write_toy
from rgl.data.preparation.regions import sampled_frames

COLOURS = ("red", "green", "blue", "yellow")


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    write_toy(folder := tmp_path_factory.mktemp("toy"), {"train": 10, "val": 2, "test": 2})
    return read_videos(folder)


@pytest.fixture(scope="module")
def seen(toy):
    """The detector, and each video's regions by segment and frame."""
    detector = ShapeDetector(TOY_DETECTOR, toy.classes)
    return detector, [[detector.detect([i for _, i in frames]) for frames in sampled_frames(v)] for v in toy.videos]


def test_it_reads_back_with_nothing_to_mend(toy):
    assert Counter(video.split for video in toy.videos) == {"train": 10, "val": 2, "test": 2}
    assert toy.classes == ("circle", "diamond", "square", "triangle")
    assert (len(toy.summary), toy.failures) == (1, ())


def test_a_video_depends_on_the_seed_and_not_on_the_counts(toy, tmp_path):
    for seed, same in ((0, True), (1, False)):
        write_toy(tmp_path / str(seed), {"test": 1}, seed)
        assert (read_videos(tmp_path / str(seed)).videos[0].segments == toy.videos[-2].segments) == same


def test_the_detector_finds_and_names_each_annotated_box(toy, seen):
    for video, segments in zip(toy.videos, seen[1], strict=True):
        for segment, frames in zip(video.segments, segments, strict=True):
            for mention in segment.sentences[0].mentions:
                regions = frames[mention.boxes[0].frame]
                overlaps = box_iou(np.array([mention.boxes[0].box]), regions.boxes)[0]
                assert (len(overlaps), toy.classes[regions.labels[overlaps.argmax()]]) == (4, mention.label)
                assert overlaps.max() > 0.75


def test_the_sentences_follow_from_the_pixels(toy, seen):
    detector, videos = seen
    for video, segments in zip(toy.videos, videos, strict=True):
        opening = "The"
        for segment, frames in zip(video.segments, segments, strict=True):
            regions = frames[0]
            colours = detector.score(regions.features, COLOURS)
            mover, colour = colours.max(axis=1).argmax(), COLOURS[colours.max(axis=0).argmax()]
            still = detector.score(regions.features, ["white"]).argmax()
            dx, dy = (frames[-1].frame - regions.frame)[0, :2]
            if abs(dx) > abs(dy):
                higher = regions.boxes[mover, 1] < regions.boxes[still, 1]
                way, relation = "right" if dx > 0 else "left", "above" if higher else "below"
            else:
                way, relation = "down" if dy > 0 else "up", "beside"
            shapes = [toy.classes[regions.labels[region]] for region in (mover, still)]
            sentence = f"{opening} {shapes[0]} going {way} {relation} a {shapes[1]} is {colour} ."
            assert segment.sentences[0].text == sentence
            opening = f"After the {colour} one , the"


def test_a_set_of_frames_does_not_tell_a_path_from_its_reverse():
    class Reversing(random.Random):
        def choice(self, options):
            drawn = super().choice(options)
            return {"left": "right", "right": "left", "up": "down", "down": "up"}.get(drawn, drawn)

    for seed in range(20):
        scene, mirror = _scene(random.Random(seed)), _scene(Reversing(seed))
        assert scene.direction != mirror.direction
        assert scene.mover.centres == mirror.mover.centres[::-1]
        assert (scene.still, scene.bystander, scene.relation) == (mirror.still, mirror.bystander, mirror.relation)


def test_class_transfer_is_the_detectors_own_score(toy, seen):
    detector, regions = seen[0], seen[1][0][0][0]
    head = detector.class_transfer()
    logits = regions.features @ head["class_weight"].T + head["class_bias"]
    assert logits == pytest.approx(detector.score(regions.features, toy.classes))
    assert logits.argmax(axis=1).tolist() == regions.labels.tolist()


def test_a_blank_frame_has_one_region():
    [regions] = ShapeDetector().detect([Image.new("RGB", (300, 200))])
    assert (regions.boxes.tolist(), regions.frame.any()) == ([[0, 0, 1, 1]], False)


def test_scores():
    first, second = "The circle going left is red .", "After the red one , the circle going up is blue ."
    pairs = [
        ("a green circle moves left.", first),
        ("a red circle moves left right", first),
        ("After the blue one, the circle going down is red.", second),
        ("after the red one the square going up is green", second),
    ]
    assert score_toy(pairs) == {"Direction": 50, "Context": 50}
    assert score_toy([(second, second)]) == dict.fromkeys(TOY_CHANCE, 100)
