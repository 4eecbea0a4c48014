"""How often the detector's boxes for captions' objects are right, on a store whose captions have annotated boxes.

    python benchmarks/box_labels.py STORE [--split val] [--thresholds 0.1 0.2 ...]

The annotation is hidden from the labeller. Of the annotated words of the store's classes, `coverage` is the share that
get a box, and `precision` the share of those whose box overlaps an annotated one by more than 0.5. `absent` is the
share of words that get a box on another photo, whose own captions do not name them; some of those are really there.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from graph_builders.frames import load_detector
from graph_builders.frames.boxes import box_iou
from rgl.data import Store
from rgl.data.box_labels import Matcher, label_video
from rgl.data.records import Mention, Video

SHARES = (("right", "boxed"), ("boxed", "words"), ("false", "absent"))


def unannotated(video: Video) -> Video:
    """A video's first segment, with no annotated word."""
    sentences = tuple(replace(sentence, mentions=()) for sentence in video.segments[0].sentences)
    return replace(video, segments=(replace(video.segments[0], sentences=sentences),))


def is_right(found: Mention, true: Mention) -> bool:
    pairs = ((ours.box, theirs.box) for ours in found.boxes for theirs in true.boxes if ours.frame == theirs.frame)
    return any(box_iou(np.array([ours]), np.array([theirs]))[0, 0] > 0.5 for ours, theirs in pairs)


def count(store: Store, split: str, match: Matcher, threshold: float) -> Counter[str]:
    counts: Counter[str] = Counter()
    videos, classes = store.videos(split), set(store.recipe.classes)
    for video, other in zip(videos, [*videos[1:], videos[0]], strict=True):
        blind, graphs = unannotated(video), store.language_graphs(video)[:1]
        (here,), (elsewhere,) = (
            label_video(blind, graphs, store.features(shown, graphs=False), classes, match, threshold)
            for shown in (video, other)
        )
        for sentence, found in zip(video.segments[0].sentences, here, strict=True):
            boxed = {mention.index: mention for mention in found if mention.boxes}
            for true in (mention for mention in sentence.mentions if mention.boxes and mention.label in classes):
                right = true.index in boxed and is_right(boxed[true.index], true)
                counts.update(words=1, boxed=true.index in boxed, right=right)
        named = {token.lower() for sentence in other.segments[0].sentences for token in sentence.tokens}
        absent = [mention for found in elsewhere for mention in found if mention.label not in named]
        counts.update(absent=len(absent), false=sum(bool(mention.boxes) for mention in absent))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--thresholds", type=float, nargs="+", default=[0, 0.05, 0.1, 0.2, 0.3])
    options = parser.parse_args()
    store = Store(options.store)
    detector = load_detector(store.recipe.detector, store.recipe.classes)
    print("| Threshold | Precision | Coverage | Absent |\n|---|---|---|---|")
    for threshold in options.thresholds:
        counts = count(store, options.split, detector.match, threshold)
        shares = (counts[part] / max(counts[whole], 1) for part, whole in SHARES)
        print(f"| {threshold:g} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |")
    print(f"{counts['words']:,} annotated words")


if __name__ == "__main__":
    main()
