"""Time the scene graph encoder's forward and backward pass over 10,000 graphs, which are batched beforehand.

    OMP_NUM_THREADS=1 python benchmarks/graph_encoder.py DATA/factual/train.csv

It uses only what every release has, so `PYTHONPATH=ANOTHER_CHECKOUT` times that one's encoder on the same graphs.
"""

import argparse
import csv
import time
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from graph_builders import SceneGraph
from rgl.graphs import GraphVocabulary, LabelEmbedder, SceneGraphEncoder, to_batch

FEATURES = 768


def cases(graphs: list[SceneGraph], dim: int, batch_size: int) -> dict[str, tuple[SceneGraphEncoder, list[tuple]]]:
    """The three kinds of encoder, each with its arguments for every batch. Label vectors and features are random."""
    closed, embedder = GraphVocabulary.from_graphs(graphs), LabelEmbedder(lambda labels: torch.randn(len(labels), 384))
    parts = [graphs[start : start + batch_size] for start in range(0, len(graphs), batch_size)]
    batches = [to_batch(part, closed) for part in parts]
    return {
        "labels": (SceneGraphEncoder(closed, dim), [(batch,) for batch in batches]),
        "labels, features and boxes": (
            SceneGraphEncoder(closed, dim, feature_dim=FEATURES, position_dim=4, mapping=True),
            [(batch, torch.randn(batch.num_nodes, FEATURES), torch.rand(batch.num_nodes, 4)) for batch in batches],
        ),
        "open vocabulary": (
            SceneGraphEncoder(embedder, 512, label_dim=128, node_dim=128, binding_dim=128),
            [(to_batch(part, embedder),) for part in parts],
        ),
    }


def seconds(encoder: SceneGraphEncoder, batches: list[tuple]) -> float:
    """The processor's time for one pass over the batches."""
    began = time.process_time()
    for arguments in batches:
        encoder.zero_grad()
        vectors: Tensor = encoder(*arguments).vectors
        vectors[:, ::2].sum().backward()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="a table of graphs in FACTUAL's layout")
    parser.add_argument("--graphs", type=int, default=10_000)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[64, 1000])
    parser.add_argument("--repeats", type=int, default=5, help="the quickest of this many passes is given")
    options = parser.parse_args()
    with options.table.open(encoding="utf-8", newline="") as file:
        graphs = [SceneGraph.from_factual(row["scene_graph"]) for row in islice(csv.DictReader(file), options.graphs)]
    torch.manual_seed(0)
    print(f"Seconds for {len(graphs):,} graphs, forward and backward, on {torch.get_num_threads()} thread(s)")
    for size in options.batch_sizes:
        for name, (encoder, batches) in cases(graphs, 256, size).items():
            taken = min(seconds(encoder, batches) for _ in range(options.repeats))
            print(f"  {name:28} batches of {size:<6}{taken:7.3f}", flush=True)


if __name__ == "__main__":
    main()
