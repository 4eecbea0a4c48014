"""The parsed captions that the generator learns its words and its memory from."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from graph_builders import SceneGraph, parse
from graph_builders.files import write_text
from rgl.core.progress import note

Pictures = dict[str, list[SceneGraph]]
"""The graphs of each photo's or clip's captions."""

CAPTIONS_A_PICTURE = 5
# The most captions that are read of each file. More would only cost the parser's time and the wheel's space.
CORPUS = {"coco": 120_000, "flickr30k": 30_000, "imagenet": None, "mindcaptioning": None, "vatex": None}
# In these, the captions of one id do not describe the same moment, so each stands alone.
MOMENTS = {"tgif": 5_000, "youcook2": 4_000}


def parse_pictures(rows: Iterable[tuple[str, str]], cache: Path, most: int | None = CAPTIONS_A_PICTURE) -> Pictures:
    """Parse the first `most` captions of each picture, from (id, caption) rows. The file `cache` keeps the graphs."""
    texts: dict[str, list[str]] = defaultdict(list)
    for picture, caption in rows:
        texts[picture].append(" ".join(caption.split()))
    lines = cache.read_text(encoding="utf-8").splitlines() if cache.exists() else []
    graphs = {graph.text: graph for graph in map(SceneGraph.from_dict, map(json.loads, lines))}
    if new := list({text: None for captions in texts.values() for text in captions[:most] if text not in graphs}):
        note(f"Parsing {len(new):,} captions for {cache.stem}")
        graphs |= zip(new, parse(new), strict=True)
        write_text(cache, "".join(json.dumps(graph.to_dict()) + "\n" for graph in graphs.values()))
    return {picture: [graphs[text] for text in captions[:most]] for picture, captions in texts.items()}


def read_corpus(folder: Path, cache: Path) -> list[list[SceneGraph]]:
    """The captioned pictures of the corpus, which has no pixels."""
    pictures: list[list[SceneGraph]] = []
    for name, most in (CORPUS | MOMENTS).items():
        lines = (folder / f"{name}.tsv").read_text(encoding="utf-8").rstrip("\n").split("\n")[1:][:most]
        rows = [line.split("\t") for line in lines]
        named = ((str(place) if name in MOMENTS else row[0], row[1]) for place, row in enumerate(rows))
        pictures += parse_pictures(named, cache / f"{name}.jsonl").values()
    return pictures


def msr_vtt_rows(folder: Path, split: str) -> list[tuple[str, str]]:
    """The (clip, caption) rows of a split."""
    annotation = json.loads((folder / "videodatainfo.json").read_bytes())
    clips = {video["video_id"] for video in annotation["videos"] if video["split"] == split}
    return [(row["video_id"], row["caption"]) for row in annotation["sentences"] if row["video_id"] in clips]
