import json

import pytest
from PIL import Image, ImageDraw

from graph_builders.frames.detectors.shapes import BACKGROUND, COLOURS, SETTINGS
from rgl.core.recipe import Recipe
from rgl.core.runs import RunManifest, write_manifest
from rgl.inference import detect


def drawing(shapes):
    image = Image.new("RGB", (256, 256), BACKGROUND)
    if shapes > 0:
        ImageDraw.Draw(image).ellipse((40, 20, 100, 80), fill=COLOURS["red"])
    if shapes > 1:
        ImageDraw.Draw(image).rectangle((60, 160, 120, 220), fill=COLOURS["white"])
    return image


@pytest.fixture
def run(tmp_path):
    write_manifest(tmp_path / "run", RunManifest(stage="captioning", finished=True))
    Recipe(kind="photos", detector=SETTINGS, classes=("circle", "square"), frames=1).save(tmp_path / "run")
    return tmp_path / "run"


def test_photos_with_two_objects_one_and_none(cli, run, tmp_path):
    files = [tmp_path / str(shapes) / "a photo.png" for shapes in (2, 1, 0)]
    for file in files:
        file.parent.mkdir()
        drawing(int(file.parent.name)).save(file)
    outcome = cli("detect", *files, "--model", run, "--json", "--picture", tmp_path / "pictures")
    two, one, none = map(json.loads, outcome.out.splitlines())
    assert outcome.status == 0
    assert none == {"file": str(files[2]), "objects": [], "relations": []}
    [circle] = one["objects"]
    assert set(circle) == {"label", "text", "attributes", "box", "score"}
    assert circle["box"] == pytest.approx([40, 20, 101, 81], abs=3)
    [relation] = two["relations"]
    assert (two["objects"][relation["subject"]]["label"], relation["predicate"]) == ("circle", "above")
    assert len(list((tmp_path / "pictures").glob("a photo*.graph.png"))) == 3


def test_a_video_s_frame_is_chosen_by_time(cli, run, tmp_path):
    video = tmp_path / "clip.gif"
    drawing(0).save(video, save_all=True, append_images=[drawing(1), drawing(2)], duration=1000)
    assert [len(detect(video, run, time).objects) for time in (0.5, None, 2.5)] == [0, 1, 2]
    assert json.loads(cli("detect", video, "--model", run, "--json").out)["time"] == pytest.approx(1.5)
    late = cli("detect", video, "--model", run, "--time", 9)
    assert (late.status, late.out) == (2, "")
    assert "give a time from 0 to 3" in late.err


def test_one_bad_file_does_not_stop_the_rest(cli, run, tmp_path):
    drawing(2).save(tmp_path / "good.png")
    outcome = cli("detect", tmp_path / "absent.png", tmp_path / "good.png", "--model", run)
    assert outcome.status == 2
    assert "absent.png" in outcome.err
    assert "above -> square" in outcome.out


def test_a_run_with_no_detector_is_refused(cli, run):
    Recipe(kind="videos", classes=("man",), frames=10).save(run)
    outcome = cli("detect", "photo.png", "--model", run)
    assert outcome.status == 2
    assert "released features" in outcome.err
