"""The scene graph that sentences and frames both become."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from graph_builders.errors import InputError
from graph_builders.formats import factual, network, sng
from graph_builders.nodes import Box, Relation, SceneObject, json_values

if TYPE_CHECKING:
    from networkx import DiGraph, MultiDiGraph

__all__ = ["Box", "Relation", "SceneGraph", "SceneObject"]


@dataclass(frozen=True)
class SceneGraph:
    """Objects, their attributes and the relations between them. In a notebook, a graph draws itself.

    Args:
        objects: The objects, each with its attributes.
        relations: The relations, which refer to objects by their places in `objects`.
        text: The sentence or paragraph that the graph is of, where there is one.

    Example:
        >>> from graph_builders import Relation, SceneGraph, SceneObject
        >>> graph = SceneGraph([SceneObject("cat"), SceneObject("mat", attributes=["red"])], [Relation(0, "on", 1)])
        >>> sorted(graph.tuples())
        [('cat',), ('cat', 'on', 'mat'), ('mat',), ('mat', 'red')]
        >>> graph.to_factual()
        '( mat , is , red ) , ( cat , on , mat )'
    """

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
        """List what the graph says, as SPICE and GraphF compare it.

        Returns:
            The (object), (object, attribute) and (subject, predicate, object) tuples, by label.
        """
        labels = [item.label for item in self.objects]
        return {
            *((label,) for label in labels),
            *((item.label, attribute) for item in self.objects for attribute in item.attributes),
            *((labels[r.subject], r.predicate, labels[r.object]) for r in self.relations),
        }

    def to_dict(self, *, positions: bool = False) -> dict[str, Any]:
        """Convert the graph to JSON values.

        Args:
            positions: Whether to include the token positions of attributes and predicates.

        Returns:
            Its `text`, `objects` and `relations`, without the fields that are unset.
        """
        return {
            "text": self.text,
            "objects": [json_values(item, positions) for item in self.objects],
            "relations": [json_values(relation, positions) for relation in self.relations],
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> SceneGraph:
        """Read a graph from JSON values.

        Args:
            values: What `to_dict` returned, or a line of `rgl parse --json`.

        Returns:
            The graph.
        """
        return cls(
            tuple(SceneObject(**item) for item in values["objects"]),
            tuple(Relation(**relation) for relation in values["relations"]),
            values.get("text", ""),
        )

    def to_factual(self) -> str:
        """Write the graph as the FACTUAL data set does.

        Returns:
            A string such as `( hat , is , red ) , ( man , wear , hat )`. A second "man" is `man:1`.
        """
        return factual.write(self)

    @classmethod
    def from_factual(cls, facts: str, text: str = "") -> SceneGraph:
        """Read a graph from the format of the FACTUAL and DiscoSG data sets.

        Args:
            facts: A string such as `( man , wear , hat ) , ( hat , is , red )`.
            text: The graph's caption.

        Returns:
            The graph. Its labels are the words as they are written in `facts`.
        """
        return cls(*factual.read(facts), text)

    def to_sng(self) -> dict[str, Any]:
        """Convert the graph to SceneGraphParser's format.

        Returns:
            A dict of `entities` and `relations`, like the one that `sng_parser.parse` returns.
        """
        return sng.write(self)

    @classmethod
    def from_sng(cls, values: Mapping[str, Any], text: str = "") -> SceneGraph:
        """Read a graph from SceneGraphParser's format.

        Args:
            values: What `sng_parser.parse` returned.
            text: The graph's sentence.

        Returns:
            The graph, without determiners and spans.
        """
        return cls(*sng.read(values), text)

    def to_networkx(self) -> MultiDiGraph:
        """Convert the graph to NetworkX.

        Returns:
            A node for each object, numbered as here, and an edge for each relation. Their fields are the data.
        """
        return network.write(self)

    @classmethod
    def from_networkx(cls, graph: DiGraph) -> SceneGraph:
        """Read a graph from NetworkX.

        Args:
            graph: A directed graph whose edges each have a `predicate`. A node with no `label` is labelled by its name.

        Returns:
            The graph.
        """
        return cls(*network.read(graph), graph.graph.get("text", ""))

    def _repr_svg_(self) -> str:
        from graph_builders.formats.drawing import to_svg  # it imports rich

        return to_svg(self)
