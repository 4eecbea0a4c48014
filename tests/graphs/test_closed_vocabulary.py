"""An encoder with a closed vocabulary must not misread labels in silence."""

import warnings

import pytest
from torch_geometric.data import Batch, Data

from graph_builders import InputError, SceneGraph
from rgl.graphs import GraphVocabulary, LabelEmbedder, SceneGraphEncoder, to_batch, to_data

STRANGE = SceneGraph.from_factual("( yeti , near , man ) , ( man , tickle , yeti ) , ( yeti , is , dog )")


def test_a_batch_of_another_vocabulary_is_refused(graphs, vocabulary, embedder):
    reordered = GraphVocabulary(vocabulary.objects[::-1], vocabulary.attributes, vocabulary.predicates)
    kinds = [vocabulary, reordered, embedder, LabelEmbedder(lambda labels: -embedder(labels))]
    for made in kinds:
        encoder = SceneGraphEncoder(made, 8)
        for other in (kind for kind in kinds if kind is not made):
            for batch in (to_batch(graphs, other), to_data(graphs[0], other)):
                with pytest.raises(InputError, match="another vocabulary"):
                    encoder(batch)
    mixed = Batch.from_data_list([to_data(graphs[0], vocabulary), to_data(graphs[0], reordered)])
    with pytest.raises(InputError, match="another vocabulary"):
        SceneGraphEncoder(vocabulary, 8).to("meta")(mixed.to("meta"))


def test_a_batch_of_an_equal_vocabulary_or_of_the_callers_own_making_passes(graphs, vocabulary):
    encoder, batch = SceneGraphEncoder(vocabulary, 8), to_batch(graphs, GraphVocabulary.from_graphs(graphs))
    checked = encoder(batch).pooled
    assert encoder(Data(**encoder.inputs(batch))).pooled.equal(checked)


def test_unknown_labels_are_counted_by_graph_and_by_kind(graphs, vocabulary):
    assert vocabulary.unknown([STRANGE, graphs[0], STRANGE]) == {"yeti": 2, "tickle": 2, "dog": 2}
    encoder = SceneGraphEncoder(vocabulary, 8)
    assert encoder(to_batch([graphs[0], STRANGE, SceneGraph()], vocabulary)).unknown.tolist() == [0, 3, 0]
    with pytest.warns(UserWarning, match=r"^3 label.*'yeti', 'dog', 'tickle'") as caught:
        encoder.embed([STRANGE, *graphs], batch_size=1)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_loaded_encoder_warns_once_and_one_in_training_never(tmp_path, graphs, vocabulary):
    encoder, batch = SceneGraphEncoder(vocabulary, 8), to_batch([STRANGE], vocabulary)
    encoder.save(tmp_path)
    loaded = SceneGraphEncoder.load(tmp_path)
    with warnings.catch_warnings(action="error"):
        encoder(batch)
        loaded(to_batch(graphs, vocabulary))
        loaded.embed(graphs)
    with pytest.warns(UserWarning, match="^3 label") as caught:
        loaded(batch)
        loaded(batch)
    assert len(caught) == 1
