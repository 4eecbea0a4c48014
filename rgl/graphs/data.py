"""Scene graphs as PyG data."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from graph_builders.scene_graph import SceneGraph
from rgl.graphs.vocabulary import GraphVocabulary

_OBJECT_ROWS = ("edge_index", "attribute_owner", "attribute_object")


class SceneGraphData(Data):
    """A scene graph whose nodes are its objects, and whose edges are its relations.

    Attributes:
        x: [objects], the objects' label ids.
        edge_index: [2, relations], the rows of each relation's subject and object.
        edge_attr: [relations], the predicates' label ids.
        attribute_label: [attributes], the attributes' label ids.
        attribute_owner: [attributes], the row of each attribute's object.
        attribute_object: The rows of the objects that have attributes, once each and in order. It is worked out
            here so that the encoder never waits for the device to learn a shape.

    PyG adds the node count to every field with "index" in its name when it batches. Here that holds only for names
    that have "edge" in them too, so a `frame_index` of your own keeps its values.
    """

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        if key in _OBJECT_ROWS:
            return self.num_nodes
        return 0 if _only_looks_like_edges(key) else super().__inc__(key, value, *args, **kwargs)

    def __cat_dim__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        return 0 if _only_looks_like_edges(key) else super().__cat_dim__(key, value, *args, **kwargs)


def to_data(graph: SceneGraph, vocabulary: GraphVocabulary) -> SceneGraphData:
    """One graph's tensors, for a `Dataset` that PyG's `DataLoader` batches."""
    return SceneGraphData(**_fields([graph], vocabulary)[0])


def to_batch(graphs: Iterable[SceneGraph], vocabulary: GraphVocabulary) -> Batch:
    """The graphs as one PyG `Batch`. Rows are in the order of the graphs, then in each graph's own order.

    It equals `Batch.from_data_list` over `to_data`, but makes no tensors for the single graphs.
    """
    fields, counts = _fields(list(graphs), vocabulary)
    starts = {key: _longs(np.cumsum([0, *count])) for key, count in counts.items()}
    size = len(counts["x"])
    batch = Batch(_base_cls=SceneGraphData, **fields)
    batch.batch = _longs(np.repeat(np.arange(size), counts["x"]))
    batch.ptr = starts["x"].clone()
    # What `Batch.from_data_list` records, so that indexing and `to_data_list` can take the batch apart.
    batch._num_graphs = size
    batch._slice_dict = starts
    batch._inc_dict = {key: starts["x"][:-1] if key in _OBJECT_ROWS else _longs([0] * size) for key in fields}
    return batch


def _fields(
    graphs: Sequence[SceneGraph], vocabulary: GraphVocabulary
) -> tuple[dict[str, Tensor], dict[str, list[int]]]:
    """The fields of the graphs' disjoint union, and how many entries each graph has in each."""
    objects = [item for graph in graphs for item in graph.objects]
    relations = [relation for graph in graphs for relation in graph.relations]
    object_counts = [len(graph.objects) for graph in graphs]
    relation_counts = [len(graph.relations) for graph in graphs]
    object_graph = np.repeat(np.arange(len(graphs)), object_counts)
    first_object = np.repeat(np.cumsum([0, *object_counts])[:-1], relation_counts)
    ends = np.array([[r.subject for r in relations], [r.object for r in relations]], dtype=np.int64)
    owners = np.repeat(np.arange(len(objects)), [len(item.attributes) for item in objects])
    with_attributes = np.unique(owners)
    attribute_counts = np.bincount(object_graph[owners], minlength=len(graphs)).tolist()
    columns: dict[str, tuple[Any, list[int]]] = {
        "x": (vocabulary.encode("objects", [item.label for item in objects]), object_counts),
        "edge_index": (ends + first_object, relation_counts),
        "edge_attr": (vocabulary.encode("predicates", [r.predicate for r in relations]), relation_counts),
        "attribute_label": (
            vocabulary.encode("attributes", [label for item in objects for label in item.attributes]),
            attribute_counts,
        ),
        "attribute_owner": (owners, attribute_counts),
        "attribute_object": (
            with_attributes,
            np.bincount(object_graph[with_attributes], minlength=len(graphs)).tolist(),
        ),
    }
    fields = {key: _longs(values) for key, (values, _) in columns.items()}
    return fields, {key: counts for key, (_, counts) in columns.items()}


def _longs(values: Any) -> Tensor:
    return torch.from_numpy(np.asarray(values, dtype=np.int64))


def _only_looks_like_edges(key: str) -> bool:
    return "index" in key and "edge" not in key
