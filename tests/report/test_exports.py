import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from graph_builders.scene_graph import SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.inference.description import Description, Grounding, SegmentDescription
from rgl.media import open_media
from rgl.report import to_supervision, write_coco, write_mot
from tests.numbered_videos import number_of, numbered, write_numbered

GRAPH = SceneGraph(
    [SceneObject("dog", attributes=["brown"], box=(8, 12, 40, 36), score=0.5), SceneObject("cat", box=(1, 2, 3, 5))]
)


@pytest.fixture
def sv():
    return pytest.importorskip("supervision")


@pytest.fixture
def coco(tmp_path):
    """Write COCO JSON, and load it with pycocotools."""
    tools = pytest.importorskip("pycocotools.coco")

    def run(results, **more):
        write_coco(results, tmp_path / "coco.json", **more)
        return tools.COCO(tmp_path / "coco.json")

    return run


def rows(data):
    """Each annotation's frame, track, class and box."""
    return [
        (data.imgs[a["image_id"]].get("frame_id"), a.get("track_id"), data.cats[a["category_id"]]["name"], a["bbox"])
        for a in data.anns.values()
    ]


def mot(result, tmp_path):
    write_mot(result, tmp_path / "mot.txt")
    return np.loadtxt(tmp_path / "mot.txt", delimiter=",", ndmin=2)


def one_word(file, time, word="dog", end=3, **more):
    segment = SegmentDescription(0, end, "A dog.", groundings=(Grounding(word, 1, time, (1, 2, 3, 5), 0.5),))
    return Description(str(file), 80, 48, (segment,), **more)


def test_coco_has_each_box_of_each_track_and_the_frames_of_a_gap(coco, tracked):
    data = coco(tracked)
    dog = [(n, 1, "dog", [n - 17, 12, 32, 24]) for n in range(20, 40) if not 30 <= n <= 32]
    assert rows(data) == sorted(dog + [(n, 2, "ball", [48, 6, 24, 18]) for n in range(35, 40)])
    assert [image["frame_id"] for image in data.imgs.values()] == [*range(15), *range(20, 40)]
    image = data.imgs[data.anns[1]["image_id"]]
    assert (image["file_name"], image["time"], image["caption"]) == ("my clip/000021.jpg", 2, "A dog chases a ball.")
    assert [data.anns[1][key] for key in ("phrase", "area", "score")] == ["a dog", 768, 0.9]
    assert rows(coco(tracked.graph)) == rows(coco(replace(tracked, graph=None))) == rows(data)
    assert len(coco(tracked.graph).imgs) == 40


def test_a_track_is_exported_with_the_score_that_is_printed_for_its_word(coco, tracked, tmp_path):
    first, second = tracked.segments
    dog = second.groundings[0]
    early = replace(first, end=3.5, groundings=(replace(dog, score=0.71),))
    late = replace(second, start=3.5, groundings=(replace(dog, score=0.34),))
    description = replace(tracked, segments=(early, late))
    lines = mot(description, tmp_path)
    assert lines[lines[:, 1] == 1, 6].tolist() == [0.71] * 12 + [0.34] * 5
    assert set(lines[lines[:, 1] == 2, 6]) == {0.6}  # No word names the ball.
    assert [annotation["score"] for annotation in coco(description).anns.values()] == lines[:, 6].tolist()


def test_pycocotools_scores_the_mot_text_as_perfect_against_the_coco_file(coco, tracked, tmp_path):
    from pycocotools.cocoeval import COCOeval

    truth, lines = coco(tracked.graph), mot(tracked, tmp_path)
    assert lines[0].tolist() == [21, 1, 4, 13, 32, 24, 0.9, -1, -1, -1]
    categories = [truth.getCatIds([{1: "dog", 2: "ball"}[track]])[0] for track in lines[:, 1]]
    scorer = COCOeval(
        truth, truth.loadRes(np.column_stack([lines[:, 0], lines[:, 2:7] - (1, 1, 0, 0, 0), categories])), "bbox"
    )
    scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    assert scorer.stats[0] == pytest.approx(1)


def test_supervision_loads_the_coco_file_with_the_right_frames(sv, clip, tmp_path):
    Image.fromarray(numbered(7)).save(tmp_path / "my clip.png")
    memory = one_word("<frames>", 1.5, media=open_media([numbered(3), numbered(4)]))
    results = [clip, one_word(tmp_path / "my clip.png", 0, "Dog,", end=0), memory]
    write_coco(results, tmp_path / "coco.json", images=tmp_path / "images")
    data = sv.DetectionDataset.from_coco(str(tmp_path / "images"), str(tmp_path / "coco.json"))
    found = [(number_of(Image.fromarray(image)), data.classes[boxes.class_id[0]]) for _, image, boxes in data]
    assert found == [(25, "dog"), (37, "ball"), (7, "dog"), (4, "dog")]
    assert data[0][2].xyxy.tolist() == [[8, 12, 40, 36]]


def test_supervision_gets_tracks_and_draws_them(sv, tracked, clip):
    found = to_supervision(tracked)
    last = found[found["frame"] == 39]
    assert (len(found), len(found[found["frame"] == 31])) == (22, 0)
    assert last.xyxy.tolist() == [[22, 12, 54, 36], [48, 6, 72, 24]]
    assert (last.tracker_id.tolist(), last.class_id.tolist()) == ([1, 2], [1, 0])
    assert (last["class_name"].tolist(), last["phrase"].tolist()) == (["dog", "ball"], ["a dog", "a ball"])
    assert sv.BoxAnnotator().annotate(np.zeros((48, 80, 3), np.uint8), last)[36, 30].any()
    untracked = to_supervision(clip)
    assert (untracked.tracker_id, untracked["frame"].tolist()) == (None, [25, 37])
    assert to_supervision(GRAPH).confidence.tolist() == [0.5, 1]
    assert len(to_supervision(SceneGraph())) == 0


def test_masks_reach_coco_and_supervision(sv, coco, masked, tracked, tmp_path):
    dog, ball = np.zeros((2, 48, 80), bool)
    dog[12:36, 22:38], ball[6:24, 48:60] = True, True
    data = coco(masked, images=tmp_path)
    last = list(data.anns.values())[-2:]
    np.testing.assert_array_equal([data.annToMask(annotation) for annotation in last], [dog, ball])
    assert [annotation["area"] for annotation in last] == [dog.sum(), ball.sum()]
    _, _, loaded = list(sv.DetectionDataset.from_coco(str(tmp_path), str(tmp_path / "coco.json"), force_masks=True))[-1]
    np.testing.assert_array_equal(loaded.mask, [dog, ball])
    found = to_supervision(masked)
    np.testing.assert_array_equal((last := found[found["frame"] == 39]).mask, [dog, ball])
    drawn = sv.MaskAnnotator().annotate(np.zeros((48, 80, 3), np.uint8), last)
    np.testing.assert_array_equal(drawn.any(axis=2), dog | ball)
    assert to_supervision(tracked).mask is None and "segmentation" not in coco(tracked).anns[1]


def test_without_supervision_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(InputError, match=r"pip install 'rgl-scenegraph\[supervision\]'"):
        to_supervision(GRAPH)


def test_the_results_of_detect(coco, clip, tmp_path):
    Image.fromarray(numbered(7)).save(photo := tmp_path / "a.png")
    data = coco({str(photo): GRAPH, clip.file: GRAPH})
    assert [(image["file_name"], image["width"]) for image in data.imgs.values()] == [
        (f"{tmp_path.name}/a.png", 80),
        ("my clip/000021.jpg", 80),
    ]
    assert rows(data)[:2] == [(None, None, "dog", [8, 12, 32, 24]), (None, None, "cat", [1, 2, 2, 3])]
    assert data.anns[1]["phrase"] == "brown dog"
    assert rows(coco(GRAPH, source=clip.file, time=0.55))[0][0] == 5
    assert coco(SceneGraph(), source=numbered(1)).imgs[1]["file_name"] == "image.jpg"
    assert mot(GRAPH, tmp_path)[:, :2].tolist() == [[1, -1], [1, -1]]


def test_an_untracked_box_gets_its_frames_number_at_a_variable_rate(tmp_path):
    source = write_numbered(tmp_path / "a.mkv", times=[0, 0.02, 0.04, 0.06, 2, 2.5], codec="ffv1")
    assert mot(one_word(source, 1), tmp_path)[0, :2].tolist() == [4, -1]


def test_a_video_that_is_gone_has_times_but_no_frame_numbers(coco, tracked, tmp_path):
    assert coco(one_word("v_gone", 1.25)).imgs[1]["file_name"] == "v_gone/1.250s.jpg"
    with pytest.raises(InputError, match="v_gone: is gone"):
        write_mot(one_word("v_gone", 1.25), tmp_path / "mot.txt")
    assert len(mot(replace(tracked, file="v_gone"), tmp_path)) == 22


def test_what_cannot_be_exported_is_refused(clip, tmp_path):
    with pytest.raises(InputError, match="give it as `source`"):
        write_coco(GRAPH, tmp_path / "a.json")
    with pytest.raises(InputError, match="'dog' has no box"):
        write_mot(SceneGraph([SceneObject("dog")]), tmp_path / "a.txt")
    with pytest.raises(InputError, match="a list cannot be exported"):
        write_mot([clip, clip], tmp_path / "a.txt")
    Image.fromarray(numbered(7)).save(photo := tmp_path / "a.jpg")
    with pytest.raises(InputError, match="is the input"):
        write_coco({photo: GRAPH}, tmp_path / "a.json", images=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.jpg"]


def test_a_plurals_members_are_exported_and_an_absent_word_is_not(coco, doubted):
    data = coco(doubted)
    assert rows(data) == [(None, None, "dogs", [8, 12, 16, 24]), (None, None, "dogs", [48, 16, 24, 24])]
    assert len(data.cats) == 1
