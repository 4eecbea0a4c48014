"""Make foils by rule: true captions of a Flickr30k Entities split, each with a copy that is false in one way.

    python benchmarks/foils.py SOURCE SPLIT FOILS.json [--limit PHOTOS]

Any caption with two different colours gives a `swap`, in which they change places. A photo's second caption also gives
an `attribute` foil, with another colour, and an `object` foil, with another boxed noun. A new word is one that none of
the photo's captions has, nor a synonym of it in SOURCE/synonyms.txt, and it is drawn by its frequency. A few foils are
true by chance.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from graph_builders.files import write_json
from graph_builders.language.lemmas import noun_lemma
from graph_builders.language.lexicon import CLOTHES, is_animate, word_set
from rgl.core.files import read_text
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.flickr30k_entities import read_flickr
from rgl.data.records import Video

COLOURS = word_set("black white red green blue yellow orange pink purple brown gray")
JOINERS = ("and", ",", "&")


def foil(video: Video, kind: str, tokens: Sequence[str], changes: dict[int, str]) -> dict[str, Any]:
    words = [changes.get(place, word) for place, word in enumerate(tokens)]
    for place in changes:
        if place and words[place - 1].lower() in ("a", "an"):
            words[place - 1] = words[place - 1][0] + "n" * (words[place][0] in "aeiou")
    true, false = " ".join(tokens), " ".join(words)
    return {"file": video.path.name, "kind": kind, "true": true, "false": false, "changed": sorted(changes)}


def lone_colours(words: Sequence[str]) -> list[int]:
    """The places of the colours that are in no list: "black and white" says the same in either order."""
    near = (["", "", *words, "", ""][place : place + 5] for place in range(len(words)))
    return [
        place
        for place, (far, before, word, after, beyond) in enumerate(near)
        if word in COLOURS
        and not any(b in COLOURS or (a in COLOURS and b in JOINERS) for a, b in ((far, before), (beyond, after)))
    ]


def kind_of(noun: str) -> tuple[bool, bool, bool]:
    """What a noun must share with the one that it replaces, if the sentence is to make sense."""
    lemma = noun_lemma(noun)
    return lemma != noun, is_animate(lemma), lemma in CLOTHES


def make_foils(videos: Sequence[Video], synonyms: dict[str, set[str]]) -> Iterator[dict[str, Any]]:
    chance, sentences = random.Random(0), [said for video in videos for said in video.segments[0].sentences]
    nouns = Counter(said.tokens[word.index].lower() for said in sentences for word in said.mentions)
    colours = Counter(word for said in sentences for word in said.tokens if word in COLOURS)

    def drawn(counts: Counter[str], allowed: list[str]) -> list[str]:
        return chance.choices(allowed, [counts[word] for word in allowed]) if allowed else []

    for video in videos:
        captions = video.segments[0].sentences
        said = {word.lower() for said in captions for word in said.tokens}
        said = said.union(*(synonyms.get(word, ()) for word in said))
        for caption in captions:
            places = lone_colours(words := [word.lower() for word in caption.tokens])
            if other := next((place for place in places if words[place] != words[places[0]]), None):
                yield foil(video, "swap", caption.tokens, {places[0]: words[other], other: words[places[0]]})
        caption = captions[:2][-1]
        places = lone_colours(words := [word.lower() for word in caption.tokens])
        for colour in drawn(colours, sorted(set(colours) - said) if places else []):
            yield foil(video, "attribute", caption.tokens, {chance.choice(places): colour})
        if heads := [word.index for word in caption.mentions if word.boxes and words[word.index] in synonyms]:
            kind = kind_of(words[head := chance.choice(heads)])
            alike = [word for word in nouns if word in synonyms and kind_of(word) == kind]
            for noun in drawn(nouns, [word for word in alike if word not in said]):
                yield foil(video, "object", caption.tokens, {head: noun})


def read_synonyms(source: Path) -> dict[str, set[str]]:
    groups = [set(line.split(", ")) for line in read_text(source / "synonyms.txt").splitlines()]
    return {word: group for group in groups for word in group}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("split")
    parser.add_argument("out", type=Path)
    parser.add_argument("--limit", type=int)
    options = parser.parse_args()
    dataset = read_flickr(options.source, Selection((options.split,), options.limit), classes=("object",))
    write_json(options.out, foils := list(make_foils(dataset.videos, read_synonyms(options.source))))
    print(dict(Counter(made["kind"] for made in foils)))


if __name__ == "__main__":
    main()
