"""A column that could be the text, the file or the times is read, or the file is refused."""

import csv
import json

import pytest

from rgl.captions import read_caption_records
from rgl.core.errors import InputError

SAID = "A fox trots by."


@pytest.fixture(params=["csv", "json"])
def read(request, tmp_path):
    def run(row):
        path = tmp_path / f"a.{request.param}"
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([row, row.values()]) if request.param == "csv" else json.dump([row], file)
        [record] = read_caption_records(path)
        return record

    return run


@pytest.mark.parametrize(
    "name", ["generated_caption", "pred", "Model Output", "hypothesis", "narration", "blip2Caption"]
)
def test_text_by_other_names(read, name):
    asides = {"prompt": "Say what you see.", "answer_id": "x1", "caption_length": 4, "Notes": "Seen by a friend."}
    assert read({"file": "a.jpg", name: SAID} | asides).texts == (SAID,)


@pytest.mark.parametrize(
    "names",
    [
        {"img_name": "5.jpg"},
        {"ImagePath": "5.jpg"},
        {"fname": "5.jpg"},
        {"source": "5.jpg"},
        {"name": "5.jpg"},
        {"filepath": "shots", "filename": "5.jpg"},
        {"image": "5.jpg", "mask": "5_mask.png", "url": "https://example.com/9.jpg"},
        {"picture": "5"},
        {"photo_id": "5"},
        {"name": "5"},
        {"stem": "5"},
    ],
)
def test_a_row_number_does_not_pick_the_photo(read, names):
    assert read({"id": 1, **names, "caption": SAID}).media in ("5.jpg", "5")


def test_a_folder_column_is_part_of_the_name(read):
    assert read({"folder": "train", "file": "5.jpg", "caption": SAID}).media == "train/5.jpg"


@pytest.mark.parametrize(
    "times",
    [
        {"start_timestamp": "00:00:03.00", "stop_timestamp": "00:00:07.50", "start_frame": 90, "stop_frame": 225},
        {"t_start": 3, "t_end": 7.5},
        {"onset": 3, "offset": 7.5},
        {"Time In": 3, "Time Out": 7.5},
        {"segmentBegin": 3, "segmentFinish": 7.5},
        {"startsec": 3, "endsec": 7.5},
        {"segment": [3, 7.5]},
        {"timestamps": [3, 7.5]},
        {"relevant_windows": [[3, 7.5]]},
        {"time": "0:03 - 0:07.5"},
        {"range": "3 7.5"},
        {"span": "3.0,7.5"},
    ],
)
def test_times_by_other_names(read, times):
    record = read({"video": "a.mp4", **times, "caption": SAID})
    assert (record.start, record.end) == (3, 7.5)


@pytest.mark.parametrize(
    "row",
    [
        {"video_id": "video7", "start time": 61.5, "end time": 75, "url": "https://example.com/x", "category": 2},
        {"file": "abc_10_20.mp4", "start": 10, "end": 20},
        {"file": "a.mp4", "timestamp": "2024-05-01T10:00:00", "duration": "0:12", "size": [480, 640], "segment": 2},
        {"file": "a.jpg", "time": 0.4, "gender": "f"},
        {"file": "a.jpg", "a": 3, "b": 7},
        {"file": "a.mp4", "height": 480, "width": 640, "precision": 0.4, "recall": 0.6},
        {"file": "a.mp4", "label": "playing bass guitar", "system": "You are a helpful assistant."},
    ],
)
def test_what_is_not_the_time_of_a_caption(read, row):
    record = read(row | {"caption": SAID})
    assert (record.start, record.end, record.texts) == (None, None, (SAID,))


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"prediction": "x"}, "'caption' and 'prediction'"),
        ({"prediction": ""}, "'caption' and 'prediction'"),
        ({"gt_sentence": "Foxes."}, "'caption' and 'gt_sentence'"),
        ({"llava": "A cat sits there."}, "'caption' and 'llava'"),
        ({"system_output": "Cats."}, "'caption' and 'system_output'"),
        ({"model_a": "a cat on a sofa"}, "'caption' and 'model_a'"),
        ({"label": "A cat sits."}, "'caption' and 'label'"),
        ({"s": 3, "e": 7}, "'s' and 'e'"),
        ({"Anfang": 0, "Ende": 2.5}, "'Anfang' and 'Ende'"),
        ({"edited": "b.mp4"}, "'file' and 'edited'"),
        ({"start_ms": 0, "end_ms": 900}, "'start_ms' and 'end_ms'"),
        ({"t0": 0, "t1": 2}, "'t0' and 't1'"),
        ({"timestamp": 4.5}, "'timestamp'"),
        ({"desde": "0:03", "hasta": "0:07"}, "'desde' and 'hasta'"),
        ({"when": [3, 7]}, "'when'"),
        ({"start": 1, "end": 2, "clip_start": 30, "clip_end": 40}, "'start' and 'clip_start'"),
    ],
)
def test_columns_in_doubt_are_named(read, more, named):
    with pytest.raises(InputError, match=named):
        read({"file": "a.mp4", "caption": SAID} | more)


def test_numbers_that_fall_on_some_row_are_no_times():
    rows = [{"file": "a.mp4", "bleu": bleu, "cider": 20, "caption": SAID} for bleu in (10, 30)]
    assert [record.end for record in read_caption_records(rows)] == [None, None]


@pytest.mark.parametrize(
    "value",
    [
        [{"file": "a.jpg", "caption": SAID, "output": {"text": "A cat sits."}}],
        {"a": {"timestamps": [[0, 2]], "sentences": [SAID], "output of blip": ["A cat sits."]}},
    ],
)
def test_nested_text_beside_the_captions_is_named(value):
    with pytest.raises(InputError, match=r"has both .* and 'output"):
        read_caption_records(value)


@pytest.mark.parametrize(
    "value",
    [
        [{"id": 1, "meta": {"file": "5.jpg"}, "caption": SAID}],
        {"images": [{"id": 1, "filename": "5.jpg"}], "annotations": [{"image_id": 1, "caption": SAID}]},
    ],
)
def test_a_nested_file_picks_the_photo(value):
    assert [record.media for record in read_caption_records(value)] == ["5.jpg"]


@pytest.mark.parametrize(
    "cell",
    [
        "['One.', \"A fox's.\"]",
        "[['One.'], [\"A fox's.\"], None]",
        "array(['One.', \"A fox's.\"], dtype='<U8')",
        "[np.str_('One.'), np.str_(\"A fox's.\")]",
        "[u'One.', u\"A fox's.\"]",
        'c("One.", "A fox\'s.")',
        "[{'generated_text': 'One.'}, {'generated_text': \"A fox's.\"}]",
    ],
)
def test_a_list_in_a_cell_is_several_captions(read, cell):
    assert read({"file": "a.jpg", "caption": cell}).texts == ("One.", "A fox's.")


def test_a_terminals_colours_are_no_text(read):
    assert read({"file": "a.jpg", "caption": f"\x1b[32m{SAID}\x1b[0m"}).texts == (SAID,)


@pytest.mark.parametrize("cell", ["[Music]", "[S]", '("Stop")', 'A sign ("Stop")', '[{"box": [1, 2]}]', "dog(s)"])
def test_other_brackets_are_text(read, cell):
    assert read({"file": "a.jpg", "caption": cell}).texts == (cell,)


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.csv", 'file,caption\nimg1,"Open\nimg2, A cat\nimg3,shut"\n', "line 2: the sentence runs on"),
        ("a.csv", 'file,caption\na.jpg,"[A dog., A cat.]"\n', "begins as a list"),
        ("a.txt", "a.mp4 0.0 6.9 A fox trots.\n", "more than an id and a caption"),
    ],
)
def test_what_would_be_folded_into_a_caption_is_refused(tmp_path, name, text, problem):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=problem):
        read_caption_records(tmp_path / name)


EVENTS = [{"segment": [0, 2], "sentence": "One."}, {"segment": [2, 4], "sentence": "Two."}]


@pytest.mark.parametrize(
    "value",
    [
        {"database": {"a": {"duration": 4, "annotations": EVENTS}}},
        {"video": "a", "annotations": EVENTS},
        [{"video": "a", "captions": EVENTS}],
        [{"video": "a", "segments": [[0, 2], [2, 4]], "captions": ["One.", "Two."]}],
    ],
)
def test_nested_segments_keep_their_times(value):
    records = read_caption_records(value)
    assert [(r.media, r.start, r.end, *r.texts) for r in records] == [("a", 0, 2, "One."), ("a", 2, 4, "Two.")]


@pytest.mark.parametrize(
    "value",
    [
        {
            "id": 3,
            "image": "a.jpg",
            "conversations": [{"from": "human", "value": "Say."}, {"from": "gpt", "value": SAID}],
        },
        {"id": 3, "conversations": [{"from": "user", "value": "<img>a.jpg</img>"}, {"from": "gpt", "value": SAID}]},
        {
            "messages": [
                {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.jpg"}}]},
                {"role": "assistant", "content": SAID},
            ]
        },
        {
            "images": ["a.jpg"],
            "messages": [{"role": "user", "content": "<image>"}, {"role": "assistant", "content": SAID}],
        },
        {
            "messages": [
                {"role": "user", "content": [{"type": "image", "image": "a.jpg"}, {"type": "text", "text": "Say."}]},
                {"role": "assistant", "content": [{"type": "text", "text": SAID}]},
            ]
        },
    ],
)
def test_the_answer_of_a_conversation_is_its_caption(value):
    assert [(record.media, *record.texts) for record in read_caption_records([value])] == [("a.jpg", SAID)]
