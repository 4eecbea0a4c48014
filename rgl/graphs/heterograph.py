"""Scene graphs as PyG `HeteroData` and as DGL graphs, with the paper's three types of node.

Both hold labels and structure only: text, spans, boxes and scores stay behind.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.graphs.labels import LabelEmbedder
from rgl.graphs.tensors import to_data
from rgl.graphs.vocabulary import GraphVocabulary

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData

EdgeType = tuple[str, str, str]
SUBJECT: EdgeType = ("object", "subject_of", "relation")
OBJECT: EdgeType = ("relation", "has_object", "object")
ATTRIBUTE: EdgeType = ("object", "has_attribute", "attribute")
_NODE_TYPES = ("object", "attribute", "relation")
_EDGE_TYPES = (SUBJECT, OBJECT, ATTRIBUTE)


def to_hetero_data(graph: SceneGraph, vocabulary: GraphVocabulary | LabelEmbedder) -> HeteroData:
    """Convert a graph to PyG's `HeteroData`, with "object", "attribute" and "relation" nodes.

    Its edges are ("object", "subject_of", "relation"), ("relation", "has_object", "object") and
    ("object", "has_attribute", "attribute"). Every type is there, even when it is empty, so any graphs batch together.

    Args:
        graph: The scene graph.
        vocabulary: A `GraphVocabulary` for label ids, or a `LabelEmbedder` for vectors.

    Returns:
        The graph, with each node's label in `x`.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, to_hetero_data
        >>> graph = SceneGraph.from_factual("( man , ride , horse )")
        >>> vocabulary = GraphVocabulary.from_graphs([graph])
        >>> to_hetero_data(graph, vocabulary)["object"].x.tolist()
        [2, 1]
    """
    from torch_geometric.data import HeteroData

    labels, edges = _parts(graph, vocabulary)
    data = HeteroData()
    data.set_value_dict("x", labels)
    data.set_value_dict("edge_index", edges)
    return data


def from_hetero_data(data: HeteroData, vocabulary: GraphVocabulary) -> SceneGraph:
    """Convert PyG's `HeteroData` back to a scene graph.

    Args:
        data: One graph with label ids, laid out as `to_hetero_data` does.
        vocabulary: The vocabulary that made the ids.

    Returns:
        The scene graph. Labels outside the vocabulary come back as "<unknown>".

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, from_hetero_data, to_hetero_data
        >>> graph = SceneGraph.from_factual("( man , ride , horse )")
        >>> vocabulary = GraphVocabulary.from_graphs([graph])
        >>> from_hetero_data(to_hetero_data(graph, vocabulary), vocabulary) == graph
        True
    """
    return _graph(data.collect("x", allow_empty=True), data.collect("edge_index", allow_empty=True), vocabulary)


def to_dgl(graph: SceneGraph, vocabulary: GraphVocabulary | LabelEmbedder) -> Any:
    """Convert a graph to DGL. It needs the `dgl` extra.

    Args:
        graph: The scene graph.
        vocabulary: A `GraphVocabulary` for label ids, or a `LabelEmbedder` for vectors.

    Returns:
        A `dgl.DGLGraph`, laid out as in `to_hetero_data`.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, to_dgl
        >>> graph = SceneGraph.from_factual("( man , ride , horse )")
        >>> vocabulary = GraphVocabulary.from_graphs([graph])
        >>> to_dgl(graph, vocabulary).num_nodes("object")
        2
    """
    try:
        import dgl
    except ImportError as error:
        raise InputError("DGL cannot be imported; install it with: pip install 'rgl-scenegraph[dgl]'") from error
    labels, edges = _parts(graph, vocabulary)
    result = dgl.heterograph(
        {kind: (ends[0], ends[1]) for kind, ends in edges.items()}, {kind: len(ids) for kind, ids in labels.items()}
    )
    for kind, ids in labels.items():
        result.nodes[kind].data["x"] = ids
    return result


def from_dgl(graph: Any, vocabulary: GraphVocabulary) -> SceneGraph:
    """Convert a DGL graph back to a scene graph.

    Args:
        graph: One `dgl.DGLGraph` with label ids, laid out as `to_dgl` does.
        vocabulary: The vocabulary that made the ids.

    Returns:
        The scene graph. Labels outside the vocabulary come back as "<unknown>".

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, from_dgl, to_dgl
        >>> graph = SceneGraph.from_factual("( man , ride , horse )")
        >>> vocabulary = GraphVocabulary.from_graphs([graph])
        >>> from_dgl(to_dgl(graph, vocabulary), vocabulary) == graph
        True
    """
    labels = {kind: graph.nodes[kind].data["x"] for kind in graph.ntypes if "x" in graph.nodes[kind].data}
    labels |= {kind: torch.zeros(0, dtype=torch.long) for kind in graph.ntypes if not graph.num_nodes(kind)}
    edges = {kind: torch.stack(graph.edges(etype=kind)) for kind in graph.canonical_etypes}
    return _graph(labels, edges, vocabulary)


def _parts(
    graph: SceneGraph, vocabulary: GraphVocabulary | LabelEmbedder
) -> tuple[dict[str, Tensor], dict[EdgeType, Tensor]]:
    data = to_data(graph, vocabulary)
    relations, attributes = torch.arange(len(data.edge_attr)), torch.arange(len(data.attribute_label))
    edges = {
        SUBJECT: torch.stack([data.edge_index[0], relations]),
        OBJECT: torch.stack([relations, data.edge_index[1]]),
        ATTRIBUTE: torch.stack([data.attribute_owner, attributes]),
    }
    return {"object": data.x, "attribute": data.attribute_label, "relation": data.edge_attr}, edges


def _graph(labels: Mapping[str, Tensor], edges: Mapping[EdgeType, Tensor], vocabulary: GraphVocabulary) -> SceneGraph:
    for kind in _NODE_TYPES:
        if kind not in labels or labels[kind].dim() != 1 or labels[kind].is_floating_point():
            raise InputError(f"the graph needs {kind!r} nodes whose `x` is one label id each")
    if missing := [kind for kind in _EDGE_TYPES if kind not in edges]:
        raise InputError(f"the graph needs edges of type {missing[0]}; add the type, even if it is empty")
    names = vocabulary.decode("objects", labels["object"].tolist())
    attributes = vocabulary.decode("attributes", labels["attribute"].tolist())
    predicates = vocabulary.decode("predicates", labels["relation"].tolist())
    owners = _object_of_each(ATTRIBUTE, edges[ATTRIBUTE], len(attributes), len(names))
    subjects = _object_of_each(SUBJECT, edges[SUBJECT], len(predicates), len(names))
    objects = _object_of_each(OBJECT, edges[OBJECT].flip(0), len(predicates), len(names))
    owned: list[list[str]] = [[] for _ in names]
    for owner, attribute in zip(owners, attributes, strict=True):
        owned[owner].append(attribute)
    return SceneGraph(
        tuple(SceneObject(name, attributes=tuple(own)) for name, own in zip(names, owned, strict=True)),
        tuple(Relation(*triplet) for triplet in zip(subjects, predicates, objects, strict=True)),
    )


def _object_of_each(kind: EdgeType, ends: Tensor, nodes: int, objects: int) -> list[int]:
    """The object that each node is joined to, from edges (object, node) in any order."""
    pairs = sorted(zip(ends[1].tolist(), ends[0].tolist(), strict=True))
    if [node for node, _ in pairs] != list(range(nodes)) or not all(0 <= row < objects for _, row in pairs):
        name = "attribute" if kind == ATTRIBUTE else "relation"
        raise InputError(f"the {kind} edges must join each {name} to exactly one of the {objects} objects")
    return [row for _, row in pairs]
