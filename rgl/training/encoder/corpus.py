"""The captions that the encoder learns from, grouped by picture, and their graphs."""

import csv
import gzip
import io
import json
import zlib
from collections import defaultdict
from pathlib import Path

from graph_builders import language
from graph_builders.checksums import fingerprint
from graph_builders.files import write_bytes
from graph_builders.language.parser import stream
from graph_builders.scene_graph import SceneGraph
from rgl.captions import read_caption_records
from rgl.core.errors import InputError
from rgl.core.files import read_text
from rgl.core.progress import track
from rgl.data.datasets.flickr30k_entities import read_markup
from rgl.data.datasets.splits import checked_split


def read_graphs(source: Path, most: int, cache: Path | None) -> list[list[SceneGraph]]:
    """The graphs of the first `most` captions of each training picture. FACTUAL has graphs, and each stands alone."""
    if source.suffix.lower() == ".csv" and "scene_graph" in read_text(source).partition("\n")[0]:
        return [[graph] for graph in read_factual(source)]
    return parse_pictures([texts[:most] for texts in read_captions(source, "train")], cache)


def read_captions(source: Path, split: str) -> list[list[str]]:
    """The distinct captions of each picture in a split. A file that names no splits is taken whole."""
    pictures = _read_flickr(source, split) if source.is_dir() else _read_file(source, split)
    distinct = [list(dict.fromkeys(" ".join(text.split()) for text in texts if text.strip())) for texts in pictures]
    if not any(distinct):
        raise InputError(f"{source}: has no captions in the {split} split; give a data set that has")
    return [texts for texts in distinct if texts]


def read_factual(path: Path) -> list[SceneGraph]:
    """The graphs of a FACTUAL table."""
    rows = csv.DictReader(io.StringIO(read_text(path)), restval="")
    try:
        if "scene_graph" not in (rows.fieldnames or ()):
            raise InputError("has no column scene_graph; give a table in FACTUAL's layout")
        return [SceneGraph.from_factual(row["scene_graph"], row.get("caption", "")) for row in rows]
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}") from error


def parse_pictures(pictures: list[list[str]], cache: Path | None) -> list[list[SceneGraph]]:
    """Each caption's graph. They are kept in `cache` under a hash of the captions and of the parser's version."""
    texts = list(dict.fromkeys(text for picture in pictures for text in picture))
    key = fingerprint(language.fingerprint(), texts)
    path = cache and cache / f"graphs-{key}.json.gz"
    graphs = _read_cached(path) if path else None
    if graphs is None:
        graphs = list(track(stream(texts, "rules", 1), "Parsing the captions", len(texts)))
        if path:
            write_bytes(path, gzip.compress(json.dumps([g.to_dict(positions=True) for g in graphs]).encode(), 1))
    by_text = dict(zip(texts, graphs, strict=True))
    return [[by_text[text] for text in picture] for picture in pictures]


def _read_cached(path: Path) -> list[SceneGraph] | None:
    """None if the file is missing or damaged, which gzip's checksum shows."""
    try:
        return [SceneGraph.from_dict(values) for values in json.loads(gzip.decompress(path.read_bytes()))]
    except (OSError, EOFError, ValueError, zlib.error):
        return None


def _read_flickr(source: Path, split: str) -> list[list[str]]:
    pictures = []
    for name in read_text(source / f"{split}.txt").split():
        path = source / "Sentences" / f"{Path(name).stem}.txt"
        lines = read_text(path).split("\n")
        try:
            pictures.append([" ".join(read_markup(line)[0]) for line in lines])
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    return pictures


def _read_file(path: Path, split: str) -> list[list[str]]:
    """A caption with no id is a picture of its own."""
    records = read_caption_records(path)
    pictures: dict[str | int, list[str]] = defaultdict(list)
    has_splits = any(record.split.strip() for record in records)
    for number, record in enumerate(records):
        if not has_splits or (record.split.strip() and checked_split(record.split, record.place) == split):
            pictures[record.media or number] += record.texts
    return list(pictures.values())
