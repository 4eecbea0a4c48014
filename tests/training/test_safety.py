"""Whatever stops a training, it resumes to the very weights of an unbroken one."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from multiprocessing import active_children, current_process
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from rgl.core.files import sole_writer
from rgl.core.loop import Updater
from rgl.data import Store

SETTINGS = ["train.batch_size=6", "model.dropout=0.2", "model.hidden=16", "train.log_every=1", "search.max_words=4"]


def command(store, run, *more):
    options = [part for setting in (*SETTINGS, *more) for part in ("--set", setting)]
    arguments = ["pretrain-language-gcn", "--config", "rgl-toy", "--data", store, "--out", run, "--epochs", 3, *options]
    return [*map(str, arguments), "--resume"]


@pytest.fixture(scope="module")
def unbroken(toy_store, tmp_path_factory):
    from rgl.training import train

    run = tmp_path_factory.mktemp("unbroken")
    train("language", "rgl-toy", toy_store, run, epochs=3, overrides=SETTINGS)
    return run


def assert_same_run(first, second):
    for name in ("model.safetensors", "checkpoint.safetensors"):
        torch.testing.assert_close(load_file(first / name), load_file(second / name), rtol=0, atol=0)
    for name in ("run.json", "log.jsonl"):
        assert (first / name).read_text() == (second / name).read_text()


def at_step(monkeypatch, number, action):
    step, taken = Updater.step, []

    def watched(self, *arguments):
        taken.append(None)
        if len(taken) == number:
            action(self)
        return step(self, *arguments)

    monkeypatch.setattr(Updater, "step", watched)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(toy_store, unbroken, cli, tmp_path, monkeypatch, number):
    at_step(monkeypatch, 7, lambda _: [os.kill(each.pid, number) for each in (*active_children(), current_process())])
    stopped = cli(*command(toy_store, tmp_path, "train.workers=1"))
    assert stopped.status == 128 + number and "saved at step 7" in stopped.err and not active_children()
    assert not json.loads((tmp_path / "run.json").read_text())["finished"]
    assert cli(*command(toy_store, tmp_path)).status == 0
    assert_same_run(tmp_path, unbroken)


def test_workers_end_with_a_failure_whose_traceback_is_still_held(toy_store, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Store, "language_graphs", lambda *given, read=Store.language_graphs: _in_parent(read, *given))
    with pytest.raises(RuntimeError, match="the worker broke") as held:
        cli(*command(toy_store, tmp_path, "train.workers=1"))
    assert held.tb and not active_children()


def _in_parent(read, *given):
    if torch.utils.data.get_worker_info():
        raise RuntimeError("the worker broke")
    return read(*given)


@pytest.mark.parametrize("good_writes", [0, 1, 3, 6, 7, 8])
def test_a_full_disk_leaves_the_last_good_state(toy_store, unbroken, cli, tmp_path, monkeypatch, good_writes):
    write, written = Path.write_bytes, []

    def filling(path, data):
        written.append(path)
        if len(written) <= good_writes:
            return write(path, data)
        write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        full = cli(*command(toy_store, tmp_path))
    assert full.status == 1 and "No space left" in full.err and str(tmp_path) in full.err
    assert cli(*command(toy_store, tmp_path)).status == 0
    assert_same_run(tmp_path, unbroken)


def test_kill_9_leaves_the_last_good_state(toy_store, unbroken, cli, tmp_path):
    arguments = command(toy_store, tmp_path, "train.save_minutes=0")
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    with subprocess.Popen([sys.executable, "-m", "rgl", *arguments], env=os.environ | threads) as process:
        while process.poll() is None and not (tmp_path / "checkpoint.safetensors").exists():
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert cli(*command(toy_store, tmp_path)).status == 0
    assert_same_run(tmp_path, unbroken)


def test_a_non_finite_loss_stops_the_run_and_names_the_batch(toy_store, unbroken, cli, tmp_path, monkeypatch):
    at_step(monkeypatch, 8, lambda updater: updater.task.objective.model.decoder.output.bias.data.fill_(torch.nan))
    failed = cli(*command(toy_store, tmp_path))
    assert failed.status == 1
    assert all(part in failed.err for part in ("epoch 2, batch", "not finite: sentence", "v_train_"))
    assert cli(*command(toy_store, tmp_path)).status == 0
    assert_same_run(tmp_path, unbroken)


def test_two_writers_cannot_share_a_folder(toy_store, cli, tmp_path):
    with sole_writer(tmp_path):
        refused = cli(*command(toy_store, tmp_path))
    assert refused.status == 2 and "another process is writing" in refused.err
