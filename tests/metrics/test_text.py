import math
import random

import numpy as np
import pytest

from rgl.core.errors import InputError
from rgl.metrics import (
    CiderD,
    ScoreWarning,
    measures,
    score_captions,
    score_dense,
    score_hallucination,
    score_paragraphs,
)

DOG, CAT = "a dog runs home", "the cat sits down"


def random_corpus(seed, items=40):
    draw = random.Random(seed)

    def sentence(shortest):
        return " ".join(draw.choices(["a", "dog", "cat", "on", "red", "mat"], k=draw.randint(shortest, 12)))

    said = {key: sentence(1) for key in range(items)}
    return said, {key: [sentence(1) for _ in range(draw.randint(1, 4))] for key in said}


def official(said, true):
    pytest.importorskip("pycocoevalcap")
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

    said = {key: [sentence] for key, sentence in said.items()}
    scores = {f"BLEU-{n}": value for n, value in enumerate(Bleu().compute_score(true, said, verbose=0)[0], 1)}
    cider, each = Cider().compute_score(true, said)
    scores |= {"ROUGE-L": Rouge().compute_score(true, said)[0], "CIDEr": cider}
    return {name: 100 * value for name, value in scores.items()}, each


def events(*rows):
    return [{"sentence": sentence, "timestamp": [start, end]} for sentence, start, end in rows]


def timeline(*rows):
    return {"sentences": [row[0] for row in rows], "timestamps": [row[1:] for row in rows]}


def test_captions_worked_by_hand():
    scores = score_captions({1: "A dog runs.", 2: CAT}, {"1": [DOG], "2": [CAT]})
    assert scores["BLEU-4"] == pytest.approx(100 * math.exp(1 - 8 / 7))
    assert scores["ROUGE-L"] == pytest.approx(50 * (1 + 2.44 * 0.75 / (0.75 + 1.44)))
    cosines = math.sqrt(3 / 4) + math.sqrt(2 / 3) + math.sqrt(1 / 2)
    assert scores["CIDEr"] == pytest.approx(500 * (1 + cosines / 4 * math.exp(-1 / 72)))


def test_bleu_clips_repeats_and_takes_the_shorter_of_two_as_close():
    scores = score_captions({1: "dog dog dog", 2: "cat"}, {1: ["a dog", "dog and a dog"], 2: ["cat"]})
    assert scores["BLEU-1"] == pytest.approx(75)


@pytest.mark.parametrize("seed", range(3))
def test_captions_equal_pycocoevalcap(seed):
    said, true = random_corpus(seed)
    assert score_captions(said, true) == pytest.approx(official(said, true)[0])


def test_fixed_cider_equals_pycocoevalcap_on_each_item():
    said, true = random_corpus(5)
    references = [[sentence.split() for sentence in sentences] for sentences in true.values()]
    scores = CiderD(references).score([sentence.split() for sentence in said.values()], references)
    assert scores == pytest.approx(official(said, true)[1])


def test_fixed_cider_keeps_its_corpus_and_takes_arrays():
    scorer = CiderD([[[1, 2, 3, 4]], [[5, 6, 7, 8]]])
    assert scorer.score([np.array([1, 2, 3, 4]), []], [[[1, 2, 3, 4]]] * 2) == pytest.approx([10, 0])
    with pytest.raises(InputError, match="list of tokens"):
        scorer.score([DOG], [[DOG]])
    with pytest.raises(InputError, match="one item"):
        CiderD([[[1, 2]]])


def test_dense_worked_by_hand():
    # IoU 0.6 passes two thresholds of four, and exactly 0.5 only one. Video w has no prediction.
    said = {"results": {"v": events((DOG, 0, 6), (CAT, 20, 25))}}
    true = {"v": timeline((DOG, 0, 10), (CAT, 20, 30)), "w": timeline((CAT, 0, 5))}
    with pytest.warns(ScoreWarning, match="1 of the 2 ids"):
        scores = score_dense(said, [true])
    assert scores["ROUGE-L"] == pytest.approx(100 * (1 + 0.5) / 4 / 2)
    assert scores["CIDEr"] == pytest.approx(1000 * (1 + 0.5) / 4 / 2)


def test_dense_scores_each_video_alone_however_the_work_is_parted(monkeypatch):
    monkeypatch.setattr(measures, "_ITEMS_AT_ONCE", 7)
    videos = {f"v{seed}": random_corpus(seed, items=5) for seed in range(3)}
    said = {v: events(*((s, k, k + 1) for k, s in pair[0].items())) for v, pair in videos.items()}
    true = {v: timeline(*((s[0], k, k + 1) for k, s in pair[1].items())) for v, pair in videos.items()}
    alone = [official(pair[0], {k: s[:1] for k, s in pair[1].items()})[0] for pair in videos.values()]
    assert score_dense({"results": said}, true) == pytest.approx({k: np.mean([s[k] for s in alone]) for k in alone[0]})


def test_dense_pairs_with_every_reference_file_and_blanks_other_scripts():
    said = {"results": {"v": events(("a dogéruns home", 0, 9))}}
    scores = score_dense(said, [{"v": timeline((DOG, 0, 9))}, {"v": timeline((CAT, 0, 9))}])
    assert scores["ROUGE-L"] == pytest.approx(50)


def test_paragraphs_and_repetition():
    said = {"results": {"v": events((DOG, 0, 1), ("A dog runs home, 2 fast.", 1, 2)), "w": events((CAT, 0, 1))}}
    scores = score_paragraphs(said, [{"v": f"{DOG}. {DOG}-fast!"}, {"w": timeline((CAT, 0, 1))}])
    assert scores["BLEU-4"] == pytest.approx(100)
    assert scores["RE@4"] == pytest.approx(100 * (1 / 4 + 0) / 2)


def test_a_missing_paragraph_is_empty_and_earns_no_credit_for_not_repeating():
    with pytest.warns(ScoreWarning, match="empty paragraphs"):
        scores = score_paragraphs({"v": f"{DOG}. {DOG}."}, {"v": f"{DOG} {DOG}", "w": CAT})
    assert (scores["ROUGE-L"], scores["RE@4"]) == pytest.approx((50, 50))


def test_each_items_scores_equal_pycocoevalcap():
    said, true = random_corpus(7, items=10)
    cider = official(said, true)[1]
    items = score_captions(said, true).per_item()
    assert [item.pop("id") for item in items] == list("0123456789")
    for key, item in enumerate(items):
        alone = official({key: said[key]}, {key: true[key]})[0]
        assert item == pytest.approx(alone | {"CIDEr": 100 * cider[key]})


def test_predictions_may_name_photos_by_their_files():
    true = {
        "images": [{"id": 1, "file_name": "dog.jpg"}, {"id": 2, "file_name": "cat.jpg"}],
        "annotations": [{"image_id": 1, "caption": DOG}, {"image_id": 2, "caption": CAT}],
    }
    said = {"dog.jpg": DOG, "cat.jpg": DOG}
    assert [item["ROUGE-L"] for item in score_captions(said, true).per_item()] == [0, 100]
    assert [item["hallucinated"] for item in score_hallucination(said, true).per_item()] == [["dog"], []]


def test_each_videos_scores():
    said = {"v": events((DOG, 0, 6), (DOG, 20, 30)), "w": events((CAT, 0, 5))}
    true = {"v": timeline((DOG, 0, 10), (CAT, 20, 30)), "w": timeline((CAT, 0, 5))}
    assert [(item["id"], item["ROUGE-L"]) for item in score_dense(said, true).per_item()] == [("v", 25), ("w", 100)]
    assert [item["RE@4"] for item in score_paragraphs(said, true).per_item()] == [50, 0]


def overlapping(videos, predictions, references, sentence=DOG):
    said = {video: events(*[(sentence, 0, 10)] * predictions) for video in range(videos)}
    return said, {video: timeline(*[(sentence, 0, 10)] * references) for video in said}


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((1, 300, 300), "90,000 pairs in the video '0'"),
        ((50, 60, 60), "180,000 pairs over 50 videos"),
        ((1, 20, 20, "word " * 1000), "400 pairs in the video '0'"),
    ],
)
def test_too_many_overlapping_segments_are_refused(sizes, message):
    with pytest.raises(InputError, match=message):
        score_dense(*overlapping(*sizes))


@pytest.mark.parametrize("sizes", [(300, 1, 20), (1, 1000, 3)], ids=["20 references a clip", "1000 proposals"])
def test_the_overlap_of_real_data_sets_is_scored(sizes, monkeypatch):
    monkeypatch.setattr("rgl.metrics.segments._MOST_EXTRA_PAIRS", 2500)
    assert score_dense(*overlapping(*sizes))["ROUGE-L"] == pytest.approx(100)


def test_zeros_are_explained():
    with pytest.warns(ScoreWarning, match="CIDEr is 0.*more than one item") as caught:
        assert score_captions({1: DOG}, {1: [DOG]})["CIDEr"] == 0
    assert caught[0].filename == __file__
    with pytest.warns(ScoreWarning, match="CIDEr is 0.*within each video"):
        score_dense({"v": events((DOG, 0, 1))}, {"v": timeline((DOG, 0, 1))})
    with pytest.warns(ScoreWarning, match="2 of 2 predictions have no word"):
        assert set(score_captions({1: "", 2: "?"}, {1: [DOG], 2: [CAT]}).values()) == {0}
    with pytest.warns(ScoreWarning, match="1 segments do not end after they start"):
        score_dense({"v": events((DOG, 0, 1), (CAT, 5, 2))}, {"v": timeline((DOG, 0, 1))})
    with pytest.raises(InputError, match="in seconds"):
        score_dense({"v": events((DOG, 300, 900))}, {"v": timeline((DOG, 10, 30))})
