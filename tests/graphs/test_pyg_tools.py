"""PyG's own tools do to the tensors what the same operation does to the scene graph."""

from dataclasses import replace

import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric import transforms
from torch_geometric.data import Batch
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv, Sequential
from torch_geometric.utils import dropout_edge, dropout_node, remove_self_loops

from graph_builders import InputError, Relation, SceneGraph, SceneObject
from rgl import graphs as library
from rgl.graphs import GraphVocabulary, RoleGCN, SceneGraphEncoder, from_data, to_batch, to_data
from tests.graphs.conftest import random_embedder

seeded = settings(max_examples=20, phases=[Phase.generate])
SCORES = st.none() | st.floats(0, 1)


@st.composite
def visual_graphs(draw):
    """They are small, so the counts of objects, attributes and relations often tie, which misleads PyG."""
    boxes = st.none() | st.tuples(*[st.floats(0, 100)] * 4)
    objects = [
        SceneObject(
            label, label * 2, draw(st.lists(st.sampled_from("ghz"), max_size=2)), None, draw(boxes), draw(SCORES), i
        )
        for i, label in enumerate(draw(st.lists(st.sampled_from("abcz"), max_size=4)))
    ]
    ends = st.integers(0, max(0, len(objects) - 1))
    relations = st.lists(st.builds(Relation, ends, st.sampled_from("ijz"), ends, SCORES), max_size=4 if objects else 0)
    return SceneGraph(objects, draw(relations), draw(st.sampled_from(["", "a caption"])))


def visual(graph):
    """Features that depend on a node alone, so that a graph has the same ones however it was come by."""
    regions = torch.tensor([item.region for item in graph.objects]).view(-1, 1)
    ends = [[graph.objects[r.subject].region, graph.objects[r.object].region] for r in graph.relations]
    relations = torch.tensor(ends).view(-1, 2).float()
    return {"features": (regions + torch.arange(3)).cos(), "relation_features": relations, "image_size": (100, 200)}


def with_objects(graph, rows):
    kept = [r for r in graph.relations if r.subject in rows and r.object in rows]
    relations = [replace(r, subject=rows.index(r.subject), object=rows.index(r.object)) for r in kept]
    return SceneGraph([graph.objects[row] for row in rows], relations, graph.text)


def with_relations(graph, rows):
    return replace(graph, relations=[graph.relations[row] for row in rows])


def places(mask):
    return mask.nonzero().flatten().tolist()


def subsets(count):
    """Some of the rows, in any order."""
    return st.lists(st.integers(0, count - 1), unique=True) if count else st.just([])


class Judge:
    """Compares tensors with scene graphs, both by the way back and by all that the encoder makes of them."""

    def __init__(self, vocabulary, **options):
        torch.manual_seed(0)
        sizes = {"feature_dim": 3, "relation_feature_dim": 2, "position_dim": 4}
        self.vocabulary = vocabulary
        self.encoder = SceneGraphEncoder(vocabulary, 12, depth=2, scores=True, **sizes, **options).requires_grad_(False)

    def data(self, graph, convert=to_data):
        return convert(graph, self.vocabulary, **visual(graph))

    def check(self, data, *expected, back=from_data):
        parts = data.to_data_list() if isinstance(data, Batch) else [data]
        assert [back(part, self.vocabulary) for part in parts] == list(expected)
        self.check_encoding(data, *expected)

    def check_encoding(self, data, *expected):
        fresh = Batch.from_data_list([self.data(graph) for graph in expected])
        assert_close(vars(self.encoder(data)), vars(self.encoder(fresh)), atol=1e-4, rtol=1e-4)


@pytest.fixture(scope="module", params=["closed", "open"])
def judge(request):
    if request.param == "open":
        return Judge(random_embedder(), binding_dim=4)
    return Judge(GraphVocabulary(tuple("abc"), tuple("gh"), tuple("ij")))


@seeded
@given(graph=visual_graphs(), draw=st.data())
def test_subgraphs_of_subgraphs(judge, graph, draw):
    data = judge.data(graph)
    for _ in range(2):
        objects = draw.draw(subsets(len(graph.objects)))
        data, graph = data.subgraph(torch.tensor(objects).long()), with_objects(graph, objects)
        relations = draw.draw(subsets(len(graph.relations)))
        data, graph = data.edge_subgraph(torch.tensor(relations).long()), with_relations(graph, relations)
        judge.check(data, graph)
    judge.check(Batch.from_data_list([data, data]), graph, graph)


@seeded
@given(graphs=st.lists(visual_graphs(), min_size=1, max_size=3), seed=st.integers(0, 99), whole=st.booleans())
def test_node_and_edge_dropout_of_a_batch(judge, graphs, seed, whole):
    torch.manual_seed(seed)
    batch = next(iter(DataLoader([judge.data(graph) for graph in graphs], batch_size=3)))
    if whole:
        rows = {"features": batch.features, "relation_features": batch.edge_features}
        batch = to_batch(graphs, judge.vocabulary, **rows, image_size=(100, 200))
    judge.check(batch, *graphs)

    mask = dropout_edge(batch.edge_index, 0.3)[1]
    masks = mask.split([len(graph.relations) for graph in graphs])
    batch, graphs = batch.edge_subgraph(mask), list(map(with_relations, graphs, map(places, masks)))
    judge.check(batch, *graphs)

    mask = dropout_node(batch.edge_index, 0.3, batch.num_nodes)[2]
    masks = mask.split([len(graph.objects) for graph in graphs])
    batch, graphs = batch.subgraph(mask), list(map(with_objects, graphs, map(places, masks)))
    judge.check(batch, *graphs)
    judge.check(batch[-1], graphs[-1])
    judge.check(Batch.from_data_list(batch[[len(graphs) - 1, 0]]), graphs[-1], graphs[0])


@seeded
@given(graph=visual_graphs())
def test_transforms_that_know_nothing_of_attributes(judge, graph):
    related = sorted({end for r in graph.relations for end in (r.subject, r.object)})
    judge.check(transforms.RemoveIsolatedNodes()(judge.data(graph)), with_objects(graph, related))


def test_edges_that_have_only_labels_may_be_dropped_by_hand(graphs, embedder):
    encoder = SceneGraphEncoder(embedder, 12, binding_dim=4, scores=True)
    loopless = to_data(graphs[3], embedder)
    loopless.edge_index, loopless.edge_attr = remove_self_loops(loopless.edge_index, loopless.edge_attr)
    assert_close(encoder(loopless).vectors, encoder.embed([with_relations(graphs[3], [1, 2])]))


@seeded
@given(graph=visual_graphs(), other=visual_graphs(), draw=st.data())
def test_hetero_data_goes_through_a_subgraph_a_loader_and_the_encoder(judge, graph, other, draw):
    objects = draw.draw(subsets(len(graph.objects)))
    cut = judge.data(graph, library.to_hetero_data).subgraph({"object": torch.tensor(objects).long()})
    batch = next(iter(DataLoader([cut, judge.data(other, library.to_hetero_data)], batch_size=2)))
    judge.check(cut, with_objects(graph, objects), back=library.from_hetero_data)
    judge.check(batch, with_objects(graph, objects), other, back=library.from_hetero_data)


def test_dgl_goes_through_a_subgraph_a_batch_and_the_encoder(dgl, judge):
    @seeded
    @given(graph=visual_graphs(), other=visual_graphs(), draw=st.data())
    def check(graph, other, draw):
        dropped = draw.draw(subsets(len(graph.objects)))
        cut = dgl.remove_nodes(judge.data(graph, library.to_dgl), torch.tensor(dropped).long(), "object")
        expected = [with_objects(graph, [row for row in range(len(graph.objects)) if row not in dropped]), other]
        batch = dgl.batch([cut, judge.data(other, library.to_dgl)])
        parts = zip(dgl.unbatch(batch), (graph, other), strict=True)
        assert [library.from_dgl(part, judge.vocabulary, source) for part, source in parts] == expected
        judge.check_encoding(batch, *expected)

    check()


def test_what_cannot_be_right_is_refused(graphs, vocabulary):
    encoder = SceneGraphEncoder(vocabulary, 8)
    data, batch = to_data(graphs[0], vocabulary), to_batch(graphs, vocabulary)
    batch.y = torch.arange(4)
    assert [part.y.item() for part in batch.subgraph(torch.arange(5)).to_data_list()] == [0, 1, 2, 3]
    for mistake, message in (
        (lambda: data.subgraph(torch.tensor([0, 0])), "twice"),
        (lambda: batch.subgraph(torch.tensor([4, 0])), "mixes"),
        (lambda: batch.subgraph(torch.arange(4))[0], "field 'y'"),  # It now has as many objects as graphs.
        (lambda: encoder(data.clone().update({"x": data.x[1:]})), "data.subgraph"),
        (lambda: encoder(data.clone().update({"edge_index": data.edge_index[:, 1:]})), "edge_subgraph"),
        (lambda: from_data(data.clone().update({"edge_index": data.edge_index[:, 1:]}), vocabulary), "edge_subgraph"),
        (lambda: encoder(data.clone().update({"attribute_owner": torch.zeros(3)})), "convert it again"),
        (lambda: from_data(batch, vocabulary), "got a batch"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()


def test_the_convolution_stacks_with_pygs_layers_and_calls_their_hooks(graphs, vocabulary):
    batch, layer, messages = to_batch(graphs, vocabulary), RoleGCN(4, 6), []
    layer.register_message_forward_hook(lambda module, inputs, output: messages.append(output))
    arguments = "x, a, r, edges, owners"
    model = Sequential(arguments, [(layer, f"{arguments} -> x, a, r"), (GCNConv(6, 2), "x, edges -> x")])
    nodes = torch.randn(7, 4), torch.randn(4, 4), torch.randn(6, 4), batch.edge_index, batch.attribute_owner
    assert model(*nodes).shape == (7, 2)
    assert_close(messages[0][:, 12:], layer(*nodes)[2])


def test_pygs_explainer_finds_the_relation_that_a_match_rests_on(embedder):
    encoder = SceneGraphEncoder(embedder, 40, binding_dim=16).eval()
    data = to_data(SceneGraph.from_factual("( a , p , b ) , ( c , q , d ) , ( e , r , f )"), embedder)
    (query,) = encoder.embed([SceneGraph.from_factual("( c , q , d )")])

    class Match(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder = encoder

        def forward(self, x, edge_index):
            return self.encoder(data.clone().update({"x": x, "edge_index": edge_index})).vectors @ query

    task = {"mode": "regression", "task_level": "graph", "return_type": "raw"}
    explainer = Explainer(Match(), GNNExplainer(epochs=30, lr=0.1), "phenomenon", task, edge_mask_type="object")
    before = encoder(data).vectors
    assert (explainer(data.x, data.edge_index, target=torch.ones(1)).edge_mask > 0.5).tolist() == [False, True, False]
    assert_close(encoder(data).vectors, before)
