import pytest

from rgl.core.errors import InputError
from rgl.metrics import ScoreWarning, read_synonyms, score_hallucination

GROUPS = [["dog", "puppy"], ["cat"], ["hot dog"], ["man", "woman"], ["shorts"]]


def test_worked_by_hand():
    said = {1: "Puppies chase a cat, and the cat runs.", 2: "A short woman's hot dogs"}
    true = {1: ["a dog", "two men"], 2: ["a man eats"]}
    assert score_hallucination(said, true, GROUPS, {"2": ["hot dog"]}) == pytest.approx(
        {"CHAIR_i": 100 * 2 / 5, "CHAIR_s": 50, "Recall_o": 100 * 3 / 4}
    )


def test_classes_are_their_own_groups_but_for_plurals():
    scores = score_hallucination(
        {1: "a dog, a shoe, a puppy"}, {1: ["dogs in shoes"]}, ["dogs", "dog", "shoes", "puppy"]
    )
    assert (scores["CHAIR_i"], scores["Recall_o"]) == pytest.approx((100 / 3, 100))


def test_zeros_are_explained():
    with pytest.raises(InputError, match="no word occurs"):
        score_hallucination({1: "a dog"}, {1: ["a bird"]}, GROUPS)
    with pytest.warns(ScoreWarning, match="no listed object"):
        score_hallucination({1: "a bird"}, {1: ["a dog"]}, GROUPS)
    with pytest.raises(InputError, match="shares no id"):
        score_hallucination({1: "a dog"}, {1: ["a dog"]}, GROUPS, {2: ["dog"]})


@pytest.mark.parametrize(
    "text", ["dog, puppy\nhot dog\n", '# food\r\n"Dog";PUPPY;\r\n\r\nhot  dog;;', "dog\tpuppy\nhot dog"]
)
def test_synonym_files_as_people_save_them(tmp_path, text):
    (tmp_path / "s.txt").write_bytes(text.encode("utf-16"))
    assert read_synonyms(tmp_path / "s.txt") == [["dog", "puppy"], ["hot dog"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [("dog\ncat, dog", "line 2: 'dog' is on line 1"), ('{"dog": []}', "line 1"), ("\n", "no words")],
)
def test_bad_synonym_files(tmp_path, text, message):
    (tmp_path / "s.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_synonyms(tmp_path / "s.txt")
