"""Time Eq. 1-3, forward and backward, in `RoleGCN`, in PyG's `HeteroConv` and in DGL.

    python benchmarks/graph_encoder.py STORE

Each goes from label ids to the three kinds of output, with the same weights, on graphs that are already batched.
Outputs and gradients are compared before any timing. The two others get the savings that their libraries allow: one
matrix for G_s, G_o and G_r, applied on whichever side of an edge has fewer nodes, and DGL's fused built-in messages.
"""

import argparse
import os
import statistics
import time
import warnings
from collections.abc import Callable
from itertools import cycle, islice

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import HeteroConv, MessagePassing

from graph_builders import InputError, SceneGraph
from rgl.data import Store
from rgl.graphs import GraphVocabulary, RoleGCN, to_batch, to_dgl, to_hetero_data

Outputs = tuple[Tensor, Tensor, Tensor]
Pass = Callable[[], Outputs]

# Messages go both ways along the paper's edges.
SUBJECT_IN, SUBJECT_OUT = ("object", "subject_of", "relation"), ("relation", "has_subject", "object")
OBJECT_IN, OBJECT_OUT = ("object", "object_of", "relation"), ("relation", "has_object", "object")
OWNER_IN, OWNER_OUT = ("object", "has_attribute", "attribute"), ("attribute", "attribute_of", "object")
REVERSES = {SUBJECT_OUT: SUBJECT_IN, OBJECT_IN: OBJECT_OUT, OWNER_OUT: OWNER_IN}


class Weights(nn.Module):
    """What all the implementations share."""

    def __init__(self, vocabulary: GraphVocabulary, dim: int) -> None:
        super().__init__()
        self.vocabulary, self.layer = vocabulary, RoleGCN(dim)
        labels = {"object": vocabulary.objects, "attribute": vocabulary.attributes, "relation": vocabulary.predicates}
        self.tables = nn.ParameterDict({kind: torch.randn(len(known) + 1, dim) for kind, known in labels.items()})

    def embed(self, ids: dict[str, Tensor]) -> dict[str, Tensor]:
        return {kind: self.tables[kind].index_select(0, rows) for kind, rows in ids.items()}

    def inward(self) -> dict[tuple[str, str, str], nn.Module]:
        return {SUBJECT_IN: self.layer.from_subject, OBJECT_IN: self.layer.from_object, OWNER_IN: self.layer.from_owner}

    def activate(self, x: dict[str, Tensor], heard: dict[str, Tensor]) -> tuple[Tensor, ...]:
        """G_s, G_o, G_r and G_a, from what relations and attributes have heard from their objects."""
        triplets = (heard["relation"] + self.layer.from_predicate(x["relation"])).relu_()
        return *triplets.chunk(3, dim=1), (heard["attribute"] + self.layer.from_attribute(x["attribute"])).relu_()

    def eq_1(self, objects: Tensor, sums: Tensor, roles: Tensor) -> Tensor:
        return sums / roles.clamp(min=1) + self.layer.alone(objects).relu_() * (roles == 0)


def with_role_gcn(weights: Weights, graphs: list[SceneGraph], by_label: tuple[str, ...]) -> Pass:
    """The kinds of node in `by_label` go in as a table of the labels in use, as `SceneGraphEncoder` passes them."""
    batch = to_batch(graphs, weights.vocabulary)

    def run() -> Outputs:
        ids, labels = {"object": batch.x, "attribute": batch.attribute_label, "relation": batch.edge_attr}, {}
        for kind in by_label:
            ids[kind], labels[f"{kind}_label"] = ids[kind].unique(return_inverse=True)
        return weights.layer(*weights.embed(ids).values(), batch.edge_index, batch.attribute_owner, **labels)

    return run


class Send(MessagePassing):
    """Pass a linear map of each source node along the edges."""

    def __init__(self, linear: nn.Module | None = None, aggr: str = "sum") -> None:
        super().__init__(aggr)
        self.linear = linear or nn.Identity()

    def forward(self, x: tuple[Tensor, Tensor], edge_index: Tensor) -> Tensor:
        source, size = x[0], (len(x[0]), len(x[1]))
        if size[0] < size[1]:
            return self.propagate(edge_index, x=self.linear(source), size=size)
        return self.linear(self.propagate(edge_index, x=source, size=size))


def with_hetero_conv(weights: Weights, graphs: list[SceneGraph]) -> Pass:
    batch = Batch.from_data_list([to_hetero_data(graph, weights.vocabulary) for graph in graphs])
    ids, edges = batch.x_dict, batch.edge_index_dict
    edges |= {kind: edges[opposite].flip(0) for kind, opposite in REVERSES.items()}
    roles = torch.cat([edges[SUBJECT_OUT][1], edges[OBJECT_OUT][1]]).bincount(minlength=len(ids["object"]))[:, None]
    inward = HeteroConv({kind: Send(linear) for kind, linear in weights.inward().items()})
    outward = HeteroConv({SUBJECT_OUT: Send(), OBJECT_OUT: Send()})
    attribute_mean = Send(aggr="mean")

    def run() -> Outputs:
        x = weights.embed(ids)
        g_s, g_o, g_r, g_a = weights.activate(x, inward(x, edges))
        sums = outward({SUBJECT_OUT: (g_s, x["object"]), OBJECT_OUT: (g_o, x["object"])}, edges)["object"]
        return weights.eq_1(x["object"], sums, roles), attribute_mean((g_a, x["object"]), edges[OWNER_OUT]), g_r

    return run


def with_dgl(weights: Weights, graphs: list[SceneGraph]) -> Pass:
    import dgl
    from dgl.ops import copy_u_mean, copy_u_sum

    batch = dgl.batch([to_dgl(graph, weights.vocabulary) for graph in graphs])
    ids = {kind: batch.nodes[kind].data["x"] for kind in batch.ntypes}
    edges = {kind: batch[kind] for kind in batch.canonical_etypes}
    edges |= {kind: dgl.reverse(edges[opposite], copy_ndata=False) for kind, opposite in REVERSES.items()}
    roles = (edges[SUBJECT_OUT].in_degrees() + edges[OBJECT_OUT].in_degrees())[:, None]

    def send(kind: tuple[str, str, str], objects: Tensor) -> Tensor:
        linear, graph = weights.inward()[kind], edges[kind]
        if len(objects) < graph.num_edges():
            return copy_u_sum(graph, linear(objects))
        return linear(copy_u_sum(graph, objects))

    def run() -> Outputs:
        x = weights.embed(ids)
        objects = x["object"]
        heard = {"relation": send(SUBJECT_IN, objects) + send(OBJECT_IN, objects), "attribute": send(OWNER_IN, objects)}
        g_s, g_o, g_r, g_a = weights.activate(x, heard)
        sums = copy_u_sum(edges[SUBJECT_OUT], g_s.contiguous()) + copy_u_sum(edges[OBJECT_OUT], g_o.contiguous())
        return weights.eq_1(objects, sums, roles), copy_u_mean(edges[OWNER_OUT], g_a), g_r

    return run


def step(run: Pass, weights: Weights, slopes: list[Tensor]) -> tuple[Tensor, ...]:
    """A forward and a backward pass: the outputs, then the gradient of every weight."""
    outputs = run()
    return *outputs, *torch.autograd.grad(outputs, list(weights.parameters()), slopes, materialize_grads=True)


def compare(graphs: list[SceneGraph], vocabulary: GraphVocabulary, dim: int, seconds: float) -> dict[str, float]:
    """Each implementation's median time in milliseconds. They take turns, so that a slow moment hits them all."""
    weights = Weights(vocabulary, dim)
    # Multiples of 1/64 add exactly in any order, so no ReLU falls on one side of zero here and the other there.
    for parameter in weights.parameters():
        parameter.data.mul_(64).round_().div_(64)
    # In a frame each object has features of its own, so two with one label cannot share their work.
    frames = any(item.box for graph in graphs for item in graph.objects)
    passes = {
        "RoleGCN": with_role_gcn(weights, graphs, ("attribute", "relation", *(() if frames else ("object",)))),
        "RoleGCN, no tables": with_role_gcn(weights, graphs, ()),
        "HeteroConv": with_hetero_conv(weights, graphs),
        "DGL": with_dgl(weights, graphs),
    }
    slopes = [torch.randn_like(rows) / len(graphs) for rows in passes["RoleGCN"]()]
    expected, *others = (step(run, weights, slopes) for run in passes.values())
    for got in others:
        torch.testing.assert_close(got, expected, atol=1e-5, rtol=1e-4)

    times: dict[str, list[float]] = {name: [] for name in passes}
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times["RoleGCN"]) < 3:
        for name, run in passes.items():
            began = time.perf_counter()
            step(run, weights, slopes)
            times[name].append(time.perf_counter() - began)
    return {name: 1000 * statistics.median(taken) for name, taken in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", help="a store from `rgl prepare`, whose training graphs are used")
    parser.add_argument("--graphs", type=int, default=64, help="the smaller batch; the larger has ten times as many")
    parser.add_argument("--dim", type=int, default=256)
    parser.add_argument("--seconds", type=float, default=4, help="how long to time each row")
    options = parser.parse_args()
    os.environ.setdefault("DGLBACKEND", "pytorch")
    warnings.filterwarnings("ignore", "There exist node types")  # Each HeteroConv is one half of the layer.
    torch.manual_seed(0)
    try:
        store = Store(options.store)
        videos = store.videos("train")[: 10 * options.graphs]
    except InputError as error:
        parser.exit(2, f"{error}\n")

    print(f"Median forward and backward pass at dim {options.dim}, on {torch.get_num_threads()} thread(s)")
    for source, read in (("sentence", store.language_graphs), ("frame", store.frame_graphs)):
        known = [segment[0] for video in videos for segment in read(video) if segment]
        vocabulary = GraphVocabulary.from_graphs(known)
        for count in (options.graphs, 10 * options.graphs) if known else ():
            graphs = list(islice(cycle(known), count))
            objects, relations = sum(len(g.objects) for g in graphs), sum(len(g.relations) for g in graphs)
            times = compare(graphs, vocabulary, options.dim, options.seconds)
            print(f"{count} {source} graphs ({objects} objects, {relations} relations): equal outputs and gradients")
            for name, taken in times.items():
                print(f"  {name:20}{taken:9.2f} ms{taken / times['RoleGCN']:7.2f}×", flush=True)


if __name__ == "__main__":
    main()
