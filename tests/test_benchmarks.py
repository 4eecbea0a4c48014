"""The scripts that train or export models give whole results on tiny data. Their speed is not tested."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from rgl.core.config import load_config
from rgl.core.errors import InputError
from rgl.data import prepare
from rgl.evaluation import evaluate
from rgl.metrics import compare, intervals
from rgl.training.captioner.config import Config
from tests.data import small_msr_vtt


def run(monkeypatch, name, *arguments):
    for bootstrap in (compare, intervals):
        monkeypatch.setitem(bootstrap.__kwdefaults__, "resamples", 10)
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(Path(__file__).parents[1] / name), run_name="__main__")


@pytest.mark.filterwarnings("ignore::rgl.metrics.ScoreWarning")
def test_the_study_prints_its_tables_and_resumes(photo_run, tmp_path, monkeypatch, capsys):
    small = ["model={hidden: 16, word_dim: 8, graph: {dim: 8}}", "train={epochs: 1, pretrain_epochs: 1}"]
    arguments = [photo_run[0], "--out", tmp_path, "--systems", "butd", "rgl", "rgl-oracle", "rgl-plus-critical"]
    small += ["model.detector_words=false", "self_critical.epochs=1"]
    arguments += [part for setting in small for part in ("--set", setting)]
    run(monkeypatch, "experiments/study.py", *arguments)
    first = capsys.readouterr()
    assert all(f"| {row} |" in first.out for row in ("butd", "rgl-plus-critical", "rgl − butd", "By seed"))
    for name in ("butd-0", "rgl-1"):
        (tmp_path / name / "checkpoint.safetensors").unlink()
    run(monkeypatch, "experiments/study.py", *arguments)
    second = capsys.readouterr()
    assert second.out == first.out and "Epoch" in first.err and "Epoch" not in second.err
    with pytest.raises(InputError, match=r"rgl-plus-critical-0: was begun with self_critical\.lr"):
        run(monkeypatch, "experiments/study.py", *arguments, "--set", "self_critical.lr=0.1")
    with pytest.raises(InputError, match="butd-0"):
        run(monkeypatch, "experiments/study.py", *arguments, "--set", "train.lr=0.1")


@pytest.mark.filterwarnings("ignore::rgl.metrics.ScoreWarning")
def test_the_graph_study_has_its_five_systems(tmp_path, monkeypatch, capsys):
    from experiments import graph_study

    prepare("msr-vtt", small_msr_vtt.write_release(tmp_path), tmp_path / "clips", **small_msr_vtt.OPTIONS)
    for name, value in {"FIRST": {"clips": 1}, "SECOND": {"clips": 1}, "SPLITS": {"clips": ("val", "test")}}.items():
        monkeypatch.setattr(graph_study, name, value)
    monkeypatch.setattr(graph_study, "SMALL", [*small_msr_vtt.NARROW, "train.epochs=1"])
    monkeypatch.setattr(sys, "argv", ["study", str(tmp_path), "--out", str(tmp_path / "runs"), "--seeds", "1"])
    graph_study.main()
    printed = capsys.readouterr().out
    assert all(f"| {name} |" in printed for name in ("rgl", "no graph", "bag", "unrefined", "another's graph"))
    assert load_config(Config, tmp_path / "runs/no graph-0/config.yaml").model.graph.blank


def test_the_box_labels_are_scored_against_the_annotation(photo_run, monkeypatch, capsys):
    run(monkeypatch, "benchmarks/box_labels.py", photo_run[0], "--thresholds", 0.5, 1)
    assert "| 0.5 | 100.0 | 100.0 | 0.0 |\n| 1 | 0.0 | 0.0 | 0.0 |" in capsys.readouterr().out


def test_the_mapping_is_drawn_and_scored(photo_run, tmp_path, monkeypatch, capsys):
    store, trained = photo_run
    run(monkeypatch, "experiments/mapping.py", trained, store, "--picture", tmp_path / "mapping.png")
    printed = capsys.readouterr().out
    assert printed.startswith("visual  R@1 ") and "\nmapped  R@1 " in printed
    assert f"CIDEr {evaluate(trained, store, 'val')['CIDEr']:.1f};" in printed
    assert (tmp_path / "mapping.png").read_bytes().startswith(b"\x89PNG")


def test_a_vectors_rank_is_its_own_sentences_place_among_all():
    ranks = runpy.run_path(str(Path(__file__).parents[1] / "experiments/mapping.py"))["ranks"]
    angles = np.radians(np.arange(0, 360, 45))
    sentences, queries = (np.column_stack([np.cos(turn), np.sin(turn)]) for turn in (angles, angles + np.radians(50)))
    assert ranks(sentences + 7, sentences).tolist() == [1] * 8
    assert ranks(queries, sentences).tolist() == [3] * 8  # Two other sentences are 5° and 40° away.
    assert ranks(-sentences, sentences).tolist() == [8] * 8


def test_a_bundle_is_a_smaller_run_with_the_same_scores(photo_run, tmp_path, monkeypatch):
    store, trained = photo_run
    run(monkeypatch, "tools/bundle.py", trained, "--out", tmp_path)
    assert (tmp_path / "model.safetensors").stat().st_size < 0.6 * (trained / "model.safetensors").stat().st_size
    assert evaluate(tmp_path, store, "val") == evaluate(trained, store, "val")
