import json
import shutil
import zipfile

import pytest
import torch
from safetensors.torch import load_file

from graph_builders import parse
from rgl.core.batch import END
from rgl.core.config import load_config, presets
from rgl.data.datasets.anet_entities import read_anet
from rgl.data.preparation.writer import write_store
from rgl.graphs import SceneGraphEncoder, to_batch
from rgl.metrics import CiderD
from rgl.training import train
from rgl.training.captioner.config import Config
from tests.data import miniature

NARROW = [
    "model={hidden: 16, word_dim: 8, attention_dim: 8, graph: {dim: 8}, regions: {feedforward: 8, location_dim: 4}}",
    "text.min_count=1",
    "search.max_words=5",
]


def weights(run):
    return load_file(run / "model.safetensors")


def log(run):
    return [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]


def settings(overrides):
    return [part for override in overrides for part in ("--set", override)]


@pytest.fixture(scope="module")
def anet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("anet")
    write_store(read_anet(miniature.write_release(folder / "release")), folder / "store")
    return folder / "store"


def test_stage_two_leaves_the_language_side_as_it_was_and_trains_the_rest(toy_runs):
    first, second = map(weights, toy_runs)
    language = [name for name in first if name.startswith("language_encoder.")]
    assert len(language) > 10 and all(torch.equal(first[name], second[name]) for name in language)
    assert not any(torch.equal(first[name], second[name]) for name in first if name.startswith("decoder."))
    mapping = [line["mapping"] for line in log(toy_runs[1]) if line["split"] == "train"]
    assert mapping[-1] < mapping[0]


@pytest.mark.parametrize(("keep_last", "epoch", "cider"), [(False, 2, 5.0), (True, 3, 2.0)])
def test_the_weights_kept_are_the_best_on_val_or_the_last(
    toy_store, tmp_path, monkeypatch, keep_last, epoch, cider, plots
):
    scores, seen = iter([1.0, 5.0, 2.0]), []

    def validate(loop):
        seen.append({name: weight.clone() for name, weight in loop._captioner.model.state_dict().items()})
        return {"CIDEr": next(scores)}

    monkeypatch.setattr("rgl.training.captioner.task.CaptionerTask._validate", validate)
    overrides = [f"train.keep_last={keep_last}"]
    assert train("language", "rgl-toy", toy_store, tmp_path, epochs=3, overrides=overrides) == {"CIDEr": cider}
    torch.testing.assert_close(weights(tmp_path), seen[epoch - 1], rtol=0, atol=0)
    assert json.loads((tmp_path / "run.json").read_text())["epoch"] == epoch
    assert (tmp_path / "curves.png").stat().st_size > 5000


@pytest.mark.parametrize("side", ["language", "frame"])
def test_a_trained_graph_encoder_loads_from_its_run(toy_runs, side):
    encoder, saved = SceneGraphEncoder.from_run(toy_runs[1], side), weights(toy_runs[1])
    assert all(torch.equal(weight, saved[f"{side}_encoder.{name}"]) for name, weight in encoder.state_dict().items())
    if side == "language":
        assert encoder(to_batch([parse("a red circle")], encoder.vocabulary)).pooled.isfinite().all()


@pytest.mark.parametrize("preset", presets())
def test_every_preset_trains(anet, tmp_path, preset, monkeypatch):
    monkeypatch.setattr("rgl.training.captioner.task.CaptionerTask._validate", lambda loop: {})
    config, options = load_config(Config, preset), {"epochs": 1, "overrides": [*NARROW, "train.batch_size=999"]}
    # A release has neither OWL-ViT's features nor SigLIP's.
    options["overrides"] += ["model.detector_words=false", "model.frame_words=false"]
    if config.model.graph.needs_language:
        train("language", preset, anet, tmp_path / "first", **options)
        train("visual-mapping", preset, anet, tmp_path / "run", init=tmp_path / "first", **options)
    else:
        train("captioning", preset, anet, tmp_path / "run", **options)
    (line,) = log(tmp_path / "run")
    wanted = {name for name in ("attention", "grounding", "classification") if getattr(config.loss, name)}
    wanted |= {"mapping"} if config.model.graph.kind == "refined" else set()
    wanted |= {"concepts"} if config.model.concepts else set()
    assert {name for name, value in line.items() if name in config.loss.model_dump() and value > 0} == wanted


def test_a_release_goes_through_both_stages_to_the_challenges_files(anet, cli, tmp_path):
    common = ("--config", "rgl", "--data", anet, "--epochs", 1, *settings(NARROW))
    assert cli("pretrain-language-gcn", *common, "--out", tmp_path / "first").status == 0
    run = tmp_path / "run"
    assert cli("train", "--stage", "visual-mapping", *common, "--init", tmp_path / "first", "--out", run).status == 0

    def evaluate(split):
        done = cli("evaluate", run, "--data", anet, "--split", split, "--json", "--no-coco", "--out", tmp_path / split)
        assert done.status == 0
        return json.loads(done.out)

    def submission(split, mode):
        with zipfile.ZipFile(tmp_path / split / f"submission_{mode}.zip") as archive:
            return json.loads(archive.read(f"submission_{mode}.json"))

    assert {"BLEU-4", "CIDEr", "Attn", "Grd", "Cls", "F1_all", "CHAIR_i", "Recall_o"} <= evaluate("val").keys()
    assert "CIDEr" in evaluate("test") and "Grd" not in json.loads((tmp_path / "test/scores.json").read_text())
    skeleton = submission("test", "gt")
    boxes = [
        word for video in skeleton["results"].values() for s in video.values() for word in s["bbox_for_all_frames"]
    ]
    assert skeleton["eval_mode"] == "GT" and boxes and {len(word) for word in boxes} == {10}
    assert evaluate("hidden_test") == {}
    assert set(submission("hidden_test", "gen")["results"]) == set(miniature.SPLITS["hidden_test"])
    assert set(json.loads((tmp_path / "hidden_test/dense.json").read_text())) == {"version", "results", "external_data"}


def test_stage_two_can_start_from_text_alone_and_gains_the_new_words(toy_store, cli, tmp_path):
    (tmp_path / "lines.txt").write_text("".join(f"a {n} circle moves near a dog\n" for n in range(30)))
    assert cli("prepare", "captions", tmp_path / "lines.txt", "--out", tmp_path / "text").status == 0
    assert train("language", "rgl-toy", tmp_path / "text", tmp_path / "first", epochs=1)["oracle"]
    slow = ["train.lr=1e-9"]
    train("visual-mapping", None, toy_store, tmp_path / "run", init=tmp_path / "first", epochs=1, overrides=slow)
    before, after = (json.loads((tmp_path / run / "vocabulary.json").read_text())["words"] for run in ("first", "run"))
    assert after[: len(before)] == before and "triangle" in after[len(before) :]
    old, new = (weights(tmp_path / run)["decoder.embed.weight"] for run in ("first", "run"))
    torch.testing.assert_close(new[: len(before)], old)


def test_self_critical_training_raises_the_reward_and_keeps_the_grounding_losses(
    toy_store, toy_runs, tmp_path, monkeypatch
):
    """A few steps on ten videos move CIDEr by less than its noise, so the reward here is the share of one word."""
    word = json.loads((toy_runs[1] / "vocabulary.json").read_text())["words"].index("red")

    def share(_, samples, references):
        assert all(ids[-1] == END for ids in [*samples, *(one for several in references for one in several)])
        return [sample.count(word) / len(sample) for sample in samples]

    monkeypatch.setattr(CiderD, "score", share)
    monkeypatch.setattr("rgl.training.captioner.task.CaptionerTask._validate", lambda loop: {})
    tuning = ["self_critical={lr: 0.02, samples: 8}", "train.schedule=step"]
    train("self-critical", None, toy_store, tmp_path, init=toy_runs[1], epochs=6, overrides=tuning)
    lines = log(tmp_path)
    assert lines[-1]["reward"] > 3 * lines[0]["reward"] > 0, lines
    assert {"attention", "grounding", "classification"} <= lines[-1].keys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pretrain-language-gcn", "--config", "gvd"], "--stage captioning"),
        (["train", "--stage", "captioning", "--config", "rgl"], "pretrain-language-gcn"),
        (["train", "--stage", "visual-mapping", "--config", "rgl-toy"], "--init"),
        (["train", "--stage", "captioning"], "--config rgl-small"),
        (["train", "--stage", "visual-mapping", "--config", "rgl-toy", "--init", "FIRST"], "hidden is 32 there and 64"),
        (["train", "--stage", "self-critical", "--init", "FIRST"], "reads language graphs"),
        (["train", "--stage", "self-critical", "--init", "PHOTOS"], "does not fit"),
    ],
)
def test_a_wrong_stage_or_start_is_refused_before_any_work(
    toy_store, toy_runs, photo_run, cli, tmp_path, arguments, message
):
    arguments = [{"FIRST": toy_runs[0], "PHOTOS": photo_run[1]}.get(argument, argument) for argument in arguments]
    done = cli(*arguments, "--data", toy_store, "--out", tmp_path / "run")
    assert done.status == 2 and message in done.err and done.err.count("\n") == 1
    assert not (tmp_path / "run").exists()


def test_a_folder_is_never_overwritten_unasked(toy_store, toy_runs, cli, tmp_path):
    run = shutil.copytree(toy_runs[0], tmp_path / "run")
    command = ("pretrain-language-gcn", "--config", "rgl-toy", "--data", toy_store, "--epochs", 1, "--out")
    assert "holds a finished run" in cli(*command, run).err
    assert "has trained for 5 epochs already" in cli(*command, run, "--resume").err
    assert "was begun with model.hidden=32, not 64" in cli(*command, run, "--resume", "--epochs", 5).err
    assert "not a run" in cli(*command, tmp_path, "--overwrite").err
    torch.testing.assert_close(weights(run), weights(toy_runs[0]), rtol=0, atol=0)
    (run / "notes.txt").write_text("mine")
    assert cli(*command, run, "--overwrite").status == 0 and (run / "notes.txt").read_text() == "mine"
    assert weights(run)["decoder.output.weight"].shape[1] == 64


def test_resume_refuses_another_start(toy_store, toy_runs, cli, tmp_path):
    run = shutil.copytree(toy_runs[1], tmp_path / "run")
    refused = cli(
        "train", "--stage", "visual-mapping", "--data", toy_store, "--init", toy_runs[1], "--out", run, "--resume"
    )
    assert refused.status == 2 and "another --init" in refused.err


def test_precision_is_each_trainings_own(toy_store, tmp_path):
    for name, precision in (("before", "null"), ("mixed", "bf16"), ("after", "null")):
        train("language", "rgl-toy", toy_store, tmp_path / name, epochs=1, overrides=[f"train.precision={precision}"])
    before, mixed, after = (log(tmp_path / name)[0]["loss"] for name in ("before", "mixed", "after"))
    assert before == after != mixed == pytest.approx(before, rel=0.05)


def test_tensorboard_gets_the_curves(toy_store, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    scores = train("language", "rgl-toy", toy_store, tmp_path, epochs=1, overrides=["train.tensorboard=true"])
    (point,) = events.EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("val/CIDEr")
    assert point.value == pytest.approx(scores["CIDEr"])
