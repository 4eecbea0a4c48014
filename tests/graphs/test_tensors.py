import json
import pickle
import warnings

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, InMemoryDataset
from torch_geometric.loader import DataLoader

from graph_builders import InputError, Relation, SceneGraph, SceneObject
from rgl.graphs import GraphVocabulary, from_data, to_batch, to_data


def assert_same(one, other):
    first, second = ({**data.to_dict(), **data.origin, "origin": None} for data in (one, other))
    for name in ("source", "vocabulary_hash"):
        assert first.pop(name) == second.pop(name)
    assert_close(first, second, equal_nan=True)


def test_the_vocabulary_counts_a_stream_once(graphs):
    vocabulary = GraphVocabulary.from_graphs(iter(graphs), min_count=2)
    assert vocabulary == GraphVocabulary(objects=("dog", "man"), predicates=("near",))
    assert vocabulary.encode("objects", ["man", "wall", "near"]) == [2, 0, 0]
    assert vocabulary.decode("objects", [2, 0]) == ["man", "<unknown>"]


def test_the_vocabulary_goes_through_json(vocabulary):
    assert GraphVocabulary.from_dict(json.loads(json.dumps(vocabulary.to_dict()))) == vocabulary


@pytest.mark.parametrize("objects", ["man", ["man", "man"], [1], None])
def test_a_broken_vocabulary_is_refused(objects):
    with pytest.raises(InputError, match="objects"):
        GraphVocabulary.from_dict({"objects": objects, "attributes": [], "predicates": []})


def test_a_batch_points_at_its_own_rows(graphs, vocabulary):
    batch = to_batch(graphs, vocabulary)
    assert vocabulary.decode("objects", batch.x.tolist()) == ["man", "sky", "shirt", "wall", "dog", "dog", "man"]
    assert vocabulary.decode("attributes", batch.attribute_label.tolist()) == ["young", "tall", "blue", "two"]
    assert batch.edge_index.tolist() == [[0, 0, 3, 5, 5, 5], [2, 3, 0, 5, 6, 6]]
    assert batch.attribute_owner.tolist() == [0, 0, 2, 4]
    assert batch.attribute_object.tolist() == [0, 2, 4]


@pytest.mark.parametrize("places", [[0, 1, 2, 3], [1, 3, 1, 0, 1], [1], [1, 1], [2], [3, 3]])
@pytest.mark.parametrize("labels", ["vocabulary", "embedder"])
def test_to_batch_equals_what_the_data_loader_makes(request, graphs, labels, places):
    vocabulary = request.getfixturevalue(labels)
    chosen = [graphs[place] for place in places]
    singles = [to_data(graph, vocabulary) for graph in chosen]
    ours, theirs = to_batch(chosen, vocabulary), next(iter(DataLoader(singles, batch_size=8)))
    assert isinstance(ours, Batch)
    assert len(ours) == ours.num_graphs == len(places)
    assert_same(ours, theirs)
    for batch in (ours, theirs, pickle.loads(pickle.dumps(ours))):  # A loader's workers pickle their batches.
        for data, single in zip(batch.to_data_list(), singles, strict=True):
            assert_same(data, single)


def test_a_field_named_index_keeps_its_values(graphs, vocabulary):
    data = to_data(graphs[0], vocabulary)
    data.frame_index, data.token_index = torch.tensor([0, 0, 1, 1]), torch.ones(4, 2)
    data.edge_label_index = torch.tensor([[0], [1]])
    batch = Batch.from_data_list([data, data])
    assert batch.frame_index.tolist() == [0, 0, 1, 1] * 2
    assert_close(batch.token_index, torch.ones(8, 2))
    assert batch.edge_label_index.tolist() == [[0, 4], [1, 5]]


def test_no_graphs_make_an_empty_batch(vocabulary):
    assert to_batch([], vocabulary).num_graphs == 0
    assert to_data(SceneGraph(), vocabulary).validate()


def test_a_saved_data_set_loads_with_no_warning(tmp_path, graphs, vocabulary):
    InMemoryDataset.save([to_data(graph, vocabulary) for graph in graphs], str(tmp_path / "data.pt"))
    dataset = InMemoryDataset()
    with warnings.catch_warnings(action="error"):
        dataset.load(str(tmp_path / "data.pt"))
    batch = next(iter(DataLoader(dataset, batch_size=4)))
    assert [from_data(data, vocabulary) for data in batch.to_data_list()] == graphs


def test_what_was_changed_in_the_tensors_comes_back(vocabulary):
    man = SceneObject("man", "men", ["tall"], box=(1, 2, 3, 4), score=1 / 3)
    data = to_data(SceneGraph([man, SceneObject("yeti", score=0.5)], [Relation(0, "near", 1, 0.5)]), vocabulary)
    data.x[0] = vocabulary.encode("objects", ["dog"])[0]
    data.box[0, 0], data.score[1], data.edge_score[0] = 0.1, torch.nan, 0.7
    data.attribute_label = torch.eye(5)[vocabulary.encode("attributes", ["blue"])] * 0.6 + 0.08
    dog = SceneObject("dog", attributes=["blue"], box=(0.1, 2, 3, 4), score=1 / 3)
    assert from_data(data, vocabulary) == SceneGraph([dog, SceneObject("yeti")], [Relation(0, "near", 1, 0.7)])


def test_positions_are_the_boxes_in_0_to_1(vocabulary):
    graph = SceneGraph([SceneObject("man", box=(20, 10, 100, 50)), SceneObject("sky")])
    batch = to_batch([graph, graph], vocabulary, image_size=[(200, 100), (100, 50)])
    assert_close(batch.positions, torch.tensor([[0.1, 0.1, 0.5, 0.5], [0, 0, 1, 1], [0.2, 0.2, 1, 1], [0, 0, 1, 1]]))
    for options, message in (
        ({"image_size": (1, 1)}, "must lie in 0-1, and one is 100"),
        ({"image_size": (0, 5)}, "a width and a height"),
        ({"features": np.zeros((3, 8))}, "give 2 rows"),
    ):
        with pytest.raises(InputError, match=message):
            to_data(graph, vocabulary, **options)


@pytest.mark.parametrize("array", [np.array, torch.tensor])
def test_a_graph_takes_the_values_of_numpy_and_torch(array):
    box, score, (zero, one) = array([0.5, 1.0, 2.0, 3.0]), array(0.25), array([0, 1])
    man = SceneObject(np.str_("man"), attributes=np.array(["tall"]), box=box, score=score, region=one)
    graph = SceneGraph([man, SceneObject("hat", box=tuple(box))], [Relation(zero, "wear", one, score)])
    assert SceneGraph.from_dict(json.loads(json.dumps(graph.to_dict()))) == graph
    assert {man} == {SceneObject("man", attributes=["tall"], box=(0.5, 1, 2, 3), score=0.25, region=1)}
    for wrong in ({"box": box[None]}, {"score": box}):
        with pytest.raises(InputError, match="number"):
            SceneObject("man", **wrong)
