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
from rgl.core.errors import InputError
from rgl.graphs.labels import LabelEmbedder
from rgl.graphs.vocabulary import GraphVocabulary, labels_by_kind

if TYPE_CHECKING:
    from torch_geometric.data import Batch, Data


def to_data(graph: SceneGraph, vocabulary: GraphVocabulary | LabelEmbedder) -> Data:
    """Convert one graph to tensors, for a `Dataset` that PyG's `DataLoader` batches.

    Args:
        graph: The scene graph.
        vocabulary: The encoder's `vocabulary`. A `GraphVocabulary` gives label ids, and a `LabelEmbedder` vectors.

    Returns:
        PyG `Data` whose nodes are the objects, and whose edges are the relations.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, to_data
        >>> graph = SceneGraph.from_factual("( man , ride , horse )")
        >>> data = to_data(graph, GraphVocabulary.from_graphs([graph]))
        >>> data.x.tolist(), data.edge_index.tolist()
        ([2, 1], [[0], [1]])
    """
    from rgl.graphs.data import SceneGraphData

    return SceneGraphData(**_fields(as_graph_list([graph]), vocabulary)[0], vocabulary_hash=vocabulary._fingerprint)


def to_batch(graphs: Iterable[SceneGraph], vocabulary: GraphVocabulary | LabelEmbedder) -> Batch:
    """Convert graphs to one PyG `Batch`. It equals `Batch.from_data_list` over `to_data`, and is faster.

    Args:
        graphs: The scene graphs.
        vocabulary: The encoder's `vocabulary`. A `GraphVocabulary` gives label ids, and a `LabelEmbedder` vectors.

    Returns:
        The batch. Rows are in the order of the graphs, then in each graph's own order.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, to_batch
        >>> graphs = [SceneGraph.from_factual("( man , ride , horse )"), SceneGraph.from_factual("( dog )")]
        >>> to_batch(graphs, GraphVocabulary.from_graphs(graphs)).batch.tolist()
        [0, 0, 1]
    """
    from torch_geometric.data import Batch

    from rgl.graphs.data import OBJECT_ROWS, SceneGraphData

    fields, counts = _fields(as_graph_list(graphs), vocabulary)
    starts = {key: _longs(np.cumsum([0, *count])) for key, count in counts.items()}
    size = len(counts["x"])
    batch = Batch(_base_cls=SceneGraphData, **fields, vocabulary_hash=[vocabulary._fingerprint] * size)
    batch.batch = _longs(np.repeat(np.arange(size), counts["x"]))
    batch.ptr = starts["x"].clone()
    # What `Batch.from_data_list` records, so that indexing and `to_data_list` can take the batch apart.
    batch._num_graphs = size
    batch._slice_dict = starts | {"vocabulary_hash": _longs(np.arange(size + 1))}
    batch._inc_dict = {key: starts["x"][:-1] if key in OBJECT_ROWS else _longs([0] * size) for key in fields}
    batch._inc_dict["vocabulary_hash"] = None
    return batch


def as_graph_list(graphs: Iterable[SceneGraph]) -> list[SceneGraph]:
    """The graphs as a list. A lone graph, or a sentence in a graph's place, is refused."""
    if isinstance(graphs, SceneGraph):
        raise InputError("this takes a list of graphs, and got one graph; put it in a list")
    graphs = list(graphs)
    if wrong := [graph for graph in graphs if not isinstance(graph, SceneGraph)]:
        raise InputError(
            f"a graph must be a SceneGraph, and one is of type {type(wrong[0]).__name__}; "
            "graph_builders.parse makes graphs of sentences"
        )
    return graphs


def _fields(
    graphs: Sequence[SceneGraph], vocabulary: GraphVocabulary | LabelEmbedder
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
    labels = {
        kind: vocabulary(words) if isinstance(vocabulary, LabelEmbedder) else _longs(vocabulary.encode(kind, words))
        for kind, words in labels_by_kind(graphs).items()
    }
    columns = {
        "x": (labels["objects"], object_counts),
        "edge_index": (_longs(ends + first_object), relation_counts),
        "edge_attr": (labels["predicates"], relation_counts),
        "attribute_label": (labels["attributes"], attribute_counts),
        "attribute_owner": (_longs(owners), attribute_counts),
        "attribute_object": (
            _longs(with_attributes),
            np.bincount(object_graph[with_attributes], minlength=len(graphs)).tolist(),
        ),
    }
    fields = {key: values for key, (values, _) in columns.items()}
    return fields, {key: counts for key, (_, counts) in columns.items()}


def _longs(values: Any) -> Tensor:
    return torch.from_numpy(np.asarray(values, dtype=np.int64))
