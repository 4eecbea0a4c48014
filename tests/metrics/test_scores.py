import pickle

import pytest

from rgl.core.errors import InputError
from rgl.metrics import ScoreWarning, average, compare, intervals, score_captions

TRUE = {key: [f"word{key}"] for key in range(400)}


def system(right, order=TRUE):
    """ROUGE-L is 100 on the ids in `right`, and 0 on the others."""
    return score_captions({key: f"word{key}" if key in right else "wrong" for key in order}, TRUE)


def test_an_interval_has_the_binomial_width():
    scores = system(range(200))
    assert intervals(scores)["ROUGE-L"] == pytest.approx((50 - 1.96 * 2.5, 50 + 1.96 * 2.5), abs=0.6)
    assert intervals(scores, resamples=20) == intervals(scores, resamples=20) != intervals(scores, resamples=20, seed=1)


def test_pairing_finds_a_small_steady_gain_whatever_the_order():
    row = compare(system(range(200)), system(range(212), reversed(TRUE)), resamples=400)["ROUGE-L"]
    assert row.difference == pytest.approx(3)
    assert (row.low, row.high) == pytest.approx((3 - 1.96 * 0.85, 3 + 1.96 * 0.85), abs=0.4)
    assert row.p < 0.01


def test_the_same_gain_on_other_items_is_noise():
    row = compare(system(range(200)), system(range(188, 400)), resamples=400)["ROUGE-L"]
    assert row.low < 0 < row.high
    assert row.p > 0.3


def test_a_system_does_not_differ_from_itself():
    rows = compare(system(range(9)), system(range(9)), resamples=20).values()
    assert {(row.low, row.high, row.p) for row in rows} == {(0, 0, 1)}


def test_an_average_of_runs_is_resampled_item_by_item():
    same, opposite = (average([system(range(200)), system(other)]) for other in (range(200), range(200, 400)))
    assert same["ROUGE-L"] == opposite["ROUGE-L"] == pytest.approx(50)
    assert intervals(same, resamples=50) == intervals(system(range(200)), resamples=50)
    assert intervals(opposite, resamples=50)["ROUGE-L"] == pytest.approx((50, 50))
    with pytest.raises(InputError, match="not kept by item"):
        same.per_item()
    with pytest.raises(InputError, match="no scores"):
        average([])


def test_what_cannot_be_resampled_is_refused():
    with pytest.warns(ScoreWarning):
        fewer, single = system(range(9), range(399)), system([0], [0])
    with pytest.raises(InputError, match="1 ids, such as '399'"):
        compare(system(range(9)), fewer)
    with pytest.raises(InputError, match="1 ids, such as '399'"):
        average([system(range(9)), fewer])
    with pytest.raises(InputError, match="single"):
        intervals(single)
    copy = pickle.loads(pickle.dumps(fewer))
    assert copy == fewer
    with pytest.raises(InputError, match="plain dict"):
        intervals(copy)
