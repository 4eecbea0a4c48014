"""What the commands print is text, and what they write is checked before the work."""

import io
import sys

import pytest
from PIL import Image, ImageDraw

from graph_builders.frames.detectors.shapes import ShapeDetector
from graph_builders.terminal import printable
from rgl.cli import main

NAME, SHOWN = "a\x1b]0;title\x07\nb\u202e.png", r"a\x1b]0;title\x07\nb\u202e.png"


def drawn(path):
    ImageDraw.Draw(image := Image.new("RGB", (64, 64))).ellipse((10, 10, 40, 40), fill="white")
    image.save(path, "PNG")
    return path


def test_other_scripts_and_joined_emoji_stay_as_they_are():
    text = "写真 é مرحبا 👩\u200d🚀 C:\\photos"
    assert printable(text) == text and printable("\x9b\udcff\t") == r"\x9b\udcff\t"


@pytest.mark.parametrize("command", ["describe", "detect"])
def test_a_name_cannot_act_on_the_terminal(cli, photo_run, tmp_path, command):
    done = cli(command, drawn(tmp_path / NAME), tmp_path / f"absent {NAME}", "--model", photo_run[1])
    assert done.out.startswith(f"{tmp_path}/{SHOWN}") and done.err.count("\n") == 1 and SHOWN in done.err
    assert (done.out + done.err).replace("\n", "").isprintable()


def test_an_argument_that_is_refused_is_quoted_as_text(cli):
    done = cli("ground", "photo.png", "A dog.", NAME * 500)
    assert done.status == 2 and done.err.replace("\n", "").isprintable() and len(done.err) < 1500


def test_an_error_line_is_bounded_and_keeps_its_advice(cli, photo_run):
    done = cli("describe", "x" * 100_000, "--model", photo_run[1])
    assert done.status == 2 and len(done.err) < 1100 and "check the path" in done.err


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_narrow_encoding_gets_escapes(photo_run, tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
    for arguments in (["--help"], ["detect", str(drawn(tmp_path / "写真.png")), "--model", str(photo_run[1])]):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        assert not stop.value.code
    stream.flush()
    assert b"Usage: rgl" in stream.buffer.getvalue() and rb"\u5199\u771f.png" in stream.buffer.getvalue()


def test_no_arguments_give_the_help(cli):
    done = cli()
    assert "\n  describe " in done.out + done.err


@pytest.mark.parametrize(
    "arguments",
    [("describe", "--report"), ("describe", "--subtitles"), ("describe", "--annotate"), ("detect", "--picture")],
)
@pytest.mark.parametrize("place", ["photo.png/page.html", "x" * 300 + ".html"], ids=["under a file", "too long"])
def test_an_output_that_cannot_be_written_is_refused_first(cli, photo_run, tmp_path, monkeypatch, arguments, place):
    monkeypatch.delattr(ShapeDetector, "_regions")
    done = cli(arguments[0], drawn(tmp_path / "photo.png"), "--model", photo_run[1], arguments[1], tmp_path / place)
    assert done.status == 2 and done.err.startswith(f"rgl: {tmp_path / place}") and "cannot be written" in done.err


def test_the_longest_legal_names_get_their_outputs(cli, photo_run, tmp_path):
    files = [drawn(tmp_path / f"{'é' * 125}{end}.png") for end in "ab"]
    done = cli("describe", *files, "--model", photo_run[1], "--annotate", tmp_path / "out")
    assert done.status == 0 and len(done.out.splitlines()) == len(list((tmp_path / "out").glob("*.png"))) == 2


def test_sentences_are_printed_as_they_come(photo_run, toy_store, monkeypatch, capsys):
    from rgl.data import Store
    from rgl.inference.paragraph.paragraph import Paragraph

    monkeypatch.setattr(Paragraph, "_is_repeated", lambda *_: False)  # The toy run says the same of both segments.
    printed, detect = [], ShapeDetector.detect
    monkeypatch.setattr(
        ShapeDetector, "detect", lambda *given: printed.append(capsys.readouterr().out) or detect(*given)
    )
    with pytest.raises(SystemExit):
        main(
            [
                "describe",
                str(Store(toy_store).videos("val")[0].path),
                "--model",
                str(photo_run[1]),
                "--segments",
                "0-1,1-2",
            ]
        )
    rest = capsys.readouterr().out
    assert printed[0] == "" and printed[1].endswith(".") and rest.startswith(" ") and rest.endswith(".\n")
