import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn.functional import one_hot
from torch.testing import assert_close
from torch_geometric.data import Data

from graph_builders import InputError, Relation, SceneGraph, SceneObject
from rgl.graphs import GraphVocabulary, SceneGraphEncoder, to_batch, to_data

FRAME = {"depth": 2, "feature_dim": 6, "position_dim": 5, "mapping": True}


def frame_inputs(graphs, vocabulary):
    batch = to_batch(graphs, vocabulary)
    return batch, torch.randn(batch.num_nodes, 6).half(), torch.rand(batch.num_nodes, 5)


def test_rows_say_where_they_belong(graphs, vocabulary):
    out = SceneGraphEncoder(vocabulary, dim=8)(to_batch(graphs, vocabulary))
    assert (out.objects.shape, out.attributes.shape, out.relations.shape) == ((7, 8), (3, 8), (6, 8))
    assert out.object_graph.tolist() == [0, 0, 0, 0, 2, 3, 3]
    assert out.attribute_graph.tolist() == [0, 0, 2]
    assert out.relation_graph.tolist() == [0, 0, 0, 3, 3, 3]
    assert out.attribute_object.tolist() == [0, 2, 4]
    assert out.present.int().tolist() == [[1, 1, 1], [0, 0, 0], [1, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize("mapping", [False, True])
def test_pooled_is_the_weighted_rows_normalised_unless_they_are_mapped(graphs, vocabulary, mapping):
    out = SceneGraphEncoder(vocabulary, 8, mapping=mapping)(to_batch(graphs[:1], vocabulary))
    sums = torch.stack(
        [out.object_weights @ out.objects, out.attribute_weights @ out.attributes, out.relation_weights @ out.relations]
    )
    assert_close(out.pooled[0], sums if mapping else torch.nn.functional.layer_norm(sums, (8,)))
    assert bool((out.objects < 0).any()) == mapping  # Only the mapping has no ReLU at its end.


def test_one_graph_needs_no_batch(graphs, vocabulary):
    encoder = SceneGraphEncoder(vocabulary, 8)
    assert_close(vars(encoder(to_data(graphs[0], vocabulary))), vars(encoder(to_batch(graphs[:1], vocabulary))))


@pytest.mark.parametrize("count", [0, 1, 3])
def test_empty_graphs_are_finite_and_reach_every_parameter(vocabulary, count):
    """DistributedDataParallel fails on a step in which a parameter gets no gradient."""
    encoder = SceneGraphEncoder(vocabulary, 8, **FRAME)
    pooled = encoder(*frame_inputs([SceneGraph()] * count, vocabulary)).pooled
    assert pooled.shape == (count, 3, 8)
    assert pooled.isfinite().all()
    pooled.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in encoder.parameters())


def test_every_parameter_learns(graphs, vocabulary):
    encoder = SceneGraphEncoder(vocabulary, 8, **FRAME)
    encoder(*frame_inputs(graphs, vocabulary)).pooled.square().sum().backward()
    assert [name for name, parameter in encoder.named_parameters() if not parameter.grad.any()] == []


def test_label_dropout_gives_unknown_labels_in_training_only(graphs, vocabulary):
    encoder = SceneGraphEncoder(vocabulary, 8, label_dropout=1.0)
    batch, unknown = to_batch(graphs, vocabulary), to_batch(graphs, vocabulary)
    for ids in (unknown.x, unknown.attribute_label, unknown.edge_attr):
        ids.zero_()
    dropped = encoder(batch).pooled
    encoder.eval()
    assert_close(dropped, encoder(unknown).pooled)
    assert not torch.allclose(dropped, encoder(batch).pooled)


def test_depth_is_how_far_a_label_reaches():
    def chain(last):
        objects = [SceneObject(label) for label in ("a", "a", last)]
        return SceneGraph(objects, [Relation(0, "on", 1), Relation(1, "on", 2)])

    graphs = [chain("a"), chain("b")]
    vocabulary = GraphVocabulary.from_graphs(graphs)
    for depth in (1, 2):
        rows = SceneGraphEncoder(vocabulary, 16, depth=depth)(to_batch(graphs, vocabulary)).objects
        assert torch.allclose(rows[0], rows[3], atol=1e-6) == (depth == 1)


def test_starting_embeddings_of_any_size_make_labels_alike(vocabulary):
    start = {"man": np.array([3.0, 4, 0]), "dog": torch.tensor([6.0, 8, 0]), "sky": [0, 0, 1], "unused": [1, 1, 1]}
    encoder = SceneGraphEncoder(vocabulary, 16, label_embeddings=start)
    graph = SceneGraph([SceneObject(label) for label in ("man", "dog", "sky")])
    man, dog, sky = encoder(to_data(graph, vocabulary)).objects
    assert man.shape == (16,)
    assert_close(man, dog)
    assert not torch.allclose(man, sky)


def test_the_direction_of_a_motion_is_learnt_from_positions():
    """Four motions cover the same places, so only place and time together tell them apart."""
    graph, time = SceneGraph([SceneObject("ball")] * 10), torch.linspace(0, 1, 10)
    vocabulary = GraphVocabulary.from_graphs([graph])
    batch = to_batch([graph] * 32, vocabulary)
    encoder, head = SceneGraphEncoder(vocabulary, 32, position_dim=5, mapping=True), torch.nn.Linear(32, 4)

    def predict():
        motion = torch.randint(4, (32,))
        step = torch.tensor([[0, -0.4], [0, 0.4], [-0.4, 0], [0.4, 0]])[motion]
        centre = 0.3 + 0.4 * torch.rand(32, 1, 2) + step[:, None] * (time[:, None] - 0.5)
        positions = torch.cat([centre - 0.1, centre + 0.1, time[:, None].expand(32, 10, 1)], dim=2)
        return head(encoder(batch, positions=positions.flatten(0, 1)).pooled[:, 0]), motion

    optimiser = torch.optim.Adam([*encoder.parameters(), *head.parameters()], 3e-3)
    for _ in range(200):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(*predict()).backward()
        optimiser.step()
    scores, motion = predict()
    assert (scores.argmax(dim=1) == motion).float().mean() > 0.9


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_stays_close(graphs, vocabulary, dtype):
    encoder, inputs = SceneGraphEncoder(vocabulary, 16, **FRAME), frame_inputs(graphs, vocabulary)
    with torch.autocast("cpu", dtype):
        low = encoder(*inputs).pooled
    assert_close(low, encoder(*inputs).pooled, atol=0.03, rtol=0.03)
    low.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in encoder.parameters())


@pytest.mark.parametrize("settings", [{}, FRAME])
def test_it_compiles_to_one_graph(graphs, vocabulary, settings):
    encoder = SceneGraphEncoder(vocabulary, 8, **settings)
    inputs = frame_inputs(graphs, vocabulary)[: 3 if settings else 1]
    assert_close(vars(torch.compile(encoder, backend="eager", fullgraph=True)(*inputs)), vars(encoder(*inputs)))


def test_it_reads_no_values_back_from_the_device(graphs, vocabulary):
    """Tensors on the meta device have no values, so `item`, `nonzero` or a tensor made on the CPU would fail."""
    encoder = SceneGraphEncoder(vocabulary, 8, label_dropout=0.1, **FRAME).to("meta")
    out = encoder(*(part.to("meta") for part in frame_inputs(graphs, vocabulary)))
    assert all(value.is_meta for value in vars(out).values())


def test_gradients_repeat_exactly_on_several_threads(graphs, vocabulary):
    encoder, inputs = SceneGraphEncoder(vocabulary, 64, **FRAME), frame_inputs(graphs * 100, vocabulary)
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        runs = [torch.autograd.grad(encoder(*inputs).pooled.square().sum(), [*encoder.parameters()]) for _ in range(2)]
    finally:
        torch.set_num_threads(threads)
    assert_close(*runs, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("settings", "inputs", "message"),
    [
        ({"depth": 0}, {}, "depth is 0"),
        ({"label_dropout": 10}, {}, "label_dropout is 10"),
        ({"label_embeddings": {"man": [1, 2], "dog": [1]}}, {}, "'dog'"),
        ({"binding_dim": 4}, {}, "needs a LabelEmbedder"),
        ({"feature_dim": 3}, {}, r"features of shape \[7, 3\].*none"),
        ({"position_dim": 3}, {"positions": torch.zeros(1, 3)}, r"positions of shape \[7, 3\].*\[1, 3\]"),
        ({"position_dim": 4}, {"positions": torch.full((7, 4), 640.0)}, "must lie in 0-1, and one is 640"),
        ({"relation_feature_dim": 3}, {}, r"edge_features of shape \[6, 3\].*relation_features"),
        ({}, {"features": torch.zeros(7, 3)}, "build it with feature_dim"),
    ],
)
def test_mistakes_are_named(graphs, vocabulary, settings, inputs, message):
    with pytest.raises(InputError, match=message):
        SceneGraphEncoder(vocabulary, 8, **settings)(to_batch(graphs, vocabulary), **inputs)


def test_plain_data_is_read_or_refused_by_what_it_lacks(graphs, vocabulary):
    encoder, data = SceneGraphEncoder(vocabulary, 8), to_data(graphs[3], vocabulary)
    assert_close(encoder(Data(data.x, data.edge_index, data.edge_attr)).vectors, encoder(data).vectors)
    for wrong, message in (
        (Data(data.x, data.edge_index), "no edge_attr"),
        (Data(torch.randn(2, 3), data.edge_index, data.edge_attr), r"x of shape \[2, 6\]"),
        (graphs, "got a list"),
    ):
        with pytest.raises(InputError, match=message):
            encoder(wrong)


def test_a_soft_label_mixes_the_embeddings_and_has_a_gradient(graphs, vocabulary):
    encoder, batch = SceneGraphEncoder(vocabulary, 8), to_batch(graphs, vocabulary)
    hard = encoder(batch).pooled
    batch.x, batch.attribute_label = one_hot(batch.x, 6).float(), one_hot(batch.attribute_label, 5).float()
    batch.edge_attr = one_hot(batch.edge_attr, 5).float().requires_grad_()
    assert_close(encoder(batch).pooled, hard)
    encoder(batch).relations.sum().backward()
    assert batch.edge_attr.grad[:, 1:].all()
    man, sky = encoder.object_labels(batch.x[:2])[0]
    assert_close(encoder.object_labels(0.25 * batch.x[:1] + 0.75 * batch.x[1:2])[0][0], 0.25 * man + 0.75 * sky)


def test_a_node_counts_as_much_as_its_score(embedder):
    encoder = SceneGraphEncoder(embedder, 40, binding_dim=16, scores=True)

    def graph(*scores):
        kites = [SceneObject("kite", attributes=["red"], score=score) for score in scores]
        return SceneGraph(
            [SceneObject("man", attributes=["tall"]), SceneObject("dog"), *kites], [Relation(0, "pat", 1)]
        )

    absent, impossible, unscored, sure = encoder.embed([graph(), graph(0), graph(None), graph(1)])
    assert_close((impossible, unscored), (absent, sure))
    assert absent @ sure < 0.95
    with pytest.raises(InputError, match="must lie in 0-1"):
        encoder.embed([graph(7.5)])


@pytest.mark.parametrize("labels", ["vocabulary", "embedder"])
def test_an_export_gives_the_same_vectors_at_other_sizes(request, tmp_path, graphs, labels):
    vocabulary = request.getfixturevalue(labels)
    settings = FRAME | {"relation_feature_dim": 2}
    if labels == "embedder":
        settings = {"binding_dim": 4, "correction_dim": 4, "scores": True}
    encoder = SceneGraphEncoder(vocabulary, 8, **settings).eval()
    torch.export.save(encoder.export(), tmp_path / "encoder.pt2")
    exported = torch.export.load(tmp_path / "encoder.pt2").module()
    for chosen in (graphs, graphs * 30, *([graph] for graph in graphs)):
        batch, features, positions = frame_inputs(chosen, vocabulary)
        batch.features, batch.positions, batch.edge_features = features, positions, torch.randn(batch.num_edges, 2)
        assert_close(vars(exported(encoder.inputs(batch))), vars(encoder(batch)))


def test_importing_it_loads_no_language_video_or_training_library():
    script = "import sys, rgl.graphs; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    assert "rgl.graphs" in loaded
    assert loaded & {"spacy", "transformers", "h5py", "av", "accelerate", "dgl"} == set()
