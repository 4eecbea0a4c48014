"""The rule for outputs, through each command and each writer of `rgl.report`."""

from pathlib import Path

import pytest
from PIL import Image

import rgl
from rgl import report
from rgl.inference import CheckedCaption, Description, SegmentDescription
from rgl.media import probe
from tests.numbered_videos import write_numbered


def described(file, *arguments, **options):
    info = probe(Path(file))
    return Description(str(file), info.width, info.height, (SegmentDescription(0, info.duration, "A dog."),))


class Parrot:
    fingerprint = "a dog"
    ground = staticmethod(described)
    describe_file = staticmethod(described)

    def describe_files(self, files, *arguments, **options):
        return map(described, files)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rgl, "load", lambda *arguments, **options: Parrot())
    Image.new("RGB", (64, 48), "grey").save("photo.jpg")
    write_numbered(Path("clip.mp4"), 3)
    Path("captions.json").write_text('{"photo": "A dog."}')


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("describe . --subtitles .", "clip.vtt"),
        ("describe . --mot .", "photo.txt"),
        ("describe . --coco boxes.json", "boxes.json"),
        ("describe photo.jpg --annotate .", "photo.boxes.png"),
        ("ground photo.jpg dog --report page.html", "page.html"),
        ("detect photo.jpg --picture .", "photo.graph.png"),
        ("check captions.json --media . --summary notes.json", "notes.json"),
        ("check captions.json --media . --report page.html", "page.html"),
        ("score captions captions.json --references captions.json --per-item notes.json", "notes.json"),
        ("evaluate --data store --split val --report page.html", "page.html"),
        ("demo --out .", "report.html"),
    ],
)
def test_a_users_file_is_kept_and_the_command_refused_before_any_work(cli, command, file):
    Path(file).write_text("by hand")
    before = set(Path().iterdir())
    refused = cli(*command.split())
    assert (refused.status, refused.out) == (2, "") and f"{file}: exists" in refused.err
    assert Path(file).read_text() == "by hand" and set(Path().iterdir()) == before


@pytest.mark.parametrize("file", ["photo.jpg", "captions.json"])
def test_overwrite_does_not_replace_an_input(cli, file):
    refused = cli("check", "captions.json", "--media", ".", "--summary", Path(file).absolute(), "--overwrite")
    assert refused.status == 2 and "is the input" in refused.err


def test_a_command_runs_again_until_an_output_is_corrected(cli):
    Path("photo.vtt").write_text("A photo gets no subtitles, so these are in nobody's way.")
    options = ["--annotate", ".", "--subtitles", ".", "--mot", ".", "--coco", "boxes.json"]
    first, written = cli("describe", ".", *options), set(Path().iterdir())
    assert first.status == 0 and cli("describe", ".", *options).out == first.out
    assert cli("describe", "clip.boxes.mp4", "clip.mp4", "photo.jpg", *options).out == first.out
    assert set(Path().iterdir()) == written
    Path("clip.vtt").write_text(corrected := Path("clip.vtt").read_text().replace("dog", "fox"))
    assert cli("describe", ".", *options).status == 2 and Path("clip.vtt").read_text() == corrected
    assert cli("describe", ".", *options, "--overwrite").status == 0 and "dog" in Path("clip.vtt").read_text()


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        ("write_subtitles", "a.vtt"),
        ("write_mot", "a.txt"),
        ("write_coco", "a.json"),
        ("write_picture", "a.png"),
        ("write_video", "a.mp4"),
        ("write_page", "a.html"),
        ("write_check_page", "a.html"),
    ],
)
def test_the_writers_are_as_safe(writer, name):
    lists = {"write_page": [described("clip.mp4")], "write_check_page": [CheckedCaption("clip.mp4", "", 1, ())]}
    write, result = getattr(report, writer), lists.get(writer, described("clip.mp4"))
    Path(name).write_text("by hand")
    with pytest.raises(rgl.InputError, match="did not write"):
        write(result, name)
    write(result, name, overwrite=True)
    write(result, name)
    Path(name).unlink()
    Path(name).symlink_to("clip.mp4")
    with pytest.raises(rgl.InputError, match="is the input"):
        write(result, name, overwrite=True)
