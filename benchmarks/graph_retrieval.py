"""Score the matching of examples/retrieval.py, beside a bag of the labels, a captioner's mapping and SigLIP.

    python -m benchmarks.graph_retrieval CAPTIONS PHOTOS [--run RUN] [--cache FOLDER] [--precision int8]

Recall is among the photos and their first captions. For the swaps, each photo gives at most one caption in which a
subject and its object change places, and one for two attributes. The photo must be closer to the true caption.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn

from benchmarks.graph_embeddings import Method, mean_of_labels, swaps
from examples.retrieval import read, recalls
from graph_builders import SceneGraph, parse
from graph_builders.frames import load_frame_encoder
from graph_builders.frames.encoders.text_tower import TextTower
from rgl.data.preparation.defaults import DEFAULT_FRAME_ENCODER
from rgl.graphs import JointEncoder, LabelEmbedder, SceneGraphEncoder
from rgl.inference import SceneGraphDetector

Swap = tuple[int, SceneGraph, SceneGraph]  # a photo's place, its caption, and the swapped copy


def first_swaps(captions: Sequence[Sequence[str]]) -> dict[str, list[Swap]]:
    """Each photo's first swap of each kind."""
    found: dict[str, dict[int, Swap]] = defaultdict(dict)
    for photo, texts in enumerate(captions):
        for graph in parse(texts):
            for kind, _, text in swaps(graph):
                if photo not in found[kind]:
                    found[kind][photo] = photo, graph, parse(text)
    return {kind: list(found[kind].values()) for kind in sorted(found, reverse=True)}


def preference(photos: Tensor, embed: Method, swapped: Sequence[Swap]) -> float:
    """The percentage of photos that are closer to their caption than to its copy. A tie counts half."""
    places, captions, copies = zip(*swapped, strict=True)
    lead = (photos[list(places)] * (embed(captions) - embed(copies))).sum(dim=1)
    return 100 * torch.where(lead.abs() < 1e-6, 0.5, (lead > 0).float()).mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("captions", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--run", default="bundled-video", help="the captioner whose mapping is scored")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the networks' output for later runs")
    parser.add_argument("--precision")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*unknown to this encoder")
    captions = read(options.captions, options.photos)
    networks = {"cache": options.cache, "precision": options.precision}
    images = [Image.open(path).convert("RGB") for path in captions]
    firsts, swapped = parse([texts[0] for texts in captions.values()]), first_swaps(list(captions.values()))
    print(f"{len(images)} photos, with swaps of", ", ".join(f"{kind}: {len(rows)}" for kind, rows in swapped.items()))
    print(f"{'':24}{'caption to photo':>21}{'photo to caption':>21}" + "".join(f"{kind:>12}" for kind in swapped))

    def report(name: str, photos: Tensor, embed: Method) -> None:
        scores = embed(firsts) @ photos.t()
        found = "".join(f"{recall:7.1f}" for recall in recalls(scores) + recalls(scores.t()))
        preferred = "".join(f"{preference(photos, embed, rows):12.1f}" for rows in swapped.values())
        print(f"{name:24}{found}{preferred}", flush=True)

    embedder = LabelEmbedder(cache=options.cache)
    encoder, graphs = SceneGraphEncoder.pretrained(embedder), list(map(SceneGraphDetector(**networks), captions))
    report("pretrained encoder", encoder.embed(graphs), encoder.embed)
    report("bag of the labels", mean_of_labels(embedder, graphs), lambda said: mean_of_labels(embedder, said))
    joint, graphs = JointEncoder(options.run), list(map(SceneGraphDetector(options.run, **networks), captions))
    report(f"{options.run}'s mapping", joint.embed(graphs, [image.size for image in images]), joint.embed)
    seen = torch.from_numpy(load_frame_encoder(DEFAULT_FRAME_ENCODER, **networks).encode(images)).float()
    tower = TextTower(DEFAULT_FRAME_ENCODER, **networks)
    report("SigLIP", nn.functional.normalize(seen), lambda said: torch.from_numpy(tower.embed([g.text for g in said])))


if __name__ == "__main__":
    main()
