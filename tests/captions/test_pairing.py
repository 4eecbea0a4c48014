import pytest
from PIL import Image

from rgl.captions import MediaFolder, pair_captions
from rgl.core.errors import InputError
from rgl.core.outputs import write_output_text
from rgl.data.datasets.annotation import read_videos
from rgl.data.datasets.captions import read_captions
from rgl.metrics.text_inputs import read_caption_references


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text) if text is not None else Image.new("RGB", (8, 8)).save(folder / name)
    return folder


@pytest.fixture
def find(tmp_path):
    def run(name, *files, timed=False):
        folder = write(tmp_path / "val/images", dict.fromkeys(files, ""))
        return MediaFolder(folder).find(name, timed=timed).relative_to(folder).as_posix()

    return run


@pytest.mark.parametrize(
    ("name", "file", "others"),
    [
        ("fox.jpg", "pets/Fox.PNG", ["fox.mp4"]),
        ("aBc", "aBc.mp4", ["abc.avi", "v_aBc.mp4"]),
        ("v_abc", "abc.mkv", []),
        ("42", "COCO_val2014_000000000042.jpg", ["142.jpg"]),
        ("42", "42.jpg", ["042.jpg"]),
        ("COCO_val2014_000000000042.jpg", "000000000042.jpg", []),
        ("/old/disk/images/b/1.jpg", "b/1.jpg", ["a/1.jpg"]),
        ("C:\\data\\val\\images\\1.jpg", "1.jpg", []),
        ("https://example.com/x/my%20fox.jpg", "my fox.jpg", []),
    ],
)
def test_a_name_finds_its_file(find, name, file, others):
    assert find(name, file, *others) == file


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("/data/train/1.jpg", "1.jpg"),
        ("D:\\train\\1.jpg", "1.jpg"),
        ("/data/train/images/1.jpg", "1.jpg"),
        ("cats/big/1.jpg", "dogs/big/1.jpg"),
        ("fox.mp4", "fox.jpg"),
        ("fox.jpg", "fox.mp4"),
        ("COCO_train2014_000000000042.jpg", "COCO_val2014_000000000042.jpg"),
        ("COCO_train2014_000000000042.jpg", "42.jpg"),
        ("0001.jpg", "1.jpg"),
    ],
)
def test_a_missing_file_is_not_replaced_by_its_like(find, name, file):
    with pytest.raises(InputError, match=f"no such photo or video.*{file} is another file"):
        find(name, file)


def test_where_no_file_is_found_the_first_few_are_named(tmp_path):
    with pytest.raises(InputError, match=r"^a\.jpg: .*none of the 4 files is found; the others are b, c, \.\.\."):
        pair_captions({"a.jpg": "One.", "b": "Two.", "c": "Three.", "d": "Four."}, tmp_path)


def test_times_are_those_of_a_video(find):
    with pytest.raises(InputError, match="no such"):
        find("fox", "fox.jpg", timed=True)
    assert find("fox", "fox.mp4", timed=True) == "fox.mp4"


def test_a_text_file_beside_each_photo_serves_every_command(tmp_path):
    files = {"a.jpg": None, "a.txt": "A fox.\nA red fox.\n", "a.json": "{}", "sub/b.png": None, "bare.jpg": None}
    write(tmp_path, files | {"sub/b.png.txt": "A cat that\nnaps.\n\nIt is grey.", "notes.txt": "To do."})
    wanted = {"a.jpg": ["A fox.", "A red fox."], "sub/b.png": ["A cat that naps. It is grey."]}
    assert [(paired.path, paired.text) for paired in pair_captions(tmp_path)] == [
        (tmp_path / name, text) for name, texts in wanted.items() for text in texts
    ]
    assert read_caption_references(tmp_path) == wanted
    for videos in (read_videos(tmp_path).videos, read_captions(tmp_path).videos):
        assert {video.id: [sentence.text for sentence in video.segments[0].sentences] for video in videos} == wanted


def test_text_files_may_have_a_folder_of_their_own(tmp_path):
    write(tmp_path, {"photos/a.jpg": None, "texts/a.txt": "A fox.", "texts/b.txt": "A cat."})
    found, missing = pair_captions(tmp_path / "texts", tmp_path / "photos")
    assert (found.file, found.text, missing.path) == ("a.jpg", "A fox.", None)


def test_exported_boxes_are_left_out_of_a_folder_of_captions(tmp_path):
    write(tmp_path, {"a.jpg": None, "a.txt": "A fox.", "b.jpg": None})
    write_output_text(tmp_path / "b.txt", "1,-1,1,1,4,4,0.5,-1,-1,-1\n")
    assert [(paired.file, paired.text) for paired in pair_captions(tmp_path)] == [("a.jpg", "A fox.")]


def test_boxes_beside_a_photo_are_no_caption(tmp_path):
    with pytest.raises(InputError, match=r"a\.txt: holds only numbers"):
        pair_captions(write(tmp_path, {"a.jpg": None, "a.txt": "0 0.5 0.5 0.2 0.1\n"}))
