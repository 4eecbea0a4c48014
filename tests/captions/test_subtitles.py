import pytest

from rgl.captions import read_caption_records


@pytest.fixture
def read(tmp_path):
    def run(name, *cues):
        if name.endswith("srt"):
            blocks = [f"{n}\n00:00:{a:06.3f} --> 00:00:{b:06.3f}\n{text}" for n, (a, b, text) in enumerate(cues, 1)]
        elif name.endswith("sbv"):
            blocks = [f"0:00:{a:06.3f},0:00:{b:06.3f}\n{text}" for a, b, text in cues]
        else:
            blocks = ["WEBVTT", *(f"00:{a:06.3f} --> 00:{b:06.3f} align:start\n{text}" for a, b, text in cues)]
        (tmp_path / name).write_text("\n\n".join(blocks))
        return [(record.start, record.end, *record.texts) for record in read_caption_records(tmp_path / name)]

    return run


FORMATS = pytest.mark.parametrize("name", ["a.srt", "a.vtt", "a.sbv"])


@FORMATS
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("A pup <3 months old naps >9 hours.", "A pup <3 months old naps >9 hours."),
        ("If a <b and c> d, <stop>.", "If a <b and c> d, <stop>."),
        ('{\\an8}<font color="red">A <I>fox</I></font><br>&amp; R&D.', "A fox & R&D."),
        ("<v.loud Ann>A<00:00:00.500><c.red> fox</c>", "A fox"),
        ("12", "12"),
    ],
)
def test_only_markup_is_removed(read, name, written, meant):
    assert read(name, (0, 1, written), (1, 2, "Next.")) == [(0, 1, meant), (1, 2, "Next.")]


@FORMATS
def test_an_empty_cue_is_left_out(read, name):
    assert read(name, (0, 1, ""), (1, 2, "Hi."), (2, 3, "<i></i>")) == [(1, 2, "Hi.")]


@FORMATS
@pytest.mark.parametrize(
    "cues",
    [
        [(0, 1.99, " \na fox trots"), (1.99, 2, "a fox trots\n "), (2, 4, "a fox trots\nit stops")],
        [(0, 2, "a fox trots"), (2, 4, "a fox trots\nit stops")],
        [(0, 1, "a fox"), (1, 2, "a fox trots"), (2, 3, "a fox trots\nit"), (3, 4, "a fox trots\nit stops")],
    ],
    ids=["youtube", "roll-up", "paint-on"],
)
def test_rolling_lines_are_read_once(read, name, cues):
    assert read(name, *cues) == [(0, 2, "a fox trots"), (2, 4, "it stops")]


@pytest.mark.parametrize("second", ["A fox trots", "A fox trots away"])
def test_a_repeat_that_is_meant_stays(read, second):
    cues = [(0, 2, "A fox trots"), (2, 4, second)]
    assert read("a.srt", *cues) == cues
