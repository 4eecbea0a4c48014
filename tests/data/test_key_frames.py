import json

import numpy as np
import pytest
from PIL import Image

import rgl
from rgl.core.recipe import KeyFrameSettings
from rgl.data import Sample, prepare
from rgl.data.batch.loader import load_example
from rgl.data.key_frames import choose_key_frames
from rgl.data.records import KeyFrames
from rgl.evaluation import evaluate
from rgl.inference.captioner import Captioner
from rgl.report.splits import write_split_page
from rgl.training import train
from tests.data import small_msr_vtt as small

MOVING = [small.picture("circle", "red", 9 * step) for step in range(10)]


def noisy(image):
    noise = np.random.default_rng(0).normal(0, 6, (128, 128, 3))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


def test_frames_that_differ_only_by_noise_are_one_wherever_they_come():
    first, second = MOVING[:2]
    keys = choose_key_frames([first, noisy(first), second, noisy(first)], KeyFrameSettings(detected=2))
    assert keys == KeyFrames(samples=(0, 2), detected=(0, 1), twins=(0, 0, 1, 0))


def test_too_many_frames_are_spread_out_and_annotated_ones_go_first():
    keys = choose_key_frames(MOVING, KeyFrameSettings())
    assert (keys.samples, keys.detected, keys.twins[:4]) == ((1, 3, 6, 8), (2,), (None, 0, None, 1))
    keys = choose_key_frames(MOVING, KeyFrameSettings(), annotated=[0])
    assert keys.samples[keys.nearest_detected(9)] == 0 and len(keys.samples) == 4


def test_the_detector_is_not_spent_on_a_black_frame():
    keys = choose_key_frames([MOVING[0], Image.new("RGB", (128, 128))], KeyFrameSettings())
    assert (keys.samples, keys.detected) == ((0, 1), (0,))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A store of key frames with a box on each clip's last picture, and a run on it."""
    folder = tmp_path_factory.mktemp("keys")
    samples = []
    for number, path in enumerate(sorted(small.write_release(folder / "clips").glob("TrainVal*/video?.mp4"))):
        last = small.pictures_in(number) - 1
        box, split = (5 + 28 * last, 40, 35 + 28 * last, 70), "train" if number < 4 else "val"
        samples.append(Sample(path, f"A {small.subject(number)[0]} moves.", split, {1: box}, time=last + 0.6))
    store = prepare(samples, out=folder / "store", key_frames=3, detector_frames=1, relations=False, **small.OPTIONS)
    train("captioning", "rgl-toy", store.path, folder / "run", epochs=3, overrides=["model.graph.kind=visual"])
    return store, folder / "run"


def test_a_training_box_supervises_its_key_frame_and_a_validation_box_decides_nothing(trained):
    store, run = trained
    collator = Captioner.load(run).collator
    examples = [load_example(store, video, collator, language=False) for video in store.videos("train")]
    assert collator.for_reading(examples).counts["boxed"] == 4
    assert [store.features(video).key_frames[0].detected for video in store.videos("val")] == [(1,), (1,)]


def test_a_run_sees_from_pixels_what_its_store_holds(trained, tmp_path):
    store, run = trained
    scores, video = evaluate(run, store.path, "val", out=tmp_path), store.videos("val")[1]
    assert scores["upper_bound"] == 0  # The shape has moved on since the one frame that the detector saw.
    boxes = json.loads((tmp_path / "attention_gt.json").read_text())["results"][video.id]["0"]["bbox_for_all_frames"]
    assert len(boxes[0]) == 10

    model, (keys,) = rgl.load(run), store.features(video).key_frames
    (segment,) = model.describe(video.path, [(0, video.duration)]).segments
    assert segment.sentence == json.loads((tmp_path / "captions.json").read_text())[video.id]
    assert segment.times == pytest.approx([(sample + 0.5) * video.duration / 10 for sample in keys.samples])
    (segment,) = model.ground(video.path, "A square and a triangle.").segments
    assert {grounding.time for grounding in segment.groundings} == {segment.times[keys.detected[0]]}
    assert model.ground(video.path, "A square.", track=True).segments[0].groundings[0].track
    assert len(model.describe(MOVING[0]).segments[0].graphs) == 1
    write_split_page(run, store.path, "val", tmp_path / "page.html", scores=scores)
