"""The plain tensors that the encoder reads, from graphs in any layout."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.export import Dim
from torch_geometric.data import Data, HeteroData

from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.graphs.data import SceneGraphData
from rgl.graphs.heterograph import dgl_fields, hetero_fields
from rgl.graphs.labels import LabelEmbedder
from rgl.graphs.tensors import LABEL_FIELDS, check_vocabulary, to_batch
from rgl.graphs.vocabulary import UNKNOWN_ID, GraphVocabulary

Inputs = dict[str, Tensor]
"""A batch's tensors, under the names of its fields, and `sizes`: the number of objects in each graph."""

# The fields that a setting asks for, and the option of `to_data` that gives each.
_VISUAL = {
    "features": ("feature_dim", "features"),
    "edge_features": ("relation_feature_dim", "relation_features"),
    "positions": ("position_dim", "image_size"),
}


def read_inputs(
    graphs: Any, vocabulary: GraphVocabulary | LabelEmbedder, settings: Mapping[str, Any], **given: Tensor | None
) -> Inputs:
    """What an encoder with these settings reads of `graphs`, checked by shape. `given` replaces fields of theirs."""
    fields = _fields(graphs) | {name: rows for name, rows in given.items() if rows is not None}
    if not torch.compiler.is_compiling():  # There, the check would compile again for every batch size.
        check_vocabulary(fields, vocabulary)
    if missing := [name for name in ("x", "edge_index", "edge_attr") if name not in fields]:
        raise InputError(f"the graphs have no {missing[0]}; make them with to_data(graph, encoder.vocabulary)")
    edges, count = fields["edge_index"], fields["x"].size(0)
    inputs = {"edge_index": edges, "attribute_owner": fields.get("attribute_owner", edges.new_zeros(0))}
    described = fields.get("attribute_object")
    inputs["attribute_object"] = inputs["attribute_owner"].unique() if described is None else described
    inputs["batch"] = fields["batch"] if "batch" in fields else edges.new_zeros(count)
    inputs["sizes"] = fields["ptr"].diff() if "ptr" in fields else fields.get("sizes", edges.new_full((1,), count))

    counts = {"objects": count, "attributes": inputs["attribute_owner"].size(0), "predicates": edges.size(1)}
    for kind, name in LABEL_FIELDS.items():
        labels = fields.get(name, edges.new_zeros(0))
        if isinstance(vocabulary, LabelEmbedder):
            inputs[name] = _rows(name, labels, (counts[kind], vocabulary.dim), "use to_data and edge_subgraph")
        else:
            soft = (len(getattr(vocabulary, kind)) + 1,) if labels.is_floating_point() else ()
            advice = "give a label id for each row, or a probability for each id, and drop edges with edge_subgraph"
            inputs[name] = _rows(name, labels, (counts[kind], *soft), advice)
    for name, (setting, option) in _VISUAL.items():
        if width := settings.get(setting):
            shape = (edges.size(1) if name == "edge_features" else count, width)
            rows = _rows(name, fields.get(name, edges.new_zeros(0)), shape, f"give to_data the {option}")
            inputs[name] = rows.to(torch.promote_types(rows.dtype, torch.float32))
        elif given.get(name) is not None:
            raise InputError(f"this encoder takes no {name}; leave them out, or build it with {setting}")
    for name, size in (("score", count), ("edge_score", edges.size(1))) if settings.get("scores") else ():
        scores = fields.get(name)
        if scores is None or (scores.size(0) != size and scores.isnan().all()):  # Edges with no scores were dropped.
            scores = torch.ones(size, device=edges.device)
        inputs[name] = _rows(name, scores, (size,), "drop edges with edge_subgraph").nan_to_num(1.0)
    return inputs


def count_unknown(inputs: Inputs) -> Tensor:
    """The number of unknown labels in each graph. A soft label or a vector is never unknown."""
    graph = inputs["batch"]
    counts = torch.zeros_like(inputs["sizes"])
    graphs = graph, graph[inputs["attribute_owner"]], graph[inputs["edge_index"][0]]
    for name, rows in zip(LABEL_FIELDS.values(), graphs, strict=True):
        if not inputs[name].is_floating_point():
            counts = counts.index_add(0, rows, (inputs[name] == UNKNOWN_ID).to(counts.dtype))
    return counts


def dynamic_example(
    vocabulary: GraphVocabulary | LabelEmbedder, settings: Mapping[str, Any], device: torch.device
) -> tuple[Inputs, dict[str, Any]]:
    """Inputs for `torch.export` to trace, and which of their sizes vary. It would fix a size of 0 or 1 for good."""
    graph = SceneGraph.from_factual("( a , on , b ) , ( b , on , c ) , ( a , red ) , ( a , big ) , ( b , red ) , ( d )")
    batch = to_batch([graph, graph, graph, SceneGraph.from_factual("( a , on , b )")], vocabulary)
    for name, (setting, _) in _VISUAL.items():
        batch[name] = torch.zeros(batch.num_edges if "edge" in name else batch.num_nodes, settings.get(setting) or 0)
    inputs = read_inputs(batch.to(device), vocabulary, settings)
    return inputs, {name: {int(name == "edge_index"): Dim.DYNAMIC} for name in inputs}


def _fields(graphs: Any) -> dict[str, Any]:
    if isinstance(graphs, SceneGraphData):
        return graphs.fields()
    if isinstance(graphs, HeteroData):
        return hetero_fields(graphs)
    if isinstance(graphs, Data):
        return {key: graphs[key] for key in graphs.keys()}  # noqa: SIM118 (it is not a mapping)
    if isinstance(graphs, dict):
        return graphs
    if hasattr(graphs, "canonical_etypes"):
        return dgl_fields(graphs)
    raise InputError(f"the encoder takes tensors, and got a {type(graphs).__name__}; use to_batch, or call embed")


def _rows(name: str, rows: Tensor, shape: tuple[int, ...], advice: str) -> Tensor:
    """`rows`, if it has this shape. Where there are to be no rows, a missing field will do."""
    if rows.dim() == len(shape) and rows.shape == shape:
        return rows
    if rows.numel() == shape[0] == 0:
        return rows.new_zeros(shape, dtype=torch.float32)
    given = list(rows.shape) if rows.numel() else "none"
    raise InputError(f"this encoder needs {name} of shape {list(shape)}, and got {given}; {advice}")
