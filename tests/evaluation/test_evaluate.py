import errno
import json
import shutil
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from rgl.data import Store
from rgl.evaluation import evaluate
from rgl.inference.captioner import Caption


def test_the_files_written_give_the_same_scores_under_rgl_score(photo_run, cli, tmp_path):
    store, run = photo_run
    scores = evaluate(run, store, "val", out=tmp_path)

    def score(protocol, predictions, references):
        return json.loads(
            cli(
                "score", protocol, tmp_path / predictions, "--references", tmp_path / references, "--json", "--no-coco"
            ).out
        )

    assert scores["BLEU-4"] > 0
    assert score("captions", "captions.json", "caption_references.json")["BLEU-4"] == scores["BLEU-4"]
    assert score("grounding", "submission_gt.zip", "grounding_references.json")["accuracy"] == scores["Grd"]
    assert score("grounding", "submission_gen.zip", "grounding_references.json")["F1_all"] == scores["F1_all"]

    references = json.loads((tmp_path / "caption_references.json").read_text())
    rows = [f"{photo},{text}\n" for photo, texts in references.items() for text in texts]
    (table := tmp_path / "references.csv").write_text("".join(["image,caption\n", *rows]))
    assert evaluate(run, store, "val", references=[table])["BLEU-4"] == scores["BLEU-4"]


def test_grd_counts_the_best_scored_box_against_the_annotation(photo_run, monkeypatch):
    store, run = photo_run
    assert evaluate(run, store, "val")["Grd"] == evaluate(run, store, "val")["upper_bound"] == 100
    right = Caption.grounding
    monkeypatch.setattr(
        Caption, "grounding", lambda caption, step, label: right(caption, step, label) * (-1 if label else 1)
    )
    assert evaluate(run, store, "val")["Grd"] == 50


def test_evaluation_reads_no_language_graph_and_other_references_change_no_sentence(
    toy_store, toy_runs, tmp_path, monkeypatch
):
    evaluate(toy_runs[1], toy_store, "val", out=tmp_path / "true")
    videos = Store.videos

    def swapped(store, split):
        donor = videos(store, "train")[0].segments[1].sentences
        return [
            replace(v, segments=tuple(replace(s, sentences=donor) for s in v.segments)) for v in videos(store, split)
        ]

    monkeypatch.setattr(Store, "videos", swapped)
    monkeypatch.delattr(Store, "language_graphs")
    evaluate(toy_runs[1], toy_store, "val", out=tmp_path / "swapped")
    for name, same in (("captions.json", True), ("caption_references.json", False)):
        assert ((tmp_path / "true" / name).read_text() == (tmp_path / "swapped" / name).read_text()) == same


def test_the_language_graph_is_read_only_under_the_oracle_option_which_labels_the_output(
    toy_store, toy_runs, cli, tmp_path
):
    first, second = (("evaluate", run, "--data", toy_store, "--split", "val", "--no-coco") for run in toy_runs)
    assert (refused := cli(*first)).status == 2 and "--oracle" in refused.err
    assert cli(*first, "--oracle").out.startswith("ORACLE")
    assert json.loads(cli(*first, "--oracle", "--json", "--out", tmp_path).out)["oracle"] is True
    assert (tmp_path / "oracle_dense.json").exists() and not (tmp_path / "dense.json").exists()
    assert cli(*second, "--oracle").status == 2


def test_the_table_row_the_protocols_and_the_page(toy_store, toy_runs, cli, tmp_path):
    command = ("evaluate", toy_runs[1], "--data", toy_store, "--split", "val", "--no-coco")
    names, values = (line.split() for line in cli(*command, "--report", tmp_path / "page.html").out.splitlines())
    scores = json.loads(cli(*command, "--json", "--protocol", "dense").out)
    assert names[:2] == ["BLEU-1", "BLEU-4"] and np.allclose([scores[n] for n in names], np.float64(values), atol=0.01)
    assert "RE@4" in json.loads(cli(*command, "--json", "--protocol", "paragraphs", "--set", "search.beam=2").out)
    assert Store(toy_store).videos("val")[0].segments[0].sentences[0].text in (tmp_path / "page.html").read_text()


def test_a_run_works_wherever_it_lies(toy_store, toy_runs, tmp_path):
    moved = shutil.copytree(toy_runs[1], tmp_path / "a run", ignore=shutil.ignore_patterns("checkpoint*"))
    assert evaluate(moved, toy_store, "val") == evaluate(toy_runs[1], toy_store, "val")
    assert not any(str(toy_store.parent).encode() in path.read_bytes() for path in moved.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", '{"format_version": 3}', "upgrade"),
        ("run.json", None, "is not a run"),
        ("model.safetensors", "torn", "is damaged"),
        ("model.safetensors", None, "has no model.safetensors"),
        ("vocabulary.json", "[]", "is damaged"),
        ("config.yaml", "model: {hidden: 16}", "does not fit config.yaml"),
        ("recipe.json", None, "has no recipe.json"),
    ],
)
def test_a_damaged_or_newer_run_is_refused_in_one_line(toy_store, toy_runs, cli, tmp_path, name, content, message):
    run = shutil.copytree(toy_runs[1], tmp_path / "run")
    (run / name).unlink() if content is None else (run / name).write_text(content)
    refused = cli("evaluate", run, "--data", toy_store, "--split", "val", "--no-coco")
    assert refused.status == 2 and message in refused.err and refused.err.count("\n") == 1


def test_a_run_and_a_store_that_do_not_fit_are_refused_and_like_mends_it(toy_store, photo_run, cli, tmp_path):
    run = photo_run[1]
    refused = cli("evaluate", run, "--data", toy_store, "--split", "val", "--no-coco")
    assert refused.status == 2 and "classes" in refused.err and "--like" in refused.err
    assert cli("prepare", "videos", toy_store / "source", "--out", tmp_path, "--like", run, "--limit", 2).status == 0
    assert evaluate(run, tmp_path, "val")["BLEU-1"] > 0


def test_outputs_replace_an_earlier_evaluation_whole_and_nothing_else(toy_store, toy_runs, cli, tmp_path):
    command = ("evaluate", "--data", toy_store, "--split", "val", "--no-coco")
    (mine := tmp_path / "captions.json").write_text("mine")
    for options in (("--out", tmp_path), ("--out", mine), ("--report", mine)):
        assert cli(*command, toy_runs[1], *options).status == 2 and mine.read_text() == "mine"
    assert cli(*command, toy_runs[0], "--oracle", "--out", tmp_path / "out").status == 0
    assert cli(*command, toy_runs[1], "--out", tmp_path / "out").status == 0
    assert not list((tmp_path / "out").glob("oracle_*"))


@pytest.mark.parametrize("option", ["--out", "--report"])
def test_an_output_that_cannot_be_written_is_refused_before_the_work(
    toy_store, toy_runs, cli, tmp_path, monkeypatch, option
):
    monkeypatch.delattr("rgl.evaluation.evaluator.load_for")
    (tmp_path / "file").touch()
    output = tmp_path / "file" / "output.html"
    refused = cli("evaluate", toy_runs[1], "--data", toy_store, "--split", "val", "--no-coco", option, output)
    assert refused.status == 2 and str(output) in refused.err and refused.err.count("\n") == 1


@pytest.mark.parametrize("good_writes", [0, 3])
def test_the_scores_are_printed_even_if_the_disk_fills_up(toy_store, toy_runs, cli, tmp_path, monkeypatch, good_writes):
    writes = count()

    def filling(path, *_, **__):
        if next(writes) >= good_writes:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))

    monkeypatch.setattr("rgl.evaluation.results.write_output_json", filling)
    done = cli("evaluate", toy_runs[1], "--data", toy_store, "--split", "val", "--no-coco", "--json", "--out", tmp_path)
    assert done.status == 1 and "No space left" in done.err and str(tmp_path) in done.err
    assert json.loads(done.out) == evaluate(toy_runs[1], toy_store, "val")
