"""Predicate detection on VRD: given the labelled pairs and their classes, guess one predicate a pair.

    rgl train --stage relations --data DATA/vrd --out RUN
    python benchmarks/relations_vrd.py DATA/vrd RUN

Every triplet of `test.json` counts. Those that join a box to itself can only be misses for the head.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from graph_builders.frames import RelationHead
from rgl.core.files import read_json, read_text
from rgl.data.relations.vrd import read_triplets


def triplets(record: dict[str, Any]) -> Iterator[tuple[int, int, int]]:
    for subject, target, predicates in zip(record["ix1"], record["ix2"], record["rel_classes"], strict=True):
        yield from ((subject, predicate, target) for predicate in predicates)


def commonest(records: list[dict[str, Any]]) -> dict[tuple[int, int], int]:
    """The commonest predicate of two classes; for two that never met, the commonest of all."""
    counts: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
    for record in records:
        for subject, predicate, target in triplets(record):
            counts[record["classes"][subject], record["classes"][target]][predicate] += 1
    overall = sum(counts.values(), Counter()).most_common(1)[0][0]
    return defaultdict(lambda: overall, {pair: seen.most_common(1)[0][0] for pair, seen in counts.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("vrd", type=Path)
    parser.add_argument("run", type=Path)
    arguments = parser.parse_args()
    head = RelationHead.load(arguments.run / "relations")
    names = read_text(arguments.vrd / "predicates.txt").splitlines()
    prior = commonest([record for record in read_json(arguments.vrd / "train.json") if record])
    records = read_json(arguments.vrd / "test.json")
    examples, classes = read_triplets(arguments.vrd / "test.json")

    true, guesses = [], defaultdict(list)
    for example in examples:
        record = records[int(example.video) - 1]
        [scores] = head.predict([example.proposals], classes, lambda boxes, *_: np.arange(len(boxes)))
        for subject, predicate, target in triplets(record):
            true.append(names[predicate])
            guesses["Frequency prior"].append(names[prior[record["classes"][subject], record["classes"][target]]])
            best = head.predicates[scores.predicates[subject, target].argmax()]
            guesses["MOTIFS head"].append(best if subject != target else "")

    print(f"{len(true):,} triplets\n\n| Model | Recall | Mean over predicates |\n|---|---|---|")
    labels = np.array(true)
    for model, guessed in guesses.items():
        hits = np.array(guessed) == labels
        print(f"| {model} | {hits.mean():.1%} | {np.mean([hits[labels == name].mean() for name in set(true)]):.1%} |")


if __name__ == "__main__":
    main()
