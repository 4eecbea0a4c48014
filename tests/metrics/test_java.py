import sys

import pytest

from rgl.core.errors import InputError
from rgl.metrics import ScoreWarning, coco_extra, java, score_captions, score_paragraphs

ITEMS = [
    ("a dog runs home", "a dog runs home"),
    ("the dogs ran to a big\nhouse ||| fast", "a dog runs\r\nto the large house", "two ||| dogs"),
    ("", "a café"),
    ("a café is open", "an open café"),
]


@pytest.fixture
def fake_java(tmp_path, monkeypatch):
    """Put a Python script in Java's place, beside empty files in the place of SPICE's parser."""
    (tmp_path / "spice/lib").mkdir(parents=True)
    for name in ("stanford-corenlp-3.6.0.jar", "stanford-corenlp-3.6.0-models.jar"):
        (tmp_path / "spice/lib" / name).touch()
    monkeypatch.setattr(coco_extra, "_installed", lambda: tmp_path)

    def install(code):
        script = tmp_path / "java"
        script.write_text(f"#!{sys.executable}\nimport json, sys, time\n{code}\n")
        script.chmod(0o755)
        monkeypatch.setattr(java, "_java", lambda: str(script))

    return install


def test_a_missing_extra_or_java_says_how_to_get_it(monkeypatch, tmp_path):
    said, true = {1: "a", 2: "b"}, {1: ["a"], 2: ["b"]}
    monkeypatch.setattr(coco_extra, "_installed", lambda: None)
    with pytest.raises(InputError, match=r"pip install 'rgl-scenegraph\[coco\]'"):
        score_captions(said, true, coco=True)
    monkeypatch.setattr(coco_extra, "_installed", lambda: tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(InputError, match="needs Java: install it"):
        score_captions(said, true, coco=True, java_meteor=True)
    with pytest.raises(InputError, match="needs coco=True"):
        score_captions(said, true, java_meteor=True)


def test_meteor_comes_from_java_on_request(fake_java):
    fake_java("for line in sys.stdin: print(4, 4, 0, 0, 2, 2, *[0] * 14, 2, 2, 2)")
    scores = score_paragraphs({1: "a", 2: "b"}, {1: "a", 2: "b"}, coco=True, java_meteor=True)
    assert scores["METEOR"] == pytest.approx(100 * 0.5 * (1 - 0.6))


def test_a_hang_is_stopped(fake_java, monkeypatch):
    fake_java("time.sleep(600)")
    monkeypatch.setenv("RGL_JAVA_TIMEOUT", "0.2")
    with pytest.raises(TimeoutError, match="RGL_JAVA_TIMEOUT"):
        java.meteor_statistics(ITEMS)


@pytest.mark.parametrize(
    ("code", "message"), [("sys.exit('OutOfMemoryError: heap\\n at x')", "OutOfMemory"), ("print('1 2')", "1 of 4")]
)
def test_a_crash_or_a_short_answer_is_no_score(fake_java, code, message):
    fake_java(code)
    with pytest.raises(ChildProcessError, match=message):
        java.meteor_statistics(ITEMS)


SPICE = """
if "--list-modules" in sys.argv:
    print(MODULES) if MODULES else sys.exit(1)
    sys.exit()
assert any(NEEDED in argument for argument in sys.argv)
assert any("add-opens" in argument for argument in sys.argv) == bool(MODULES)
given, answer = [argument for argument in sys.argv if argument.endswith(".json")]
rows = [{**row, "scores": {"All": {"f": len(row["test"]) / 10 or None}}} for row in json.load(open(given))]
open(answer, "w").write(json.dumps(rows[::-1]))
"""


@pytest.mark.parametrize(
    ("modules", "needed"), [("", "-out"), ("jdk.scripting.nashorn@11", "-out"), ("jdk.compiler@17", "RunSpice.java")]
)
def test_spice_is_started_as_each_java_needs(fake_java, modules, needed):
    fake_java(f"MODULES, NEEDED = {modules!r}, {needed!r}{SPICE}")
    assert java.spice([("dog", "a"), ("", "a"), ("dog", "a"), ("a", "b")]) == [0.3, 0, 0.3, 0.1]


def test_spice_is_left_out_with_its_reason(fake_java, tmp_path):
    fake_java("print('java.base@17')")
    with pytest.warns(ScoreWarning, match="needs a JDK"):
        assert java.spice(ITEMS) is None
    (tmp_path / "spice/lib/stanford-corenlp-3.6.0-models.jar").unlink()
    with pytest.warns(ScoreWarning, match="get_stanford_models"):
        assert java.spice(ITEMS) is None
