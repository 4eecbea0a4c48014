"""Scene graphs as PyG data, and back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch_geometric.data import Batch, Data

from graph_builders.scene_graph import Relation, SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.graphs.checks import check_ranges
from rgl.graphs.data import SceneGraphBatch, SceneGraphData
from rgl.graphs.labels import LabelEmbedder
from rgl.graphs.vocabulary import UNKNOWN_ID, UNKNOWN_LABEL, GraphVocabulary, LabelKind, labels_by_kind

LABEL_FIELDS: dict[LabelKind, str] = {"objects": "x", "attributes": "attribute_label", "predicates": "edge_attr"}
_NO_BOX = (np.nan,) * 4


def to_data(
    graph: SceneGraph,
    vocabulary: GraphVocabulary | LabelEmbedder,
    *,
    features: Tensor | ArrayLike | None = None,
    relation_features: Tensor | ArrayLike | None = None,
    image_size: ArrayLike | None = None,
) -> Data:
    """Convert one graph to tensors, for a `Dataset` that PyG's `DataLoader` batches.

    Args:
        graph: The scene graph.
        vocabulary: The encoder's `vocabulary`. A `GraphVocabulary` gives label ids, and a `LabelEmbedder` vectors.
        features: [objects, any], a row for each object.
        relation_features: [relations, any], a row for each relation. They become `edge_features`.
        image_size: The image's width and height, or (1, 1) for boxes in 0-1. With it, the data has `positions`: the
            boxes in 0-1, and the whole image for an object with no box.

    Returns:
        PyG `Data` whose nodes are the objects, and whose edges are the relations.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, from_data, to_data
        >>> graph = SceneGraph.from_factual("( man , ride , horse )")
        >>> vocabulary = GraphVocabulary.from_graphs([graph])
        >>> data = to_data(graph, vocabulary)
        >>> data.x.tolist(), data.edge_index.tolist(), from_data(data, vocabulary) == graph
        ([2, 1], [[0], [1]], True)
    """
    fields = _fields(as_graph_list([graph]), vocabulary, features, relation_features, image_size)
    fields["origin"] |= {"vocabulary_hash": vocabulary.fingerprint, "source": graph}
    return SceneGraphData(**fields)


def to_batch(graphs: Iterable[SceneGraph], vocabulary: GraphVocabulary | LabelEmbedder, **visual: Any) -> Batch:
    """Convert graphs to one PyG `Batch`. It equals `Batch.from_data_list` over `to_data`, and is faster.

    Args:
        graphs: The scene graphs.
        vocabulary: The encoder's `vocabulary`.
        **visual: The options of `to_data`, with the rows of all the graphs, and one `image_size` or one for each.

    Returns:
        The batch. Rows are in the order of the graphs, then in each graph's own order.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, to_batch
        >>> graphs = [SceneGraph.from_factual("( man , ride , horse )"), SceneGraph.from_factual("( dog )")]
        >>> to_batch(graphs, GraphVocabulary.from_graphs(graphs)).batch.tolist()
        [0, 0, 1]
    """
    graphs = as_graph_list(graphs)
    fields = _fields(graphs, vocabulary, **visual)
    fields["origin"] |= {"vocabulary_hash": [vocabulary.fingerprint] * len(graphs), "source": graphs}
    starts = np.cumsum([0, *(len(graph.objects) for graph in graphs)])
    return SceneGraphBatch(**fields, batch=fields["origin"]["object_graph"].clone(), ptr=_longs(starts))


def from_data(data: Data, vocabulary: GraphVocabulary | LabelEmbedder) -> SceneGraph:
    """Convert PyG `Data` back to a scene graph, with whatever was dropped, reordered or changed in it.

    Args:
        data: One graph from `to_data`. For a batch, convert each graph of its `to_data_list()`.
        vocabulary: The vocabulary that made it. A soft label becomes its likeliest label. A `LabelEmbedder`'s vectors
            name nothing, so with one the labels are those that the graph was made with.

    Returns:
        The scene graph.

    Example:
        >>> import torch
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, from_data, to_data
        >>> graph = SceneGraph.from_factual("( man , is , tall ) , ( man , wear , hat ) , ( hat , is , red )")
        >>> vocabulary = GraphVocabulary.from_graphs([graph])
        >>> from_data(to_data(graph, vocabulary).subgraph(torch.tensor([1])), vocabulary).to_factual()
        '( hat , is , red )'
    """
    if not isinstance(data, SceneGraphData):
        raise InputError(f"this takes a graph that to_data made, and got a {type(data).__name__}")
    return scene_graph(data.fields(), vocabulary)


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


def image_sizes(given: ArrayLike, count: int) -> np.ndarray:
    """[count, 2], from one width and height or from each graph's."""
    sizes = np.asarray(given, dtype=np.float32)
    if (sizes.shape not in ((2,), (count, 2)) and (count or sizes.size)) or not (sizes > 0).all():
        raise InputError(f"image_size is {sizes.tolist()}; give a width and a height, or those of each graph")
    return np.broadcast_to(sizes.reshape(-1, 2), (count, 2))


def check_vocabulary(fields: Mapping[str, Any], vocabulary: GraphVocabulary | LabelEmbedder) -> None:
    """Refuse graphs of another vocabulary. Those that the caller built by hand have no hash, and pass."""
    hashes = fields.get("vocabulary_hash", [])
    if {*([hashes] if isinstance(hashes, str) else hashes)} - {vocabulary.fingerprint}:
        raise InputError(
            "this batch was built with another vocabulary, so its labels would be misread; "
            "build it with to_batch(graphs, encoder.vocabulary)"
        )


def scene_graph(fields: Mapping[str, Any], vocabulary: GraphVocabulary | LabelEmbedder) -> SceneGraph:
    """The graph that one graph's fields hold. Its `source`, if it has one, gives what tensors cannot, such as words."""
    if "ptr" in fields:
        raise InputError("this takes one graph, and got a batch; convert each of its graphs")
    check_vocabulary(fields, vocabulary)
    if {len(fields[name]) for name in ("edge_attr", "edge_id", "edge_score") if name in fields} != {
        fields["edge_index"].size(1)
    }:
        raise InputError("edge_index and the relations' other fields differ in length; use data.edge_subgraph")
    objects = [SceneObject(UNKNOWN_LABEL)] * len(fields["x"])
    attributes = [UNKNOWN_LABEL] * len(fields["attribute_label"])
    relations = [Relation(0, UNKNOWN_LABEL, 0)] * len(fields["edge_attr"])
    if (source := fields.get("source")) is not None:
        objects = [source.objects[row] for row in fields["object_id"].tolist()]
        said = labels_by_kind([source])["attributes"]
        attributes = [said[row] for row in fields["attribute_id"].tolist()]
        relations = [source.relations[row] for row in fields["edge_id"].tolist()]
    elif isinstance(vocabulary, LabelEmbedder):
        raise InputError("a LabelEmbedder's vectors name nothing; give the graph that they were made of, as source")

    def decode(kind: LabelKind, before: list[str]) -> list[str]:
        if isinstance(vocabulary, LabelEmbedder):
            return before
        ids = _label_ids(fields[LABEL_FIELDS[kind]], kind, vocabulary)
        labels = zip(before, vocabulary.decode(kind, ids), ids, vocabulary.encode(kind, before), strict=True)
        return [old if new_id == old_id == UNKNOWN_ID else new for old, new, new_id, old_id in labels]

    described: list[list[str]] = [[] for _ in objects]
    for owner, label in zip(fields["attribute_owner"].tolist(), decode("attributes", attributes), strict=True):
        described[owner].append(label)
    for row, (item, label) in enumerate(zip(objects, decode("objects", [o.label for o in objects]), strict=True)):
        changes = {name: _number(fields[name][row], getattr(item, name)) for name in ("box", "score") if name in fields}
        if "region" in fields:
            changes["region"] = None if fields["region"][row] < 0 else fields["region"][row]
        if tuple(described[row]) != item.attributes:
            changes |= {"attributes": described[row], "attribute_positions": None}
        objects[row] = replace(item, label=label, text=item.text if label == item.label else label, **changes)
    predicates = decode("predicates", [relation.predicate for relation in relations])
    for row, (relation, (subject, target)) in enumerate(zip(relations, fields["edge_index"].t().tolist(), strict=True)):
        score = _number(fields["edge_score"][row], relation.score) if "edge_score" in fields else None
        relations[row] = replace(relation, subject=subject, predicate=predicates[row], object=target, score=score)
    return SceneGraph(tuple(objects), tuple(relations), "" if source is None else source.text)


def _label_ids(labels: Tensor, kind: LabelKind, vocabulary: GraphVocabulary) -> list[int]:
    if labels.is_floating_point() and labels.shape[1:] == (len(getattr(vocabulary, kind)) + 1,):
        return labels.argmax(dim=1).tolist()
    if labels.is_floating_point() or labels.dim() != 1:
        raise InputError(f"the {kind} need one label id each, or a probability for each id")
    return labels.tolist()


def _number(value: Tensor, before: Any) -> Any:
    """A box or a score: as it was before, if it has not changed, or else with the fewest digits that give it."""
    values = value.detach().float().cpu().numpy()
    if np.isnan(values).all():
        return None
    return before if before is not None and (np.float32(before) == values).all() else values.astype(str).astype(float)


def _fields(
    graphs: Sequence[SceneGraph],
    vocabulary: GraphVocabulary | LabelEmbedder,
    features: Tensor | ArrayLike | None = None,
    relation_features: Tensor | ArrayLike | None = None,
    image_size: ArrayLike | None = None,
) -> dict[str, Any]:
    """The fields of the graphs' disjoint union. Every graph has them all, so that any graphs batch together."""
    objects = [item for graph in graphs for item in graph.objects]
    relations = [relation for graph in graphs for relation in graph.relations]
    object_graph = np.repeat(np.arange(len(graphs)), [len(graph.objects) for graph in graphs])
    relation_graph = np.repeat(np.arange(len(graphs)), [len(graph.relations) for graph in graphs])
    ends = np.array([[r.subject for r in relations], [r.object for r in relations]], dtype=np.int64)
    owners = np.repeat(np.arange(len(objects)), [len(item.attributes) for item in objects])
    labels = {
        kind: vocabulary(words) if isinstance(vocabulary, LabelEmbedder) else _longs(vocabulary.encode(kind, words))
        for kind, words in labels_by_kind(graphs).items()
    }
    fields: dict[str, Any] = {
        "x": labels["objects"],
        "object_id": _longs(np.arange(len(objects))),
        "box": _floats([item.box or _NO_BOX for item in objects]).view(-1, 4),
        "score": _floats([item.score for item in objects]),
        "region": _longs([-1 if item.region is None else item.region for item in objects]),
        "edge_index": _longs(ends + object_graph.searchsorted(relation_graph)),
        "edge_attr": labels["predicates"],
        "edge_id": _places(relation_graph),
        "edge_score": _floats([relation.score for relation in relations]),
        "origin": {
            "attribute_label": labels["attributes"],
            "attribute_id": _places(object_graph[owners]),
            "attribute_owner": _longs(owners),
            "attribute_object": _longs(np.unique(owners)),
            "object_graph": _longs(object_graph),
        },
    }
    if features is not None:
        fields["features"] = _rows(features, "features", len(objects))
    if relation_features is not None:
        fields["edge_features"] = _rows(relation_features, "relation_features", len(relations))
    if image_size is not None:
        boxes = fields["box"] / _floats(image_sizes(image_size, len(graphs))[object_graph]).repeat(1, 2)
        fields["positions"] = torch.where(boxes.isnan(), _floats([0, 0, 1, 1]), boxes)
        check_ranges({"positions": fields["positions"]})
    return fields


def _rows(values: Tensor | ArrayLike, name: str, count: int) -> Tensor:
    rows = values if isinstance(values, Tensor) else _floats(values)
    if rows.dim() != 2 or len(rows) != count:
        raise InputError(f"{name} has the shape {list(rows.shape)}; give {count} rows, as [{count}, size]")
    return rows


def _places(graph: np.ndarray) -> Tensor:
    """Each row's place within its graph."""
    return _longs(np.arange(len(graph)) - graph.searchsorted(graph))


def _longs(values: Any) -> Tensor:
    return torch.from_numpy(np.array(values, dtype=np.int64))


def _floats(values: Any) -> Tensor:
    """None becomes NaN."""
    return torch.from_numpy(np.array(values, dtype=np.float32))
