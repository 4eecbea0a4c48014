"""How good a store's frame graphs are.

    python benchmarks/frame_graphs.py STORE [--run RUN] [--pictures DIR]
    python benchmarks/frame_graphs.py STORE --detect [--cache DIR]

Prints the share of the reference captions' tuples that the stored graphs hold, on train and val, beside graphs from
geometry alone and from a head that has seen the training videos. Labels must be equal: no synonyms are merged. With
the relations run, it also prints the head's validation scores beside the frequency priors'.

With --detect, the store is one of clips with key frames. It prints those shares on val for what `rgl detect` finds on
the frame that the store's detector saw, by default and with `bundled`. A frequency prior gives every clip the
tuples that most training clips have, and as many of each kind as the default graphs have on average.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from graph_builders import Relation, SceneGraph, SceneObject
from graph_builders.frames import RelationHead, draw_frame_graph, load_detector
from graph_builders.frames.boxes import box_iou
from rgl.core.runs import read_manifest
from rgl.data import Store
from rgl.data.features import frame_graphs, load_head
from rgl.data.preparation.regions import sampled_frames
from rgl.data.records import Video
from rgl.inference import SceneGraphDetector

Source = Callable[[Video], Sequence[Sequence[SceneGraph]]]
KINDS = (1, 2, 3)


def built(store: Store, head: RelationHead | None) -> Source:
    return lambda video: frame_graphs(store.regions(video), store.recipe, head)


def tuple_scores(store: Store, videos: Sequence[Video], source: Source) -> list[str]:
    """Recall of each caption's tuples, precision against all of a segment's captions, and nodes a frame."""
    counts: Counter[tuple[str, int]] = Counter()
    sizes = []
    for video in videos:
        for frames, captions in zip(source(video), store.language_graphs(video), strict=True):
            found = set().union(*(graph.tuples() for graph in frames))
            said = [item for graph in captions for item in graph.tuples()]
            counts.update(("said", len(item)) for item in said)
            counts.update(("recalled", len(item)) for item in said if item in found)
            counts.update(("found", len(item)) for item in found)
            counts.update(("right", len(item)) for item in found.intersection(said))
            sizes += [(len(g.objects), sum(len(o.attributes) for o in g.objects), len(g.relations)) for g in frames]
    shares = [
        [f"{100 * counts[hits, kind] / max(counts[total, kind], 1):.1f}" for kind in KINDS]
        for hits, total in (("recalled", "said"), ("right", "found"))
    ]
    return [*shares[0], " / ".join(shares[1]), " / ".join(f"{size:.1f}" for size in np.mean(sizes, axis=0))]


def detected(store: Store, videos: Sequence[Video], run: str | None, cache: Path | None) -> Source:
    detector, graphs = SceneGraphDetector(run, cache=cache), {}
    for video in videos:
        by_segment = zip(sampled_frames(video), store.features(video, graphs=False).key_frames, strict=True)
        graphs[video.id] = [[detector(frames[keys.samples[keys.detected[0]]][1])] for frames, keys in by_segment]
    return lambda video: graphs[video.id]


def frequency_prior(store: Store, videos: Sequence[Video], like: Source) -> Source:
    sizes = Counter(len(item) for video in videos for (graph,) in like(video) for item in graph.tuples())
    segments = (captions for video in store.videos("train") for captions in store.language_graphs(video))
    counts = Counter(item for captions in segments for item in set().union(*(graph.tuples() for graph in captions)))
    commonest = sorted(counts, key=lambda item: (-counts[item], item))
    objects, attributes, relations = (
        [item for item in commonest if len(item) == kind][: max(round(sizes[kind] / len(videos)), 1)] for kind in KINDS
    )
    labels = list(dict.fromkeys([*(item[0] for item in objects + attributes + relations), *(r[2] for r in relations)]))
    graph = SceneGraph(
        [SceneObject(label, attributes=tuple(word for noun, word in attributes if noun == label)) for label in labels],
        [Relation(labels.index(subject), predicate, labels.index(target)) for subject, predicate, target in relations],
    )
    return lambda video: [[graph]] * len(video.segments)


def print_table(store: Store, rows: Sequence[tuple[str, Sequence[Video], Source]]) -> None:
    print("| Graphs | Objects | Attributes | Relations | Precision | Size |\n|---|---|---|---|---|---|")
    for name, videos, source in rows:
        print(f"| {name} | {' | '.join(tuple_scores(store, videos, source))} |")


def print_detection_table(store: Store, val: Sequence[Video], cache: Path | None) -> None:
    default = detected(store, val, None, cache)
    sources = {
        "Frequency prior": frequency_prior(store, val, default),
        "`rgl detect --model bundled`": detected(store, val, "bundled", cache),
        "`rgl detect`": default,
        "The store's, over all key frames": store.frame_graphs,
    }
    print_table(store, [(name, val, source) for name, source in sources.items()])


def print_region_scores(store: Store, videos: Sequence[Video]) -> None:
    """How often a boxed word has a matching region, and how often the best region for the word alone is one."""
    assert store.recipe.detector is not None
    detector = load_detector(store.recipe.detector, store.recipe.classes)
    place_of = {word: place for place, word in enumerate(detector.classes)}
    trials = []
    for video in videos:
        for segment, regions in zip(video.segments, store.regions(video), strict=True):
            logits = [detector.score(features, detector.classes) for features in regions.features]
            for mention in (m for s in segment.sentences for m in s.mentions if m.boxes and m.label in place_of):
                frame = mention.boxes[0].frame
                real, boxes = regions.mask[frame], np.array([b.box for b in mention.boxes if b.frame == frame])
                hits = box_iou(regions.boxes[frame, real], boxes).max(axis=1) > 0.5
                trials.append((hits.any(), hits.any() and hits[logits[frame][real, place_of[mention.label]].argmax()]))
    matched, grounded = np.mean(trials, axis=0)
    print(
        f"Of {len(trials):,} boxed val words, {matched:.1%} have a region and {grounded:.1%} are grounded zero-shot\n"
    )


def print_head_scores(run: Path) -> None:
    scores = read_manifest(run).scores
    print("| | Recall | Mean recall | mAP |\n|---|---|---|---|")
    for kind in ("predicate", "attribute", "name"):
        for model, prefix in (("prior", "prior_"), ("head", "")):
            if f"{kind}_recall" in scores:
                cells = [f"{scores[f'{prefix}{kind}_{name}']:.1f}" for name in ("recall", "mean_recall", "mAP")]
                print(f"| {kind.capitalize()}s, {model} | {' | '.join(cells)} |")
    print()


def draw(store: Store, videos: Sequence[Video], folder: Path) -> None:
    """The first frame of each video."""
    folder.mkdir(parents=True, exist_ok=True)
    for place, video in enumerate(videos):
        _, image = next(sampled_frames(video, store.recipe.frames))[0]
        graph = store.frame_graphs(video)[0][0]
        objects = tuple(replace(o, box=(np.array(o.box) * (image.size * 2)).tolist()) for o in graph.objects)
        draw_frame_graph(image, replace(graph, objects=objects)).save(folder / f"{place:02}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Store)
    parser.add_argument("--run", type=Path, help="the relations run that made the store's graphs")
    parser.add_argument("--pictures", type=Path, help="a folder for pictures of twenty val graphs")
    parser.add_argument("--limit", type=int, default=2000, help="videos a split")
    parser.add_argument("--detect", action="store_true", help="score `rgl detect` on val's clips")
    parser.add_argument("--cache", type=Path, help="that of `rgl prepare`")
    arguments = parser.parse_args()
    store = arguments.store
    if arguments.detect:
        print_detection_table(store, store.videos("val")[: arguments.limit], arguments.cache)
        return
    if arguments.run:
        print_head_scores(arguments.run)
    train, val = (store.videos(split)[: arguments.limit] for split in ("train", "val"))
    if store.recipe.detector is not None:
        print_region_scores(store, val)
    rows = [
        ("val, no head", val, built(store, None)),
        ("val", val, store.frame_graphs),
        ("train", train, store.frame_graphs),
        ("train, without folds", train, built(store, load_head(store.path))),
    ]
    print_table(store, rows)
    if arguments.pictures:
        draw(store, val[:20], arguments.pictures)


if __name__ == "__main__":
    main()
