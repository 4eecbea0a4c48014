"""Training takes the steps that it took in version 0.1.0, which wrote `curves-v1.json` and `unfinished-v1`."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from rgl.models.captioner.model import Model
from rgl.training import train
from rgl.training.logs import Log

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORE, RUN, UNFINISHED = (FIXTURES / name for name in ("store-v1", "run-v1", "unfinished-v1"))
CURVES = json.loads((FIXTURES / "curves-v1.json").read_text())
FIRST_DRAW = torch.empty(64).exponential_(generator=torch.Generator().manual_seed(0))[0].item()
same_samples = pytest.mark.skipif(abs(FIRST_DRAW - 3.50833) > 1e-4, reason="this PyTorch draws other samples")


@pytest.fixture(autouse=True)
def no_plot(monkeypatch):
    monkeypatch.setattr(Log, "plot", lambda log: None)


def repeat(stage, out, epochs=3, **options):
    init, overrides = RUN if CURVES[stage]["init"] else None, CURVES[stage]["overrides"]
    return train(stage, RUN / "config.yaml", STORE, out, init=init, epochs=epochs, overrides=overrides, **options)


def assert_same_curve(stage, run):
    lines = [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]
    for line, recorded in zip(lines, map(dict, CURVES[stage]["log"]), strict=True):
        assert line.pop("split") == recorded.pop("split")
        assert line == pytest.approx(recorded, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    "stage", [pytest.param(own, marks=[same_samples] * (own == "self-critical")) for own in CURVES]
)
def test_each_stage_has_the_recorded_curve(stage, tmp_path, monkeypatch):
    # That version scored self-critical samples without the rules that they were drawn under. All else is the same.
    word_losses = Model.word_losses
    monkeypatch.setattr(Model, "word_losses", lambda *given, rules=None, **options: word_losses(*given, **options))
    repeat(stage, tmp_path)
    assert_same_curve(stage, tmp_path)


@same_samples
def test_self_critical_training_scores_its_samples_under_the_rules_that_drew_them(tmp_path):
    repeat("self-critical", tmp_path, epochs=1)
    first, recorded = (
        json.loads((tmp_path / "log.jsonl").read_text().splitlines()[0]),
        CURVES["self-critical"]["log"][0],
    )
    assert first["reward"] == pytest.approx(recorded["reward"], rel=1e-4)
    assert first["policy"] != pytest.approx(recorded["policy"], rel=0.05)


def test_a_checkpoint_of_version_1_resumes_to_the_recorded_result(tmp_path, capsys):
    run = shutil.copytree(UNFINISHED, tmp_path / "run")
    assert repeat("visual-mapping", run, resume=True)["CIDEr"] == pytest.approx(197.704, abs=1e-3)
    assert "Epoch 1 of" not in capsys.readouterr().err
    assert_same_curve("visual-mapping", run)
