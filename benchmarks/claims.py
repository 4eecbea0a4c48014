"""How often `rgl check` is right about positions, denials, counts and look-alikes, on claims that are made by rule.

    python -m benchmarks.claims DATA/flickr7k SPLIT [--limit PHOTOS] [--quick] [--cache DIR] [--precision int8]

The claims come from the annotated boxes of a split of Flickr30k Entities, and a verdict is right if a true claim is
supported or a false one is not.

- A side is claimed of a name's only object, where its centre is a tenth of the frame from the middle; and of two such
  objects that are a fifth apart. Each claim is made with both sides. Of a name with two objects, "the one on the
  left" must get the box of the left one.
- Each boxed name is denied, and so is a boxed name of the next photo that this photo's captions do not use.
- One, two and three are claimed where a caption gives one of those numbers, and the boxes agree with it.
- Where the only animals are dogs, each of eight animals that look like one is claimed.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from graph_builders.frames.boxes import box_centre, box_iou
from graph_builders.language import lexicon
from graph_builders.language.noun_classes import is_a
from rgl.core.progress import track
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.flickr30k_entities import read_flickr
from rgl.data.extractor import Networks
from rgl.inference import CheckedClaim
from rgl.inference.checker import Checker, Watched
from rgl.inference.grounding.graph_grounder import read_text
from rgl.inference.verdicts import judge_claims
from rgl.media import open_media
from rgl.training.grounder.photos import Photo, parse_photos
from tools.checker.scorers import boxes_by_name

LOOK_ALIKES = ("wolf", "fox", "coyote", "goat", "sheep", "cat", "bear", "deer")
NUMBERS = {1: "is one", 2: "are two", 3: "are three"}
Judge = Callable[[str, str], CheckedClaim | None]
Verdicts = Iterator[tuple[str, bool]]


def is_right(claim: CheckedClaim | None, true: bool) -> bool:
    """A claim that is not found or not judged counts as wrong."""
    return claim is not None and claim.supported == true


def sides(judge: Judge, photo: Photo, size: tuple[int, int]) -> Verdicts:
    boxes = {name: np.array(drawn) for name, drawn in boxes_by_name(photo).items()}
    across = {name: box_centre(drawn)[0, 0] for name, drawn in boxes.items() if len(drawn) == 1}
    for side, sign in (("left", -1), ("right", 1)):
        for name, x in across.items():
            if abs(x - 0.5) > 0.1:
                claim = judge(f"The {name} is on the {side}.", "attribute")
                yield "side of the frame", is_right(claim, sign * (x - 0.5) > 0)
        for first, second in [pair for pair in combinations(across, 2) if np.ptp([across[n] for n in pair]) > 0.2][:2]:
            claim = judge(f"The {first} is to the {side} of the {second}.", "relation")
            yield "side of another object", is_right(claim, sign * (across[first] - across[second]) > 0)
        for name, drawn in boxes.items():
            if len(drawn) == 2 and np.ptp(xs := box_centre(drawn)[:, 0]) > 0.2:
                claim = judge(f"The {name} on the {side}.", "object")
                overlap = box_iou(np.divide([claim.box], size * 2), drawn)[0] if claim and claim.box else np.zeros(2)
                yield "box of one of two", bool(overlap.any() and overlap.argmax() == (sign * xs).argmax())


def denials(judge: Judge, photo: Photo, other: Photo) -> Verdicts:
    said = {node.name for caption in photo.captions for node in caption.query.nodes}
    for name in boxes_by_name(photo):
        yield "false denials", is_right(judge(f"There is no {name}.", "object"), False)
    for name in sorted(boxes_by_name(other).keys() - said)[:1]:
        yield "true denials", is_right(judge(f"There is no {name}.", "object"), True)


def counts(judge: Judge, photo: Photo) -> Verdicts:
    boxes, nodes = boxes_by_name(photo), [node for caption in photo.captions for node in caption.query.nodes]
    stated = {(c.query.nodes[count.node].name, count.number) for c in photo.captions for count in c.query.counts}
    stated |= {(node.name, 1) for node in photo.captions[0].query.nodes[:1]}
    plurals = {node.name: node.words[-1] for node in nodes if node.plural}
    for name, true in sorted(stated):
        if true in NUMBERS and len(boxes.get(name, ())) == true:
            plural = plurals.get(name, f"{name}s".replace("mans", "men").replace("childs", "children"))
            claims = {n: judge(f"There {words} {plural if n > 1 else name}.", "count") for n, words in NUMBERS.items()}
            for number, claim in claims.items():
                yield f"{'true' if number == true else 'false'} counts", is_right(claim, number == true)
            likeliest = max(claims, key=lambda n: (claims[n] and claims[n].probability) or 0)
            yield f"likeliest number, of {true}", likeliest == true


def animals(judge: Judge, photo: Photo) -> Verdicts:
    named = {name for name in boxes_by_name(photo) if lexicon.is_animate(name) and not lexicon.is_person(name)}
    for name in sorted(named):
        yield "true animals", is_right(judge(f"There is a {name}.", "object"), True)
    if named and all(name == "dog" or is_a(name, "dog") for name in named):
        for name in LOOK_ALIKES:
            yield "look-alike animals", is_right(judge(f"There is a {name}.", "object"), False)


def first_claim(checker: Checker, watched: Watched, text: str, kind: str) -> CheckedClaim | None:
    claims = judge_claims(checker.grounder.answerer, watched.windows, *read_text(text))
    return next((claim for claim in claims if claim.kind == kind), None)


def verdicts(checker: Checker, photos: Sequence[Photo], quick: bool) -> Verdicts:
    for place, photo in enumerate(track(photos, "Checking", len(photos))):
        watched = checker.watch(open_media(photo.path), quick=quick)
        judge = partial(first_claim, checker, watched)
        yield from sides(judge, photo, watched.windows[0].size)
        yield from denials(judge, photo, photos[place - 1])
        yield from counts(judge, photo)
        yield from animals(judge, photo)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("split")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--precision")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    videos = read_flickr(options.source, Selection((options.split,), options.limit), classes=("object",)).videos
    checker, scores = Checker(Networks(cache=options.cache, precision=options.precision)), defaultdict(list)
    for kind, right in verdicts(checker, parse_photos(videos), options.quick):
        scores[kind].append(right)
    for kind, values in sorted(scores.items()):
        print(f"{kind}: {100 * np.mean(values):.1f}% right of {len(values):,}")


if __name__ == "__main__":
    main()
