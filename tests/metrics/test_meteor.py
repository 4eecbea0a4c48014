import gzip
import random
import shutil

import pytest

from rgl.core.errors import InputError
from rgl.metrics import ScoreWarning, coco_extra, coco_missing, java, score_captions
from rgl.metrics.meteor import tables
from rgl.metrics.meteor.normalizer import normalize
from rgl.metrics.meteor.score import meteor, meteor_statistics

needs_tables = pytest.mark.skipif(bool(coco_missing()), reason="needs the coco extra")

PARAPHRASES = [
    ("is open", "open"),
    ("a lot of", "many"),
    ("many", "a lot of"),
    ("runs to", "goes to the"),
    ("dog", "hound"),
    ("the extraordinarily large house", "café"),
    ("the extraordinarily large dog", "café"),
]
WORDS = """
    a the to of is lot many open dog dogs hound run runs ran running goes big large larger extraordinarily house houses
    home café men man added add evening even was are geese goose boxes axes handsful
"""
MARKS = [*"ab1 .,'-", " ", "--", "...", "''", "`", "’", "“", "–", "s", "É", "ж", "α", "/", "vs.", "pp.", "Mr.", "u.s."]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The official program beside a small paraphrase table, since the real one takes seconds to read."""
    (tmp_path / "meteor/data").mkdir(parents=True)
    shutil.copy(coco_extra.program_folder("meteor") / "meteor-1.5.jar", tmp_path / "meteor")
    table = "".join(f"0.5\n{phrase}\n{paraphrase}\n" for phrase, paraphrase in PARAPHRASES)
    (tmp_path / "meteor/data/paraphrase-en.gz").write_bytes(gzip.compress(table.encode()))
    monkeypatch.setattr(coco_extra, "_installed", lambda: tmp_path)
    return tmp_path / "meteor"


@pytest.mark.parametrize(
    ("sentence", "words"),
    [
        ("The T-shirt isn't a-b-c", "the t shirt isn 't a b-c"),
        ("the man 's 1,000 dogs,cats", "the man ' s 1,000 dogs , cats"),
        ("u.s. vs. 5 pp. 5 st. 5 pp. X wait...", "us vs. 5 pp. 5 st . 5 pp . x wait ..."),
        ("“café” αβ 1\xa01/2", '" café " α β 1 1 / 2'),
        ("", ""),
    ],
)
def test_words_are_split_as_the_java_program_splits_them(sentence, words):
    assert normalize(sentence, {"vs": False, "pp": True}) == tuple(words.split())


@needs_tables
def test_worked_by_hand_without_java(folder, monkeypatch):
    monkeypatch.setattr(java, "_java", lambda: None)
    said = {1: "Many big dogs bark.", 2: "A cat."}
    true = {1: ["a bird", "a lot of large zebras bark"], 2: ["a cat"]}
    with pytest.warns(ScoreWarning, match="SPICE is left out, because it needs Java"):
        scores = score_captions(said, true, coco=True)
    # A paraphrase and a synonym make one chunk, and an exact match another. "a" and "of" are function words.
    precision = 0.75 * (0.6 + 0.8 + 1) / (0.75 * 4)
    recall = (0.75 * (0.6 + 0.8 + 1) + 0.25 * 2 * 0.6) / (0.75 * 4 + 0.25 * 2)
    first = precision * recall / (0.85 * precision + 0.15 * recall) * (1 - 0.6 * (2 / 4) ** 0.2)
    assert [item["METEOR"] for item in scores.per_item()] == pytest.approx([100 * first, 100])
    assert "SPICE" not in scores


@needs_tables
@pytest.mark.skipif(bool(java.java_missing()), reason="needs Java")
def test_random_sentences_equal_the_java_program_under_a_german_locale(folder, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE -Dfile.encoding=US-ASCII")
    draw, pieces = random.Random(0), [*WORDS.split(), *(phrase for pair in PARAPHRASES for phrase in pair)]
    items = [("the dogs ran\nhome ||| fast", "a dog runs\r\nhome", "two ||| dogs"), ("", "a café"), ("a b", "a b")]
    items += [tuple(" ".join(draw.choices(pieces, k=draw.randint(1, 20))) for _ in range(3)) for _ in range(150)]
    items += [tuple("x" + "".join(draw.choices(MARKS, k=12)) for _ in range(2)) for _ in range(300)]
    run, calls = java._run, []

    def recorded(name, arguments, text, seconds):
        calls.append((arguments, run(name, arguments, text, seconds)))
        return calls[-1][1]

    monkeypatch.setattr(java, "_run", recorded)
    counts = meteor_statistics(items)
    assert counts.tolist() == java.meteor_statistics(items).tolist()
    arguments, answers = calls[0]
    official = run("METEOR", arguments, " ||| ".join(["EVAL", *answers.splitlines()]) + "\n", 120)
    ours = [*meteor(counts)["METEOR"], meteor(counts.sum(axis=0))["METEOR"]]
    assert ours == pytest.approx(list(map(float, official.split())))


@needs_tables
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_the_table_is_filtered_wherever_its_blocks_end(folder, monkeypatch, size):
    monkeypatch.setattr(tables, "_BYTES_AT_ONCE", size)
    sentences = [("a", "lot", "of", "café"), ("the", "extraordinarily", "large", "dog"), ("many",), ()]
    assert tables.read_paraphrases(folder, sentences) == {
        ("a", "lot", "of"): [("many",)],
        ("many",): [("a", "lot", "of")],
        ("the", "extraordinarily", "large", "dog"): [("café",)],
    }
    assert tables.read_paraphrases(folder, [()]) == {}


@needs_tables
@pytest.mark.parametrize("name", ["meteor-1.5.jar", "data/paraphrase-en.gz"])
def test_a_damaged_table_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])
    with pytest.raises(InputError, match=f"{name}: METEOR's table is missing or damaged"):
        meteor_statistics([("a dog", "a dog")])


@needs_tables
def test_texts_that_would_take_minutes_to_align_are_refused(folder):
    with pytest.raises(InputError, match="too long for METEOR"):
        meteor_statistics([("a " * 2000, "a b " * 1000)])
