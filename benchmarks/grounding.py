"""How often the grounder's boxes are right, on a split of Flickr30k Entities.

    python benchmarks/grounding.py SOURCE SPLIT [--grounder FOLDER] [--limit PHOTOS] [--cache DIR]
    python benchmarks/grounding.py SOURCE train --choose-names NAMES.json
    python benchmarks/grounding.py SOURCE SPLIT --names NAMES.json --grounder FOLDER

A phrase is hit if the box of its last grounded word has an IoU above 0.5 with one of its boxes, or with the box around
them all. A phrase with no box is missed. `phrases` are those of each photo's first caption, and `people` the single
people of its first caption that tells two apart.

`--choose-names` writes a random fifth of the boxed object names, for `rgl train-grounder --set held_out=...`.
`--names` scores their phrases in all captions, beside the bare detector that is given the noun or the whole phrase.
"""

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graph_builders.files import write_json
from graph_builders.frames.boxes import box_iou
from graph_builders.language.lemmas import noun_lemma
from rgl.core.files import read_json, read_text
from rgl.data.datasets.dataset import Selection, mention_counts
from rgl.data.datasets.flickr30k_entities import read_flickr, read_markup
from rgl.data.extractor import Networks
from rgl.data.records import Video
from rgl.inference.grounding.graph_grounder import GraphGrounder
from rgl.inference.grounding.grounder import shot_for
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
        boxes = {word.index + 1: np.array([own.box for own in word.boxes]) for word in sentence.mentions}
        people = set(map(int, re.findall(r"#(\d+)/people", line)))
        boxed = (own for own in read_markup(line)[1] if own.end in boxes)
        yield sentence.tokens, [Phrase(range(own.start, own.end), boxes[own.end], own.chain in people) for own in boxed]


def hits(grounder: GraphGrounder, shot: Shot, words: Sequence[str], phrases: Sequence[Phrase]) -> list[bool]:
    found = grounder.ground(shot, " ".join(words)).groundings
    inside = ([own.box for own in found if own.index in phrase.places] for phrase in phrases)
    return [
        bool(boxes) and phrase.is_hit(np.divide(boxes[-1], shot.size * 2))
        for phrase, boxes in zip(phrases, inside, strict=True)
    ]


def score_phrases(grounder: GraphGrounder, source: Path, videos: Sequence[Video]) -> dict[str, list[bool]]:
    scores = defaultdict(list)
    for video in videos:
        shot, own = shot_for(grounder, open_media(video.path)), list(captions(source, video))
        scores["phrases"] += hits(grounder, shot, *own[0])
        for words, phrases in own:
            people = [phrase for phrase in phrases if phrase.is_person and len(phrase.boxes) == 1]
            if people[1:] and all(box_iou(a.boxes, b.boxes) < 0.5 for a, b in combinations(people, 2)):
                scores["people"] += hits(grounder, shot, words, people)
                break
    return scores


def score_names(
    grounder: GraphGrounder, source: Path, videos: Sequence[Video], names: set[str]
) -> dict[str, list[bool]]:
    scores = defaultdict(list)
    for video in videos:
        shot = shot_for(grounder, open_media(video.path))
        frame = grounder.look(shot).frames[0].frame
        for words, phrases in captions(source, video):
            if not (wanted := [own for own in phrases if words[own.places[-1]].lower() in names]):
                continue
            scores["grounder"] += hits(grounder, shot, words, wanted)
            for own in wanted:
                said = [words[place].lower() for place in own.places]
                texts = said[-1], " ".join(said[said[0] in ("a", "an", "the") :])
                noun, whole = frame.boxes[frame.logits(grounder.detector.embed(texts)).argmax(1)].tolist()
                scores["detector, given the noun"].append(own.is_hit(noun))
                scores["detector, given the phrase"].append(own.is_hit(whole))
    return scores


def choose_names(videos: Sequence[Video]) -> list[str]:
    """A name's singular and plural go together."""
    names = sorted(mention_counts(videos, boxed=True))
    lemmas = sorted(set(map(noun_lemma, names)))
    chosen = set(random.Random(0).sample(lemmas, len(lemmas) // 5))
    return [name for name in names if noun_lemma(name) in chosen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("split")
    for name in ("--grounder", "--cache", "--names", "--choose-names"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--limit", type=int)
    options = parser.parse_args()
    videos = read_flickr(options.source, Selection((options.split,), options.limit), classes=("object",)).videos
    if options.choose_names:
        write_json(options.choose_names, choose_names(videos))
        return
    given = GraphGrounder(Networks(cache=options.cache), options.grounder), options.source, videos
    scores = score_names(*given, set(read_json(options.names))) if options.names else score_phrases(*given)
    for name, values in scores.items():
        print(f"{name}: {100 * np.mean(values):.1f} of {len(values):,}")


if __name__ == "__main__":
    main()
