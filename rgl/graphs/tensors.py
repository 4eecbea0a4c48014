"""Scene graphs as PyG data.

PyG is imported at first use, here and throughout the package: it takes seconds, and loads transformers if it can.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from graph_builders.scene_graph import SceneGraph
from rgl.graphs.vocabulary import GraphVocabulary

if TYPE_CHECKING:
    from torch_geometric.data import Batch, Data


def to_data(graph: SceneGraph, vocabulary: GraphVocabulary) -> Data:
    """One graph's tensors, for a `Dataset` that PyG's `DataLoader` batches."""
    from rgl.graphs.data import SceneGraphData

    return SceneGraphData(**_fields([graph], vocabulary)[0])


def to_batch(graphs: Iterable[SceneGraph], vocabulary: GraphVocabulary) -> Batch:
    """The graphs as one PyG `Batch`. Rows are in the order of the graphs, then in each graph's own order.

    It equals `Batch.from_data_list` over `to_data`, but makes no tensors for the single graphs.
    """
    from torch_geometric.data import Batch

    from rgl.graphs.data import OBJECT_ROWS, SceneGraphData

    fields, counts = _fields(list(graphs), vocabulary)
    starts = {key: _longs(np.cumsum([0, *count])) for key, count in counts.items()}
    size = len(counts["x"])
    batch = Batch(_base_cls=SceneGraphData, **fields)
    batch.batch = _longs(np.repeat(np.arange(size), counts["x"]))
    batch.ptr = starts["x"].clone()
    # What `Batch.from_data_list` records, so that indexing and `to_data_list` can take the batch apart.
    batch._num_graphs = size
    batch._slice_dict = starts
    batch._inc_dict = {key: starts["x"][:-1] if key in OBJECT_ROWS else _longs([0] * size) for key in fields}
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
