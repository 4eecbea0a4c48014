"""The labels that an encoder knows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError

Kind = Literal["objects", "attributes", "predicates"]
KINDS: tuple[Kind, ...] = ("objects", "attributes", "predicates")
UNKNOWN_ID = 0
UNKNOWN_LABEL = "<unknown>"


@dataclass(frozen=True, repr=False)
class GraphVocabulary:
    """The labels of objects, attributes and predicates.

    Each kind is numbered by itself: the label at place `i` has id `i + 1`, and every other label has id 0.

    Example:
        >>> GraphVocabulary(objects=("dog", "man")).encode("objects", ["man", "yeti"])
        [2, 0]
    """

    objects: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    predicates: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for kind in KINDS:
            given = getattr(self, kind)
            labels = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else None
            if labels is None or not all(isinstance(label, str) for label in labels):
                raise InputError(f"the vocabulary's {kind} must be a list of strings")
            if repeated := [label for label, count in Counter(labels).items() if count > 1]:
                raise InputError(f"the vocabulary's {kind} repeat {repeated[0]!r}; list each label once")
            object.__setattr__(self, kind, labels)

    def __repr__(self) -> str:
        return f"GraphVocabulary({', '.join(f'{len(getattr(self, kind))} {kind}' for kind in KINDS)})"

    @classmethod
    def from_graphs(cls, graphs: Iterable[SceneGraph], min_count: int = 1) -> GraphVocabulary:
        """The labels that occur `min_count` times or more, in sorted order. It reads `graphs` once."""
        objects, attributes, predicates = Counter[str](), Counter[str](), Counter[str]()
        for graph in graphs:
            objects.update(item.label for item in graph.objects)
            attributes.update(label for item in graph.objects for label in item.attributes)
            predicates.update(relation.predicate for relation in graph.relations)
        return cls(*(_common(counts, min_count) for counts in (objects, attributes, predicates)))

    def encode(self, kind: Kind, labels: Iterable[str]) -> list[int]:
        """The ids of `labels`, which are "objects", "attributes" or "predicates"."""
        find = self._ids[kind].get
        return [find(label, UNKNOWN_ID) for label in labels]

    def decode(self, kind: Kind, ids: Iterable[int]) -> list[str]:
        """The labels of `ids`, with "<unknown>" for id 0."""
        known, labels = getattr(self, kind), []
        for number in ids:
            if not 0 <= number <= len(known):
                raise InputError(f"id {number} is outside the {len(known)} {kind}; use the vocabulary that made it")
            labels.append(UNKNOWN_LABEL if number == UNKNOWN_ID else known[number - 1])
        return labels

    def to_dict(self) -> dict[str, list[str]]:
        """The vocabulary as JSON values."""
        return {kind: list(getattr(self, kind)) for kind in KINDS}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> GraphVocabulary:
        """The inverse of `to_dict`."""
        if not isinstance(values, Mapping) or set(values) != set(KINDS):
            raise InputError("a graph vocabulary must have just the lists 'objects', 'attributes' and 'predicates'")
        return cls(**values)

    @cached_property
    def _ids(self) -> dict[str, dict[str, int]]:
        return {kind: {label: number for number, label in enumerate(getattr(self, kind), 1)} for kind in KINDS}


def _common(counts: Counter[str], min_count: int) -> tuple[str, ...]:
    return tuple(sorted(label for label, count in counts.items() if count >= min_count))
