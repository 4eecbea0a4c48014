"""Match photos with their captions through scene graphs alone.

    python examples/retrieval.py CAPTIONS PHOTOS

CAPTIONS is a file of captions, such as COCO's, and PHOTOS is the folder of the photos that it names.
"""

import argparse
from pathlib import Path

import torch
from torch import Tensor

from graph_builders import InputError, parse
from rgl.captions import read_caption_records
from rgl.graphs import SceneGraphEncoder
from rgl.inference import SceneGraphDetector


def read(captions: Path, folder: Path) -> dict[Path, list[str]]:
    """Each photo's captions."""
    found: dict[Path, list[str]] = {}
    for record in read_caption_records(captions):
        for text in record.texts:
            found.setdefault(folder / record.media, []).append(" ".join(text.split()))
    return found


def recalls(scores: Tensor) -> list[float]:
    """How often a row's own column, on the diagonal, is among its best 1, 5 and 10. A tie counts against it."""
    ranks = (scores >= scores.diagonal()[:, None] - 1e-6).sum(dim=1)
    return [100 * (ranks <= k).float().mean().item() for k in (1, 5, 10)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("captions", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the networks' output for later runs")
    options = parser.parse_args()
    try:
        captions = read(options.captions, options.photos)
        detect = SceneGraphDetector(cache=options.cache)
        photo_graphs = [detect(photo) for photo in captions]
    except InputError as error:
        parser.exit(2, f"{error}\n")
    caption_graphs = parse([texts[0] for texts in captions.values()])

    encoder = SceneGraphEncoder.pretrained()
    scores = encoder.embed(caption_graphs) @ encoder.embed(photo_graphs).t()

    print(f"Recall at 1, 5 and 10 among {len(captions)} photos, each with its first caption")
    for name, matrix in (("caption to photo", scores), ("photo to caption", scores.t())):
        print(name + "".join(f"{recall:7.1f}" for recall in recalls(matrix)))
    best = int(torch.argmax(scores[0]))
    print(f"\nThe best match of {caption_graphs[0].text!r} is {list(captions)[best]}:")
    print(photo_graphs[best].to_factual())


if __name__ == "__main__":
    main()
