"""The learnt part: three small linear models, which `tools/parser_weights.py` fits and writes as JSON."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

WEIGHTS = Path(__file__).with_name("weights.json")
FORMAT_VERSION = 1


@dataclass(slots=True)
class Option:
    """One reading that a rule allows.

    Attributes:
        features: What the model goes by.
        claim: The (subject, predicate, object) that the reading asserts, to check it against a reference in training.
            An empty object stands for any.
    """

    features: list[str]
    claim: tuple[str, str, str]


Chooser = Callable[[Sequence[Option]], int]


@cache
def load_models() -> dict[str, Any]:
    return json.loads(WEIGHTS.read_bytes())["models"]


def classify(model: str, features: list[str]) -> str:
    """The class with the highest sum of the features' weights."""
    classes, weights = load_models()[model]["classes"], load_models()[model]["weights"]
    scores = list(map(sum, zip(*filter(None, map(weights.get, features)), strict=True)))
    return classes[scores.index(max(scores))]


def choose(options: Sequence[Option]) -> int:
    """The place of the best reading; of equals, the first."""
    weights = load_models()["attachment"]["weights"]
    scores = [sum(filter(None, map(weights.get, option.features))) for option in options]
    return scores.index(max(scores))
