"""A library call leaves the process as it was, and finds the other processes of a launcher."""

import ctypes
import os
import random
import signal
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState, GradientState, PartialState

from graph_builders import devices
from rgl import InputError
from rgl.core import processes
from rgl.evaluation import evaluate
from rgl.training import train

STORE, RUN = (Path(__file__).parents[1] / "fixtures" / name for name in ("store-v1", "run-v1"))
STATES = (PartialState, AcceleratorState, GradientState)


@pytest.fixture(autouse=True)
def tidy():
    yield
    for kind in STATES:
        kind._reset_state()


def process_state():
    generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
    accelerate = [dict(kind._shared_state) for kind in STATES]
    return generators, accelerate, torch.get_num_threads(), dict(os.environ), signal.getsignal(signal.SIGINT)


def test_training_and_evaluating_leave_the_process_as_it_was(tmp_path, monkeypatch):
    alone = evaluate(RUN, STORE, "val")
    train("self-critical", None, STORE, tmp_path / "first", init=RUN, epochs=1)  # Imports may set variables.
    assert not any(kind._shared_state for kind in STATES)
    monkeypatch.setattr(ctypes, "CDLL", library := Mock())
    torch.manual_seed(5)
    before = process_state()
    assert evaluate(RUN, STORE, "val", device="cpu") == alone
    train("self-critical", None, STORE, tmp_path / "second", init=RUN, epochs=1)
    with pytest.raises(InputError):
        evaluate(RUN, STORE, "val", oracle=True)
    assert process_state() == before and not library().mallopt.called
    assert (tmp_path / "first/log.jsonl").read_text() == (tmp_path / "second/log.jsonl").read_text()


def test_the_command_keeps_its_freed_memory(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("rgl.training.allocator.keep_freed_memory", keep := Mock())
    done = cli("train", "--stage", "self-critical", "--data", STORE, "--init", RUN, "--out", tmp_path, "--epochs", 1)
    assert done.status == 0 and keep.called


@pytest.mark.parametrize(
    "command",
    [
        ["train", "--stage", "self-critical", "--data", STORE, "--init", RUN],
        ["pretrain-language-gcn", "--config", "rgl-toy", "--data", STORE],
        ["evaluate", RUN, "--data", STORE, "--split", "val", "--no-coco"],
        ["demo"],
    ],
    ids=lambda command: command[0],
)
def test_a_device_that_the_machine_lacks_is_refused_before_any_work(cli, tmp_path, command):
    refused = cli(*command, "--out", tmp_path / "out", "--device", "cuda:99")
    assert refused.status == 2 and "no device cuda:99" in refused.err and not (tmp_path / "out").exists()


@pytest.fixture
def second_process_on_a_mac(monkeypatch):
    """What torchrun sets up, with a process group that joins nobody."""
    launch = {"RANK": "1", "LOCAL_RANK": "1", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "MASTER_PORT": "1"}
    for name, value in launch.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for name, value in {"init_process_group": None, "get_world_size": 2, "get_rank": 1}.items():
        monkeypatch.setattr(torch.distributed, name, Mock(return_value=value))
    monkeypatch.setattr(devices, "default_device", lambda: torch.device("mps"))
    monkeypatch.setattr(devices, "choose_device", lambda name: torch.device(name or "mps"))


def test_a_launchers_processes_on_a_mac_work_together_on_the_cpu(second_process_on_a_mac, capsys):
    assert (processes.launched_device(), processes.process_count(), processes.is_first()) == ("cpu", 2, False)
    assert "run on the CPU" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "message"), [("mps", "cannot work together on mps"), ("cuda:1", "--device cuda,")])
def test_a_device_that_a_launchers_processes_cannot_share_is_refused(second_process_on_a_mac, name, message):
    with pytest.raises(InputError, match=message):
        processes.launched_device(name)
