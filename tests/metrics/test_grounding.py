import zipfile

import numpy as np
import pytest

from rgl.core.errors import InputError
from rgl.metrics import (
    ScoreWarning,
    best_proposals,
    class_mean_accuracy,
    grounding_by_class,
    intervals,
    score_grounding,
    write_grounding_submission,
)
from rgl.metrics.words import stem

LEFT, RIGHT = [0, 0, 9, 9], [50, 0, 59, 9]


def annotation(sentence, *boxes):
    """Each box is (position, frame, box), and its class is the word there."""
    tokens = sentence.split()
    return {
        "tokens": tokens,
        "process_idx": [[position] for position, _, _ in boxes],
        "process_clss": [[tokens[position]] for position, _, _ in boxes],
        "frame_ind": [frame for _, frame, _ in boxes],
        "process_bnd_box": [box for _, _, box in boxes],
    }


def prediction(*words):
    """Each word is (class, position, a box a frame)."""
    return {name: [word[k] for word in words] for k, name in enumerate(["clss", "idx_in_sent", "bbox_for_all_frames"])}


def references(*segments):
    return {"annotations": {"v": {"segments": dict(enumerate(segments))}}}


def submission(mode, *segments):
    return {"eval_mode": mode, "results": {"v": {str(k): segment for k, segment in enumerate(segments)}}}


TRUE = references(
    annotation("dog chases cat past trees", (0, 0, LEFT), (2, 1, RIGHT)),
    annotation("dog sleeps", (0, 0, LEFT), (0, 1, RIGHT)),
    annotation("nothing boxed"),
)
GENERATED = submission(
    "gen",
    prediction(("dog", 0, [LEFT] * 2), ("dog", 1, [RIGHT] * 2), ("tree", 2, [LEFT] * 2), ("car", 3, [LEFT] * 2)),
    prediction(("dog", 0, [RIGHT] * 2)),
    prediction(),
)


@pytest.mark.filterwarnings("ignore:.*no box matches")
@pytest.mark.parametrize(
    ("true", "said", "accuracy"),
    [
        (LEFT, [0, 0, 9, 4], 0),  # exactly 0.5
        (LEFT, [0, 0, 9, 4.2], 100),  # over 0.5 only if pixels count inclusively
        (LEFT, [*LEFT, 0, 0.9], 100),
        ([5, 5, 5, 5], [5, 5, 5, 5], 0),
    ],
)
def test_overlap(true, said, accuracy):
    scores = score_grounding(
        submission("GT", prediction(("dog", 0, [said]))), references(annotation("dog", (0, 0, true)))
    )
    assert scores == {"accuracy": accuracy}


def test_accuracy_takes_the_first_prediction_on_the_annotated_frame_and_averages_classes():
    first = prediction(("dog", 0, [LEFT] * 2), ("cat", 2, [RIGHT, LEFT]), ("cat", 2, [RIGHT] * 2))
    with pytest.warns(ScoreWarning, match="1 of the 2 ids"):
        assert score_grounding(submission("GT", first), TRUE) == {"accuracy": 25}


def test_generated_sentences_worked_by_hand():
    # Dog: 2 of 3 predictions hit, and both mentions are found. Cat is missed, tree ignored, car hallucinated.
    expected = {
        **{"precision_all": 1 / 3, "recall_all": 1 / 2, "F1_all": 0.4},
        **{"precision_loc": 1 / 3, "recall_loc": 1 / 2, "F1_loc": 0.4},
        **{"precision_all_per_sent": (1 / 3 + 1) / 3, "recall_all_per_sent": 1.5 / 3, "F1_all_per_sent": 1.4 / 3},
        **{"precision_loc_per_sent": 1.5 / 3, "recall_loc_per_sent": 2 / 3, "F1_loc_per_sent": (2 / 3 + 1) / 3},
    }
    assert score_grounding(GENERATED, TRUE) == pytest.approx({name: 100 * value for name, value in expected.items()})


def test_given_lemmas_replace_the_rules():
    lemmas = {word: word for word in ("chases", "past", "trees", "sleeps")}
    assert score_grounding(GENERATED, TRUE, lemmas=lemmas)["precision_all_per_sent"] == pytest.approx(125 / 3)
    with pytest.warns(ScoreWarning, match="no lemma for 3 words"):
        score_grounding(GENERATED, TRUE, lemmas={"trees": "tree"})
    with pytest.raises(InputError, match="no word of the references"):
        score_grounding(GENERATED, TRUE, lemmas={"v": "A paragraph."})


@pytest.mark.parametrize(
    "forms", ["man Men", "dance dancing danced", "ski skis skiing", "bat batting", "he him", "lady ladies", "box boxes"]
)
def test_forms_of_a_word_share_a_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


@pytest.mark.parametrize("words", ["car caring", "cap cape", "ring r", "new news", "bed b", "tap taping"])
def test_other_words_do_not(words):
    assert len(set(map(stem, words.split()))) == 2


def test_table_by_class():
    table = grounding_by_class(GENERATED, TRUE)
    assert list(table) == ["dog", "cat", "car"]
    assert (table["dog"]["annotated"], table["dog"]["predicted"], table["dog"]["F1_all"]) == pytest.approx((2, 3, 80))


def test_upper_bound_needs_a_proposal_on_the_annotated_frame():
    proposals = {0: [np.array([RIGHT, LEFT]), np.array([LEFT])], 1: [np.empty((0, 4)), [LEFT, RIGHT]]}
    results = {"v": best_proposals(TRUE["annotations"]["v"], proposals)}
    assert score_grounding({"eval_mode": "GT", "results": results}, TRUE) == {"accuracy": 50}


def test_class_mean_accuracy():
    assert class_mean_accuracy(np.array([3, 3, 3, 7]), [True, True, True, False]) == 50
    with pytest.raises(InputError, match="no annotated box"):
        class_mean_accuracy([], [])


def test_a_split_leaves_other_videos_out():
    both = {"annotations": {**TRUE["annotations"], "w": TRUE["annotations"]["v"]}}
    assert score_grounding(GENERATED, both, videos=["v"]) == score_grounding(GENERATED, TRUE)


def test_videos_are_resampled_whole():
    twice = {"annotations": dict.fromkeys("vw", TRUE["annotations"]["v"])}
    scores = score_grounding({**GENERATED, "results": dict.fromkeys("vw", GENERATED["results"]["v"])}, twice)
    with pytest.warns(ScoreWarning, match="only 2 photos or videos"):
        drawn = intervals(scores, resamples=20)
    for name, bounds in drawn.items():
        assert bounds == pytest.approx((scores[name],) * 2)


@pytest.mark.parametrize(
    ("said", "true", "message"),
    [
        (GENERATED, references({"tokens": ["dog"], "process_clss": [["dog"]], "process_idx": [[0]]}), "no boxes"),
        (GENERATED, GENERATED, "grounding references are"),
        (GENERATED, [TRUE, TRUE], "annotated twice"),
        (GENERATED, references({**annotation("dog", (0, 0, LEFT)), "process_idx": [[4]]}), "position 4 is past"),
        (GENERATED, references({**annotation("dog", (0, 0, LEFT)), "frame_ind": []}), "differ in length"),
        ({"results": GENERATED["results"]}, TRUE, "eval_mode"),
        ({"eval_mode": "gen", "results": {"w": GENERATED["results"]["v"]}}, TRUE, "shares no id"),
        (submission("gen", {**prediction(), "clss": ["dog"]}), TRUE, "results/v/0: needs as many clss"),
        (submission("GT", prediction(("dog", 0, [LEFT])), prediction()), TRUE, "frame 1 is annotated"),
        (submission("GT", prediction(("dog", 0, [[0, 0, 0.5, 1]] * 2)), prediction()), TRUE, "in pixels"),
    ],
)
def test_bad_input_is_refused(said, true, message):
    with pytest.raises(InputError, match=message):
        score_grounding(said, true)


def test_zeros_are_explained():
    with pytest.warns(ScoreWarning, match="no entry of clss"):
        assert set(score_grounding(submission("gen", prediction(), prediction()), TRUE).values()) == {0}
    with pytest.warns(ScoreWarning) as caught:
        score_grounding(submission("GT", prediction(("cat", 2, [[50, 0, 9, 9]] * 2)), prediction()), TRUE)
    assert "2 of 2 boxes are reversed" in str(caught[0].message)
    assert "no box matches" in str(caught[1].message)


def test_classes_match_in_any_letter_case():
    said = submission("gen", prediction((" Dog", 0, [LEFT])))
    assert score_grounding(said, references(annotation("DOG", (0, 0, LEFT))))["F1_all"] == 100


@pytest.mark.parametrize(("mode", "name"), [("GT", "submission_gt.json"), ("gen", "submission_gen.json")])
def test_a_written_submission_scores_the_same(tmp_path, mode, name):
    said, path = {**GENERATED, "eval_mode": mode}, tmp_path / "out.zip"
    write_grounding_submission(path, said)
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist() == [name]
    assert score_grounding(path, TRUE) == score_grounding(said, TRUE)
