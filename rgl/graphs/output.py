"""What the scene graph encoder returns."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class GraphEncoding:
    """What `SceneGraphEncoder` makes of a batch. Rows keep the batch's order.

    In an encoder that has a `node_dim`, that is the size of the nodes' vectors and the pooled ones.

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
        vectors: [graphs, dim], one unit vector for each graph: what `embed` returns, but with gradients.
        unknown: [graphs], how many of each graph's labels the vocabulary lacks. It is 0 with a `LabelEmbedder`.

    Example:
        >>> from graph_builders import SceneGraph
        >>> from rgl.graphs import GraphVocabulary, SceneGraphEncoder, to_batch
        >>> vocabulary = GraphVocabulary(objects=["man", "horse"], predicates=["ride"])
        >>> batch = to_batch([SceneGraph.from_factual("( man , ride , camel )")], vocabulary)
        >>> encoding = SceneGraphEncoder(vocabulary, dim=8)(batch)
        >>> encoding.objects.shape, encoding.present.tolist(), encoding.unknown.tolist()
        (torch.Size([2, 8]), [[True, False, True]], [1])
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
    vectors: Tensor
    unknown: Tensor


torch.export.register_dataclass(GraphEncoding, serialized_type_name="rgl.graphs.GraphEncoding")
