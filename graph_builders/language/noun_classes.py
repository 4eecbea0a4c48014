"""Classes of nouns that are too large to list by hand. `tools/parser_nouns.py` draws them from WordNet."""

import json
from functools import cache
from pathlib import Path

CLASSES = Path(__file__).with_name("noun_classes.json")


@cache
def _classes() -> dict[str, frozenset[str]]:
    return {name: frozenset(words.split()) for name, words in json.loads(CLASSES.read_bytes())["classes"].items()}


def is_a(noun: str, name: str) -> bool:
    """Whether a lemma is in a class.

    The classes are "abstract", "person", "proper" (mostly a name), general nouns such as "flower" and "vehicle", and
    two of things whose words do not show it: "artifact" ("display", "building") and "compound" ("cash_register").
    """
    return noun in _classes().get(name, ())
