import json
import shutil

import pytest
from PIL import Image

from rgl.core.errors import InputError
from rgl.data.datasets.annotation import read_videos
from rgl.data.datasets.splits import assign_splits
from rgl.data.preparation.regions import sampled_frames
from tests.numbered_videos import write_numbered


@pytest.fixture
def folder(tmp_path):
    """Three videos of two seconds: a, b and c."""
    (tmp_path / "my clips").mkdir()
    write_numbered(tmp_path / "a.mp4", 20)
    for name in ("my clips/B.MP4", "my clips/v_c.mov"):
        shutil.copy(tmp_path / "a.mp4", tmp_path / name)
    return tmp_path


def table(folder, *rows):
    (folder / "table.csv").write_text("\n".join(["file,start,end,sentence", *rows]))
    return folder


def test_files_are_found_measured_and_split(folder):
    found = read_videos(table(folder, "a.mp4,0,9,One.", "my clips\\b.mp4,,,Two.", "c,1,2,Three."))
    assert [video.path.name for video in found.videos] == ["a.mp4", "B.MP4", "v_c.mov"]
    assert [(v.width, v.height, v.duration, v.segments[0].end) for v in found.videos] == [(80, 48, 2, 2)] * 3
    assert {video.split for video in found.videos} == {"train", "val"}
    assert "held out as val" in found.summary[0]
    assert "pass the video's end, cut there: 1" in found.summary[1]
    assert (found.classes, found.failures) == ((), ())


def test_boxes_are_in_a_frame_720_wide_and_classes_come_from_train(folder):
    def entry(word):
        segment = {"timestamps": [0, 2], "tokens": [word], "process_clss": [[word]], "process_idx": [[0]]}
        return {"duration": 2, "segments": {"0": segment | {"frame_ind": [0], "process_bnd_box": [[0, 0, 360, 216]]}}}

    annotations = {"v_a": entry("dog"), "v_b": entry("cat"), "v_c": entry("cow")}
    (folder / "anet.json").write_text(json.dumps({"annotations": annotations}))
    (folder / "split_ids.json").write_text(json.dumps({"training": ["v_a", "v_z"], "validation": ["v_b"]}))
    found = read_videos(folder)
    assert [(v.split, v.width, v.height) for v in found.videos] == [("train", 720, 432), ("val", 720, 432)]
    assert found.videos[0].segments[0].sentences[0].mentions[0].boxes[0].box == (0, 0, 0.5, 0.5)
    assert found.classes == ("dog",)
    assert "videos in no split, left out: 1 (first: v_c)" in found.summary


def test_bad_videos_are_reported_and_the_rest_are_read(folder):
    (folder / "bad.mp4").write_text("not a video")
    found = read_videos(table(folder, "bad.mp4,0,1,A", "gone.mp4,0,1,B", "b,50,60,C", "a.mp4,0,1,D"), split="test")
    assert [(video.id, video.split) for video in found.videos] == [("a.mp4", "test")]
    for failure, said in zip(
        found.failures, ["bad.mp4: is not a", "no such photo or video", "line 4: 50-60 s"], strict=True
    ):
        assert said in failure


def test_a_split_that_loses_all_its_videos_is_named(folder):
    (folder / "splits.json").write_text('{"train": ["a"], "val": ["gone"]}')
    assert "no video of val can be used" in read_videos(table(folder, "a,0,1,A", "gone,0,1,B")).summary


def test_limit_counts_usable_videos(folder):
    found = read_videos(table(folder, "gone,0,1,A", "a,0,1,B", "b,0,1,C"), limit=1, split="train")
    assert [video.id for video in found.videos] == ["a"]


def test_a_photo_is_one_segment_with_its_references(folder):
    Image.new("RGB", (30, 20)).save(folder / "p.jpg")
    (folder / "captions.json").write_text(json.dumps({"p.jpg": ["One.", "Two."]}))
    [photo] = read_videos(folder).videos
    assert (photo.duration, photo.width, len(photo.segments[0].sentences)) == (0, 30, 2)


@pytest.mark.parametrize(
    ("rows", "files", "said"),
    [
        (["x,0,1,A", "y,0,1,B"], {}, "no such photo or video.*none of the other 1"),
        (["elsewhere/a.mp4,0,1,A"], {}, "no such photo or video"),
        (["a,0,1,A"], {"a.avi": ""}, "could be"),
        (["a,0,1,A", "A.mp4,1,2,B"], {}, "are the same file"),
        (["a,0,1,A"], {"more.json": "{}"}, "give the annotation file itself"),
        (["a,0,1,A"], {"splits.json": '{"train": ["a"], "testing": ["a"]}'}, "a is in both train and test"),
        (["a,0,1,A"], {"splits.json": '{"train": ["z"]}'}, "lists none of the videos"),
    ],
)
def test_refusals(folder, rows, files, said):
    for name, text in files.items():
        (folder / name).write_text(text)
    with pytest.raises(InputError, match=said):
        read_videos(table(folder, *rows))


def test_a_folder_of_subtitles_gives_each_video_its_segments(folder):
    cues = "1\n00:00:00,000 --> 00:00:01,000\nOne.\n\n2\n00:00:01,000 --> 00:00:02,000\nTwo.\n"
    for name in ("a.srt", "b.en.srt"):
        (folder / name).write_text(cues)
    assert [(video.path.name, len(video.segments)) for video in read_videos(folder).videos] == [
        ("a.mp4", 2),
        ("B.MP4", 2),
    ]
    (folder / "b.fr.srt").write_text(cues)
    with pytest.raises(InputError, match=r"b\.fr\.srt, line 2: the video b is there twice"):
        read_videos(folder)


def test_the_held_out_split_is_stable_as_videos_are_added():
    ids = [f"clip{number}" for number in range(1000)]
    few, many = assign_splits(ids[:100], None, print), assign_splits(ids[::-1], None, print)
    assert few.items() <= many.items()
    assert 70 < list(many.values()).count("val") < 130
    assert assign_splits(["only"], None, print) == {"only": "train"}


def test_the_real_clips(shared, tmp_path):
    table(tmp_path, "women_long_jump,0:08.5,0:22,A woman jumps.", "UXs3eq68ZjE_250_255.avi,0,1,Someone cooks.")
    videos = read_videos(tmp_path, shared / "data/clips").videos
    assert [round(video.duration) for video in videos] == [35, 5]
    assert [[image.size for _, image in next(sampled_frames(video))] for video in videos] == [
        [(480, 360)] * 10,
        [(1280, 720)] * 10,
    ]
