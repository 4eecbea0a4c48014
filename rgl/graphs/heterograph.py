"""Scene graphs as PyG `HeteroData` and as DGL graphs, with the paper's three types of node.

Every type is there, even when it is empty, so any graphs batch together. A relation or an attribute that has lost one
of its edges, as when its object is dropped, is read as dropped too.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, HeteroData
from torch_geometric.utils import cumsum

from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.graphs.labels import LabelEmbedder
from rgl.graphs.tensors import scene_graph, to_data
from rgl.graphs.vocabulary import GraphVocabulary

EdgeType = tuple[str, str, str]
SUBJECT: EdgeType = ("object", "subject_of", "relation")
OBJECT: EdgeType = ("relation", "has_object", "object")
ATTRIBUTE: EdgeType = ("object", "has_attribute", "attribute")
# The fields of each type of node, and their names in `Data`.
_FIELDS = {
    "object": {"id": "object_id"} | {name: name for name in ("x", "box", "score", "region", "features", "positions")},
    "attribute": {"id": "attribute_id", "x": "attribute_label"},
    "relation": {"id": "edge_id", "x": "edge_attr", "score": "edge_score", "features": "edge_features"},
}


def to_hetero_data(graph: SceneGraph, vocabulary: GraphVocabulary | LabelEmbedder, **visual: Any) -> HeteroData:
    """Convert a graph to PyG's `HeteroData`, with "object", "attribute" and "relation" nodes.

    Args:
        graph: The scene graph.
        vocabulary: A `GraphVocabulary` for label ids, or a `LabelEmbedder` for vectors.
        **visual: The options of `to_data`.

    Returns:
        The graph, with each node's label in `x`. Its edges are ("object", "subject_of", "relation"),
        ("relation", "has_object", "object") and ("object", "has_attribute", "attribute").

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, to_hetero_data
        >>> to_hetero_data(SceneGraph.from_factual("( man , ride , horse )"), GraphVocabulary(["man"]))["object"].x
        tensor([1, 0])
    """
    fields = to_data(graph, vocabulary, **visual).fields()
    data = HeteroData(vocabulary_hash=vocabulary.fingerprint, source=graph)
    for kind, names in _FIELDS.items():
        data[kind].update({name: fields[flat] for name, flat in names.items() if flat in fields})
    subjects, targets = fields["edge_index"]
    data[SUBJECT].edge_index = torch.stack([subjects, fields["edge_id"]])
    data[OBJECT].edge_index = torch.stack([fields["edge_id"], targets])
    data[ATTRIBUTE].edge_index = torch.stack([fields["attribute_owner"], fields["attribute_id"]])
    return data


def from_hetero_data(data: HeteroData, vocabulary: GraphVocabulary | LabelEmbedder) -> SceneGraph:
    """Convert PyG's `HeteroData` back to a scene graph, as `from_data` does.

    Args:
        data: One graph, laid out as `to_hetero_data` does.
        vocabulary: The vocabulary that made it.

    Returns:
        The scene graph.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, from_hetero_data, to_hetero_data
        >>> graph, vocabulary = SceneGraph.from_factual("( man , ride , horse )"), GraphVocabulary(["man"])
        >>> from_hetero_data(to_hetero_data(graph, vocabulary), vocabulary) == graph
        True
    """
    return scene_graph(hetero_fields(data), vocabulary)


def to_dgl(graph: SceneGraph, vocabulary: GraphVocabulary | LabelEmbedder, **visual: Any) -> Any:
    """Convert a graph to DGL. It needs the `dgl` extra.

    Args:
        graph: The scene graph.
        vocabulary: A `GraphVocabulary` for label ids, or a `LabelEmbedder` for vectors.
        **visual: The options of `to_data`.

    Returns:
        A `dgl.DGLGraph`, laid out as in `to_hetero_data`.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, to_dgl
        >>> to_dgl(SceneGraph.from_factual("( man , ride , horse )"), GraphVocabulary(["man"])).num_nodes("object")
        2
    """
    try:
        import dgl
    except ImportError as error:
        raise InputError("DGL cannot be imported; install it with: pip install 'rgl-scenegraph[dgl]'") from error
    data = to_hetero_data(graph, vocabulary, **visual)
    result = dgl.heterograph({kind: tuple(ends) for kind, ends in data.edge_index_dict.items()}, data.num_nodes_dict)
    for kind, store in data.node_items():
        result.nodes[kind].data.update(store)
    return result


def from_dgl(graph: Any, vocabulary: GraphVocabulary | LabelEmbedder, source: SceneGraph | None = None) -> SceneGraph:
    """Convert a DGL graph back to a scene graph, with its boxes, scores and regions.

    Args:
        graph: One `dgl.DGLGraph`, laid out as `to_dgl` does.
        vocabulary: The vocabulary that made it.
        source: The scene graph that it was made of. DGL holds only tensors, so without this, text and spans are lost,
            and a label outside the vocabulary comes back as "<unknown>".

    Returns:
        The scene graph.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, from_dgl, to_dgl
        >>> graph, vocabulary = SceneGraph.from_factual("( man , ride , horse )"), GraphVocabulary(["man"])
        >>> from_dgl(to_dgl(graph, vocabulary), vocabulary).to_factual()
        '( man , <unknown> , <unknown> )'
    """
    return scene_graph(dgl_fields(graph) | {"source": source}, vocabulary)


def hetero_fields(data: HeteroData) -> dict[str, Any]:
    """The fields of one graph or of a batch, under the names that they have in `Data`."""
    fields = _fields(dict(data.node_items()), data.collect("edge_index", allow_empty=True))
    fields |= {name: getattr(data, name) for name in ("vocabulary_hash", "source") if name in data}
    if isinstance(data, Batch):
        graph = data["object"].batch
        fields |= {"batch": graph, "ptr": cumsum(graph.bincount(minlength=data.num_graphs))}
    return fields


def dgl_fields(graph: Any) -> dict[str, Any]:
    """The same for DGL, which keeps no fields for a type that has no nodes."""
    nodes = {kind: dict(graph.nodes[kind].data) for kind in graph.ntypes}
    none = torch.zeros(0, dtype=torch.long, device=graph.device)
    nodes |= {kind: {"x": none, "id": none} for kind in graph.ntypes if not graph.num_nodes(kind)}
    fields = _fields(nodes, {kind: torch.stack(graph.edges(etype=kind)).long() for kind in graph.canonical_etypes})
    if graph.batch_size > 1:
        counts = graph.batch_num_nodes("object").long()
        fields |= {"batch": torch.repeat_interleave(counts), "ptr": cumsum(counts)}
    return fields


def _fields(nodes: Mapping[str, Mapping[str, Tensor]], edges: Mapping[EdgeType, Tensor]) -> dict[str, Any]:
    if missing := [kind for kind in _FIELDS if "x" not in nodes.get(kind, ())]:
        raise InputError(f"the graph needs {missing[0]!r} nodes, with their labels in `x`")
    if absent := [kind for kind in (SUBJECT, OBJECT, ATTRIBUTE) if kind not in edges]:
        raise InputError(f"the graph needs edges of type {absent[0]}; add the type, even if it is empty")

    def object_of_each(kind: str, objects: Tensor, joined: Tensor) -> Tensor:
        """The object that each node of this type is joined to, or -1."""
        count = len(nodes[kind]["x"])
        outside = ((objects < 0) | (objects >= len(nodes["object"]["x"])) | (joined < 0) | (joined >= count)).any()
        if outside or joined.unique().numel() < joined.numel():
            raise InputError(f"each type of edge must join each {kind} to exactly one of the graph's objects")
        return objects.new_full((count,), -1).scatter(0, joined, objects)

    ends = torch.stack(
        [object_of_each("relation", *edges[SUBJECT]), object_of_each("relation", *edges[OBJECT].flip(0))]
    )
    owners = object_of_each("attribute", *edges[ATTRIBUTE])
    kept: dict[str, Tensor | slice] = {"object": slice(None), "attribute": owners >= 0, "relation": (ends >= 0).all(0)}
    fields = {"edge_index": ends[:, kept["relation"]], "attribute_owner": owners[kept["attribute"]]}
    for kind, names in _FIELDS.items():
        fields |= {flat: nodes[kind][name][kept[kind]] for name, flat in names.items() if name in nodes[kind]}
    return fields
