import json
import subprocess
import sys
from pathlib import Path

import pytest

SEGMENT = {"tokens": ["dog"], "process_idx": [[0]], "process_clss": [["dog"]], "frame_ind": [0]}
VIDEO = {"segments": {"0": {**SEGMENT, "process_bnd_box": [[0, 0, 9, 9]]}}}
FILES = {
    "good.json": {1: "a dog runs", 2: "a cat sits"},
    "poor.json": {1: "a cat runs", 2: "a cat sits"},
    "true.json": {1: ["a dog runs"], 2: ["a cat sits"]},
    "dense.json": {"results": {"v": [{"sentence": "a dog runs", "timestamp": [0, 5]}]}},
    "timelines.json": {"v": {"sentences": ["A dog runs."], "timestamps": [[0, 5]]}},
    "boxes.json": {"annotations": {"v": VIDEO, "w": VIDEO}},
    "found.json": {
        "eval_mode": "GT",
        "results": {"v": {"0": {"idx_in_sent": [0], "bbox_for_all_frames": [[[0, 0, 9, 9]]]}}},
    },
    "splits.json": {"validation": ["v"], "training": ["w"]},
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rgl.metrics.coco_extra._installed", lambda: None)
    for name, value in FILES.items():
        Path(name).write_text(json.dumps(value))
    Path("synonyms.txt").write_text("dog\ncat\n")


@pytest.fixture
def rgl(cli):
    return lambda line: cli(*line.split())


def test_captions_with_chair_and_intervals(rgl):
    result = rgl("score captions poor.json --references true.json --synonyms synonyms.txt --intervals --json")
    scores = json.loads(result.out)
    assert scores["CHAIR_s_low"] < scores["CHAIR_s"] == 50 < scores["CHAIR_s_high"]
    assert "METEOR" not in scores
    assert result.err.count("rgl-scenegraph[coco]") == 1


def test_each_item_with_the_objects_counted_against_it(rgl):
    Path("poor.json").write_text(json.dumps({1: "Two kittens run", 2: "a cat sits"}))
    result = rgl("score captions poor.json --references true.json --chair --per-item new/items.jsonl --json")
    first, second = map(json.loads, Path("new/items.jsonl").read_text().splitlines())
    assert list(first) == ["id", *json.loads(result.out), "hallucinated", "hallucinated_words"]
    assert (first["id"], first["CHAIR_s"], first["ROUGE-L"]) == ("1", 100, 0)
    assert (first["hallucinated"], first["hallucinated_words"]) == (["cat"], ["kittens"])
    assert (second["id"], second["hallucinated"], second["ROUGE-L"]) == ("2", [], 100)


def test_annotated_objects_use_the_default_list(rgl):
    Path("objects.json").write_text(json.dumps({1: ["cat"]}))
    scores = json.loads(rgl("score captions poor.json --references true.json --objects objects.json --json").out)
    assert (scores["CHAIR_s"], scores["Recall_o"]) == pytest.approx((0, 200 / 3))


def test_refused_overlap_is_scored_on_request(rgl, monkeypatch):
    monkeypatch.setattr("rgl.metrics.segments._MOST_EXTRA_PAIRS", 0)
    Path("many.json").write_text(json.dumps({"v": FILES["dense.json"]["results"]["v"] * 3}))
    line = "score dense many.json --references timelines.json --json"
    assert "--allow-overlap" in rgl(line).err
    assert json.loads(rgl(f"{line} --allow-overlap").out)["ROUGE-L"] == 100


@pytest.mark.parametrize("protocol", ["dense", "paragraphs"])
def test_videos_print_a_table_and_explain_a_zero(rgl, protocol):
    result = rgl(f"score {protocol} dense.json --references timelines.json --no-coco")
    assert ["ROUGE-L", "100.00"] in [line.split() for line in result.out.splitlines()]
    assert result.err.startswith("warning: CIDEr is 0")


def test_grounding_of_a_split_by_class(rgl):
    result = rgl("score grounding found.json --references boxes.json --json")
    assert json.loads(result.out) == {"accuracy": 50}
    assert "found.json: no prediction for 1 of the 2" in result.err
    result = rgl("score grounding found.json --references boxes.json --split-file splits.json --by-class --json")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert rows == [{"accuracy": 100}, {"class": "dog", "annotated": 1, "accuracy": 100}]


def test_a_class_name_cannot_act_on_the_terminal(rgl):
    Path("boxes.json").write_text(json.dumps(FILES["boxes.json"]).replace('[["dog"]]', r'[["d\u001b[2jo\ng"]]'))
    result = rgl("score grounding found.json --references boxes.json --by-class")
    assert result.out.splitlines()[-1].split() == [r"d\x1b[2jo\ng", "2", "50.00"]


def test_compare(rgl):
    result = rgl("compare captions poor.json good.json --references true.json --resamples 50 --json")
    rows = {row["metric"]: row for row in map(json.loads, result.out.splitlines())}
    assert rows["BLEU-1"]["difference"] == pytest.approx(100 / 6)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("captions absent.json --references true.json", "absent.json: cannot be read"),
        ("captions dense.json --references true.json", "dense.json, at results"),
        ("paragraphs dense.json --references true.json", "dense.json: shares no id with true.json"),
        ("captions good.json --references true.json --coco", "[coco]"),
        ("captions good.json --references true.json --lemmas good.json", "--lemmas does not apply"),
        ("captions good.json --references true.json --java-meteor", "[coco]"),
        ("captions good.json --references true.json --java-meteor --no-coco", "give only one"),
        ("captions good.json --references true.json --graph --device nowhere", "no device is called 'nowhere'"),
        ("dense dense.json --references timelines.json --chair", "--chair does not apply"),
        ("grounding found.json --references boxes.json --per-item items.jsonl", "--per-item does not apply"),
        ("captions absent.json --references true.json --per-item good.json/items.jsonl", "good.json is a file"),
        ("captions absent.json --references true.json --per-item .", "is a folder"),
        ("captions good.json --references true.json --per-item ./true.json", "is the input"),
        ("dense dense.json --references timelines.json --references timelines.json", "one file twice"),
        ("grounding found.json --references boxes.json --split-file splits.json --split val", "only validation"),
    ],
)
def test_a_mistake_is_one_line(rgl, line, message):
    result = rgl(f"score {line}")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


def test_scoring_does_not_import_torch():
    code = """
import sys
from rgl.cli import app
captions = "captions good.json --references true.json --no-coco --chair"
for line in (captions, "grounding found.json --references boxes.json"):
    app(["score", *line.split()], standalone_mode=False)
sys.exit("torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, "accuracy" in done.stdout) == (0, True), done.stderr
