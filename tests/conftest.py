import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from graph_builders.registry import Registry

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference scores: $RGL_SHARED, or `shared` beside the checkout."""
    folder = Path(os.environ.get("RGL_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the real data is absent: set RGL_SHARED to its folder")
    return folder


@pytest.fixture(autouse=True)
def _registrations_end_with_their_test():
    """A part that a test or an example registers must not stand in for a later test's part of the same name."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Registry, "add", lambda registry, name, maker: patch.setitem(registry._makers, name, maker))
        yield


@pytest.fixture(autouse=True)
def _only_large_tests_fetch_the_default_writer(request):
    """Where its 2 GB are already cached, nothing else would show that `make test` has come to need them."""
    from graph_builders import hub

    def download(model, *, real=hub.snapshot_download, **options):
        if "SmolVLM" in model and hub.WEIGHTS in options["allow_patterns"]:
            pytest.fail(f"this test needs {model}, so mark it `large`")
        return real(model, **options)

    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("large"):
            patch.setattr(hub, "snapshot_download", download)
        yield


@pytest.fixture(scope="session", autouse=True)
def _plot():
    """Drawing the curves takes longer than a tiny epoch, so only tests that ask for `plots` do it."""
    from rgl.training.captioner.logs import Log

    plot = Log.plot
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Log, "plot", lambda log: None)
        yield plot


@pytest.fixture
def plots(_plot, monkeypatch):
    monkeypatch.setattr("rgl.training.captioner.logs.Log.plot", _plot)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `rgl` in this process."""
    from rgl.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def toy_store(tmp_path_factory):
    """A few toy videos, prepared. Tests must not change it."""
    from rgl.data.preparation.toy import prepare_toy

    folder = tmp_path_factory.mktemp("toy") / "store"
    prepare_toy(folder, {"train": 10, "val": 3, "test": 2})
    return folder


@pytest.fixture(scope="session")
def toy_runs(toy_store):
    """The runs of both stages on those videos. Tests must not change them."""
    from rgl.training import train

    first, second = toy_store.parent / "language", toy_store.parent / "run"
    quick = {"overrides": ["train.batch_size=8", "train.lr=0.02", "model.hidden=32"], "epochs": 5}
    train("language", "rgl-toy", toy_store, first, **quick)
    train("visual-mapping", "rgl-toy", toy_store, second, init=first, **quick)
    return first, second


@pytest.fixture(scope="session")
def photo_run(tmp_path_factory):
    """A store of drawn photos, and a run of both stages on it. Tests must not change them."""
    from rgl.data.preparation.writer import write_store
    from rgl.training import train
    from tests.data import small_flickr

    folder = tmp_path_factory.mktemp("photos")
    write_store(small_flickr.read(small_flickr.write_flickr(folder / "flickr")), folder / "store")
    quick = {"overrides": ["train.batch_size=4", "train.lr=0.02", "model.hidden=32"], "epochs": 3}
    train("language", "rgl-toy", folder / "store", folder / "language", **quick)
    train("visual-mapping", "rgl-toy", folder / "store", folder / "run", init=folder / "language", **quick)
    return folder / "store", folder / "run"
