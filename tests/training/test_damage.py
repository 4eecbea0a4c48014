"""A damaged checkpoint is refused, and a damaged log does not stop a run."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from rgl import InputError
from rgl.training.captioner.checkpoint import RunProgress, load_checkpoint
from rgl.training.captioner.logs import Log
from tests.training.test_curves import CURVES, RUN, STORE, UNFINISHED

CHECKED = Path(__file__).parents[1] / "fixtures" / "checkpoint-v2"
NAME = "checkpoint.safetensors"


def load(folder):
    layer = torch.nn.Linear(3, 2)
    optimizer = torch.optim.AdamW(layer.parameters())
    return load_checkpoint(folder, layer, optimizer), layer.state_dict(), optimizer.state_dict()["state"]


def resume(cli, run):
    options = [part for setting in CURVES["visual-mapping"]["overrides"] for part in ("--set", setting)]
    command = ("train", "--stage", "visual-mapping", "--data", STORE, "--init", RUN, "--epochs", 3, *options)
    return cli(*command, "--out", run, "--resume")


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(UNFINISHED, tmp_path / "run")


def test_any_damaged_byte_of_a_checkpoint_is_refused_or_changes_nothing(tmp_path):
    progress, *tensors = load(CHECKED)
    assert (
        progress == RunProgress(epoch=1, batch=2, step=7, best_epoch=1, best={"CIDEr": 12.5}) and len(tensors[1]) == 2
    )
    data, chance = (CHECKED / NAME).read_bytes(), np.random.default_rng(0)
    for place in range(len(data)):
        (tmp_path / NAME).write_bytes(data[:place] + bytes([data[place] ^ 1 << chance.integers(8)]) + data[place + 1 :])
        try:
            found = load(tmp_path)
        except InputError as error:
            assert str(error).startswith(f"{tmp_path / NAME}: is damaged")
        else:
            assert found[0] == progress
            torch.testing.assert_close(list(found[1:]), tensors, rtol=0, atol=0)


def test_a_finished_run_with_a_damaged_checkpoint_is_refused_and_left_as_it_is(run, cli):
    assert resume(cli, run).status == 0
    (run / NAME).write_bytes((run / NAME).read_bytes()[:-64] + bytes(64))
    refused = resume(cli, run)
    assert refused.status == 2 and f"{run / NAME}: is damaged" in refused.err and refused.err.count("\n") == 1
    assert json.loads((run / "run.json").read_text())["finished"]


@pytest.mark.parametrize("key", ["model/decoder.output.weight", "optimizer/3/exp_avg"])
def test_a_checkpoint_of_version_1_must_be_finite(run, cli, key):
    with safe_open(UNFINISHED / NAME, "pt") as file:
        metadata, tensors = file.metadata(), load_file(UNFINISHED / NAME)
    save_file(tensors | {key: tensors[key] * torch.nan}, run / NAME, metadata)
    refused = resume(cli, run)
    assert refused.status == 2 and f"{run / NAME}: is damaged" in refused.err


def test_a_run_resumes_with_a_bad_byte_in_its_log(run, cli):
    (run / "log.jsonl").write_bytes((run / "log.jsonl").read_bytes().replace(b"sentence", b"sen\xffence", 1))
    done = resume(cli, run)
    assert done.status == 0 and "log.jsonl: line 1 is damaged" in done.err
    steps = [json.loads(line)["step"] for line in (run / "log.jsonl").read_text().splitlines()]
    assert steps == [line["step"] for line in CURVES["visual-mapping"]["log"][1:]]


def test_no_damaged_byte_of_a_log_loses_more_than_the_lines_that_it_touches(tmp_path, monkeypatch):
    data, chance, kept = (UNFINISHED / "log.jsonl").read_bytes(), np.random.default_rng(0), []
    monkeypatch.setattr("rgl.training.captioner.logs.write_text", lambda path, text: kept.append(text.count("\n")))
    for place in range(len(data)):
        (tmp_path / "log.jsonl").write_bytes(data[:place] + chance.bytes(1) + data[place + 1 :])
        Log(tmp_path, step=3, epoch=1, tensorboard=False)
    for line in (b"5", b"[]", b'"step"', b"null", b'{"split": "val", "step": "1", "epoch": 1}'):
        (tmp_path / "log.jsonl").write_bytes(line + b"\n" + data)
        Log(tmp_path, step=3, epoch=1, tensorboard=False)
    assert set(kept[:-5]) == {2, 3, 4} and kept[-5:] == [4] * 5
