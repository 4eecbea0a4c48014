"""The PyG type of a scene graph, and how it batches."""

from typing import Any

from torch_geometric.data import Data

OBJECT_ROWS = ("edge_index", "attribute_owner", "attribute_object")


class SceneGraphData(Data):
    """A scene graph whose nodes are its objects, and whose edges are its relations.

    Attributes:
        x: [objects], the objects' label ids.
        edge_index: [2, relations], the rows of each relation's subject and object.
        edge_attr: [relations], the predicates' label ids.
        attribute_label: [attributes], the attributes' label ids.
        attribute_owner: [attributes], the row of each attribute's object.
        attribute_object: The rows of the objects that have attributes, once each and in order. It is worked out
            here so that the encoder never waits for the device to learn a shape.
        vocabulary_hash: Identifies the vocabulary or the embedder that made the labels. A batch has a list of them.

    With a `LabelEmbedder`, each of the three fields of labels has an embedding in place of each id.

    PyG adds the node count to every field with "index" in its name when it batches. Here that holds only for names
    that have "edge" in them too, so a `frame_index` of your own keeps its values.
    """

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        if key in OBJECT_ROWS:
            return self.num_nodes
        return 0 if _only_looks_like_edges(key) else super().__inc__(key, value, *args, **kwargs)

    def __cat_dim__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        return 0 if _only_looks_like_edges(key) else super().__cat_dim__(key, value, *args, **kwargs)


def _only_looks_like_edges(key: str) -> bool:
    return "index" in key and "edge" not in key
