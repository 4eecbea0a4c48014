import gzip
import sys

import pytest

from rgl.core.errors import InputError
from rgl.metrics import ScoreWarning, coco_missing, java, score_captions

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
    monkeypatch.setattr(java, "_programs", lambda: tmp_path)

    def install(code):
        script = tmp_path / "java"
        script.write_text(f"#!{sys.executable}\nimport json, sys, time\n{code}\n")
        script.chmod(0o755)
        monkeypatch.setattr(java, "_java", lambda: str(script))

    return install


@pytest.mark.skipif(bool(coco_missing()), reason="needs the coco extra and Java")
def test_meteor_equals_the_programs_own_sum_under_a_german_locale(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE -Dfile.encoding=US-ASCII")
    # The real paraphrase table takes many seconds to load.
    (tmp_path / "paraphrases.gz").write_bytes(gzip.compress(b"0.5\nis open\nopen\n"))
    run, calls = java._run, []

    def small(name, arguments, text, seconds):
        arguments = [*arguments, "-a", tmp_path / "paraphrases.gz"]
        calls.append((arguments, run(name, arguments, text, seconds)))
        return calls[-1][1]

    monkeypatch.setattr(java, "_run", small)
    counts = java.meteor_statistics(ITEMS)
    arguments, answers = calls[0]
    own = run("METEOR", arguments, " ||| ".join(["EVAL", *answers.splitlines()]) + "\n", 120)
    ours = [*java.meteor(counts)["METEOR"], java.meteor(counts.sum(axis=0))["METEOR"]]
    assert ours == pytest.approx(list(map(float, own.split())))
    assert counts[:, 0].tolist() == [4, 8, 0, 4]


def test_a_missing_extra_or_java_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setattr(java, "_programs", lambda: None)
    with pytest.raises(InputError, match=r"pip install 'rgl-scenegraph\[coco\]'"):
        score_captions({1: "a", 2: "b"}, {1: ["a"], 2: ["b"]}, coco=True)
    monkeypatch.setattr(java, "_programs", lambda: tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert "need Java: install it" in coco_missing()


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
