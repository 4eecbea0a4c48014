"""The scene graph that sentences and frames both become."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from graph_builders.errors import InputError

if TYPE_CHECKING:
    from networkx import DiGraph, MultiDiGraph

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class SceneObject:
    """An object node, with its attributes.

    Attributes:
        label: The lemma or class name, which encoders embed.
        text: The head words as written. The label, if none is given.
        attributes: Its attributes' labels.
        span: In a sentence, the token positions [start, end) of the head words.
        box: In a frame, (x1, y1, x2, y2).
        score: In a frame, the detector's confidence.
        region: In a frame, which of the frame's regions it is.
    """

    label: str
    text: str = ""
    attributes: tuple[str, ...] = ()
    span: tuple[int, int] | None = None
    box: Box | None = None
    score: float | None = None
    region: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.attributes, str):
            raise InputError(f"the attributes of {self.label!r} are one string: give a list of strings")
        object.__setattr__(self, "text", self.text or self.label)
        for name in ("attributes", "span", "box"):
            if isinstance(value := getattr(self, name), list):
                object.__setattr__(self, name, tuple(value))


@dataclass(frozen=True)
class Relation:
    """A directed relation between two objects, given by their places in the graph."""

    subject: int
    predicate: str
    object: int
    score: float | None = None


@dataclass(frozen=True)
class SceneGraph:
    """Objects, their attributes and the relations between them; `text` is the sentence, where there is one."""

    objects: tuple[SceneObject, ...] = ()
    relations: tuple[Relation, ...] = ()
    text: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "objects", tuple(self.objects))
        object.__setattr__(self, "relations", tuple(self.relations))
        count = len(self.objects)
        for relation in self.relations:
            if not (0 <= relation.subject < count and 0 <= relation.object < count):
                raise InputError(f"{relation} points outside the graph's {count} objects")

    def tuples(self) -> set[tuple[str, ...]]:
        """The (object), (object, attribute) and (subject, predicate, object) tuples, by label."""
        labels = [item.label for item in self.objects]
        return {
            *((label,) for label in labels),
            *((item.label, attribute) for item in self.objects for attribute in item.attributes),
            *((labels[r.subject], r.predicate, labels[r.object]) for r in self.relations),
        }

    def to_dict(self) -> dict[str, Any]:
        """The graph as JSON values, without the fields that are unset."""
        return {
            "text": self.text,
            "objects": [_plain(item) for item in self.objects],
            "relations": [_plain(relation) for relation in self.relations],
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> SceneGraph:
        """The inverse of `to_dict`."""
        return cls(
            tuple(SceneObject(**item) for item in values["objects"]),
            tuple(Relation(**relation) for relation in values["relations"]),
            values.get("text", ""),
        )

    def to_factual(self) -> str:
        """The graph as FACTUAL writes it: `( man , wear , hat ) , ( hat , is , red )`."""
        from graph_builders import conversions

        return conversions.to_factual(self)

    @classmethod
    def from_factual(cls, facts: str, text: str = "") -> SceneGraph:
        """The graph that a FACTUAL string holds; `text` is its caption."""
        from graph_builders import conversions

        return conversions.from_factual(facts, text)

    def to_sng(self) -> dict[str, Any]:
        """The graph as SceneGraphParser's dict of `entities` and `relations`."""
        from graph_builders import conversions

        return conversions.to_sng(self)

    @classmethod
    def from_sng(cls, values: Mapping[str, Any], text: str = "") -> SceneGraph:
        """The graph that `sng_parser.parse` gave; `text` is its sentence."""
        from graph_builders import conversions

        return conversions.from_sng(values, text)

    def to_networkx(self) -> MultiDiGraph:
        """A node for each object, numbered as here, and an edge for each relation. Their fields are the data."""
        from graph_builders import conversions

        return conversions.to_networkx(self)

    @classmethod
    def from_networkx(cls, graph: DiGraph) -> SceneGraph:
        """The inverse of `to_networkx`. Edges need a `predicate`; a node with no `label` goes by its name."""
        from graph_builders import conversions

        return conversions.from_networkx(graph)

    def _repr_svg_(self) -> str:
        from graph_builders import drawing

        return drawing.to_svg(self)


def _plain(node: SceneObject | Relation) -> dict[str, Any]:
    return {k: list(v) if isinstance(v, tuple) else v for k, v in vars(node).items() if v is not None}
