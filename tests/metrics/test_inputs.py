import json
import zipfile

import pytest

from rgl.core.errors import InputError
from rgl.metrics import ScoreWarning, score_captions, score_dense, score_paragraphs, write_dense_submission

SAID = {1: "a café by a river", 2: "two dogs"}
TRUE = {1: ["a café near a river", "a shop"], 2: ["two small dogs"]}
RECORDS = [{"image_id": key, "caption": sentence} for key, sentence in SAID.items()]
DENSE = {"results": {"v": [{"sentence": "a dog", "timestamp": [0, 1]}, {"sentence": "a cat", "timestamp": [1, 2]}]}}
TIMELINES = {"v": {"sentences": ["a dog", "one cat"], "timestamps": [[0, 1], [1, 2]]}}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (json.dumps(RECORDS, ensure_ascii=False), "utf-8-sig"),
        (json.dumps(RECORDS, ensure_ascii=False), "utf-16"),
        (json.dumps(RECORDS, ensure_ascii=False), "utf-16-le"),
        ("\r\n\r\n".join(map(json.dumps, RECORDS)), "utf-8"),
        ("\n".join(json.dumps({key: [sentence]}) for key, sentence in SAID.items()), "utf-8"),
        (json.dumps([{**record, "image_id": float(record["image_id"])} for record in RECORDS]), "utf-8"),
        (json.dumps({"annotations": RECORDS}), "utf-8"),
        (json.dumps({key: f"\x1b[32m{sentence}\x1b[0m" for key, sentence in SAID.items()}), "utf-8"),
        (json.dumps(RECORDS, ensure_ascii=False).replace("é", "e\u0301"), "utf-8"),
    ],
)
def test_ordinary_files_score_alike(tmp_path, text, encoding):
    path = tmp_path / "my results.json"
    path.write_bytes(text.encode(encoding))
    assert score_captions(path, TRUE) == score_captions(SAID, TRUE)


def test_reference_files_are_joined(tmp_path):
    paths = [tmp_path / "a.json", tmp_path / "b.json"]
    paths[0].write_text(json.dumps({key: sentences[0] for key, sentences in TRUE.items()}))
    paths[1].write_text(json.dumps({"annotations": [{"image_id": "1", "caption": "a shop"}]}))
    assert score_captions(SAID, paths) == score_captions(SAID, TRUE)


@pytest.mark.parametrize(
    ("score", "said", "true", "message"),
    [
        (score_captions, {"x": "a"}, TRUE, "shares no id"),
        (score_captions, [], TRUE, "nothing to score"),
        (score_captions, TRUE, SAID, "has 2 captions"),
        (score_captions, {1: "a", "1": "b"}, TRUE, "twice"),
        (score_captions, {1: None}, TRUE, "at 1: should be text"),
        (score_captions, [{"caption": "a"}], TRUE, "at 0: needs"),
        (score_captions, {1: "a" * 5001}, TRUE, "5000 characters"),
        (score_captions, DENSE, TRUE, "captions are"),
        (score_captions, SAID, TIMELINES, "the references, at v"),
        (score_dense, RECORDS, TIMELINES, "dense predictions are"),
        (score_dense, DENSE, [{"v": "a paragraph"}], "dense references are"),
        (score_dense, DENSE, {"v": {"sentences": [], "timestamps": [[0, 1]]}}, "1 timestamps for 0 sentences"),
        (score_dense, {"v": [{"sentence": "a", "timestamp": [0, float("nan")]}]}, TIMELINES, "v/0/timestamp/1"),
        (score_paragraphs, {"v": 7}, TIMELINES, "at v: should be text; captions are read from"),
    ],
)
def test_bad_input_is_refused_with_its_place(score, said, true, message):
    with pytest.raises(InputError, match=message):
        score(said, true)


def test_ids_on_one_side_are_counted():
    with pytest.warns(ScoreWarning) as caught:
        scores = score_captions(SAID | {8: "x", 9: "y"}, TRUE | {3: ["z"]})
    assert scores == score_captions(SAID, TRUE)
    assert "no prediction for 1 of the 3" in str(caught[0].message)
    assert "no reference for 2 of the 4" in str(caught[1].message)


def test_blank_references_are_left_out_and_counted():
    with pytest.warns(ScoreWarning, match="1 blank references"):
        assert score_captions(SAID, {**TRUE, 2: [*TRUE[2], " "]}) == score_captions(SAID, TRUE)


def test_dense_submission_has_the_official_fields(tmp_path):
    write_dense_submission(tmp_path / "dense.json", DENSE)
    written = json.loads((tmp_path / "dense.json").read_text())
    assert written.keys() == {"version", "results", "external_data"}
    assert written["results"] == DENSE["results"]


def test_a_zip_must_be_whole_and_hold_one_file(tmp_path):
    path = tmp_path / "two.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.json", "{}")
        archive.writestr("b.json", "{}")
    with pytest.raises(InputError, match="one JSON file"):
        score_dense(path, TIMELINES)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="cannot be unzipped"):
        score_dense(path, TIMELINES)
