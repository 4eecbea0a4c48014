"""Sentences a second in one process, beside SceneGraphParser (the extra `sng`).

    OMP_NUM_THREADS=1 python benchmarks/parser_speed.py DATA

Both models are loaded and warmed up first. Each round gives both parsers the same sentences, new to them.
"""

import argparse
import csv
import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from graph_builders import parse
from graph_builders.language.parser import load_sng

ROUNDS = 3
SENTENCES = 256


def rate(work: Callable[[list[str]], object], sentences: list[str]) -> float:
    """The median over the rounds. The sentences after the last round's are the warm-up."""
    work(sentences[ROUNDS * SENTENCES :][:50])
    rates = []
    for start in range(0, ROUNDS * SENTENCES, SENTENCES):
        began = time.perf_counter()
        work(sentences[start : start + SENTENCES])
        rates.append(SENTENCES / (time.perf_counter() - began))
    return median(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds factual/ and activitynet/")
    data = parser.parse_args().data
    with (data / "factual/train.csv").open(encoding="utf-8", newline="") as file:
        captions = [row["caption"] for row in csv.DictReader(file)]
    videos = json.loads((data / "activitynet/train.json").read_text(encoding="utf-8")).values()
    corpora = {"FACTUAL": captions, "ActivityNet": [text.strip() for video in videos for text in video["sentences"]]}
    sng = load_sng()
    for name, sentences in corpora.items():
        ours = rate(parse, sentences)
        theirs = rate(lambda texts: [sng.parse(text) for text in texts], sentences)
        singly = rate(lambda texts: [parse(text) for text in texts], sentences[2 * ROUNDS * SENTENCES :])
        print(
            f"{name}: ours {ours:.0f}, SceneGraphParser {theirs:.0f} ({ours / theirs:.1f}x); "
            f"ours with a call a sentence {singly:.0f}"
        )


if __name__ == "__main__":
    main()
