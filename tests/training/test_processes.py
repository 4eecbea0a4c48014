import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from rgl.data import Store
from rgl.data.batch.schedule import Batcher
from tests.training import two_processes


@pytest.fixture(scope="module")
def alone(toy_store, toy_runs, tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    two_processes.run(toy_store, toy_runs[0], out)
    return out


def assert_same_steps(first, second):
    logs = [[json.loads(line) for line in (out / "run/log.jsonl").read_text().splitlines()] for out in (first, second)]
    assert len(logs[0]) > 8
    for one, other in zip(*logs, strict=True):
        assert one.pop("split") == other.pop("split")
        assert one == pytest.approx(other, rel=1e-3, abs=1e-4)
    weights = [load_file(out / "run/model.safetensors") for out in (first, second)]
    # Adam turns a gradient that is only rounding noise into a whole step, so a few weights may differ.
    close = torch.cat([torch.isclose(weights[0][name], weights[1][name], atol=1e-4).flatten() for name in weights[0]])
    assert close.float().mean() > 0.995


def test_two_processes_take_the_same_steps_and_evaluate_each_segment_once(toy_store, toy_runs, alone, tmp_path):
    schedule = Batcher(Store(toy_store).videos("train"), batch_size=5, seed=0)
    assert {1, 2} <= {len(batch) for epoch in (0, 1) for batch in schedule.epoch(epoch)}
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    script = ["--nproc-per-node=2", Path(two_processes.__file__), toy_store, toy_runs[0], tmp_path]
    subprocess.run([*launch, *script], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"}, timeout=400)
    assert_same_steps(alone, tmp_path)
    for name in ("captions.json", "scores.json"):
        assert json.loads((tmp_path / "val" / name).read_text()) == json.loads((alone / "val" / name).read_text())


def test_accumulation_takes_the_same_steps(toy_store, toy_runs, alone, tmp_path):
    two_processes.run(toy_store, toy_runs[0], tmp_path, "train.accumulate=2")
    assert_same_steps(alone, tmp_path)
