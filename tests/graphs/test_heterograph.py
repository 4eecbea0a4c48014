import sys

import pytest
import torch
from torch_geometric.data import Batch

from graph_builders import InputError, Relation, SceneGraph, SceneObject
from rgl.graphs import from_dgl, from_hetero_data, to_dgl, to_hetero_data


def test_hetero_data_has_the_papers_three_types_of_node(graphs, vocabulary):
    data = to_hetero_data(graphs[0], vocabulary)
    assert data.validate()
    assert {kind: len(ids) for kind, ids in data.x_dict.items()} == {"object": 4, "attribute": 3, "relation": 3}
    assert data["subject_of"].edge_index.tolist() == [[0, 0, 3], [0, 1, 2]]
    assert data["has_object"].edge_index.tolist() == [[0, 1, 2], [2, 3, 0]]
    assert data["has_attribute"].edge_index.tolist() == [[0, 0, 2], [0, 1, 2]]


def test_hetero_data_comes_back_through_a_batch(graphs, vocabulary):
    batch = Batch.from_data_list([to_hetero_data(graph, vocabulary) for graph in graphs])
    assert [from_hetero_data(data, vocabulary) for data in batch.to_data_list()] == graphs


def test_dgl_graphs_come_back_through_a_batch(dgl, graphs, vocabulary):
    batch = dgl.batch([to_dgl(graph, vocabulary) for graph in graphs])
    assert batch.batch_num_nodes("object").tolist() == [4, 0, 1, 2]
    assert [from_dgl(graph, vocabulary) for graph in dgl.unbatch(batch)] == graphs


def test_the_order_of_edges_does_not_matter(graphs, vocabulary):
    data = to_hetero_data(graphs[0], vocabulary)
    for store in data.edge_stores:
        store.edge_index = store.edge_index.flip(1)
    assert from_hetero_data(data, vocabulary) == graphs[0]


def test_dgl_needs_the_source_for_labels_that_have_no_id(dgl, vocabulary, embedder):
    graph = SceneGraph((SceneObject("yeti"), SceneObject("man")), (Relation(0, "eat", 1),))
    assert ("<unknown>", "<unknown>", "man") in from_dgl(to_dgl(graph, vocabulary), vocabulary).tuples()
    with pytest.raises(InputError, match="as source"):
        from_dgl(to_dgl(graph, embedder), embedder)


@pytest.mark.parametrize(
    ("store", "field", "value", "message"),
    [
        ("subject_of", "edge_index", torch.tensor([[0, 0, 3], [0, 0, 2]]), "each relation to exactly one"),
        ("has_attribute", "edge_index", torch.tensor([[0, 0, -1], [0, 1, 2]]), "each attribute to exactly one"),
        ("has_object", "edge_index", None, "needs edges of type"),
        ("object", "x", torch.zeros(4, 8), "one label id each"),
        ("object", "x", torch.tensor([1, 1, 1, 99]), "id 99"),
    ],
)
def test_what_is_not_a_scene_graph_is_refused(graphs, vocabulary, store, field, value, message):
    data = to_hetero_data(graphs[0], vocabulary)
    setattr(data[store], field, value)
    with pytest.raises(InputError, match=message):
        from_hetero_data(data, vocabulary)


def test_a_missing_dgl_names_the_extra(monkeypatch, graphs, vocabulary):
    monkeypatch.setitem(sys.modules, "dgl", None)
    with pytest.raises(InputError, match=r"rgl-scenegraph\[dgl\]"):
        to_dgl(graphs[0], vocabulary)
