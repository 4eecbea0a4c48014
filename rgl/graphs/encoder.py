"""The scene graph encoder: labels, then Eq. 1-3, the mapping and the pooling."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.graphs import checks, storage
from rgl.graphs.embedding import LabelVectors, PositionEmbedding, label_layers
from rgl.graphs.labels import LabelEmbedder, restore_embedder
from rgl.graphs.mapping import VisualLanguageMapping
from rgl.graphs.mfb import MFB
from rgl.graphs.output import GraphEncoding
from rgl.graphs.pooling import AttentionPooling
from rgl.graphs.readout import BindingReadout
from rgl.graphs.role_gcn import RoleGCN
from rgl.graphs.tensors import as_graph_list, to_batch
from rgl.graphs.vocabulary import GraphVocabulary

if TYPE_CHECKING:
    from torch_geometric.data import Data

NODE_TYPES = ("objects", "attributes", "relations")


class SceneGraphEncoder(nn.Module):
    """The scene graph encoder of "Relational Graph Learning for Grounded Video Description Generation" (Zhang et al.
    2020, section 3.2): label embeddings, `RoleGCN` layers, and an `AttentionPooling` for each type of node.

    Args:
        vocabulary: A `LabelEmbedder`, with which any label works. Or a `GraphVocabulary`, whose labels each get an
            embedding to train, while all other labels share one for their kind.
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
        binding_dim: With a `LabelEmbedder`, the number of entries of a graph's vector that tell its roles and
            attributes apart; the rest start as the mean of its label embeddings. Without it, a graph's vector is the
            mean of its three pooled vectors.
        node_dim: With `binding_dim`, the size of the nodes' vectors and the pooled ones, if it is not `dim`.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import SceneGraphEncoder
        >>> facts = "( dog , chase , cat )", "( puppy , pursue , kitten )", "( cat , chase , dog )"
        >>> first, reworded, swapped = SceneGraphEncoder.pretrained().embed(map(SceneGraph.from_factual, facts))
        >>> first.shape, bool(first @ reworded > first @ swapped)
        (torch.Size([512]), True)
    """

    def __init__(
        self,
        vocabulary: GraphVocabulary | LabelEmbedder,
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
        binding_dim: int | None = None,
        node_dim: int | None = None,
    ) -> None:
        super().__init__()
        start = label_embeddings or {}
        if label_dim is None:
            label_dim = int(np.prod(np.shape(next(iter(start.values()))))) if start else dim
        self._settings = checks.check_settings(
            sizes={"dim": dim, "depth": depth, "factors": factors, "label_dim": label_dim},
            inputs={"feature_dim": feature_dim, "position_dim": position_dim},
            shares={"dropout": dropout, "label_dropout": label_dropout},
        ) | {"mapping": bool(mapping)}
        self.vocabulary, self.dim, self.feature_dim, self.position_dim = vocabulary, dim, feature_dim, position_dim
        self._settings |= checks.check_readout(vocabulary, dim, binding_dim, node_dim)
        width = node_dim or dim
        labels = label_layers(vocabulary, label_dim, label_dropout, start)
        self.object_labels, self.attribute_labels, self.predicate_labels = labels
        self.fusion = MFB(feature_dim, label_dim, label_dim, factors) if feature_dim else None
        self.positions = PositionEmbedding(position_dim, label_dim) if position_dim else None
        self.layers = nn.ModuleList(RoleGCN(width if layer else label_dim, width) for layer in range(depth))
        self.dropout = nn.Dropout(dropout)
        self.mappings = nn.ModuleDict({name: VisualLanguageMapping(width) for name in NODE_TYPES}) if mapping else None
        self.poolings = nn.ModuleDict({name: AttentionPooling(width) for name in NODE_TYPES})
        self.readout = None
        if binding_dim and isinstance(vocabulary, LabelEmbedder):
            self.readout = BindingReadout(vocabulary.dim, width, dim, binding_dim)
        self._warn_of_unknown = False

    def forward(self, batch: Data, features: Tensor | None = None, positions: Tensor | None = None) -> GraphEncoding:
        """Encode a batch.

        Args:
            batch: The graphs, from `to_batch(graphs, encoder.vocabulary)`. One of another vocabulary is refused.
            features: [O, feature_dim], each object's features, if the encoder was built with `feature_dim`.
            positions: [O, position_dim], each object's position, if it was built with `position_dim`.

        Returns:
            The vectors of the nodes and of the graphs.
        """
        encoding = self._encode(batch, features, positions)
        # Off the CPU, or when compiled, reading the count would stall the device or split the graph.
        can_warn = self._warn_of_unknown and batch.x.device.type == "cpu" and not torch.compiler.is_compiling()
        if can_warn and (count := int(encoding.unknown.sum())):
            self._warn_of_unknown = False
            checks.warn_of_unknown(count, "later batches give the count in the output's `unknown`")
        return encoding

    def embed(self, graphs: Iterable[SceneGraph], batch_size: int = 256) -> Tensor:
        """Turn each graph into one vector, in evaluation mode and without gradients.

        An encoder with a closed vocabulary warns how many labels were unknown to it.

        Args:
            graphs: Scene graphs, such as those that `graph_builders.parse` returns.
            batch_size: How many graphs are encoded at a time.

        Returns:
            A float32 tensor [graphs, dim] on the CPU. Its rows have length 1, so their dot products are cosines.
        """
        graphs = as_graph_list(graphs)
        checks.check_settings({"batch_size": batch_size}, {}, {})
        if self.feature_dim or self.position_dim:
            raise InputError("this encoder needs features or positions; call it on a batch, and read `vectors`")
        if isinstance(self.vocabulary, GraphVocabulary) and (unknown := self.vocabulary.unknown(graphs)):
            checks.warn_of_unknown(
                unknown.total(), f"the commonest: {[label[:30] for label, _ in unknown.most_common(5)]}"
            )
        device, modes = next(self.parameters()).device, {module: module.training for module in self.modules()}
        vectors = torch.empty(len(graphs), self.dim, dtype=torch.float32, device="cpu")
        try:
            self.eval()
            for start in range(0, len(graphs), batch_size):
                batch = to_batch(graphs[start : start + batch_size], self.vocabulary).to(device)
                with torch.no_grad():
                    vectors[start : start + batch_size] = self._encode(batch, None, None).vectors
        finally:
            for module, mode in modes.items():
                module.training = mode
        return vectors

    def _encode(self, batch: Data, features: Tensor | None, positions: Tensor | None) -> GraphEncoding:
        checks.check_vocabulary(batch, self.vocabulary)
        nodes = self._convolve(batch, *self._embed_objects(batch.x, features, positions))
        if self.mappings is not None:
            nodes = [self.mappings[name](rows) for name, rows in zip(NODE_TYPES, nodes, strict=True)]

        single = batch.batch is None
        object_graph = batch.edge_index.new_zeros(batch.x.size(0)) if single else batch.batch
        size = 1 if single else batch.ptr.size(0) - 1
        graphs = [object_graph, object_graph[batch.attribute_object], object_graph[batch.edge_index[0]]]
        pools = [self.poolings[name](nodes[i], graphs[i], size) for i, name in enumerate(NODE_TYPES)]
        vectors, weights, present = zip(*pools, strict=True)
        pooled = torch.stack(vectors, dim=1)
        if self.mappings is None:
            pooled = nn.functional.layer_norm(pooled, pooled.shape[-1:])
        if self.readout is None:
            graph_vectors = nn.functional.normalize(pooled.mean(dim=1))
        else:
            graph_vectors = self.readout(batch, object_graph, pooled)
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
            vectors=graph_vectors,
            unknown=checks.count_unknown(batch, object_graph, size),
        )

    def _embed_objects(
        self, labels: Tensor, features: Tensor | None, positions: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """A table and each object's row in it; or, where objects are more than their labels, a row an object."""
        checks.check_rows("features", features, "feature_dim", self.feature_dim, labels.size(0))
        checks.check_rows("positions", positions, "position_dim", self.position_dim, labels.size(0))
        table, rows = self.object_labels(labels)
        if features is None and positions is None:
            return table, rows
        objects = labels = table if rows is None else table.index_select(0, rows)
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
        """Describe the encoder, so that a model of your own can store it.

        Returns:
            JSON values: the `settings`, and the `vocabulary` or the `embedder`.
        """
        key = "embedder" if isinstance(self.vocabulary, LabelEmbedder) else "vocabulary"
        return {"settings": dict(self._settings), key: self.vocabulary.to_dict()}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], embedder: LabelEmbedder | None = None) -> SceneGraphEncoder:
        """Build an encoder from its description.

        Args:
            values: What `to_dict` returned.
            embedder: As in `load`.

        Returns:
            An encoder of the same shape, with fresh weights.
        """
        try:
            if "embedder" in values:
                return cls(restore_embedder(values["embedder"], embedder), **values["settings"])
            if embedder is not None:
                raise InputError("this encoder has a closed vocabulary, so it takes no embedder; leave it out")
            return cls(GraphVocabulary.from_dict(values["vocabulary"]), **values["settings"])
        except (KeyError, TypeError) as error:
            raise InputError(
                f"an encoder needs the 'settings' and 'vocabulary' that to_dict gives ({error})"
            ) from error

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the weights, the settings and the vocabulary as one file, `encoder.safetensors`.

        Args:
            folder: The folder to write it in, which is made if it is missing.
        """
        storage.save(Path(folder), self.to_dict(), self.state_dict())

    @classmethod
    def load(cls, folder: str | os.PathLike[str], embedder: LabelEmbedder | None = None) -> SceneGraphEncoder:
        """Open a saved encoder.

        Args:
            folder: The folder that `save` or `rgl train-graph-encoder` wrote.
            embedder: The embedder that the encoder was built with. It is needed if that was a function or a model
                in a folder; otherwise it lets you choose the model's device and cache.

        Returns:
            The encoder: on the CPU, in single precision and in evaluation mode.
        """
        return cls._restore(storage.read_folder(Path(folder)), embedder)

    @classmethod
    def pretrained(cls, embedder: LabelEmbedder | None = None) -> SceneGraphEncoder:
        """Open the pretrained encoder, which takes any words. Its weights are for non-commercial research.

        Captions of one picture get similar vectors, and a graph with swapped roles or attributes gets a different
        one. The weights come with the package; the text model that embeds the labels (91 MB) is downloaded once.

        Args:
            embedder: A `LabelEmbedder` of the default model, if you want to choose its device or cache.

        Returns:
            The encoder, as `load` gives it.
        """
        return cls.load(storage.PRETRAINED, embedder)

    @classmethod
    def from_run(
        cls, run: str | os.PathLike[str], side: Literal["language", "frame"] = "language"
    ) -> SceneGraphEncoder:
        """Open a captioner's encoder, which knows only the labels that it was trained on.

        Args:
            run: The run's folder, or "bundled" or "bundled-video" for a captioner that comes with the package.
            side: Whether to open the encoder of language graphs or of frame graphs.

        Returns:
            The encoder, as `load` gives it.
        """
        return cls._restore(storage.read_run(run, side), None)

    @classmethod
    def _restore(cls, saved: storage.SavedEncoder, embedder: LabelEmbedder | None) -> SceneGraphEncoder:
        encoder = saved.restore(lambda values: cls.from_dict(values, embedder))
        encoder._warn_of_unknown = True  # In training, unknown labels are meant. Here, nobody has chosen them.
        return encoder
