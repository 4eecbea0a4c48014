"""A run that knows circles and squares learns triangles from a few photos and a file of their captions."""

import json
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

import rgl
from rgl.core.errors import InputError
from rgl.core.runs import read_manifest
from rgl.data import Store, prepare
from rgl.data.batch.loader import load_example
from rgl.data.mixture import Mixture
from rgl.evaluation import evaluate
from rgl.inference.captioner import Captioner
from rgl.training import train
from rgl.training.captioner.config import Config
from rgl.training.captioner.stages import start
from tests.data.small_msr_vtt import picture

pytestmark = pytest.mark.filterwarnings("ignore::rgl.metrics.ScoreWarning")
CAPTION = "A green triangle spins."


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for number in range(6):
        picture("triangle", "green", 5 + 15 * number).save(folder / f"{number}.png")
    (folder / "table.csv").write_text("file,caption\n" + "".join(f"{number}.png,{CAPTION}\n" for number in range(6)))
    images = [{"id": number, "file_name": f"{number}.png"} for number in range(6)]
    captions = [{"image_id": number, "caption": CAPTION} for number in range(6)]
    (folder / "coco.json").write_text(json.dumps({"images": images, "annotations": captions}))
    return folder


@pytest.fixture(scope="module")
def store(files, photo_run):
    return prepare("videos", files / "coco.json", files / "store", like=photo_run[1], add_classes=True)


def test_a_few_files_teach_a_new_word_and_its_box(files, store, photo_run, cli, tmp_path):
    (old, before), data, run = photo_run, tmp_path / "store", tmp_path / "run"
    done = cli("prepare", "videos", files / "table.csv", "--like", before, "--add-classes", "--out", data)
    assert "new classes: triangle" in done.err and Store(data).fingerprint == store.fingerprint
    options = ("--init", before, "--data", data, "--data", old, "--weight", 3, "--weight", 1, "--epochs", 4)
    assert (
        cli(
            "train", "--stage", "fine-tuning", *options, "--set", "fine_tuning={lr: 0.01, batch_size: 4}", "--out", run
        ).status
        == 0
    )

    unseen = picture("triangle", "green", 57)
    assert "triangle" not in rgl.load(before).describe(unseen).paragraph
    (segment,) = rgl.load(run).describe(unseen).segments
    (found,) = segment.groundings
    assert segment.sentence == CAPTION and found.word == "triangle"
    assert found.box == pytest.approx((57, 40, 88, 71), abs=2)
    assert read_manifest(run).epoch == 4  # One validation photo cannot choose an epoch.
    assert "circle" in rgl.load(run).describe(Store(old).videos("val")[0].path).paragraph
    assert evaluate(run, old, "val")["Grd"] == 100


def test_new_classes_and_words_leave_the_model_as_it_was(store, photo_run):
    old, earlier = Store(photo_run[0]), Captioner.load(photo_run[1])
    config = Config.model_validate(earlier.config.model_dump())
    grown = start("fine-tuning", config, Mixture(store.path), photo_run[1])
    grown.model.eval()
    assert grown.recipe.classes == ("circle", "square", "triangle")
    examples = [load_example(old, video, earlier.collator, language=False) for video in old.videos("val")]
    for (was,), (now,) in zip(earlier.write(examples), grown.write(examples), strict=True):
        assert was.words == now.words and now.visual.class_logits[:, :2] == pytest.approx(was.visual.class_logits)


def test_frozen_parts_keep_their_weights(store, photo_run, tmp_path):
    frozen = "fine_tuning.frozen=[global_encoder, decoder.first_states]"
    train("fine-tuning", None, store.path, tmp_path, init=photo_run[1], epochs=1, overrides=[frozen])
    old, new = (load_file(run / "model.safetensors") for run in (photo_run[1], tmp_path))
    for name in ("global_encoder.project.0.weight", "decoder.first_states.weight", "decoder.second_states.weight"):
        assert torch.equal(old[name], new[name]) == ("second" not in name)
    with pytest.raises(InputError, match=r"names 'decoders', which the model lacks; choose from .*decoder"):
        train("fine-tuning", None, store.path, tmp_path, init=photo_run[1], overrides=["fine_tuning.frozen=[decoders]"])


def test_a_store_for_evaluation_is_refused_with_the_way_to_make_one_for_training(files, photo_run, tmp_path):
    prepare("videos", files / "table.csv", tmp_path / "store", like=photo_run[1], limit=1)
    with pytest.raises(InputError, match=r"has no train split; prepare it with --like .* --add-classes"):
        train("fine-tuning", None, tmp_path / "store", tmp_path / "run", init=photo_run[1])
    with pytest.raises(InputError, match="give --like RUN too"):
        prepare("videos", files / "table.csv", tmp_path / "other", add_classes=True)


@pytest.mark.parametrize(("ciders", "kept"), [((93, 88, 72), 2), ((93, 80, 90), 3), ((60, 93, 72), 2)])
def test_with_few_val_files_a_later_epoch_is_kept_unless_it_is_clearly_worse(
    store, photo_run, tmp_path, monkeypatch, ciders, kept
):
    scores = iter(ciders)
    monkeypatch.setattr("rgl.training.captioner.task.CaptionerTask._validate", lambda _: {"CIDEr": next(scores)})
    train("fine-tuning", None, store.path, tmp_path, init=photo_run[1], epochs=3, overrides=["train.keep_last=true"])
    assert read_manifest(tmp_path).epoch == kept


def test_the_starting_model_is_scored_on_the_store_that_will_fine_tune_it(store, photo_run):
    assert 0 <= evaluate(photo_run[1], store.path, "val")["BLEU-1"] < 100


def test_commands_and_names_do_not_become_classes():
    from rgl.data.preparation.options import _things

    texts = ("add the tofu", "add water", "water the dough", "pour water on nelly furtado", "woman cooks")
    segment = SimpleNamespace(sentences=[SimpleNamespace(tokens=text.split()) for text in texts])
    dataset = SimpleNamespace(videos=[SimpleNamespace(segments=[segment])])
    assert _things(["add", "furtado", "tofu", "water", "woman"], dataset) == ["tofu", "water", "woman"]
