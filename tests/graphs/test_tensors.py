import json
import pickle

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader

from graph_builders import InputError, SceneGraph
from rgl.graphs import GraphVocabulary, to_batch, to_data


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
    assert type(ours) is type(theirs)
    assert len(ours) == ours.num_graphs == len(places)
    assert_close(ours.to_dict(), theirs.to_dict())
    for batch in (ours, theirs, pickle.loads(pickle.dumps(ours))):  # A loader's workers pickle their batches.
        assert_close([data.to_dict() for data in batch.to_data_list()], [data.to_dict() for data in singles])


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
