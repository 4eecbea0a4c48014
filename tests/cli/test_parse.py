import io
import json

import pytest

LINES = "A man rides a horse.\nTwo dogs sit in a café.\n"


def test_a_drawing(cli):
    outcome = cli("parse", "a man rides a white horse")
    assert outcome.status == 0
    assert [line.rstrip() for line in outcome.out.splitlines()] == [
        "a man rides a white horse",
        "├── man",
        "│   └── ride -> horse",
        "└── horse (white)",
    ]


def test_json_has_a_line_for_each_sentence(cli):
    first, second = map(json.loads, cli("parse", "Two Dogs sit on a bench", "", "--json").out.splitlines())
    assert first == {
        "text": "Two Dogs sit on a bench",
        "objects": [
            {"label": "dog", "text": "Dogs", "attributes": ["2"], "span": [1, 2]},
            {"label": "bench", "text": "bench", "attributes": [], "span": [5, 6]},
        ],
        "relations": [{"subject": 0, "predicate": "sit on", "object": 1}],
    }
    assert second == {"text": "", "objects": [], "relations": []}


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("utf-16-be"),
        LINES.replace("\n", "\r\n").encode(),
        LINES.replace("\n", " \n\n\t").encode(),
        LINES.strip().encode(),
        LINES.replace(" ", "\xa0").encode(),
        f"\x1b[32m{LINES}\x1b[0m".encode(),
    ],
    ids=[
        "plain",
        "byte-order mark",
        "UTF-16",
        "unmarked UTF-16",
        "CRLF",
        "blank lines",
        "no last newline",
        "nbsp",
        "colour",
    ],
)
def test_files_as_people_save_them(cli, tmp_path, data):
    path = tmp_path / "my sentences.txt"
    path.write_bytes(data)
    assert cli("parse", "--file", path, "--json") == cli("parse", *LINES.splitlines(), "--json")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "cannot be read"),
        (b"\n \n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        (b"a dog\n\n" + b"dog " * 2000, "line 3 has 7,999 characters"),
    ],
    ids=["missing", "empty", "binary", "long line"],
)
def test_a_bad_file_is_refused_before_any_output(cli, tmp_path, data, message):
    path = tmp_path / "lines.txt"
    if data is not None:
        path.write_bytes(data)
    outcome = cli("parse", "--file", path)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert str(path) in outcome.err
    assert message in outcome.err


def test_a_drawing_survives_an_ascii_pipe(cli, monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr("sys.stdout", pipe)
    assert cli("parse", "a café").status == 0
    assert rb"`-- caf\xe9" in pipe.buffer.getvalue()


def test_a_paragraph_is_one_graph(cli, tmp_path):
    (tmp_path / "texts.txt").write_text("A dog runs on a beach. It is wet." + " ..." * 1500)
    graph = json.loads(cli("parse", "--paragraph", "--file", tmp_path / "texts.txt", "--json").out)
    assert graph["objects"][0] == {
        "label": "dog",
        "text": "dog",
        "attributes": ["wet"],
        "span": [1, 2],
        "spans": [[1, 2], [6, 7]],
    }
    assert [item["label"] for item in graph["objects"]] == ["dog", "beach"]


def test_the_other_backend_takes_no_paragraph(cli):
    outcome = cli("parse", "--paragraph", "--backend", "sng", "A dog runs.")
    assert outcome.status == 2 and "single sentences" in outcome.err


def test_positions(cli):
    graph = json.loads(cli("parse", "a wet dog sits on a mat", "--positions").out)
    assert (graph["objects"][0]["attribute_positions"], graph["relations"][0]["position"]) == ([1], 3)


def test_nothing_to_parse(cli):
    outcome = cli("parse")
    assert outcome.status == 2
    assert "--file" in outcome.err
