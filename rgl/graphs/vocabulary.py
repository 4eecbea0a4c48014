"""The labels that an encoder knows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from graph_builders.checksums import fingerprint
from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError

LabelKind = Literal["objects", "attributes", "predicates"]
KINDS: tuple[LabelKind, ...] = ("objects", "attributes", "predicates")
UNKNOWN_ID = 0
UNKNOWN_LABEL = "<unknown>"


@dataclass(frozen=True, repr=False)
class GraphVocabulary:
    """The labels of objects, attributes and predicates.

    Each kind is numbered by itself: the label at place `i` has id `i + 1`, and every other label has id 0, which
    means unknown. For an encoder that knows every word, use a `LabelEmbedder` instead.

    Args:
        objects: The labels of objects, each once.
        attributes: The labels of attributes.
        predicates: The labels of relations.

    Example:
        >>> from rgl.graphs import GraphVocabulary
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
        """Collect the labels of graphs.

        Args:
            graphs: The graphs, which are read once.
            min_count: How often a label must occur.

        Returns:
            The vocabulary, with each kind of label in sorted order.
        """
        counts = {kind: Counter[str]() for kind in KINDS}
        for graph in graphs:
            for kind, labels in labels_by_kind([graph]).items():
                counts[kind].update(labels)
        common = ([label for label, count in counts[kind].items() if count >= min_count] for kind in KINDS)
        return cls(*(tuple(sorted(labels)) for labels in common))

    def encode(self, kind: LabelKind, labels: Iterable[str]) -> list[int]:
        """Turn labels into ids.

        Args:
            kind: "objects", "attributes" or "predicates".
            labels: Labels of that kind.

        Returns:
            Their ids, with 0 for a label outside the vocabulary.
        """
        find = self._ids[kind].get
        return [find(label, UNKNOWN_ID) for label in labels]

    def decode(self, kind: LabelKind, ids: Iterable[int]) -> list[str]:
        """Turn ids into labels.

        Args:
            kind: "objects", "attributes" or "predicates".
            ids: Ids of that kind.

        Returns:
            Their labels, with "<unknown>" for id 0.
        """
        known, labels = getattr(self, kind), []
        for number in ids:
            if not 0 <= number <= len(known):
                raise InputError(f"id {number} is outside the {len(known)} {kind}; use the vocabulary that made it")
            labels.append(UNKNOWN_LABEL if number == UNKNOWN_ID else known[number - 1])
        return labels

    def unknown(self, graphs: Iterable[SceneGraph]) -> Counter[str]:
        """Find the labels that the vocabulary lacks.

        Args:
            graphs: The graphs to check.

        Returns:
            How often each such label occurs.
        """
        return Counter(
            label
            for graph in graphs
            for kind, labels in labels_by_kind([graph]).items()
            for label in labels
            if label not in self._ids[kind]
        )

    def to_dict(self) -> dict[str, list[str]]:
        """Convert the vocabulary to JSON values.

        Returns:
            The lists `objects`, `attributes` and `predicates`.
        """
        return {kind: list(getattr(self, kind)) for kind in KINDS}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> GraphVocabulary:
        """Read a vocabulary from JSON values.

        Args:
            values: What `to_dict` returned.

        Returns:
            The vocabulary.
        """
        if not isinstance(values, Mapping) or set(values) != set(KINDS):
            raise InputError("a graph vocabulary must have just the lists 'objects', 'attributes' and 'predicates'")
        return cls(**values)

    @cached_property
    def _ids(self) -> dict[str, dict[str, int]]:
        return {kind: {label: number for number, label in enumerate(getattr(self, kind), 1)} for kind in KINDS}

    @cached_property
    def fingerprint(self) -> str:
        """The hash by which a batch names the vocabulary that made it."""
        return fingerprint(self.to_dict())


def labels_by_kind(graphs: Sequence[SceneGraph]) -> dict[LabelKind, list[str]]:
    """The labels of the graphs' nodes, in the order of a batch's rows."""
    return {
        "objects": [item.label for graph in graphs for item in graph.objects],
        "attributes": [label for graph in graphs for item in graph.objects for label in item.attributes],
        "predicates": [relation.predicate for graph in graphs for relation in graph.relations],
    }
