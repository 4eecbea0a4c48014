"""An output holds pixels and relative names only."""

import base64
import json
import re
from fractions import Fraction
from pathlib import Path

import av
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from rgl.inference import CheckedCaption, CheckResult, Description, Grounding, SegmentDescription
from rgl.media import open_media
from rgl.report import write_check_page, write_coco, write_mot, write_page, write_picture, write_subtitles, write_video
from rgl.report.names import relative_names, without_folders
from tests.numbered_videos import numbered, write_silence

SECRET = "where I live"


def write_private_photo(path):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[ExifTags.Base.ImageDescription] = exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = SECRET
    text.add_text("comment", SECRET)
    notes = dict.fromkeys(("comment", "xmp", "icc_profile"), SECRET.encode())
    Image.fromarray(numbered(7)).save(path, exif=exif.tobytes(), pnginfo=text, **notes)


def write_private_video(path):
    with av.open(path, "w") as container:
        video, sound = container.add_stream("libx264", 5, width=80, height=48), container.add_stream("aac", 8000)
        sound.layout = "mono"
        for part in (container, video, sound):
            part.metadata.update(dict.fromkeys(("title", "comment", "handler_name", "artist"), SECRET))
        container.set_chapters(
            [{"id": 1, "start": 0, "end": 1, "time_base": Fraction(1), "metadata": {"title": SECRET}}]
        )
        for number in range(5):
            container.mux(video.encode(av.VideoFrame.from_ndarray(numbered(number), format="rgb24")))
        container.mux(video.encode())
        write_silence(container, sound, 1)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.heic", "a.gif", "a.mp4", "a.mkv"])
@pytest.mark.parametrize("is_open", [False, True])
def test_no_output_holds_a_sources_metadata_or_its_folder(tmp_path, name, is_open):
    (path := tmp_path / SECRET / name).parent.mkdir()
    is_video, out = name.endswith(("mp4", "mkv")), tmp_path / "out"
    (write_private_video if is_video else write_private_photo)(path)
    assert SECRET.encode() in path.read_bytes()
    with path.open("rb") as file:
        media = open_media(file if is_video else Image.open(file)) if is_open else None
    segment = SegmentDescription(0, int(is_video), "A bar.", groundings=(Grounding("bar", 1, 0, (1, 2, 30, 40), 0.5),))
    description = Description(str(path), 80, 48, (segment,), media=media)
    missing = str(path.with_name("gone.jpg"))
    failed = CheckResult(missing, missing, "A cat.", error=f"{missing}: is not in {path.parent / 'val'}; check it")
    write_check_page([CheckedCaption(str(path), "A bar.", 0.5, (), 80, 48, media=media), failed], out / "checks.html")
    write_page([description], out / "page.html")
    write_coco(description, out / "coco.json", images=out / "images")
    write_coco(description, out / "names.json")
    for write, output in (
        (write_picture, "a.jpg"),
        (write_picture, "a.png"),
        (write_subtitles, "a.vtt"),
        (write_mot, "a.txt"),
    ):
        write(description, out / output)
    if is_video:
        write_video(description, out / "a.mp4")
    for output in filter(Path.is_file, out.rglob("*")):
        data = output.read_bytes()
        data += b"".join(map(base64.b64decode, re.findall(rb'(?:base64,|class="part">)([\w+/=]+)', data)))
        assert SECRET.encode() not in data and tmp_path.name.encode() not in data, output
    assert "gone.jpg: is not in val; check it" in (out / "checks.html").read_text()
    coco = json.loads((out / "names.json").read_text())
    assert (coco["videos"][0]["name"] if is_video else coco["images"][0]["file_name"]) == name


@pytest.mark.parametrize(
    "names",
    [
        {"photos/a.jpg": "photos/a.jpg", "<image>": "<image>"},
        {"/srv/trip/day 1/a.jpg": "day 1/a.jpg", "/srv/trip/day 2/a.jpg": "day 2/a.jpg", "b.jpg": "b.jpg"},
        {"../../kim/a.jpg": "a.jpg"},
        {"/srv/kim/a.jpg": "a.jpg", "/mnt/b.jpg": "b.jpg"},
        {"C:\\Users\\kim\\a.jpg": "a.jpg"},
    ],
)
def test_files_are_named_from_the_folder_that_they_share(names):
    assert relative_names(names) == names


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("/srv/kim/My Trip, 2020/a.jpg: is empty; copy it", "a.jpg: is empty; copy it"),
        ("a: fits /srv/kim/a.jpg and /srv/kim/a.png; keep one", "a: fits a.jpg and a.png; keep one"),
        ("cannot open 'C:\\Users\\kim\\a.jpg'", "cannot open 'a.jpg'"),
        ("val/a.jpg: has 25 frames/s, and/or 1 / 2", "val/a.jpg: has 25 frames/s, and/or 1 / 2"),
    ],
)
def test_an_errors_paths_lose_their_folders(message, shown):
    assert without_folders(message) == shown
