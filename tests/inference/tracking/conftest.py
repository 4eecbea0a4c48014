import pytest

from graph_builders.frames.detectors.shapes import SETTINGS
from rgl.core.recipe import Recipe
from rgl.core.runs import RunManifest, write_manifest
from rgl.inference import SceneGraphDetector
from rgl.inference.tracking.sam2 import Sam2
from rgl.inference.tracking.sam2_tracker import Sam2Tracker
from tests.inference.tracking.fakes import ColourSegmenter


@pytest.fixture(scope="session")
def shapes_run(tmp_path_factory):
    """A run that has only the `shapes` detector."""
    write_manifest(run := tmp_path_factory.mktemp("shapes") / "run", RunManifest(stage="captioning", finished=True))
    Recipe(kind="photos", detector=SETTINGS, classes=("circle", "square"), frames=1).save(run)
    return run


@pytest.fixture(scope="session")
def sam():
    return Sam2("cpu", "float32")


@pytest.fixture
def segmenter(request, monkeypatch):
    """What follows the objects: the stand-in, or SAM 2 itself for the parameter "sam"."""
    chosen = request.getfixturevalue("sam") if getattr(request, "param", "") == "sam" else ColourSegmenter()
    monkeypatch.setattr(Sam2Tracker, "sam", chosen)
    return chosen


@pytest.fixture
def track(shapes_run, segmenter):
    """The graph of scenes that are shown one after another."""

    def run(*scenes, **options):
        frames = [frame for scene in scenes for frame in scene.frames()]
        return SceneGraphDetector(shapes_run).track(frames, fps=scenes[0].rate, **options)

    return run
