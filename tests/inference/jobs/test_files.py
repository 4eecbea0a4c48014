"""Jobs over photos, through the real pipeline with a writer and a grounder that need no network."""

import gc
import json
import multiprocessing
import os
import random
import shutil
import signal
import socket
import time
import weakref
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import rgl
from graph_builders import Relation, SceneGraph, SceneObject
from rgl.cli import main
from rgl.inference import (
    Description,
    Grounder,
    Grounding,
    SegmentDescription,
    TrackedObject,
    TrackPoint,
    VideoGraph,
    WeightedGraph,
    Writer,
    describe_job,
)
from rgl.inference.jobs.results import dump_result, load_result

COMMAND = ["describe", "photos", "--out", "job.jsonl"]


class Shades(Writer):
    """Says how light a photo is, and logs that in a file, which other processes share."""

    name, frames, seconds = "shades", 1, 0.0

    def write(self, shots):
        for shot in shots:
            time.sleep(self.seconds)
            with Path("seen").open("a") as log:
                log.write(f"{(shade := shot.images[0].getpixel((0, 0))[0])}\n")
            yield f"Shade {shade}."


class Corner(Grounder):
    def ground(self, shot, text):
        found = Grounding("Shade", 0, 0.0, (0, 0, 10 / 3, 9), np.float32(0.7), phrase="Shade")
        graphs = (WeightedGraph(SceneGraph([SceneObject("wall", box=(0, 0, 1, 1))]), objects=(1.0,)),)
        return SegmentDescription(0, 0, text, tuple(text.split()), (found,), times=shot.times, graphs=graphs)


def seen():
    """The shades that were described since the last call."""
    Path("seen").touch()
    shades = sorted(map(int, Path("seen").read_text().split()))
    Path("seen").unlink()
    return shades


def photo(shade, name=None):
    Image.new("L", (16, 12), shade).save(f"photos/{name or shade:02}.png")


def lines():
    return Path("job.jsonl").read_text().splitlines(keepends=True)


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load = rgl.load
    monkeypatch.setattr(rgl, "load", lambda *_, **options: load(**options | {"writer": Shades(), "grounder": Corner()}))
    Path("photos").mkdir()
    for shade in range(1, 5):
        photo(shade)


def test_the_file_holds_the_lines_of_json_and_a_bad_file_costs_only_its_own(cli):
    Path("photos/02.png").write_text("no picture")
    done = cli(*COMMAND, "gone.png", "--json")
    assert done.status == 2 and "2 of 5 files failed, starting with photos/02.png" in done.err
    assert done.out == "".join(lines()) == cli("describe", "photos", "--json").out
    assert [json.loads(line)["paragraph"] for line in lines()] == ["Shade 1.", "Shade 3.", "Shade 4."]
    seen()
    photo(2)
    assert cli(*COMMAND).status == 0 and seen() == [2]
    assert [json.loads(line)["file"] for line in lines()] == [f"photos/0{shade}.png" for shade in range(1, 5)]


@pytest.mark.parametrize(
    ("change", "options", "again"),
    [
        (lambda: None, [], []),
        (lambda: photo(9, name=3), [], [9]),
        (lambda: (photo(5), Path("photos/01.png").unlink()), [], [5]),
        (lambda: shutil.copytree(Path("photos").rename("elsewhere"), "photos"), [], []),
        (lambda: Path("job.jsonl").write_text("".join(lines())[:-400]), [], []),
        (lambda: Path("job.jsonl").unlink(), [], [1, 2, 3, 4]),
        (lambda: None, ["--no-resume"], [1, 2, 3, 4]),
        (lambda: None, ["--segments", "0-1"], [1, 2, 3, 4]),
        (lambda: None, ["--detail", "long"], [1, 2, 3, 4]),
    ],
    ids=["nothing", "a file", "the list", "copied", "cut off", "deleted", "no resume", "an option", "the model"],
)
def test_only_what_has_changed_is_done_again(cli, change, options, again):
    cli(*COMMAND)
    seen()
    change()
    assert cli(*COMMAND, *options).status == 0 and seen() == again
    assert "".join(lines()) == cli("describe", "photos", "--json", *options).out


@pytest.mark.parametrize("edit", [lambda text: text.replace("Shade 2", "Grey"), lambda text: text.split("\n", 1)[1]])
def test_an_edited_file_is_the_users(cli, edit):
    cli(*COMMAND)
    Path("job.jsonl").write_text(edited := edit(whole := "".join(lines())))
    refused = cli(*COMMAND)
    assert (refused.status, refused.out, "".join(lines())) == (2, "", edited) and "has been changed" in refused.err
    assert cli(*COMMAND, "--overwrite").status == 0 and "".join(lines()) == whole and seen() == [1, 2, 3, 4]
    assert "is the input" in cli("describe", "photos", "--out", "photos/01.png", "--overwrite").err


def test_a_finished_job_gives_the_same_page_and_exports_with_no_work(cli):
    def outputs(folder):
        return ["--report", f"{folder}/page.html", "--coco", f"{folder}/coco.json", "--mot", folder]

    cli("describe", "photos", *outputs("direct"))
    assert len(describe_job(rgl.load(), "photos", out="job.jsonl").results()) == 4
    seen()
    assert cli(*COMMAND, *outputs("later")).status == 0 and seen() == []
    for name in ("page.html", "coco.json", "03.txt"):
        assert Path("later", name).read_bytes() == Path("direct", name).read_bytes()
    assert "wall" in Path("later/page.html").read_text(encoding="utf-8") and "wall" not in "".join(lines())


def test_a_saved_result_has_every_field():
    graph = SceneGraph([SceneObject("dog", attributes=("red",)), SceneObject("mat")], [Relation(0, "on", 1)])
    tracks = VideoGraph("a", 8, 8, (TrackedObject(1, "dog", 1 / 3, (TrackPoint(0.5, (1, 2, 3, 4), 7),), ((0, 1),)),))
    segment = SegmentDescription(0, 1, "A dog.", selection=((0.25, 0.75),), graphs=(WeightedGraph(graph),), draft="\n")
    assert load_result(dump_result(whole := Description("\udcff.mp4", 8, 8, (segment,), graph=tracks))) == whole


def test_each_result_is_kept_at_once_and_a_dropped_job_frees_its_file_and_its_model():
    gc.disable()
    try:
        job = describe_job(model := rgl.load(), "photos", out="job.jsonl")
        assert len(list(islice(job, 2))) == len(lines()) == 2
        with pytest.raises(rgl.InputError, match="another process is writing"):
            next(describe_job(model, "photos", out="job.jsonl"))
        alive = weakref.ref(model)
        del job, model
        assert alive() is None
    finally:
        gc.enable()
    assert len(describe_job(rgl.load(), "photos", out="job.jsonl").results()) == len(lines()) == 4


def test_a_run_that_cannot_start_leaves_the_earlier_results(cli, monkeypatch):
    def fail(*arguments):
        raise rgl.InputError("the model cannot be fetched")

    cli(*COMMAND)
    whole = lines()
    monkeypatch.setattr(Shades, "write", fail)
    assert "cannot be fetched" in cli(*COMMAND, "--detail", "long").err and lines() == whole


def launch(count):
    """Start the command in `count` processes, with the variables that torchrun sets."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def work(rank):
        names = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count, "MASTER_PORT": port}
        os.environ.update({name: str(value) for name, value in names.items()}, MASTER_ADDR="127.0.0.1")
        torch.set_num_threads(1)  # The parent's threads are gone.
        torch.cuda.is_available = lambda: False
        main(COMMAND)

    fork = multiprocessing.get_context("fork")
    processes = [fork.Process(target=partial(work, rank), daemon=True) for rank in range(count)]
    for process in processes:
        process.start()
    return processes


@pytest.mark.parametrize("counts", [[1] * 5, [2, 2, 1], [1, 2, 2]], ids=str)
def test_a_job_that_is_killed_at_random_moments_ends_with_the_same_file(cli, monkeypatch, counts):
    import accelerate  # noqa: F401 (so that no forked process spends its time importing it)

    for shade in range(5, 81):
        photo(shade)
    Path("photos/07.png").write_text("no picture")
    whole, chance = cli("describe", "photos", "--json").out, random.Random(len(counts))
    monkeypatch.setattr(Shades, "seconds", 0.004)
    seen()
    for count in counts[:-1]:
        log, processes = Path("seen"), launch(count)
        log.touch()
        size, deadline = log.stat().st_size + chance.randint(1, 16), time.monotonic() + 120
        while log.stat().st_size < size and processes[0].is_alive() and time.monotonic() < deadline:
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.008))
        for process in processes:
            process.kill()
        for process in processes:
            process.join()
        assert processes[0].exitcode in (-signal.SIGKILL, 2) and set(lines()[:-1]) <= set(whole.splitlines(True))
    for process in (processes := launch(counts[-1])):
        process.join(120)
    assert [process.exitcode for process in processes] == [2, 0][: counts[-1]] and "".join(lines()) == whole
    assert 79 <= len(seen()) <= 79 + 2 * sum(counts[:-1]), "a kill costs only the results that were under way"
    assert len(list(Path(".rgl").glob("*.job/*.journal"))) == max(counts)
