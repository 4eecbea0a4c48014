"""What a caption's claims say of the caption as a whole."""

import math
from collections.abc import Sequence

from rgl.inference.checks import CheckedClaim

_RELATION_WEIGHT = 0.25  # The grounder's network judges relations least well. Those that boxes judge weigh in full.
_LEAST = 1e-30


def given_objects(claims: Sequence[CheckedClaim]) -> dict[CheckedClaim, float]:
    """Each judged claim's probability; for what is said of objects, given that they are there."""
    judged = [(claim, claim.probability) for claim in claims if claim.probability is not None]
    there = {claim.objects[0]: max(chance, _LEAST) for claim, chance in judged if _is_object(claim)}
    return {
        claim: chance
        if claim.denied or claim.kind == "object"
        else chance / min(there.get(place, 1.0) for place in claim.objects)
        for claim, chance in judged
    }


def support_of(claims: Sequence[CheckedClaim]) -> float | None:
    """The weighted geometric mean of `given_objects`, in which a false object counts once. None if none is judged."""
    weights = [_weight(claim) for claim in claims if claim.probability is not None]
    return math.exp(log_product(claims) / sum(weights)) if weights else None


def log_product(claims: Sequence[CheckedClaim]) -> float:
    """The logarithm of the weighted product of `given_objects`."""
    judged = given_objects(claims)
    return sum(_weight(claim) * math.log(max(judged[claim], _LEAST)) for claim in claims if claim in judged)


def _weight(claim: CheckedClaim) -> float:
    return _RELATION_WEIGHT if claim.kind == "relation" and not claim.position else 1.0


def _is_object(claim: CheckedClaim) -> bool:
    return claim.kind == "object" and not claim.denied
