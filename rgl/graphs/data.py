"""The PyG types of a scene graph and of a batch of them."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.utils import cumsum

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.core.errors import InputError

_OBJECT_IDS = ("object_id", "attribute_owner", "attribute_object")
_NODE_FIELDS = ("x", "object_id", "box", "score", "region", "features", "positions")


class SceneGraphData(Data):
    """A scene graph whose nodes are its objects, and whose edges are its relations. docs/graphs.md lists the fields.

    PyG's tools select and reorder rows of nodes and of edges, and an object's attributes fit in no such row. So they
    lie in the dict `origin`, which PyG batches but never cuts, and name their object by its `object_id`, which is a
    field of the nodes. Whatever a tool does to the nodes, the attributes follow.

    Attributes:
        origin: The graph as it was made: `attribute_label`, `attribute_id` and `attribute_owner` [A];
            `attribute_object` [M], the objects that have attributes, known beforehand so that the encoder never waits
            for a device to learn a shape; `object_graph`; the `vocabulary_hash`; and the `SceneGraph` itself,
            as `source`, which holds the words.
    """

    origin: dict[str, Any]

    @property
    def attribute_label(self) -> Tensor:
        """[A] label ids, or a vector for each attribute. Soft labels may be set in their place."""
        return self.origin["attribute_label"][self._attribute_rows()[0]]

    @attribute_label.setter
    def attribute_label(self, labels: Tensor) -> None:
        table = labels.new_zeros(self.origin["attribute_owner"].size(0), *labels.shape[1:])
        table[self._attribute_rows()[0]] = labels
        self.origin = self.origin | {"attribute_label": table}

    @property
    def attribute_owner(self) -> Tensor:
        """[A], the row of each attribute's object."""
        return self._attribute_rows()[1]

    @property
    def attribute_object(self) -> Tensor:
        """[M], the rows of the objects that have attributes, once each and in order."""
        return self._attribute_rows()[2]

    @property
    def vocabulary_hash(self) -> str | list[str]:
        """Identifies the vocabulary or the embedder that made the labels. A batch has one for each graph."""
        return self.origin["vocabulary_hash"]

    def fields(self) -> dict[str, Any]:
        """All the fields by name, with the attributes of just those objects that are still here."""
        rows = {key: self[key] for key in self.keys()}  # `to_dict` does not compile.
        if "origin" not in rows or "attribute_owner" in rows or "attribute_object" in rows:
            raise InputError("this graph's attributes were not placed by this release's to_data; convert it again")
        kept, owners, described = self._attribute_rows()
        attributes = {name: self.origin[name][kept] for name in ("attribute_label", "attribute_id")}
        return self.origin | attributes | {"attribute_owner": owners, "attribute_object": described} | rows

    def _attribute_rows(self) -> tuple[Tensor | slice, Tensor, Tensor]:
        """Which of the original attributes are left, their objects' rows, and those rows once each."""
        ids, made = self.object_id, self.origin["object_graph"].size(0)
        if (count := ids.size(0)) != self.x.size(0):
            raise InputError(f"x has {self.x.size(0)} rows for {count} objects; drop objects with data.subgraph")
        rows = ids.new_full((made,), count).scatter_reduce(0, ids, torch.arange(count, device=ids.device), "amin")
        owners, described = rows[self.origin["attribute_owner"]], rows[self.origin["attribute_object"]].sort().values
        if count == made:
            return slice(None), owners, described
        return owners < count, owners[owners < count], described[described < count]

    def subgraph(self, subset: Tensor) -> SceneGraphData:
        """As in PyG. A batch stays a batch of as many graphs, some of which may be empty."""
        if subset.dtype != torch.bool and subset.unique().numel() < subset.numel():
            raise InputError("the subset names an object twice, and only one copy could keep its relations")
        return self._rebatched(super().subgraph(subset))

    def edge_subgraph(self, subset: Tensor) -> SceneGraphData:
        """As in PyG. A batch stays a batch of as many graphs."""
        return self._rebatched(super().edge_subgraph(subset))

    def _rebatched(self, cut: SceneGraphData) -> SceneGraphData:
        """PyG leaves a cut batch with the old `ptr` and the old places of its graphs, which would split it wrongly."""
        if not isinstance(self, Batch):
            return cut
        if (cut.batch.diff() < 0).any():
            raise InputError("the subset mixes the objects of a batch's graphs; sort it, or give a mask")
        return SceneGraphBatch(**cut.to_dict() | {"ptr": cumsum(cut.batch.bincount(minlength=self.num_graphs))})

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        if key in _OBJECT_IDS:
            return self.origin["object_graph"].size(0)
        if key == "object_graph":
            return 1
        return 0 if _only_looks_like_edges(key) else super().__inc__(key, value, *args, **kwargs)

    def __cat_dim__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        return 0 if _only_looks_like_edges(key) else super().__cat_dim__(key, value, *args, **kwargs)


class _BatchType(type(Batch), type(Data)):  # type: ignore[misc]
    """PyG's two classes have different metaclasses."""


class SceneGraphBatch(Batch, SceneGraphData, metaclass=_BatchType):
    """A batch that was built whole or cut down, and so finds its graphs by `batch`, not by PyG's record."""

    def get_example(self, idx: int) -> SceneGraphData:
        number = range(self.num_graphs)[idx]
        nodes, origin = self.batch == number, self.origin
        edges, first_id = nodes[self.edge_index[0]], (origin["object_graph"] < number).sum()
        attributes = origin["object_graph"][origin["attribute_owner"]] == number
        graph = SceneGraphData(
            edge_index=self.edge_index[:, edges] - self.ptr[number],
            object_id=self.object_id[nodes] - first_id,
            origin={
                "attribute_label": origin["attribute_label"][attributes],
                "attribute_id": origin["attribute_id"][attributes],
                "attribute_owner": origin["attribute_owner"][attributes] - first_id,
                "attribute_object": origin["attribute_owner"][attributes].unique() - first_id,
                "object_graph": origin["object_graph"][origin["object_graph"] == number] - number,
                "vocabulary_hash": origin["vocabulary_hash"][number],
                "source": origin["source"][number],
            },
        )
        for key in set(self.keys()) - {*graph.keys(), "batch", "ptr"}:
            graph[key] = self._part(key, nodes, edges, number)
        return graph

    def _part(self, key: str, nodes: Tensor, edges: Tensor, number: int) -> Any:
        """One graph's part of a field. One of the user's is placed by its length, which must leave no doubt."""
        value = self[key]
        if isinstance(value, Tensor) and value.dim() and not self.__cat_dim__(key, value):
            by_graph = len(value) == self.num_graphs and key not in _NODE_FIELDS and not key.startswith("edge")
            if self.is_node_attr(key) or self.is_edge_attr(key):
                if not by_graph:
                    return value[nodes if self.is_node_attr(key) else edges]
            elif by_graph:
                return value[number : number + 1]
        elif isinstance(value, list) and len(value) == self.num_graphs:
            return value[number]
        raise InputError(
            f"cannot tell which rows of the field {key!r} are each graph's; set it on each graph, and cut those"
        )


def _only_looks_like_edges(key: str) -> bool:
    """PyG adds the node count to every field with "index" in its name, which would corrupt a `frame_index`."""
    return "index" in key and "edge" not in key


torch.serialization.add_safe_globals([SceneGraphData, SceneGraph, SceneObject, Relation])  # For InMemoryDataset.load.
