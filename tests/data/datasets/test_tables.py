import pytest

from rgl.core.errors import InputError
from rgl.data.datasets.annotation import read_annotation
from rgl.data.datasets.repairs import Repairs

ROWS = 'my café.mp4,0,4.5,"A man sits, then waves."\nmy café.mp4,4.5,62.5,He leaves.\n'
CLEAN = "file,start,end,sentence\n" + ROWS


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return read_annotation(tmp_path / "a.csv", Repairs())

    return run


def test_a_clean_table(read):
    [video] = read(CLEAN)
    assert video.id == "my café.mp4"
    assert [(s.start, s.end, s.sentences[0].text) for s in video.segments] == [
        (0, 4.5, "A man sits, then waves."),
        (4.5, 62.5, "He leaves."),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_encodings(read, encoding):
    assert read(CLEAN.replace("\n", "\r\n"), encoding) == read(CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        "file;start;end;sentence\nmy café.mp4;0;4,5;A man sits, then waves.\nmy café.mp4;4,5;1:02,5;He leaves.",
        "Caption\tNotes\tEnd (s)\tStart Time\tVIDEO\nA man sits, then waves.\t\t4.5\t0\tmy café.mp4\n"
        "He leaves.\tcheck\t1:02.5\t4.5\tmy café.mp4",
        "Clips, second batch\n\n" + CLEAN.replace("\n", ",,\n") + ",,,\n\n# to be checked\n",
        CLEAN.replace('"', ""),
        ROWS,
        CLEAN.replace("He leaves", "He\xa0leaves") + "Total,4.5,67,\n",
        '{"file": "my café.mp4", "start": 0, "end": 4.5, "sentence": "A man sits, then waves."}\n'
        '{"file": "my café.mp4", "start": 4.5, "end": "1:02.5", "sentence": "He leaves."}',
    ],
    ids=["semicolons", "other columns", "title", "no quotes", "no header", "totals", "json lines"],
)
def test_ordinary_tables_read_like_the_clean_one(read, text):
    assert read(text) == read(CLEAN)


def test_rows_of_one_span_are_its_references(read):
    [video] = read("file,start,end,sentence,split\na.mp4,0,1,One.,Validation\na.mp4,0,1.0,Two.,val")
    assert (video.split, [sentence.text for sentence in video.segments[0].sentences]) == ("val", ["One.", "Two."])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("file,start,sentence\na.mp4,0,Hi", 'line 2: has no column "end"'),
        ("file,start (ms),end (ms),sentence\na.mp4,0,900,Hi", 'line 2: has no column "start"'),
        (CLEAN + "b.mp4,soon,2,Hi", "line 4/start: 'soon' is not a time"),
        (CLEAN + "b.mp4,0,5,4,5,Hi", "line 4: has 6 cells for 4 columns"),
        (CLEAN + 'b.mp4,0,"1,234",Hi', "line 4: 1,234 has two meanings"),
        (CLEAN + 'b.mp4,0,1,"Hi\nb.mp4,1,2,Bye', "line 4: the sentence runs on"),
        (CLEAN + ",0,1,Hi", "line 4: names no file"),
        (CLEAN + "b.mp4,0", "line 4: has 2 of the 4 columns"),
        ("file,start,end,sentence,split\na,0,1,Hi,train\na,1,2,Bye,test", "line 3: a is in both train and test"),
        ("file,start,end,sentence,split\na,0,1,Hi,trian", "line 2: 'trian' is not a split"),
        ("file,start,end,sentence\n", "holds no segment"),
        ("\n", "is empty"),
    ],
)
def test_broken_and_ambiguous_tables_are_refused(read, text, said):
    with pytest.raises(InputError, match=rf"a\.csv[,:] {said}"):
        read(text)
