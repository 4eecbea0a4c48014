"""How much of what captions say the frame graphs hold, and how long a frame takes.

    python benchmarks/frame_graphs.py tuples DATA/coco400 [--generator DIR]... [--detected FILE]... [--skip N]
    python benchmarks/frame_graphs.py tuples DATA/msrvtt4k
    python benchmarks/frame_graphs.py time DATA/coco400 --limit 40

`tuples` parses each photo's captions, or each validation clip's, and compares their objects, attributes and relations
with the graph of the photo or of the clip's middle frame. Words must be equal, so "boy" misses "child". Recall is given
over the tuples of each caption, and over the distinct tuples of each picture. Precision is against all its captions.
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from graph_builders import SceneGraph, parse
from graph_builders.frames import SceneGraphGenerator
from rgl.data import read_image_graphs
from rgl.data.extractor import Networks
from rgl.inference.detection import read_frame
from rgl.inference.frame_graphs import FrameReader

KINDS = (1, 2, 3)


def read_captions(folder: Path) -> dict[Path, list[str]]:
    """The captions of each file, in COCO's layout or MSR-VTT's."""
    if (folder / "captions.json").is_file():
        values = json.loads((folder / "captions.json").read_bytes())
        files = {image["id"]: folder / "photos" / image["file_name"] for image in values["images"]}
        rows = [(row["image_id"], row["caption"]) for row in values["annotations"]]
    else:
        values = json.loads((folder / "videodatainfo.json").read_bytes())
        clips = (video["video_id"] for video in values["videos"] if video["split"] == "validate")
        files = {clip: folder / "videos" / f"{clip}.mp4" for clip in clips}
        rows = [(row["video_id"], row["caption"]) for row in values["sentences"]]
    captions = defaultdict(list)
    for key, caption in rows:
        captions[key].append(" ".join(caption.split()))
    return {file: captions[key] for key, file in sorted(files.items())}


def tuple_scores(graphs: Sequence[SceneGraph], references: Iterable[Sequence[SceneGraph]]) -> list[str]:
    """Recall by caption and by picture, precision, and distinct tuples a graph."""
    counts: Counter[tuple[str, int]] = Counter()
    for graph, captions in zip(graphs, references, strict=True):
        found, said = graph.tuples(), [item for caption in captions for item in caption.tuples()]
        groups = {"said": said, "distinct": set(said), "found": found, "right": found.intersection(said)}
        groups["recalled"] = [item for item in said if item in found]
        counts.update((name, len(item)) for name, items in groups.items() for item in items)
    columns = [
        [100 * counts[hits, kind] / max(counts[total, kind], 1) for kind in KINDS]
        for hits, total in (("recalled", "said"), ("right", "distinct"), ("right", "found"))
    ]
    columns.append([counts["found", kind] / len(graphs) for kind in KINDS])
    return [" / ".join(f"{value:.1f}" for value in column) for column in columns]


def print_tuples(captions: dict[Path, list[str]], reader: FrameReader, options: argparse.Namespace) -> None:
    references = [parse(texts) for texts in captions.values()]
    frames = [reader.read([read_frame(file)[0]])[0] for file in captions]
    rows = {}
    for path in options.detected:
        by_name = {Path(file).name: graph for file, graph in read_image_graphs(path).items()}
        rows[path.stem] = [by_name[file.name] for file in captions]
    rows |= {folder.name: SceneGraphGenerator.load(folder).build_graphs(frames) for folder in options.generator}
    rows["`rgl detect`"] = SceneGraphGenerator.pretrained().build_graphs(frames)
    print(f"{len(frames)} frames; objects / attributes / relations\n")
    print("| Graphs | Recall by caption | Recall by picture | Precision | Size |\n|---|---|---|---|---|")
    for name, graphs in rows.items():
        print(f"| {name} | {' | '.join(tuple_scores(graphs, references))} |")


def print_time(files: Iterable[Path], reader: FrameReader) -> None:
    """The first frame loads the networks, and is not counted."""
    generator, marks = SceneGraphGenerator.pretrained(), []
    for image, _ in map(read_frame, files):
        start = time.perf_counter()
        frames = reader.read([image])
        read = time.perf_counter()
        generator.build_graphs(frames)
        marks.append((read - start, time.perf_counter() - start))
    networks, whole = (sum(column) / len(column) for column in zip(*marks[1:], strict=True))
    print(
        f"A frame takes {whole:.3f} s, which is {whole / networks:.2f} times the {networks:.3f} s of its two networks"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=("tuples", "time"))
    parser.add_argument("data", type=Path)
    parser.add_argument("--generator", type=Path, action="append", default=[], help="the folder of another generator")
    parser.add_argument("--detected", type=Path, action="append", default=[], help="the output of `rgl detect --json`")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many files")
    parser.add_argument("--limit", type=int, help="the most files")
    parser.add_argument("--precision", help="the networks'")
    parser.add_argument("--cache", type=Path, help="for `tuples`, a folder that keeps the networks' outputs")
    options = parser.parse_args()
    captions = dict(list(read_captions(options.data).items())[options.skip :][: options.limit])
    if options.measure == "time":
        print_time(captions, FrameReader(Networks(precision=options.precision)))
    else:
        print_tuples(captions, FrameReader(Networks(cache=options.cache, precision=options.precision)), options)


if __name__ == "__main__":
    main()
