import errno
import json
import multiprocessing
import os
import shutil
import signal
import socket
import sys
from functools import partial
from itertools import count
from pathlib import Path

import pytest
import torch
from accelerate import PartialState

from graph_builders import language
from graph_builders.frames import RelationHead
from graph_builders.frames.detectors.shapes import ShapeDetector
from rgl.core.errors import InputError
from rgl.core.files import sole_writer
from rgl.core.recipe import check_fit, copy_recipe
from rgl.data import Store, prepare_graphs
from rgl.data.features import frame_graphs, load_head
from rgl.data.preparation import shards
from rgl.data.preparation.writer import write_store
from rgl.models.relations import run as relations
from rgl.training import train_relations
from tests.data.small_flickr import OPTIONS, read, write_flickr

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
SMALL_HEAD = ["epochs=6", "dim=8", "folds=2"]
train_small_head = partial(relations.train_run, overrides=SMALL_HEAD)


@pytest.fixture(autouse=True, scope="module")
def small_shards():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "VIDEOS_A_SHARD", 5)
        yield


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_flickr(tmp_path_factory.mktemp("flickr"))


@pytest.fixture(scope="module")
def whole(source, tmp_path_factory):
    write_store(read(source), out := tmp_path_factory.mktemp("whole"))
    return out


@pytest.fixture(scope="module")
def head_run(whole, tmp_path_factory):
    train_relations(whole, out := tmp_path_factory.mktemp("relations"), overrides=SMALL_HEAD)
    return out


@pytest.fixture
def out(tmp_path):
    return tmp_path / "a store"


@pytest.fixture
def command(cli, source, out):
    return partial(cli, "prepare", "flickr30k-entities", source, "--out", out, *OPTIONS)


@pytest.fixture
def detected(monkeypatch):
    """The images that have gone through the detector."""
    seen, detect = [], ShapeDetector.detect
    monkeypatch.setattr(ShapeDetector, "detect", lambda self, images: seen.extend(images) or detect(self, images))
    return seen


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def graphs(folder):
    store = Store(folder)
    return [(store.frame_graphs(v), store.language_graphs(v)) for split in store.splits for v in store.videos(split)]


def files(folder, kind):
    splits = json.loads((folder / "manifest.json").read_text())["splits"]
    return [shard[kind] for split in splits.values() for shard in split["shards"]]


def forked(work):
    def run():
        torch.set_num_threads(1)  # the parent's threads are gone
        work()

    process = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    process.start()
    return process


def killed_at(step, work):
    """Run `work` in a process that is killed before its `step`-th change to a folder. Says whether it got so far."""
    changes = count()

    def watch(event, _):
        if event in ("os.rename", "os.rmdir") and next(changes) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    process = forked(lambda: (sys.addaudithook(watch), work()))
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


@needs_fork
def test_a_kill_at_any_step_loses_nothing(source, tmp_path):
    dataset = read(source, ("val",), 1)
    write_store(dataset, tmp_path / "unbroken")
    for step in count():
        out = tmp_path / str(step)
        if not killed_at(step, partial(write_store, dataset, out)):
            break
        try:
            assert graphs(out) == graphs(tmp_path / "unbroken")
        except InputError as error:
            assert "unfinished" in str(error)
        write_store(dataset, out)
        assert contents(out) == contents(tmp_path / "unbroken")
    assert step > 8


@needs_fork
def test_a_kill_while_graphs_are_redone_leaves_the_old_or_the_new(source, head_run, tmp_path):
    def state(folder):
        return graphs(folder), getattr(load_head(folder), "fingerprint", None), Store(folder).fingerprint

    write_store(read(source, ("train",), 1), old := tmp_path / "old")
    prepare_graphs(new := shutil.copytree(old, tmp_path / "new"), relations=head_run)
    expected, seen = [state(old), state(new)], set()
    for step in count():
        out = shutil.copytree(old, tmp_path / str(step))
        if not killed_at(step, partial(prepare_graphs, out, relations=head_run)):
            break
        seen.add(expected.index(state(out)))
        prepare_graphs(out, relations=head_run)
        assert contents(out) == contents(new)
    assert seen == {0, 1}


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_work_goes_on_after_ctrl_c_or_a_full_disk(command, out, whole, detected, monkeypatch, stop):
    writes, write = count(), Path.write_bytes

    def third_fails(path, data):
        if next(writes) == 2:
            write(path, data[:10])
            raise stop
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", third_fails)
    stopped = command("--no-relations")
    assert stopped.status not in (0, 2) and "same command resumes" in stopped.err
    detected.clear()
    assert command("--no-relations").status == 0
    assert len(detected) == 17 - 10
    assert contents(out) == contents(whole)


def test_splits_and_photos_can_be_added(command, out, whole, detected):
    command("--no-relations", "--splits", "train,validation", "--limit", 5)
    command("--no-relations", "--splits", "train,val")
    reader = Store(out)
    command("--no-relations", "--splits", "test")
    assert len(detected) == 17
    assert Store(out).fingerprint == Store(whole).fingerprint != reader.fingerprint
    assert Store(out).fingerprint_of("train", "val") == reader.fingerprint


@pytest.mark.parametrize(
    ("options", "reason"), [(("--limit", 2), "would drop"), (("--regions", 2), "regions 4 and 2"), ((), "has changed")]
)
def test_a_finished_store_is_replaced_only_when_asked(cli, source, whole, tmp_path, out, options, reason):
    shutil.copytree(whole, out)
    source = shutil.copytree(source, tmp_path / "source")
    if not options:
        shutil.copy(source / "flickr30k-images/val0.jpg", source / "flickr30k-images/val1.jpg")
    command = partial(cli, "prepare", "flickr30k-entities", source, "--out", out, *OPTIONS, "--no-relations", *options)
    refused = command()
    assert refused.status == 2 and reason in refused.err and "--overwrite" in refused.err
    assert contents(out) == contents(whole)
    assert command("--overwrite").status == 0
    assert not set(files(out, "regions")) & set(files(whole, "regions"))
    assert len(list(out.glob("shards/*"))) == 4 * len(files(out, "regions"))


def test_a_rerun_changes_nothing(command, out, whole, detected):
    shutil.copytree(whole, out)
    assert command("--no-relations").status == 0
    assert contents(out) == contents(whole) and not detected


@pytest.mark.parametrize("finished", [True, False])
@pytest.mark.parametrize("kind", ["records", "regions", "language", "frames"])
def test_a_rerun_makes_a_damaged_shard_again_and_no_other(source, whole, out, detected, kind, finished):
    shutil.copytree(whole, out)
    path = out / "shards" / files(out, kind)[1]
    path.write_bytes((data := path.read_bytes())[:-50] + bytes([data[-50] ^ 1]) + data[-49:])
    if not finished:
        (out / "manifest.json").unlink()
    write_store(read(source), out)
    assert contents(out) == contents(whole) and len(detected) == (5 if kind == "regions" else 0)


def test_a_rerun_writes_a_damaged_class_head_again_and_keeps_edited_synonyms(source, whole, out):
    shutil.copytree(whole, out)
    (out / "class_transfer.safetensors").write_bytes((out / "class_transfer.safetensors").read_bytes()[:-4] + b"1234")
    (out / "synonyms.txt").write_text("mine\n")
    write_store(read(source), out)
    assert contents(out) == contents(whole) | {Path("synonyms.txt"): b"mine\n"}


@pytest.mark.parametrize(("name", "deleted"), [("recipe.json", "manifest.json"), ("synonyms.txt", "synonyms.txt")])
def test_a_rerun_fixes_other_files_once_the_right_one_is_deleted(source, whole, out, detected, name, deleted):
    (shutil.copytree(whole, out) / name).write_text("damaged")
    (out / deleted).unlink()
    write_store(read(source), out)
    assert contents(out) == contents(whole) and not detected


@pytest.mark.parametrize("name", ["folds.json", "relations/head.json"])
def test_damaged_heads_can_be_replaced_or_dropped(cli, whole, head_run, out, name):
    prepare_graphs(shutil.copytree(whole, out), relations=head_run)
    (out / name).write_text("{}")
    assert name in cli("prepare", "graphs", out, "--force").err
    assert cli("prepare", "graphs", out, "--relations", head_run, "--force").status == 0
    assert (out / name).read_bytes() == (head_run / name).read_bytes()
    (out / name).write_text("{}")
    assert cli("prepare", "graphs", out, "--geometric").status == 0 and graphs(out) == graphs(whole)


def test_regions_that_are_found_again_get_new_frame_graphs(source, whole, out, monkeypatch):
    shutil.copytree(whole, out)
    os.truncate(out / "shards" / files(out, "regions")[0], 100)
    detect = ShapeDetector.detect  # The detector now finds other regions, as it may on other hardware.
    monkeypatch.setattr(ShapeDetector, "detect", lambda self, images: detect(self, [i.rotate(180) for i in images]))
    write_store(read(source), out)
    store = Store(out)
    video = store.videos("train")[0]
    [[graph]], [[built]] = store.frame_graphs(video), frame_graphs(store.regions(video), store.recipe, None)
    assert graph == built != graphs(whole)[0][0][0][0]


def test_a_folder_in_other_use_is_refused(command, out, head_run):
    with sole_writer(out):
        assert "another process" in command().err
    copy_recipe(head_run, out)
    assert "is not a store" in command("--overwrite").err


def test_a_bad_photo_is_reported_and_can_be_added_later(cli, source, whole, tmp_path, out):
    copy = shutil.copytree(source, tmp_path / "source")
    os.truncate(copy / "flickr30k-images/train6.jpg", 700)
    (copy / "flickr30k-images/val1.jpg").unlink()
    command = partial(cli, "prepare", "flickr30k-entities", copy, "--out", out, *OPTIONS, "--no-relations")
    outcome = command()
    assert outcome.status == 2 and "11 train, 2 val" in outcome.out
    assert "train6.jpg" in outcome.err and "val1.jpg" in (out / "skipped.txt").read_text()
    assert graphs(out) == [found for place, found in enumerate(graphs(whole)) if place not in (6, 13)]
    shutil.copytree(source, copy, dirs_exist_ok=True)
    assert command().status == 0
    assert Store(out).fingerprint == Store(whole).fingerprint and not (out / "skipped.txt").exists()


@needs_fork
def test_two_processes_share_the_work(source, whole, out, tmp_path, detected):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def work(rank):
        launch = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2, "MASTER_PORT": port}
        os.environ.update({name: str(value) for name, value in launch.items()}, MASTER_ADDR="127.0.0.1")
        torch.cuda.is_available = lambda: False
        PartialState._reset_state()
        write_store(read(source), out)
        (tmp_path / str(rank)).write_text(str(len(detected)))

    processes = [forked(partial(work, rank)) for rank in range(2)]
    for process in processes:
        process.join(120)
    assert [process.exitcode for process in processes] == [0, 0]
    assert [(tmp_path / str(rank)).read_text() for rank in range(2)] == ["9", "8"]
    assert contents(out) == contents(whole)


def test_only_stale_graphs_are_redone(cli, whole, out, detected, monkeypatch):
    def redone(*options):
        before = {kind: files(out, kind) for kind in ("regions", "language", "frames")}
        reader = Store(out)
        assert cli("prepare", "graphs", out, *options).status == 0
        changed = [kind for kind in before if files(out, kind) != before[kind]]
        assert (Store(out).fingerprint != reader.fingerprint) == bool(changed)
        assert reader.frame_graphs(reader.videos("val")[0]) and reader.language_graphs(reader.videos("val")[0])
        return changed

    shutil.copytree(whole, out)
    assert redone() == []
    assert redone("--set", "objects=1") == ["frames"]
    assert all(len(frames[0][0].objects) == 1 for frames, _ in graphs(out))
    monkeypatch.setattr(language, "fingerprint", lambda: "newer")
    assert redone() == ["language"]
    assert redone("--force") == ["language", "frames"]
    assert not detected
    assert "did you mean objects" in cli("prepare", "graphs", out, "--set", "object=1").err


def test_training_photos_get_a_head_that_has_not_seen_them(cli, whole, head_run, out, tmp_path):
    prepare_graphs(shutil.copytree(whole, out), relations=head_run)
    copy_recipe(out, captioner := tmp_path / "captioner")
    prepare_graphs(out, like=captioner, settings=["object_threshold=0"])
    store, folds = Store(out), json.loads((head_run / "folds.json").read_text())
    for video in (*store.videos("train")[:4], store.videos("val")[0]):
        heads = {name: RelationHead.load(head_run / name) for name in ("relations", "folds/0", "folds/1")}
        built = {name: frame_graphs(store.regions(video), store.recipe, head)[0][0] for name, head in heads.items()}
        score = pytest.approx(store.frame_graphs(video)[0][0].objects[0].score, abs=2e-4)
        fitting = [name for name, graph in built.items() if graph.objects[0].score == score]
        assert fitting == [f"folds/{folds[video.id]}" if video.split == "train" else "relations"]

    assert cli("prepare", "graphs", out, "--like", whole).status == 0
    assert graphs(out) == graphs(whole) and not (out / "relations").exists()


def test_a_head_is_learnt_by_default_and_kept_until_train_grows(command, out, monkeypatch):
    few = command("--splits", "train,val", "--limit", 2)
    assert few.status == 0 and "stay geometric" in few.err
    monkeypatch.setattr(relations, "train_run", train_small_head)
    assert "learnt frame graphs" in command("--splits", "train,val", "--limit", 8).out
    trial = load_head(out).fingerprint
    command("--splits", "train,val")
    assert load_head(out).fingerprint != trial
    before = files(out, "frames")
    monkeypatch.setattr(relations, "train_run", None)
    assert "2 test; 2 classes; learnt" in command().out
    assert files(out, "frames")[:-1] == before


def test_like_needs_no_training_split(cli, source, head_run, tmp_path, out):
    copy = shutil.copytree(source, tmp_path / "source", ignore=shutil.ignore_patterns("train*"))
    command = partial(cli, "prepare", "flickr30k-entities", copy, "--out", out, "--like", head_run)
    assert "drop either" in command("--size", 64).err
    assert "3 val, 2 test; 2 classes; learnt" in command().out
    check_fit(head_run, out)
    assert load_head(out).fingerprint == load_head(head_run).fingerprint


def test_a_head_of_other_regions_is_refused(source, head_run, out):
    write_store(read(source, ("val",), classes=("circle",)), out)
    with pytest.raises(InputError, match=r"does not fit the run .* classes"):
        prepare_graphs(out, relations=head_run)


def test_an_overwrite_that_is_stopped_while_the_head_learns_goes_on(command, out, whole, detected, monkeypatch):
    def stop(*arguments, **options):
        raise KeyboardInterrupt

    shutil.copytree(whole, out)
    monkeypatch.setattr(relations, "train_run", stop)
    assert command("--overwrite").status != 0 and len(detected) == 17
    monkeypatch.setattr(relations, "train_run", train_small_head)
    assert "learnt" in command("--overwrite").out and len(detected) == 17
