"""The scripts that train or export models give whole results on tiny data. Their speed is not tested."""

import runpy
import sys
from pathlib import Path

import pytest

from rgl.evaluation import evaluate


def run(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / name), run_name="__main__")


@pytest.mark.filterwarnings("ignore::rgl.metrics.ScoreWarning")
def test_the_study_prints_its_tables_and_goes_on_from_what_is_done(photo_run, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rgl.training.logs.Log.plot", lambda log: None)
    small = ["model={hidden: 16, word_dim: 8, graph: {dim: 8}}", "train={epochs: 1, pretrain_epochs: 1}"]
    arguments = [photo_run[0], "--out", tmp_path, "--seeds", 1, "--systems", "butd", "rgl", "rgl-oracle"]
    arguments += [part for setting in small for part in ("--set", setting)]
    run(monkeypatch, "study.py", *arguments)
    first = capsys.readouterr()
    assert all(f"| {row}, seed 0 |" in first.out for row in ("butd", "rgl-oracle", "rgl − butd"))
    run(monkeypatch, "study.py", *arguments)
    second = capsys.readouterr()
    assert second.out == first.out and "Epoch" in first.err and "Epoch" not in second.err


def test_a_bundle_is_a_smaller_run_with_the_same_scores(photo_run, tmp_path, monkeypatch):
    store, trained = photo_run
    run(monkeypatch, "bundle.py", trained, "--out", tmp_path)
    assert (tmp_path / "model.safetensors").stat().st_size < 0.6 * (trained / "model.safetensors").stat().st_size
    assert evaluate(tmp_path, store, "val") == evaluate(trained, store, "val")
