"""Training on clips with key frames, captions with no video, model-labelled boxes, and several stores at once."""

import json
import shutil
import sys
from collections import Counter

import pytest
import torch
from safetensors.torch import load_file

from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.core.runs import read_manifest
from rgl.data import prepare
from rgl.data.batch.schedule import MixedBatcher, Step
from rgl.data.mixture import Mixture, TrainingSplit
from rgl.evaluation import evaluate
from rgl.metrics import CiderD
from rgl.training import train
from rgl.training.captioner.task import CaptionerTask
from tests.data import small_flickr
from tests.data import small_msr_vtt as small

pytestmark = pytest.mark.filterwarnings("ignore::rgl.metrics.ScoreWarning")
QUICK = {"epochs": 1, "overrides": [*small.NARROW, "train={sentences: 2, batch_size: 6, log_every: 1}"]}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return prepare("msr-vtt", small.write_release(folder), folder / "store", **small.OPTIONS)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    source, options = small_flickr.write_flickr(folder), {"classes": ["square", "dark"], "relations": False}
    return prepare("flickr30k-entities", source, folder / "store", limit=4, **options, **small.OPTIONS)


@pytest.fixture(scope="module")
def first_stage(clips):
    train("language", "rgl-video", clips.path, run := clips.path.parent / "language", **QUICK)
    return run


def log(run):
    return [line for line in map(json.loads, (run / "log.jsonl").read_text().splitlines()) if line["split"] == "train"]


def test_the_detector_boxes_the_objects_that_are_there_and_no_record_has_them(clips):
    video = clips.videos("train")[0]
    ((_, _, (circle, dog)),) = clips.model_mentions(video)
    (box,) = circle.boxes
    assert (circle.label, dog.label, dog.boxes) == ("circle", "dog", ())
    assert box.frame == 5 and [128 * edge for edge in box.box] == pytest.approx([33, 40, 64, 71], abs=1)
    assert not any(sentence.mentions for sentence in video.segments[0].sentences)
    assert clips.box_labels.labeller == "shapes" and clips.model_mentions(clips.videos("val")[0]) == ()


def test_a_store_keeps_its_choice_of_boxes_and_fixes_a_damaged_file_of_them(clips, photos, tmp_path):
    def again(**options):
        return prepare("msr-vtt", clips.path.parent, tmp_path / "store", **options, **small.OPTIONS)

    (file,) = shutil.copytree(clips.path, tmp_path / "store").glob("shards/boxes-*")
    file.write_bytes(file.read_bytes().replace(b"circle", b"square"))
    assert again().model_mentions(video := clips.videos("train")[0]) == clips.model_mentions(video)
    assert again(label_boxes=False).model_mentions(video) == again().model_mentions(video) == ()
    assert again(box_threshold=0.5).box_labels.threshold == again().box_labels.threshold == 0.5
    assert photos.box_labels is None


def test_stage_one_reads_the_captions_that_have_no_video_and_stage_two_does_not(clips, first_stage, tmp_path):
    assert Counter("attention" in line for line in log(first_stage)) == {True: 2, False: 1}
    vocabulary = json.loads((first_stage / "vocabulary.json").read_text())
    assert "zebra" in vocabulary["words"] and "zebra" in vocabulary["language_encoder"]["vocabulary"]["objects"]
    train("visual-mapping", None, clips.path, tmp_path, init=first_stage, **QUICK)
    assert [line["attention"] > 0 and line["grounding"] > 0 for line in log(tmp_path)] == [True, True]
    assert read_manifest(tmp_path).stores[0].box_labeller == "shapes"
    for split in ("train", "val"):
        assert not {"Attn", "Grd", "Cls", "F1_all"} & evaluate(tmp_path, clips.path, split).keys()


def test_the_reward_is_against_all_captions_of_a_clip_though_a_step_reads_few(clips, tmp_path, monkeypatch):
    train(
        "captioning",
        "rgl-video",
        clips.path,
        tmp_path / "a",
        epochs=1,
        overrides=[*QUICK["overrides"], "model.graph.kind=none"],
    )
    counts, score = [], CiderD.score
    monkeypatch.setattr(
        CiderD, "score", lambda cider, said, true: counts.extend(map(len, true)) or score(cider, said, true)
    )
    train("self-critical", None, clips.path, tmp_path / "b", init=tmp_path / "a", epochs=1)
    assert counts == [3] * 6 * 5 and all(line["reward"] > 0 for line in log(tmp_path / "b"))


def test_a_weight_is_the_passes_over_a_store_in_an_epoch(clips, photos):
    schedule = MixedBatcher([TrainingSplit(clips, weight=0.5), TrainingSplit(photos, weight=2)], batch_size=1, seed=0)
    first, second = (Counter((s.source.store, *s.places) for s in schedule.epoch(number)) for number in (0, 1))
    assert sum(count for (store, _), count in first.items() if store is clips) == 3
    assert first + second == {(clips, n): 1 for n in range(6)} | {(photos, n): 4 for n in range(4)}
    turns = (Step(TrainingSplit(clips), [], sentences=2, passes=passes).choose(3) for passes in range(3))
    assert Counter(place for places in turns for place in places) == {0: 2, 1: 2, 2: 2}


def test_photos_and_clips_train_one_model_which_records_them_and_resumes(
    clips, photos, first_stage, cli, tmp_path, monkeypatch
):
    def command(out, weight=0.5):
        data = ("--data", photos.path, "--weight", weight, "--data", clips.path, "--weight", 1)
        options = ("--init", first_stage, "--epochs", 2, "--set", "train.save_minutes=0", "--resume")
        return cli("train", "--stage", "visual-mapping", *data, *options, "--out", tmp_path / out)

    assert command("whole").status == 0
    recipe, stores = Recipe.load(tmp_path / "whole"), read_manifest(tmp_path / "whole").stores
    assert recipe.classes == ("circle", "dog", "square", "dark") and recipe.key_frames == clips.recipe.key_frames
    assert [(store.dataset, store.videos, store.weight) for store in stores] == [
        ("flickr30k-entities", 4, 0.5),
        ("msr-vtt", 6, 1),
    ]
    assert evaluate(tmp_path / "whole", photos.path, "val")["Grd"] > 0

    save = CaptionerTask._save
    with monkeypatch.context() as patch:
        patch.setattr(CaptionerTask, "_save", lambda task: (save(task), task.progress.step == 4 and sys.exit(3)))
        assert command("broken").status == 3
    assert "other data or weights" in command("broken", weight=1).err and command("broken").status == 0
    whole, resumed = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("whole", "broken"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


def test_photos_that_are_prepared_like_the_clips_add_their_classes_and_mix_with_them(clips, photos, cli, tmp_path):
    options = ("--like", clips.path, "--add-classes", "--min-count", 2, "--out", tmp_path)
    assert cli("prepare", "flickr30k-entities", photos.path.parent, *options).status == 0
    mixture = Mixture([clips.path, tmp_path])
    mixture.check_fit(graphs=True)
    assert mixture.classes == Recipe.load(tmp_path).classes == ("circle", "dog", "square")


def test_stores_that_cannot_be_mixed_are_refused(clips, photos, toy_store, cli, tmp_path):
    for data, message in (
        ([clips.path, toy_store], r"cannot be mixed with .* frame encoder .*--like"),
        ({clips.path: 1, photos.path: 0}, "has the weight 0"),
        ([clips.path, clips.path], "given twice"),
        ([], "no store is given"),
    ):
        with pytest.raises(InputError, match=message):
            train("language", "rgl-video", data, tmp_path / "run", **QUICK)
    stores = ("--data", clips.path, "--data", photos.path, "--out", tmp_path / "run")
    assert "2 --data and 1 --weight" in cli("pretrain-language-gcn", *stores, "--weight", 2).err
    assert "a store is given alone" in cli("train", "--stage", "relations", *stores).err
