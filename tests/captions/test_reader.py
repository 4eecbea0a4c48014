import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rgl.captions import LAYOUTS, read_caption_records
from rgl.core.errors import InputError
from rgl.inference.description import Description, SegmentDescription
from rgl.report.subtitles import write_subtitles

CUE = "1\n00:00:01,000 --> 00:00:02,000\nHi.\n\n"


@pytest.fixture
def read(tmp_path):
    def run(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return [(record.id, *record.texts) for record in read_caption_records(tmp_path / name)]

    return run


@pytest.mark.parametrize(
    "lines",
    [
        ["2 dogs run.", "3 cats sit."],
        ["1,000 people march.", "2,500 people watch."],
        ["Outside, a dog runs.", "Inside, a cat sits."],
        ["text", "A sign with text, and an image."],
        ['"Stop, thief', "A man shouts."],
        ["[Music] A man sings.", "{A dog} barks."],
        ["1. A dog runs.", "A cat sits.", "A cow eats."],
    ],
)
def test_plain_sentences_stay_whole(read, lines):
    assert read("a.txt", "\n".join(lines)) == [("", line) for line in lines]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.jsonl", '{"id": "x9", "caption": "Hi."}', [("x9", "Hi.")]),
        ("a.jsonl", '{"text": "Hi."}\n{"text": "Bye."}', [("", "Hi."), ("", "Bye.")]),
        ("a.json", '{"output": "Hi.", "text1": "Bye."}', [("output", "Hi."), ("text1", "Bye.")]),
        ("a.csv", "file,caption,caption\na,Hi.,Bye.", [("a", "Hi.", "Bye.")]),
        ("a.csv", "file,caption\n# seen once, and twice\n#1.jpg,Hi.", [("#1.jpg", "Hi.")]),
        ("a.csv", 'file,caption\na,"Hi.\nWell, bye."\nb,Go.', [("a", "Hi.\nWell, bye."), ("b", "Go.")]),
        ("a.csv", "label,text\n1,Hi.", [("", "Hi.")]),
        ("a.txt", 'a.jpg#0\t" Hi , he says .\nb.jpg#0 Bye .', [("a.jpg", '" Hi , he says .'), ("b.jpg", "Bye .")]),
        ("a.txt", "vid1;Hi.;\n;;\nvid2;Bye.;", [("vid1", "Hi."), ("vid2", "Bye.")]),
        ("a.txt", "Hi, all.\ta.jpg#0\nBye.\tb c.jpg#0", [("a.jpg", "Hi, all."), ("b c.jpg", "Bye.")]),
        ("a.txt", "1.0,Hi.\n2.00E+00,Bye.\n０３,Go.", [("1", "Hi."), ("2", "Bye."), ("03", "Go.")]),
        ("a.txt", CUE, [("a", "Hi.")]),
        ("a.tsv", 'id\ttext\n1\t"Hi.\n2\tGo.\n3\tA 9" pan"', [("1", '"Hi.'), ("2", "Go."), ("3", 'A 9" pan"')]),
        ("a.tsv", 'id\ttext\n1\t"Stop" is on it.\n2\t"A ""b""\nc."', [("1", '"Stop" is on it.'), ("2", 'A "b"\nc.')]),
        ("a.csv", 'id,text\n1,"Stop" is on it.\n"2" ,"Go." ', [("1", '"Stop" is on it.'), ("2", "Go.")]),
        (
            "a.tsv",
            "id\ttext\n1\t['Hi.', \"It's b.\"]\n2\t['Go.' 'Stop.']",
            [("1", "Hi.", "It's b."), ("2", "Go.", "Stop.")],
        ),
        (
            "a.json",
            '{"1": "[\\"Hi.\\", \\"Bye.\\"]", "2": "[Music] plays"}',
            [("1", "Hi.", "Bye."), ("2", "[Music] plays")],
        ),
    ],
)
def test_ids_and_captions_are_told_apart(read, name, text, expected):
    assert read(name, text) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"info": {"year": 2020}, "data": []}'),
        ("a.json", '[{"image_id": 1, "bbox": [0, 0, 1, 1]}]'),
        ("a.json", "[[1, 2]]"),
        ("a.json", "7"),
        ("a.csv", "left,right\nup,down"),
    ],
)
def test_a_file_that_fits_no_layout_is_told_the_layouts(read, name, text):
    with pytest.raises(InputError, match=name) as caught:
        read(name, text)
    assert str(caught.value).endswith(LAYOUTS)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.jsonl", '{"id": 1, "text": "Describe.", "answer": "Hi."}', "has both 'text' and 'answer'"),
        ("a.txt", "a.jpg\tHi.\nBye.\nb.jpg\tGo.", "line 2: has no id"),
        ("a.txt", "a.jpg\t0\tHi.\nb.jpg\t0\tGo.", "line 1: has more than an id and a caption"),
        ("a.csv", "a.jpg,Hi.,train\nb.jpg,Go.,val", "line 1: has more than an id and a caption"),
        ("a.csv", 'file,caption\na,"Hi.\nb,"Bye."\nc,Go.', "line 2: the sentence runs on"),
        ("a.csv", "file,start_frame,end_frame,caption\na,0,9,Hi.", 'has no column "start"'),
        ("a.srt", CUE + CUE.replace("-->", "-"), "line 6: the times cannot be read"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> later\nHi.", "line 3: the times cannot be read"),
        ("a.vtt", "Hi.", "holds no cue"),
        ("a.json", '[{"id": NaN, "caption": "Hi."}]', "an id should be a number or a string"),
        ("a.json", '{"a": "Hi.",\n}', "line [12], .*comma"),
        ("a.json", '// mine\n{"a": "Hi."}', "cannot have comments"),
        ("a.xlsx", "", "is a workbook"),
        ("a.parquet", "PAR1", "is a Parquet file"),
        ("a.tar", "", "is a tar archive.*unpack it"),
        ("a.txt", "[Script Info]\nTitle: x", "is subtitles of a format that is not read"),
        ("a.csv", 'file,caption\na.jpg,"Hi.\nb.jpg,It says stop"', "line 2: the sentence runs on"),
        ("a.csv", "file,caption\na.jpg,\"['Hi.', 'Bye\"", "begins as a list"),
    ],
)
def test_what_is_in_doubt_is_refused(read, name, text, said):
    with pytest.raises(InputError, match=said):
        read(name, text)


def test_our_own_subtitles_and_json_are_read_back(tmp_path):
    written = [(0.0, 1.5, "A <b>sign</b> reads R&D --> left."), (1.5, 3700.25, "12")]
    segments = tuple(SegmentDescription(start, end, sentence, ()) for start, end, sentence in written)
    description = Description("clip", 8, 8, segments)
    write_subtitles(description, tmp_path / "clip.vtt")
    for source in (tmp_path / "clip.vtt", description.to_dict()):
        assert [(r.id, r.start, r.end, *r.texts) for r in read_caption_records(source)] == [
            ("clip", *w) for w in written
        ]


WORDS = "images annotations videos sentences results segments timestamps timestamp caption id file start end duration 0"
KEYS = st.sampled_from(WORDS.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1:", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
PIECES = st.sampled_from(
    [*'\n\n\t,;"# ', "a.jpg", "7", "file", "caption", "start", "end", "WEBVTT\n", CUE, "-->", "1:2"]
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(VALUES, st.lists(PIECES, max_size=16).map("".join), st.sampled_from(["a.txt", "a.csv", "a.srt"]))
def test_any_file_is_read_or_refused(read, value, text, name):
    for file in (("a.json", json.dumps(value)), (name, text)):
        with suppress(InputError):
            assert all(isinstance(part, str) for record in read(*file) for part in record)
