"""Checks of what the encoder is given."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from rgl.core.errors import InputError
from rgl.graphs.labels import LabelEmbedder
from rgl.graphs.vocabulary import UNKNOWN_ID, GraphVocabulary

if TYPE_CHECKING:
    from torch_geometric.data import Data


def check_vocabulary(batch: Data, vocabulary: GraphVocabulary | LabelEmbedder) -> None:
    """Refuse a batch of another vocabulary. Data that the caller built by hand has no hash, and passes.

    Compiled code skips the check, which would make it compile again for every batch size.
    """
    if torch.compiler.is_compiling() or "vocabulary_hash" not in batch:
        return
    if np.any(np.not_equal(batch.vocabulary_hash, vocabulary._fingerprint)):
        raise InputError(
            "this batch was built with another vocabulary than the encoder's, so its labels would be misread; "
            "build it with to_batch(graphs, encoder.vocabulary)"
        )


def count_unknown(batch: Data, graph: Tensor, size: int) -> Tensor:
    """The number of unknown labels in each of `size` graphs. `graph` holds each object's graph."""
    counts = graph.new_zeros(size)
    if not batch.x.is_floating_point():
        graphs = torch.cat([graph, graph[batch.attribute_owner], graph[batch.edge_index[0]]])
        unknown = torch.cat([batch.x, batch.attribute_label, batch.edge_attr]) == UNKNOWN_ID
        counts.index_add_(0, graphs, unknown.to(counts.dtype))
    return counts


def warn_of_unknown(count: int, detail: str) -> None:
    """Warn the caller of the function that calls this one."""
    warnings.warn(
        f"{count} label(s) are unknown to this encoder, which cannot tell them apart ({detail}); "
        "SceneGraphEncoder.pretrained() takes any words",
        stacklevel=3,
    )


def check_settings(sizes: dict[str, int], inputs: dict[str, int | None], shares: dict[str, float]) -> dict[str, Any]:
    """The settings in one dict. Sizes must be 1 or more, inputs may also be None, and shares lie in 0-1."""
    for name, size in (sizes | {name: size for name, size in inputs.items() if size is not None}).items():
        if not isinstance(size, int) or size < 1:
            raise InputError(f"{name} is {size!r}; give an int, 1 or more")
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise InputError(f"{name} is {share!r}; give a number from 0 to 1")
    return {**sizes, **inputs, **shares}


def check_rows(name: str, rows: Tensor | None, setting: str, width: int | None, count: int) -> None:
    """Refuse features or positions that do not have the shape that the encoder was built for."""
    if width is None:
        if rows is not None:
            raise InputError(f"this encoder takes no {name}; leave them out, or build it with {setting}")
    elif rows is None or rows.shape != (count, width):
        given = "none" if rows is None else list(rows.shape)
        raise InputError(f"this encoder needs {name} of shape [{count}, {width}], a row an object; it got {given}")


def check_readout(
    vocabulary: GraphVocabulary | LabelEmbedder, dim: int, binding_dim: int | None, node_dim: int | None
) -> dict[str, Any]:
    """The settings of a `BindingReadout`. An encoder without one records none, as in format 1."""
    if binding_dim is None and node_dim is None:
        return {}
    settings = check_settings({}, {"binding_dim": binding_dim, "node_dim": node_dim}, {})
    if binding_dim is None:
        raise InputError("node_dim needs binding_dim; without it, set the nodes' size with dim")
    if not isinstance(vocabulary, LabelEmbedder) or binding_dim >= dim:
        raise InputError(f"binding_dim is {binding_dim}; it needs a LabelEmbedder, and must be below dim")
    return settings
