"""Prepare the data of `bundled-video`, and train it through both stages. The same command resumes.

    python -m tools.bundled_video DATA --out WORK [--cache DIR]
    python tools/bundle.py WORK/runs/mapping --out rgl/bundled-video

DATA holds `corpus`, `activitynet`, `msrvtt4k`, `flickr7k` and `youcook600`.
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any

from graph_builders.frames import SceneGraphGenerator
from rgl.data import prepare, prepare_graphs
from rgl.training import train

PRESET = "rgl-open"
# Photos are described as COCO's are, and videos as MSR-VTT's and ActivityNet's. The other stores only teach English.
STYLES = "model.styles=[flickr, vatex, mindcaptioning, imagenet, tgif, youcook]"
TEXT = {
    "coco": 1.7,
    "flickr30k": 0.8,
    "vatex": 2,
    "mindcaptioning": 2,
    "imagenet": 1.5,
    "tgif": 0.7,
    "youcook2": 1.5,
    "activitynet": 0.7,
}
FIRST, SECOND = {"clips": 5} | TEXT, {"clips": 2, "flickr7k": 0.5, "youcook600": 1} | TEXT | {"coco": 2.2}
# The decoder reads each node's score, so its graphs keep more doubtful nodes than those of `rgl detect`.
GRAPHS = ("objects=12", "object_threshold=0.12", "predicate_threshold=0.03", "attribute_threshold=0.15")
PHOTOS, FLICKR_TEXTS = 900, 8000


def prepare_pixels(data: Path, work: Path, **networks: Any) -> None:
    """MSR-VTT's clips, the last `PHOTOS` training photos, and the cooking videos."""
    clips, names = work / "stores" / "clips", SceneGraphGenerator.pretrained().names.words
    prepare("msr-vtt", data / "msrvtt4k", clips, classes=names, **networks)
    prepare_graphs(clips, settings=GRAPHS)

    (ids := work / "photos.txt").write_text("\n".join((data / "flickr7k" / "train.txt").read_text().split()[-PHOTOS:]))
    options = {"like": clips, "add_classes": True, **networks}
    photos = {"split_ids": {"train": ids}, "splits": "train"}
    prepare("flickr30k-entities", data / "flickr7k", clips.with_name("flickr7k"), **photos, **options)
    prepare("videos", data / "youcook600", clips.with_name("youcook600"), **options)


def prepare_text(data: Path, work: Path) -> None:
    """A store for each source in `TEXT`. YouCook2's captions are a video's steps, so they are given times in order."""
    header, *rows = (data / "corpus" / "youcook2.tsv").read_text(encoding="utf-8").rstrip("\n").split("\n")
    lines, steps = [f"{header}\tstart\tend"], Counter[str]()
    for row in rows:
        steps[video := row.split("\t")[0]] += 1
        lines.append(f"{row}\t{steps[video] - 1}\t{steps[video]}")
    (work / "youcook2.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    others = {"youcook2": work / "youcook2.tsv", "activitynet": data / "activitynet" / "train.json"}
    for name in TEXT:
        source = others.get(name, data / "corpus" / f"{name}.tsv")
        prepare("captions", source, work / "stores" / name, limit=FLICKR_TEXTS if name == "flickr30k" else None)


def stores(work: Path, weights: dict[str, float]) -> dict[Path, float]:
    return {work / "stores" / name: weight for name, weight in weights.items()}


def train_both(work: Path) -> None:
    """The second stage has a lower rate, at which it forgets less."""
    first, second = work / "runs" / "language", work / "runs" / "mapping"
    train("language", PRESET, stores(work, FIRST), first, overrides=[STYLES], resume=True)
    overrides = [STYLES, "train.lr=2e-3"]
    train("visual-mapping", PRESET, stores(work, SECOND), second, init=first, overrides=overrides, resume=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cache", type=Path, help="keeps the networks' outputs")
    parser.add_argument("--precision", default="int8", help="the networks'")
    options = parser.parse_args()
    prepare_pixels(options.data, options.out, cache=options.cache, precision=options.precision)
    prepare_text(options.data, options.out)
    train_both(options.out)


if __name__ == "__main__":
    main()
