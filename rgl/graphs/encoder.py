"""The scene graph encoder: labels, then Eq. 1-3, the mapping and the pooling."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from rgl.core.errors import InputError
from rgl.graphs import storage
from rgl.graphs.embedding import LabelEmbedding, LabelVectors, PositionEmbedding
from rgl.graphs.mapping import VisualLanguageMapping
from rgl.graphs.mfb import MFB
from rgl.graphs.pooling import AttentionPooling
from rgl.graphs.role_gcn import RoleGCN
from rgl.graphs.vocabulary import GraphVocabulary

if TYPE_CHECKING:
    from torch_geometric.data import Data

NODE_TYPES = ("objects", "attributes", "relations")


@dataclass(frozen=True, eq=False)
class GraphEncoding:
    """What `SceneGraphEncoder` makes of a batch. Rows keep the batch's order.

    Attributes:
        objects: [O, dim], a row an object (Eq. 1).
        attributes: [M, dim], a row an object that has attributes (Eq. 2).
        relations: [R, dim], a row a relation (Eq. 3).
        object_graph: [O], the graph of each row of `objects`.
        attribute_graph: [M], the graph of each row of `attributes`.
        relation_graph: [R], the graph of each row of `relations`.
        attribute_object: [M], the row of `objects` that each row of `attributes` describes.
        pooled: [graphs, 3, dim], each graph's objects, attributes and relations.
        present: [graphs, 3], false where a graph has no node of the type, and `pooled` holds the null vector.
        object_weights: [O], the pooling weights, which add up to 1 in each graph.
        attribute_weights: [M], the same for attributes.
        relation_weights: [R], the same for relations.
    """

    objects: Tensor
    attributes: Tensor
    relations: Tensor
    object_graph: Tensor
    attribute_graph: Tensor
    relation_graph: Tensor
    attribute_object: Tensor
    pooled: Tensor
    present: Tensor
    object_weights: Tensor
    attribute_weights: Tensor
    relation_weights: Tensor


class SceneGraphEncoder(nn.Module):
    """The scene graph encoder of "Relational Graph Learning for Grounded Video Description Generation" (Zhang et al.
    2020, section 3.2): label embeddings, `RoleGCN` layers, and an `AttentionPooling` for each type of node.

    Args:
        vocabulary: The labels to embed. All others share an embedding for their kind.
        dim: The size of every output vector.
        depth: The number of `RoleGCN` layers. The paper has one; each further one is added to its input.
        feature_dim: The size of the objects' own features, which `MFB` fuses with their labels.
        position_dim: The number of coordinates, each in 0-1, that place an object: its box and its frame, say.
        mapping: Whether each node goes through a `VisualLanguageMapping` before the pooling, as a frame graph's do.
            Without it, each pooled vector is normalised to mean 0 and variance 1, which fixes the scale of the
            target in `mapping_loss`.
        dropout: The share of each layer's outputs that is dropped in training.
        label_dropout: The share of labels that become the unknown label in training.
        factors: The number of factors in `MFB`.
        label_dim: The size of the label embeddings: by default that of `label_embeddings`, or else `dim`.
        label_embeddings: Starting vectors by label, such as GloVe's. Only their directions are kept, and labels
            that it lacks start at random.

    Shapes:
        - input: a batch from `to_batch` or PyG's `DataLoader`, or one graph from `to_data`;
          features [O, feature_dim]; positions [O, position_dim]
        - output: `GraphEncoding`
    """

    def __init__(
        self,
        vocabulary: GraphVocabulary,
        dim: int = 256,
        *,
        depth: int = 1,
        feature_dim: int | None = None,
        position_dim: int | None = None,
        mapping: bool = False,
        dropout: float = 0.0,
        label_dropout: float = 0.0,
        factors: int = 2,
        label_dim: int | None = None,
        label_embeddings: LabelVectors | None = None,
    ) -> None:
        super().__init__()
        start = label_embeddings or {}
        if label_dim is None:
            label_dim = int(np.prod(np.shape(next(iter(start.values()))))) if start else dim
        self._settings = _checked(
            sizes={"dim": dim, "depth": depth, "factors": factors, "label_dim": label_dim},
            inputs={"feature_dim": feature_dim, "position_dim": position_dim},
            shares={"dropout": dropout, "label_dropout": label_dropout},
        ) | {"mapping": bool(mapping)}
        self.vocabulary, self.dim, self.feature_dim, self.position_dim = vocabulary, dim, feature_dim, position_dim
        self.object_labels = LabelEmbedding(vocabulary.objects, label_dim, label_dropout, start)
        self.attribute_labels = LabelEmbedding(vocabulary.attributes, label_dim, label_dropout, start)
        self.predicate_labels = LabelEmbedding(vocabulary.predicates, label_dim, label_dropout, start)
        self.fusion = MFB(feature_dim, label_dim, label_dim, factors) if feature_dim else None
        self.positions = PositionEmbedding(position_dim, label_dim) if position_dim else None
        self.layers = nn.ModuleList(RoleGCN(dim if layer else label_dim, dim) for layer in range(depth))
        self.dropout = nn.Dropout(dropout)
        self.mappings = nn.ModuleDict({name: VisualLanguageMapping(dim) for name in NODE_TYPES}) if mapping else None
        self.poolings = nn.ModuleDict({name: AttentionPooling(dim) for name in NODE_TYPES})

    def forward(self, batch: Data, features: Tensor | None = None, positions: Tensor | None = None) -> GraphEncoding:
        nodes = self._convolve(batch, *self._embed_objects(batch.x, features, positions))
        if self.mappings is not None:
            nodes = [self.mappings[name](rows) for name, rows in zip(NODE_TYPES, nodes, strict=True)]

        single = batch.batch is None
        object_graph = torch.zeros_like(batch.x) if single else batch.batch
        size = 1 if single else batch.ptr.size(0) - 1
        graphs = [object_graph, object_graph[batch.attribute_object], object_graph[batch.edge_index[0]]]
        pools = [self.poolings[name](nodes[i], graphs[i], size) for i, name in enumerate(NODE_TYPES)]
        vectors, weights, present = zip(*pools, strict=True)
        pooled = torch.stack(vectors, dim=1)
        if self.mappings is None:
            pooled = nn.functional.layer_norm(pooled, (self.dim,))
        return GraphEncoding(
            objects=nodes[0],
            attributes=nodes[1],
            relations=nodes[2],
            object_graph=graphs[0],
            attribute_graph=graphs[1],
            relation_graph=graphs[2],
            attribute_object=batch.attribute_object,
            pooled=pooled,
            present=torch.stack(present, dim=1),
            object_weights=weights[0],
            attribute_weights=weights[1],
            relation_weights=weights[2],
        )

    def _embed_objects(
        self, ids: Tensor, features: Tensor | None, positions: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """A table and each object's row in it; or, where objects are more than their labels, a row an object."""
        _check_rows("features", features, "feature_dim", self.feature_dim, ids.size(0))
        _check_rows("positions", positions, "position_dim", self.position_dim, ids.size(0))
        table, rows = self.object_labels(ids)
        if features is None and positions is None:
            return table, rows
        objects = labels = table.index_select(0, rows)
        if self.fusion is not None and features is not None:
            fused = self.fusion(features.to(labels.dtype), labels)
            objects = objects + fused.to(labels.dtype) * self.object_labels.scale
        if self.positions is not None and positions is not None:
            objects = objects + self.positions(positions.to(labels.dtype))
        return objects, None

    def _convolve(self, batch: Data, objects: Tensor, object_label: Tensor | None) -> list[Tensor]:
        def kept(u_o: Tensor, u_a: Tensor, u_r: Tensor) -> list[Tensor]:
            return [self.dropout(rows) for rows in (u_o, u_a.index_select(0, batch.attribute_object), u_r)]

        first, *further = self.layers
        attributes, attribute_label = self.attribute_labels(batch.attribute_label)
        relations, relation_label = self.predicate_labels(batch.edge_attr)
        labels = {"object_label": object_label, "attribute_label": attribute_label, "relation_label": relation_label}
        nodes = kept(*first(objects, attributes, relations, batch.edge_index, batch.attribute_owner, **labels))
        for layer in further:  # From here on, an object's attributes are one node.
            changes = kept(*layer(*nodes, batch.edge_index, batch.attribute_object))
            nodes = [rows + change for rows, change in zip(nodes, changes, strict=True)]
        return nodes

    def to_dict(self) -> dict[str, Any]:
        """The settings and the vocabulary, as JSON values."""
        return {"settings": dict(self._settings), "vocabulary": self.vocabulary.to_dict()}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> SceneGraphEncoder:
        """An encoder like the one whose `to_dict` this is, with fresh weights."""
        try:
            return cls(GraphVocabulary.from_dict(values["vocabulary"]), **values["settings"])
        except (KeyError, TypeError) as error:
            raise InputError(
                f"an encoder needs the 'settings' and 'vocabulary' that to_dict gives ({error})"
            ) from error

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the weights, the settings and the vocabulary to `folder`, as the one file `encoder.safetensors`."""
        storage.save(Path(folder), self.to_dict(), self.state_dict())

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> SceneGraphEncoder:
        """The encoder that `save` wrote: on the CPU, in single precision and in evaluation mode."""
        return storage.read_folder(Path(folder)).restore(cls.from_dict)

    @classmethod
    def from_run(
        cls, run: str | os.PathLike[str], side: Literal["language", "frame"] = "language"
    ) -> SceneGraphEncoder:
        """A training run's encoder of language graphs or of frame graphs, as `load` would give it.

        Args:
            run: The run's folder, or "bundled" for the model that comes with the package.
            side: Which of the two encoders.
        """
        return storage.read_run(run, side).restore(cls.from_dict)


def _checked(sizes: dict[str, int], inputs: dict[str, int | None], shares: dict[str, float]) -> dict[str, Any]:
    for name, size in (sizes | {name: size for name, size in inputs.items() if size is not None}).items():
        if not isinstance(size, int) or size < 1:
            raise InputError(f"{name} is {size!r}; give an int, 1 or more")
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise InputError(f"{name} is {share!r}; give a number from 0 to 1")
    return {**sizes, **inputs, **shares}


def _check_rows(name: str, rows: Tensor | None, setting: str, width: int | None, count: int) -> None:
    if width is None:
        if rows is not None:
            raise InputError(f"this encoder takes no {name}; leave them out, or build it with {setting}")
    elif rows is None or rows.shape != (count, width):
        given = "none" if rows is None else list(rows.shape)
        raise InputError(f"this encoder needs {name} of shape [{count}, {width}], a row an object; it got {given}")
