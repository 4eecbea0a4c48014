"""What the visual-language mapping does: a projection of a split's graph vectors, and how well they retrieve.

    python experiments/mapping.py RUN STORE --picture mapping.png [--split val]

A segment's vector retrieves its own sentence if that one's language graph is the nearest, by the cosine after each
kind of vector is centred, among the first sentences of all the split's segments. The last line says how much the
sentences owe to the graph: their CIDEr, and the same when each segment gets another's pooled vectors.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import cosine_similarity

from graph_builders.devices import default_device
from rgl.data import Store
from rgl.data.batch.loader import load_example
from rgl.evaluation.evaluator import describe_split, load_for
from rgl.evaluation.predictions import in_groups


@torch.no_grad()
def graph_vectors(run: str, store: Store, split: str) -> dict[str, np.ndarray]:
    """[segments, 3 × dim] for the frame graphs without the mapping, with it, and for the language graphs."""
    captioner = load_for(run, store, torch.device("cpu"), oracle=False)
    model, parts = captioner.model, {"visual": [], "mapped": [], "language": []}
    if model.config.graph.kind != "refined":
        raise SystemExit(f"{run}: has no mapping; give a run of the visual-mapping stage")
    examples = (load_example(store, video, captioner.collator, language=True) for video in store.videos(split))
    for group in in_groups(examples, store.recipe.frames):
        batch = captioner.collator.for_writing(group)
        parts["language"].append(model.language_encoder(batch.language).pooled)
        parts["mapped"].append(model.encode(batch).graph.pooled[batch.order.segments])
        with patch.object(model.frame_encoder, "mappings", None):
            parts["visual"].append(model.encode(batch).graph.pooled[batch.order.segments])
    return {name: torch.cat(rows).flatten(1).numpy() for name, rows in parts.items()}


def cider(run: str, store: Store, split: str, shift: int) -> float:
    """With each segment reading the graph of the one `shift` places before it in its batch."""
    captioner = load_for(run, store, default_device(), oracle=False)
    captioner.model.frame_encoder.register_forward_hook(
        lambda _, __, encoding: replace(encoding, pooled=encoding.pooled.roll(shift, 0))
    )
    results = describe_split(captioner, store, split, captioner.config.search, grounding="none")
    return results.text_scores("captions")["CIDEr"]


def ranks(queries: np.ndarray, sentences: np.ndarray) -> np.ndarray:
    similarity = cosine_similarity(queries - queries.mean(0), sentences - sentences.mean(0))
    return (similarity >= similarity.diagonal()[:, None]).sum(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("store", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--picture", type=Path, required=True)
    options = parser.parse_args()
    vectors = graph_vectors(options.run, Store(options.store), options.split)
    for name in ("visual", "mapped"):
        found = ranks(vectors[name], vectors["language"])
        print(name, *(f"R@{k} {100 * (found <= k).mean():.1f}" for k in (1, 5, 10)), f"of {len(found)}", sep="  ")
    matched, other = (cider(options.run, Store(options.store), options.split, shift) for shift in (0, 1))
    print(f"CIDEr {matched:.1f}; with another segment's graph {other:.1f}")

    projection = PCA(2, random_state=0).fit(np.concatenate(list(vectors.values())))
    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, rows in reversed(vectors.items()):
        axes.scatter(*projection.transform(rows).T, s=7, alpha=0.6, linewidths=0, label=name)
    axes.set(title=f"Graph vectors of {options.split}", xlabel="first principal component", ylabel="second")
    axes.legend(markerscale=2)
    figure.savefig(options.picture, dpi=110)


if __name__ == "__main__":
    main()
