"""Every layout, through every command that reads captions."""

import json
import zipfile

import pytest
from PIL import Image

from rgl.captions import read_caption_records
from rgl.data.datasets.annotation import read_videos
from rgl.data.datasets.captions import read_captions
from rgl.metrics import score_captions, score_dense, score_paragraphs
from rgl.metrics.text_inputs import read_caption_predictions, read_caption_references, read_events

TRUE = {
    7: ['A "wet" dog runs, and barks.', "A puppy is in the park."],
    3: ["Two cats sleep on a sofa.", "A café owner's cats rest."],
}
FILES = {7: "my dog.jpg", 3: "cats.jpg"}
SPLITS = {7: "train", 3: "val"}
PAIRS = [(key, text) for key, texts in TRUE.items() for text in texts]


def lines(values):
    return "\n".join(map(json.dumps, values))


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


def karpathy(names):
    images = [
        {"filepath": "val2014", "filename": FILES[key], "split": {7: "restval", 3: "val"}[key], **names(key)}
        | {"sentences": [{"raw": text, "tokens": text.lower().split(), "imgid": 0} for text in texts]}
        for key, texts in TRUE.items()
    ]
    return json.dumps({"images": images, "dataset": "coco"})


COCO = {
    "info": {"description": "A test"},
    "images": [{"id": key, "file_name": name} for key, name in FILES.items()],
    "annotations": [{"id": row, "image_id": key, "caption": text} for row, (key, text) in enumerate(PAIRS)],
}
MSR_VTT = {
    "videos": [
        {"id": 0, "video_id": "my dog", "start time": 60.0, "end time": 70.0, "split": "train"},
        {"id": 1, "video_id": "cats", "start time": 5.0, "end time": 20.0, "split": "validate"},
    ],
    "sentences": [{"sen_id": 0, "video_id": FILES[key][:-4], "caption": text} for key, text in PAIRS],
}
NUMBERS, NAMES, STEMS = ["7", "3"], list(FILES.values()), ["my dog", "cats"]
# Each file's text, its ids, and whether it gives splits.
LAYOUTS = {
    "coco.json": (json.dumps(COCO), NUMBERS, False),
    "karpathy-coco.json": (karpathy(lambda key: {"imgid": 0, "cocoid": key}), NUMBERS, True),
    "karpathy-flickr.json": (karpathy(lambda key: {"imgid": key}), NUMBERS, True),
    "msr-vtt.json": (json.dumps(MSR_VTT), STEMS, True),
    "vatex.json": (
        json.dumps([{"videoID": FILES[k][:-4], "enCap": TRUE[k], "chCap": ["狗"]} for k in TRUE]),
        STEMS,
        False,
    ),
    "by-id.json": (json.dumps({FILES[key]: TRUE[key] for key in TRUE}), NAMES, False),
    "records.txt": (lines({"id": 0, "file": FILES[key], "caption": text} for key, text in PAIRS), NAMES, False),
    "flickr.token": ("".join(f"{FILES[k]}#{row % 2}\t{text}\n" for row, (k, text) in enumerate(PAIRS)), NAMES, False),
    "no-header.csv": ("".join(f"{FILES[key]},{quoted(text)}\n" for key, text in PAIRS), NAMES, False),
    "captions.txt": ("image,caption\n" + "".join(f"{FILES[key]},{text}\n" for key, text in PAIRS), NAMES, False),
    "results.csv": (
        "image_name| comment_number| comment\n" + "".join(f"{FILES[key]}| 0| {text}\n" for key, text in PAIRS),
        NAMES,
        False,
    ),
    "wide.tsv": (
        "file\tcaption 1\tcaption 2\tcaption 3\tsplit\n"
        + "".join(f"{FILES[key]}\t{first}\t{second}\t\t{SPLITS[key]}\n" for key, (first, second) in TRUE.items()),
        NAMES,
        True,
    ),
}


def texts_of(video):
    return [sentence.text for segment in video.segments for sentence in segment.sentences]


@pytest.mark.filterwarnings("ignore:.*joined again")
@pytest.mark.parametrize("name", LAYOUTS)
def test_what_one_command_takes_all_take(tmp_path, name):
    text, ids, has_splits = LAYOUTS[name]
    (path := tmp_path / name).write_text(text, encoding="utf-8")
    assert read_caption_references(path) == dict(zip(ids, TRUE.values(), strict=True))
    assert sorted(map(texts_of, read_captions(path).videos)) == sorted(TRUE.values())

    for file in FILES.values():
        Image.new("RGB", (8, 8)).save(tmp_path / file)
    videos = read_videos(tmp_path, split="test").videos
    assert [(video.path.name, len(video.segments), texts_of(video)) for video in videos] == [
        (FILES[key], 1, TRUE[key]) for key in TRUE
    ]
    assert [video.split for video in videos] == (["train", "val"] if has_splits else ["test", "test"])


@pytest.mark.filterwarnings("ignore:.*joined again")
@pytest.mark.parametrize(
    "text",
    [
        lines({"question_id": 0, "image_id": key, "prompt": "Describe.", "text": TRUE[key][0]} for key in TRUE),
        lines({"question_id": key, "question": "Describe.", "answer": TRUE[key][0]} for key in TRUE),
        json.dumps({"overall": {"CIDEr": 1}, "imgToEval": {k: {"caption": TRUE[k][0], "CIDEr": 1} for k in TRUE}}),
        json.dumps({key: [{"image_id": key, "caption": TRUE[key][0]}] for key in TRUE}),
        lines({"file": str(k), "segments": [{"start": 0, "end": 4, "sentence": TRUE[k][0]}]} for k in TRUE),
        "".join(f"{key},{TRUE[key][0]}\n" for key in TRUE),
        "".join(f"{key}. {TRUE[key][0]}\n" for key in TRUE),
        "image_id,prediction\n" + "".join(f"{key}.0,{quoted(TRUE[key][0])}\n" for key in TRUE),
        f"```json\n{json.dumps({key: TRUE[key][0] for key in TRUE})}\n```\n",
    ],
    ids=["text", "answer", "imgToEval", "toolkit", "describe", "numbered", "list", "pandas", "fence"],
)
def test_predictions(tmp_path, text):
    (path := tmp_path / "predictions").write_text(text)
    assert read_caption_predictions(path) == {"7": TRUE[7][0], "3": TRUE[3][0]}


def test_records_keep_the_order_of_the_input_and_its_repeats(tmp_path):
    rows = [("b.jpg", "One."), ("a.jpg", "Two."), ("b.jpg", "Three."), ("b.jpg", "One.")]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.json", json.dumps([{"file": file, "caption": text} for file, text in rows]))
    assert [(record.media, *record.texts) for record in read_caption_records(tmp_path / "a.zip")] == rows


@pytest.mark.parametrize("predicted", [NUMBERS, NAMES, STEMS, [f"photos/{name}" for name in NAMES]])
def test_references_take_the_names_that_predictions_use(predicted):
    assert read_caption_references(COCO, predicted) == dict(zip(predicted, TRUE.values(), strict=True))


def test_namesakes_are_not_taken_for_one_another():
    assert list(read_caption_references({"a/1.jpg": "A dog.", "b/1.jpg": "A cat."}, ["1"])) == ["a/1.jpg", "b/1.jpg"]


def test_a_split_file_may_list_ids_or_files(tmp_path):
    (tmp_path / "coco.json").write_text(json.dumps(COCO))
    for text in ('{"train": [7], "val": [3]}', LAYOUTS["karpathy-coco.json"][0]):
        (tmp_path / "split.json").write_text(text)
        videos = read_captions(tmp_path / "coco.json", split_file=tmp_path / "split.json").videos
        assert [(video.id, video.split) for video in videos] == [("my dog.jpg", "train"), ("cats.jpg", "val")]


SPANS, SAID = [(0.5, 2.0), (2.0, 62.25)], ["A man opens the gate & waves.", "He leads a pony into the yard."]
TIMED = {
    "clip.srt": "\n1\n00:00:00,500 --> 00:00:02,000\n{\\an8}A man opens the <i>gate</i> & waves.\n \n"
    "2 \n00:00:02,000 --> 00:01:02,250\nHe leads a pony\ninto the yard.",
    "clip.en.vtt": "WEBVTT - a title\n\nNOTE checked\n\nfirst\n00:00.500 --> 00:02.000 align:start\n"
    "<v Ann>A man opens the gate &amp; waves.\n\n"
    "second\n00:00:02.000 --> 00:01:02.250\nHe leads a pony into the yard.\n",
    "table.csv": f"video,start,end,caption\nclip,0.5,2,{SAID[0]}\nclip,2,1:02.25,{SAID[1]}\n",
    "activitynet.json": json.dumps({"clip": {"duration": 70, "timestamps": SPANS, "sentences": SAID}}),
    "dense.json": json.dumps(
        {"results": {"clip": [{"timestamp": span, "sentence": text} for span, text in zip(SPANS, SAID, strict=True)]}}
    ),
    "entities.json": json.dumps(
        {"clip": {"segments": {str(key): {"timestamps": SPANS[key], "tokens": SAID[key].split()} for key in (1, 0)}}}
    ),
}


@pytest.mark.parametrize("name", TIMED)
def test_segments_with_times(tmp_path, name):
    (path := tmp_path / name).write_text(TIMED[name])
    assert read_events(path)["clip"] == list(zip(SAID, SPANS, strict=True))
    [video] = read_captions(path).videos
    assert ([(segment.start, segment.end) for segment in video.segments], texts_of(video)) == (SPANS, SAID)
    assert score_dense(path, json.loads(TIMED["activitynet.json"]))["BLEU-4"] == pytest.approx(100)
    with pytest.warns(match="CIDEr is 0"):
        assert score_paragraphs(path, {"clip": " ".join(SAID)})["BLEU-4"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("predictions", "references"),
    [
        ("plain.pred.json", "token.txt"),
        ("plain.pred.json", "notimes.txt"),
        ("ids.pred.json", "karpathy.json"),
        ("ids.pred.json", "coco.json"),
        ("clips.pred.json", "msrvtt.json"),
        ("clips.pred.json", "vatex.json"),
        ("answers.json", "ids.refs.json"),
        ("imgtoeval.json", "ids.refs.json"),
    ],
)
def test_the_shared_cases(shared, predictions, references):
    scores = score_captions(shared / "cases/scores" / predictions, shared / "cases/scores" / references)
    assert (round(scores["BLEU-4"], 2), round(scores["CIDEr"], 2)) == (100, 516.66)
