"""What a caption's claims say of the caption as a whole."""

import math
from collections.abc import Sequence
from statistics import fmean

from rgl.inference.checks import CheckedClaim

_WEIGHTS = {"object": 1.0, "attribute": 1.0, "relation": 0.25}  # The grounder judges relations least well.
_LEAST = 1e-30


def given_objects(claims: Sequence[CheckedClaim]) -> list[float]:
    """Each claim's probability; for an attribute or a relation, given that its objects are there."""
    objects = {claim.objects: max(claim.probability, _LEAST) for claim in claims if claim.kind == "object"}
    return [
        claim.probability / (1.0 if claim.kind == "object" else min(objects.get((own,), 1.0) for own in claim.objects))
        for claim in claims
    ]


def support_of(claims: Sequence[CheckedClaim]) -> float:
    """The weighted geometric mean of `given_objects`, in which a false object counts once. It is 1 without claims."""
    logs = [math.log(max(probability, _LEAST)) for probability in given_objects(claims)]
    return math.exp(fmean(logs, [_WEIGHTS[claim.kind] for claim in claims])) if claims else 1.0
