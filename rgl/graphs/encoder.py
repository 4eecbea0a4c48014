"""The scene graph encoder: labels, then Eq. 1-3, the mapping and the pooling."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.utils import scatter

from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.graphs import checks, storage
from rgl.graphs.embedding import Labelled, LabelVectors, PositionEmbedding, expand, label_layers
from rgl.graphs.inputs import Inputs, count_unknown, dynamic_example, read_inputs
from rgl.graphs.labels import LabelEmbedder, restore_embedder
from rgl.graphs.mapping import VisualLanguageMapping
from rgl.graphs.mfb import MFB
from rgl.graphs.output import GraphEncoding
from rgl.graphs.pooling import AttentionPooling
from rgl.graphs.readout import BindingReadout
from rgl.graphs.role_gcn import RoleGCN
from rgl.graphs.tensors import as_graph_list, to_batch
from rgl.graphs.vocabulary import GraphVocabulary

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
        relation_feature_dim: The same for the relations, such as the features of each one's union box.
        position_dim: The number of coordinates, each in 0-1, that place an object: its box and its frame, say.
        scores: Whether objects and relations count in proportion to their scores, which must lie in 0-1. One that
            has no score counts in full.
        mapping: Whether each node goes through a `VisualLanguageMapping` before the pooling, as a frame graph's do.
            Without it, each pooled vector is normalised to mean 0 and variance 1, which fixes the scale of the
            target in `mapping_loss`.
        residual: Whether the GCN and the mapping add to a node's label and do not replace it, so that its label can
            be read from it. Scores are then part of a node, pooled vectors are always normalised, and features,
            positions and the mapping start as no change.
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
        correction_dim: With `binding_dim`, the width of a perceptron that may move a label's embedding anywhere, and
            not only weigh it. That is what lets an encoder learn negation.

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
        relation_feature_dim: int | None = None,
        position_dim: int | None = None,
        scores: bool = False,
        mapping: bool = False,
        residual: bool = False,
        dropout: float = 0.0,
        label_dropout: float = 0.0,
        factors: int = 2,
        label_dim: int | None = None,
        label_embeddings: LabelVectors | None = None,
        binding_dim: int | None = None,
        node_dim: int | None = None,
        correction_dim: int | None = None,
    ) -> None:
        super().__init__()
        start = label_embeddings or {}
        if label_dim is None:
            label_dim = int(np.prod(np.shape(next(iter(start.values()))))) if start else dim
        sizes = {"dim": dim, "depth": depth, "factors": factors, "label_dim": label_dim}
        inputs = {"feature_dim": feature_dim, "position_dim": position_dim}
        shares = {"dropout": dropout, "label_dropout": label_dropout}
        # These are recorded only where they are set, so that other encoders keep the description that they had.
        extras = {"binding_dim": binding_dim, "node_dim": node_dim, "correction_dim": correction_dim}
        extras = {k: v for k, v in (extras | {"relation_feature_dim": relation_feature_dim}).items() if v is not None}
        self._settings = sizes | inputs | shares | {"mapping": bool(mapping)} | extras
        self._settings |= {name: True for name, wanted in (("scores", scores), ("residual", residual)) if wanted}
        checks.check_sizes(**sizes, **extras, **{name: size for name, size in inputs.items() if size is not None})
        checks.check_settings(self._settings, vocabulary)
        self.vocabulary, self.dim = vocabulary, dim
        width = node_dim or dim
        labels = label_layers(vocabulary, label_dim, label_dropout, start)
        self.object_labels, self.attribute_labels, self.predicate_labels = labels
        self.fusion, self.relation_fusion = (
            MFB(size, label_dim, label_dim, factors) if size else None for size in (feature_dim, relation_feature_dim)
        )
        self.positions = PositionEmbedding(position_dim, label_dim) if position_dim else None
        self.layers = nn.ModuleList(RoleGCN(width if layer else label_dim, width) for layer in range(depth))
        self.dropout = nn.Dropout(dropout)
        self.mappings = nn.ModuleDict({name: VisualLanguageMapping(width) for name in NODE_TYPES}) if mapping else None
        self.poolings = nn.ModuleDict({name: AttentionPooling(width) for name in NODE_TYPES})
        self.residual = residual
        self.certainty = nn.Linear(2, label_dim) if residual and scores else None
        self.fusion_gain = nn.Parameter(torch.zeros(())) if residual and (feature_dim or relation_feature_dim) else None
        if residual:
            for added in (self.positions, *(self.mappings or {}).values()):
                for weight in () if added is None else added.get_submodule("output").parameters():
                    nn.init.zeros_(weight)
        self.readout = None
        if binding_dim and isinstance(vocabulary, LabelEmbedder):
            self.readout = BindingReadout(vocabulary.dim, width, dim, binding_dim, correction_dim)
        self._warn_of_unknown, self._has_read_values = False, False

    def forward(self, batch: Any, features: Tensor | None = None, positions: Tensor | None = None) -> GraphEncoding:
        """Encode graphs.

        Args:
            batch: One graph or a batch, as PyG `Data`, `HeteroData` or a DGL graph; or what `inputs` returned. Graphs
                of another vocabulary than the encoder's are refused.
            features: [O, feature_dim], each object's features, in place of the batch's own.
            positions: [O, position_dim], each object's position, in place of the batch's own.

        Returns:
            The vectors of the nodes and of the graphs.
        """
        encoding = self._encode(self.inputs(batch, features, positions))
        can_warn = self._warn_of_unknown and encoding.unknown.is_cpu and not torch.compiler.is_compiling()
        if can_warn and (count := int(encoding.unknown.sum())):
            self._warn_of_unknown = False
            checks.warn_of_unknown(count, "later batches give the count in the output's `unknown`")
        return encoding

    def inputs(self, batch: Any, features: Tensor | None = None, positions: Tensor | None = None) -> Inputs:
        """Check a batch, and take from it the plain tensors that this encoder reads. The arguments are `forward`'s.

        Returns:
            The tensors by name. The encoder takes them in place of the batch, and so does its `export`.
        """
        inputs = read_inputs(batch, self.vocabulary, self._settings, features=features, positions=positions)
        # Reading values would stall an accelerator, so there it is done for the first batch alone.
        if not (
            torch.compiler.is_compiling() or inputs["x"].is_meta or (self._has_read_values and not inputs["x"].is_cpu)
        ):
            checks.check_ranges(inputs)
            self._has_read_values = not inputs["x"].is_cpu
        return inputs

    def export(self) -> torch.export.ExportedProgram:
        """Export the encoder, in the mode that it is in, for batches and graphs of any size.

        Returns:
            The program. Call `program.module()(encoder.inputs(batch))` to get a `GraphEncoding`.
        """
        example, shapes = dynamic_example(self.vocabulary, self._settings, next(self.parameters()).device)
        return torch.export.export(self, (example,), dynamic_shapes=(shapes,))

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
        checks.check_sizes(batch_size=batch_size)
        if self.fusion or self.relation_fusion or self.positions:
            raise InputError("this encoder needs features or positions; call it on a batch, or use a JointEncoder")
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
                    vectors[start : start + batch_size] = self._encode(self.inputs(batch)).vectors
        finally:
            for module, mode in modes.items():
                module.training = mode
        return vectors

    def _encode(self, inputs: Inputs) -> GraphEncoding:
        objects = self._fuse(self.object_labels(inputs["x"]), self.fusion, inputs.get("features"))
        if self.positions is not None:
            objects = expand(objects) + self.positions(inputs["positions"].to(objects[0].dtype)), None
        attributes = self.attribute_labels(inputs["attribute_label"])
        relations = self._fuse(
            self.predicate_labels(inputs["edge_attr"]), self.relation_fusion, inputs.get("edge_features")
        )
        if self.certainty is not None:
            objects = expand(objects) + self.certainty(_as_features(inputs["score"], objects[0])), None
            relations = expand(relations) + self.certainty(_as_features(inputs["edge_score"], relations[0])), None
        nodes = self._convolve(inputs, objects, attributes, relations)
        if self.mappings is not None:
            mapped = [self.mappings[name](rows) for name, rows in zip(NODE_TYPES, nodes, strict=True)]
            nodes = list(map(torch.add, nodes, mapped)) if self.residual else mapped

        graph, described, size = inputs["batch"], inputs["attribute_object"], inputs["sizes"].size(0)
        graphs = [graph, graph[described], graph[inputs["edge_index"][0]]]
        scores = (
            [inputs["score"], inputs["score"][described], inputs["edge_score"]] if "score" in inputs else [None] * 3
        )
        pools = [self.poolings[name](nodes[i], graphs[i], size, scores[i]) for i, name in enumerate(NODE_TYPES)]
        vectors, weights, present = zip(*pools, strict=True)
        pooled = torch.stack(vectors, dim=1)
        if self.mappings is None or self.residual:
            pooled = nn.functional.layer_norm(pooled, pooled.shape[-1:])
        return GraphEncoding(
            objects=nodes[0],
            attributes=nodes[1],
            relations=nodes[2],
            object_graph=graphs[0],
            attribute_graph=graphs[1],
            relation_graph=graphs[2],
            attribute_object=described,
            pooled=pooled,
            present=torch.stack(present, dim=1),
            object_weights=weights[0],
            attribute_weights=weights[1],
            relation_weights=weights[2],
            vectors=self.readout(inputs, pooled) if self.readout else nn.functional.normalize(pooled.mean(dim=1)),
            unknown=count_unknown(inputs),
        )

    def _fuse(self, nodes: Labelled, fusion: MFB | None, features: Tensor | None) -> Labelled:
        if fusion is None or features is None:
            return nodes
        labels = expand(nodes)
        fused = fusion(features.to(labels.dtype), labels).to(labels.dtype) * self.object_labels.scale
        return labels + (fused if self.fusion_gain is None else self.fusion_gain * fused), None

    def _convolve(self, inputs: Inputs, objects: Labelled, attributes: Labelled, relations: Labelled) -> list[Tensor]:
        def kept(u_o: Tensor, u_a: Tensor, u_r: Tensor) -> list[Tensor]:
            return [self.dropout(rows) for rows in (u_o, u_a.index_select(0, described), u_r)]

        first, *further = self.layers
        edges, owners, described = inputs["edge_index"], inputs["attribute_owner"], inputs["attribute_object"]
        labels = {"object_label": objects[1], "attribute_label": attributes[1], "relation_label": relations[1]}
        nodes = kept(*first(objects[0], attributes[0], relations[0], edges, owners, **labels))
        if self.residual:
            of_owners = scatter(expand(attributes), owners, dim_size=inputs["x"].size(0), reduce="mean")
            nodes = list(map(torch.add, nodes, (expand(objects), of_owners[described], expand(relations))))
        for layer in further:  # From here on, an object's attributes are one node.
            nodes = [rows + change for rows, change in zip(nodes, kept(*layer(*nodes, edges, described)), strict=True)]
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

        Captions of one picture get similar vectors, and a graph with swapped roles or attributes, or with a negation,
        gets a different one. The weights come with the package; the labels' text model (91 MB) is downloaded once.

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


def _as_features(scores: Tensor, like: Tensor) -> Tensor:
    """[N, 2]. The root tells the small scores apart."""
    return torch.stack([scores, scores.sqrt()], dim=1).to(like.dtype) * 2 - 1
