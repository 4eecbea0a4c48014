"""Positions and counts, on drawn boxes."""

from itertools import product

import pytest
import torch

from rgl.models.grounder.instances import Instances, numbers
from rgl.models.grounder.positions import between, in_frame, preference
from rgl.models.grounder.query import Count


def boxes(*centres):
    return torch.tensor([(x - 0.05, y - 0.05, x + 0.05, y + 0.05) for x, y in centres])


def holds(position, *centres):
    found = boxes(*centres)
    return (in_frame(position, found, Instances(found, torch.ones(len(found)))) > 0).tolist()


def test_a_side_is_a_half_of_the_frame_or_the_outermost_of_several():
    assert holds("left", (0.3, 0.5)) == [True] and holds("right", (0.3, 0.5)) == [False]
    assert holds("right", (0.1, 0.5), (0.25, 0.5), (0.4, 0.5)) == [False, False, True]
    assert holds("leftmost", (0.1, 0.5), (0.4, 0.5)) == [True, False]
    assert holds("top right", (0.8, 0.2), (0.8, 0.8), (0.2, 0.2)) == [True, False, False]
    assert holds("center", (0.55, 0.5)) == [True] and holds("center", (0.9, 0.5)) == [False]
    assert holds("center", (0.05, 0.5), (0.17, 0.5), (0.3, 0.5)) == [False, True, False]


def test_of_two_on_the_left_the_outer_one_is_chosen():
    found = boxes((0.35, 0.5), (0.15, 0.5), (0.8, 0.5))
    assert preference("left", found, Instances(found, torch.ones(3))).argsort(descending=True).tolist() == [1, 0, 2]


def test_a_position_between_two_objects_turns_round_with_them():
    first, second = boxes((0.2, 0.3), (0.6, 0.7))
    for position, opposite in (("left of", "right of"), ("above", "below")):
        assert between(position, first, second) == between(opposite, second, first) > 3
        assert between(opposite, first, second) < -3


def test_depth_contact_and_inclusion_are_read_from_the_boxes():
    near, far, apart = boxes((0.5, 0.55), (0.52, 0.5), (0.9, 0.5))
    assert (
        0 < between("in front of", near, far) == between("behind", far, near) < 3 and between("behind", near, far) < 0
    )
    assert between("touching", near, far) > 3 and between("touching", near, apart) < -3
    around = torch.tensor([0.3, 0.3, 0.7, 0.7])
    assert between("inside", near, around) > 0 > max(between("inside", around, near), between("inside", apart, around))


def test_a_position_chooses_only_among_several():
    found = boxes((0.2, 0.5), (0.8, 0.5))
    assert not Instances(found, torch.tensor([0.9, 0.3])).credible.any()
    assert Instances(found, torch.tensor([0.9, 0.8])).credible.all()


def test_the_numbers_are_those_of_independent_objects_given_at_least_one():
    chances, wanted = torch.tensor([0.9, 0.6, 0.5, 0.4, 0.3, 0.2, 0.7]), torch.zeros(5)
    for there in filter(any, product((False, True), repeat=7)):
        wanted[min(sum(there), 5) - 1] += torch.where(torch.tensor(there), chances, 1 - chances).prod()
    torch.testing.assert_close(numbers(chances), wanted / wanted.sum())


@pytest.mark.parametrize(
    ("number", "bound", "wanted"),
    [(2, "exactly", 0.25), (3, "exactly", 0.75), (2, "at least", 1), (2, "at most", 0.25), (7, "exactly", 0)],
)
def test_a_count_keeps_its_bound(number, bound, wanted):
    found = Instances(boxes((0.2, 0.5), (0.5, 0.5), (0.8, 0.5)), torch.tensor([1, 0.75, 1]))
    assert found.probability(Count(0, number, bound)) == pytest.approx(wanted) and len(found.likely()) == 3
