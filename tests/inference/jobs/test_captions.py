import json
import os
from itertools import islice

import pytest
from PIL import Image

from rgl import InputError
from rgl.cli.text import check_lines, summary_lines
from rgl.inference import CheckedCaption, CheckedClaim, CheckResult, check_captions, summarize_checks
from rgl.inference.jobs import captions as job
from tests.fake_checker import FakeChecker, write_photos
from tests.numbered_videos import write_numbered

ROWS = [("dog.png", "A dog."), ("cup.png", "A red cat."), ("cat.png", "A cat."), ("dog.png", "A red cat and a dog.")]


@pytest.fixture
def checker(monkeypatch, tmp_path):
    monkeypatch.setattr(job, "_load_checker", lambda *settings: fake)
    monkeypatch.setattr(job, "user_cache_path", lambda _: tmp_path / "user cache")
    return (fake := FakeChecker())


@pytest.fixture
def media(tmp_path):
    return write_photos(tmp_path / "media", "dog.png", "cup.png", "cat.png")


@pytest.fixture
def save(tmp_path):
    def write(rows=ROWS):
        path = tmp_path / "captions.json"
        path.write_text(json.dumps([{"file": file, "caption": caption} for file, caption in rows]))
        return path

    return write


def test_results_stream_in_order_and_each_file_is_encoded_once(checker, media, save):
    results = check_captions(save(), media)
    assert (next(results).caption, checker.checked) == ("A dog.", ["A dog."])
    assert [(result.file, result.caption) for result in results] == ROWS[1:]
    assert checker.watched == [("dog.png", None), ("cup.png", None), ("cat.png", None)]


def test_missing_and_ambiguous_files_are_named_first_and_lose_no_other(checker, media, save, capsys):
    write_photos(media, "a/cup 2.png", "b/cup 2.png", "a/007.png", "b/07.png")
    (media / "torn.png").write_bytes(b"not a picture")
    rows = [("torn", "A dog."), ("cup 2", "A cup."), ("7", "A cat."), ("gone", "A cat."), ("dog", "It is refused.")]
    results = check_captions(save([*rows, ("torn", ""), ("dog", "A dog.")]), media)
    early = capsys.readouterr().err.splitlines()
    *failed, last = results
    assert [f"rgl: {result.error}" for result in failed[1:4]] == early and len(
        capsys.readouterr().err.splitlines()
    ) == 2
    causes = ["torn.png", "cup 2: could be", "7: could be", "gone: there is no such photo", "too long", "torn.png"]
    assert all(cause in result.error and result.checked is None for cause, result in zip(causes, failed, strict=True))
    assert last.checked.support == 0.9


@pytest.mark.parametrize("method", ["watch_windows", "check"])
def test_a_fault_of_the_model_stops_the_job(checker, media, save, method):
    def fail(*arguments):
        raise InputError("the model cannot be fetched")

    setattr(checker, method, fail)
    with pytest.raises(InputError, match="cannot be fetched"):
        next(check_captions(save(), media))


def test_a_timed_caption_is_checked_against_its_own_span(checker, media, tmp_path):
    clip = write_numbered(media / "dog clip.mp4", 40)
    spans = [[0, 2], [3, 9], [0, 2], [1, 1], [-1, 1], [5, 6], [3, 2]]
    dense = {"v_dog clip": [{"sentence": "A dog.", "timestamp": span} for span in spans]}
    results = list(check_captions({"results": dense | {"dog": [{"sentence": "A dog.", "timestamp": [0, 0]}]}}, media))
    assert [span for _, span in checker.watched] == [(0, 2), (3, 4), (1, 1.1), (0, 1), None]
    assert ["has no segment" in result.error for result in results] == [False] * 5 + [True, True, False]
    assert [results[1].to_dict()[key] for key in ("id", "file", "start", "end")] == ["v_dog clip", clip.name, 3, 9]
    (subtitles := tmp_path / "other name.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nA dog.\n")
    assert [result.checked.claims[0].time for result in check_captions(subtitles, clip)] == [1.5]


def test_empty_captions_keep_their_lines_and_need_no_encoding(checker, media, save):
    results = list(check_captions(save([("dog", ""), ("dog", None), ("cup", "Hello.")]), media))
    assert [(result.checked.support, result.checked.claims, result.checked.width) for result in results] == [
        (None, (), 80)
    ] * 3
    assert checker.watched == [("cup.png", None)]


def test_a_stopped_job_resumes_with_the_same_results(checker, media, save, tmp_path):
    whole = list(check_captions(save(), media))
    list(islice(check_captions(save(), media, resume=False), 2))
    [path] = (tmp_path / "user cache/checks").glob("*/*.journal")
    path.write_bytes(path.read_bytes()[:-9])  # It was killed while it saved the cup's caption.
    checker.checked.clear()
    resumed = list(check_captions(save(), media))
    assert resumed == whole and checker.checked == ["A red cat.", "A cat."]
    assert [(result.checked.graph, result.checked.claims[0].objects) for result in resumed] == [
        (result.checked.graph, (0,)) for result in whole
    ]
    assert list(check_captions(save(), media)) == whole and len(checker.checked) == 2


@pytest.mark.parametrize("change", ["caption", "file", "weights", "saved result"])
def test_only_what_is_unchanged_is_reused(checker, media, save, tmp_path, change):
    list(check_captions(captions := save(), media, cache=tmp_path / "cache"))
    checker.checked.clear()
    again = ["A cat."]
    if change == "caption":
        save([*ROWS[:2], ("cat.png", "A cup."), ROWS[3]])
        again = ["A cup."]
    elif change == "file":
        before = (media / "cat.png").stat()
        Image.new("RGB", (80, 48), "red").save(media / "cat.png")
        os.utime(media / "cat.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "weights":
        checker.fingerprint, again = "other weights", [caption for _, caption in ROWS]
    else:
        [path] = (tmp_path / "cache/checks").glob("*/*.journal")
        start, _, end = path.read_text().rpartition("0.9")
        path.write_text(f"{start}0.1{end}")
    list(check_captions(captions, media, cache=tmp_path / "cache"))
    assert sorted(checker.checked) == sorted(again)


def test_old_results_are_deleted_and_a_cache_that_cannot_be_written_stops_nothing(checker, media, tmp_path, capsys):
    list(check_captions({"dog": "A dog."}, media))
    [old] = (tmp_path / "user cache/checks").iterdir()
    list(check_captions({"cat": "A cat."}, media))
    os.utime(old / "used", (0, 0))
    list(check_captions({"cup": "A cup."}, media))
    assert not old.exists() and len(list(old.parent.iterdir())) == 2
    assert len(list(check_captions({"dog": ["A dog.", "A cat."]}, media, cache=media / "dog.png"))) == 2
    assert capsys.readouterr().err.count("cannot be resumed") == 1


def test_the_summary(checker, media, save):
    rows = [*ROWS, ("cup.png", "A cat and a cat."), ("cup.png", ""), ("gone", "A dog.")]
    assert summarize_checks(check_captions(save(rows), media)).to_dict() == {
        "captions": 6,
        "failed": 1,
        "without_claims": 1,
        "with_unsupported": 3,
        "claims": {"object": 7, "attribute": 2, "relation": 0, "count": 0, "denial": 0},
        "unsupported": {"object": 4, "attribute": 2, "relation": 0, "count": 0, "denial": 0},
        "commonest": [
            {"tuple": ["cat"], "unsupported": 3, "claimed": 4},
            {"tuple": ["cat", "red"], "unsupported": 2, "claimed": 2},
        ],
        "unjudged": 0,
        "none_judged": 0,
        "caption_share": 0.5,
        "unsupported_share": {
            "all": 6 / 9,
            "object": 4 / 7,
            "attribute": 1,
            "relation": None,
            "count": None,
            "denial": None,
        },
    }


def test_denials_and_what_is_not_judged_are_counted_and_shown_apart():
    denial = CheckedClaim("object", ("dog",), 1, 0.1, False, denied=True)
    unjudged, count = (
        CheckedClaim("object", ("Paris",), 2, None, None),
        CheckedClaim("count", ("cat", "2"), 3, 0.9, True),
    )
    mixed, named = CheckedCaption("a", "", 0.1, (denial, unjudged, count)), CheckedCaption("a", "", None, (unjudged,))
    summary = summarize_checks([mixed, named])
    assert [summary.counts(kind) for kind in (None, "object", "count", "denial")] == [(1, 2), (0, 0), (0, 1), (1, 1)]
    assert (summary.unjudged, summary.caption_share, summary.commonest) == (2, 1, ())
    assert "Claims that cannot be judged, and are in no share: 2" in summary_lines(summary)
    shown = [
        line.strip() for checked in (mixed, named) for line in check_lines(CheckResult("a", "a", "", checked=checked))
    ]
    assert shown == ["0.10  a:", "unsupported: no dog (0.10)", "not judged: Paris", "-  a:", "not judged: Paris"]


def test_the_command_prints_one_json_line_a_caption_and_nothing_else(cli, checker, media, save, tmp_path):
    done = cli(
        "check",
        save([*ROWS, ("gone", "A dog.")]),
        "--media",
        media,
        "--json",
        "--summary",
        tmp_path / "s.json",
        "--out",
        tmp_path / "job.jsonl",
    )
    assert (tmp_path / "job.jsonl").read_text() == done.out
    *lines, failed = map(json.loads, done.out.splitlines())
    assert [(line["file"], line["caption"]) for line in lines] == ROWS and done.status == 2
    dog = {"kind": "object", "tuple": ["dog"], "index": 1, "probability": 0.9, "supported": True}
    assert (lines[0]["support"], lines[0]["claims"]) == (
        0.9,
        [dog | {"box": [1, 2, 30, 40], "time": 0, "denied": False}],
    )
    assert (failed["support"], failed["claims"], failed["error"][:5]) == (None, [], "gone:")
    assert done.err.splitlines()[-1].startswith("rgl: 1 of 5 captions could not be checked, starting with gone:")
    assert "57.1%  4 of 7" in done.err and json.loads((tmp_path / "s.json").read_text())["failed"] == 1


def test_a_folder_of_captions_does_not_take_its_own_outputs_for_captions(cli, checker, media):
    (media / "dog.txt").write_text("A dog.")
    command = ("check", media, "--out", media / "checked.jsonl", "--summary", media / "summary.json")
    first, second = cli(*command), cli(*command)
    assert (second.status, second.out, checker.checked) == (0, first.out, ["A dog."])
    assert "is the input" in cli("check", media, "--summary", media / "dog.txt", "--overwrite").err


def test_the_text_says_what_is_unsupported_and_cannot_act_on_the_terminal(cli, checker, media, save, tmp_path):
    write_photos(media, "a\x1b[2J.png")
    done = cli(
        "check", save([("a\x1b[2J", "A red \x07\u202e\ncat.")]), "--media", media, "--report", tmp_path / "a.html"
    )
    assert done.status == 0 and (done.out + done.err).replace("\n", "").isprintable()
    assert done.out.splitlines()[:2] == [
        r"0.03  a\x1b[2J.png: A red \x07\u202e cat.",
        r"      unsupported: red \x07\u202e (0.03), cat (0.03)",
    ]
    assert "Unsupported claims" in done.out and "cat" in (tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("option", "name"),
    [("--report", "a.txt"), ("--summary", "captions.json"), ("--cache", "a"), ("--out", "captions.json")],
)
def test_a_bad_output_is_refused_before_the_work(cli, checker, media, save, tmp_path, option, name):
    (tmp_path / "a").touch()
    done = cli("check", save(), "--media", media, option, tmp_path / name)
    assert (done.status, done.out, checker.watched) == (2, "", []) and name in done.err
