"""The objects and relations that a scene graph is made of."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from graph_builders.errors import InputError

Box = tuple[float, float, float, float]
TokenSpan = tuple[int, int]
_SCALARS = frozenset({str, int, float, type(None)})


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
        phrase_spans: In a parsed text, the span of each mention's whole noun phrase, with its determiner and
            modifiers. It is ignored when objects are compared.

    Example:
        >>> from graph_builders import SceneObject
        >>> SceneObject("dog", attributes=["brown"]).attributes
        ('brown',)
    """

    label: str
    text: str = ""
    attributes: tuple[str, ...] = ()
    span: TokenSpan | None = None
    box: Box | None = None
    score: float | None = None
    region: int | None = None
    spans: tuple[TokenSpan, ...] | None = None
    attribute_positions: tuple[int, ...] | None = field(default=None, compare=False, repr=False)
    phrase_spans: tuple[TokenSpan, ...] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.attributes, str):
            raise InputError(f"the attributes of {self.label!r} are one string: give a list of strings")
        if isinstance(self.text, list | tuple):
            raise InputError(f"the text of {self.label!r} is a list: give attributes by name, as attributes=[...]")
        _make_plain(self)
        if self.box is not None and not (isinstance(self.box, tuple) and len(self.box) == 4):
            raise InputError(f"the box of {self.label!r} is {self.box!r}: give the four numbers x1, y1, x2, y2")
        object.__setattr__(self, "text", self.text or self.label)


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

    def __post_init__(self) -> None:
        _make_plain(self)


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
    skipped = () if positions else ("attribute_positions", "phrase_spans", "position")
    return {name: _listed(value) for name, value in vars(node).items() if value is not None and name not in skipped}


def _listed(value: Any) -> Any:
    return list(map(_listed, value)) if isinstance(value, tuple) else value


def _make_plain(node: SceneObject | Relation) -> None:
    """Turn lists, arrays and tensors into tuples and Python's numbers, which compare, hash and serialise."""
    for name, value in vars(node).items():
        if type(value) not in _SCALARS:
            object.__setattr__(node, name, _plain(value))
    if isinstance(node.score, tuple):
        raise InputError(f"the score of {node} is a sequence: give one number")


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    return tuple(map(_plain, value)) if isinstance(value, (list, tuple)) else value
