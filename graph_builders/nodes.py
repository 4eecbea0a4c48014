"""The objects and relations that a scene graph is made of."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from graph_builders.errors import InputError

Box = tuple[float, float, float, float]
Span = tuple[int, int]


@dataclass(frozen=True)
class SceneObject:
    """An object node, with its attributes.

    Args:
        label: The lemma or class name, which encoders embed.
        text: The head words as written. The label, if none is given.
        attributes: Its attributes' labels.
        span: In a sentence, the token positions [start, end) of the head words.
        box: In a frame, (x1, y1, x2, y2).
        score: In a frame, the detector's confidence.
        region: In a frame, which of the frame's regions it is.
        spans: In a paragraph, the span of each mention of the object, in order. `span` is one of them.
        attribute_positions: In a parsed text, the token position of each attribute's word. It is ignored when
            objects are compared.

    Example:
        >>> from graph_builders import SceneObject
        >>> SceneObject("dog", attributes=["brown"]).attributes
        ('brown',)
    """

    label: str
    text: str = ""
    attributes: tuple[str, ...] = ()
    span: Span | None = None
    box: Box | None = None
    score: float | None = None
    region: int | None = None
    spans: tuple[Span, ...] | None = None
    attribute_positions: tuple[int, ...] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.attributes, str):
            raise InputError(f"the attributes of {self.label!r} are one string: give a list of strings")
        object.__setattr__(self, "text", self.text or self.label)
        for name in ("attributes", "span", "box", "attribute_positions"):
            if isinstance(value := getattr(self, name), list):
                object.__setattr__(self, name, tuple(value))
        if self.spans is not None:
            object.__setattr__(self, "spans", tuple(map(tuple, self.spans)))


@dataclass(frozen=True)
class Relation:
    """A directed relation between two objects.

    Args:
        subject: The subject's place among the graph's objects.
        predicate: The relation's label, such as "sit on".
        object: The object's place among the graph's objects.
        score: In a frame, the confidence in the relation.
        position: In a parsed text, the token position of the predicate's first word. It is ignored when relations
            are compared.

    Example:
        >>> from graph_builders import Relation
        >>> Relation(0, "sit on", 1).predicate
        'sit on'
    """

    subject: int
    predicate: str
    object: int
    score: float | None = None
    position: int | None = field(default=None, compare=False, repr=False)


class Graph(Protocol):
    """What the formats read of a `SceneGraph`. They lie below it, since its methods call them."""

    @property
    def objects(self) -> tuple[SceneObject, ...]: ...
    @property
    def relations(self) -> tuple[Relation, ...]: ...
    @property
    def text(self) -> str: ...


Nodes = tuple[tuple[SceneObject, ...], tuple[Relation, ...]]


def json_values(node: SceneObject | Relation, positions: bool) -> dict[str, Any]:
    """A node's fields that are set, as JSON values."""
    skipped = () if positions else ("attribute_positions", "position")
    return {name: _listed(value) for name, value in vars(node).items() if value is not None and name not in skipped}


def _listed(value: Any) -> Any:
    return list(map(_listed, value)) if isinstance(value, tuple) else value
