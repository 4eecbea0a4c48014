import pytest

from rgl.inference import CheckedClaim
from rgl.inference.support import given_objects, support_of


def claim(kind, probability, *objects):
    return CheckedClaim(kind, (kind,), objects[0], probability, True, objects=objects)


def test_a_false_object_counts_once():
    claims = [
        claim("object", 1, 0),
        claim("object", 0.01, 1),
        claim("attribute", 0.01, 1),
        claim("relation", 0.005, 0, 1),
    ]
    assert list(given_objects(claims).values()) == pytest.approx([1, 0.01, 1, 0.5])
    assert support_of(claims) == pytest.approx((0.01 * 0.5**0.25) ** (1 / 3.25))


def test_an_impossible_object_has_a_support_and_nothing_to_judge_has_none():
    assert 0 < support_of([claim("object", 0, 0), claim("attribute", 0, 0)]) < 1e-9
    assert support_of([]) is support_of([claim("object", None, 0)]) is None
