"""How often the grounder's boxes are right, on a split of Flickr30k Entities.

    python benchmarks/grounding.py SOURCE SPLIT [--grounder FOLDER] [--limit PHOTOS] [--cache DIR]

A phrase is hit if the box of its last grounded word has an IoU above 0.5 with one of its boxes, or with the box around
them all. A phrase with no box is missed. `phrases` are those of each photo's first caption, and `people` the single
people of its first caption that tells two apart.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graph_builders.frames.boxes import box_iou
from rgl.core.files import read_text
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.flickr30k_entities import read_flickr, read_markup
from rgl.data.extractor import Networks
from rgl.data.records import Video
from rgl.inference.grounding.graph_grounder import GraphGrounder
from rgl.inference.grounding.grounder import windows_for
from rgl.inference.shots import Shot
from rgl.media import open_media


class Phrase(NamedTuple):
    places: range
    boxes: np.ndarray
    is_person: bool

    def is_hit(self, box: Sequence[float]) -> bool:
        around = [*self.boxes[:, :2].min(0), *self.boxes[:, 2:].max(0)]
        return bool(box_iou(np.array([box]), np.array([*self.boxes, around])).max() > 0.5)


def captions(source: Path, video: Video) -> Iterator[tuple[tuple[str, ...], list[Phrase]]]:
    """Each caption's words, and its boxed phrases."""
    lines = filter(str.strip, read_text(source / "Sentences" / f"{video.id}.txt").splitlines())
    for line, sentence in zip(lines, video.segments[0].sentences, strict=True):
        boxes = {word.index + 1: np.array([drawn.box for drawn in word.boxes]) for word in sentence.mentions}
        people = set(map(int, re.findall(r"#(\d+)/people", line)))
        boxed = (span for span in read_markup(line)[1] if span.end in boxes)
        phrases = [Phrase(range(span.start, span.end), boxes[span.end], span.chain in people) for span in boxed]
        yield sentence.tokens, phrases


def hits(grounder: GraphGrounder, shot: Shot, words: Sequence[str], phrases: Sequence[Phrase]) -> list[bool]:
    found = grounder.ground(shot, " ".join(words)).groundings
    inside = ([word.box for word in found if word.index in phrase.places] for phrase in phrases)
    return [
        bool(boxes) and phrase.is_hit(np.divide(boxes[-1], shot.images[0].size * 2))
        for phrase, boxes in zip(phrases, inside, strict=True)
    ]


def score_phrases(grounder: GraphGrounder, source: Path, videos: Sequence[Video]) -> dict[str, list[bool]]:
    scores = defaultdict(list)
    for video in videos:
        shot, written = next(windows_for(grounder, open_media(video.path))), list(captions(source, video))
        scores["phrases"] += hits(grounder, shot, *written[0])
        for words, phrases in written:
            people = [phrase for phrase in phrases if phrase.is_person and len(phrase.boxes) == 1]
            if people[1:] and all(box_iou(a.boxes, b.boxes) < 0.5 for a, b in combinations(people, 2)):
                scores["people"] += hits(grounder, shot, words, people)
                break
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("split")
    for name in ("--grounder", "--cache"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--precision")
    options = parser.parse_args()
    videos = read_flickr(options.source, Selection((options.split,), options.limit), classes=("object",)).videos
    grounder = GraphGrounder(Networks(cache=options.cache, precision=options.precision), options.grounder)
    scores = score_phrases(grounder, options.source, videos)
    for name, values in scores.items():
        print(f"{name}: {100 * np.mean(values):.1f} of {len(values):,}")


if __name__ == "__main__":
    main()
