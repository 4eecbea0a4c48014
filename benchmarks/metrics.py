"""rgl.metrics against pycocoevalcap. Needs the `coco` extra and Java.

python benchmarks/metrics.py speed DATA    BLEU, ROUGE-L and CIDEr with tokenization, on flickr7k and a tenth of it
python benchmarks/metrics.py tokens DATA   how many real sentences both tokenize alike
"""

import argparse
import csv
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from rgl.core.files import read_json, read_text
from rgl.data.datasets.flickr30k_entities import read_markup
from rgl.metrics import score_captions, tokenize

Captions = Mapping[str, list[str]]
Scorer = Callable[[Captions, Captions], Mapping[str, float]]


def flickr_captions(data: Path) -> dict[str, list[str]]:
    return {
        path.stem: [" ".join(read_markup(line)[0]) for line in read_text(path).splitlines() if line]
        for path in sorted((data / "flickr7k/Sentences").glob("*.txt"))
    }


def java_tokens(captions: Captions) -> Any:
    return PTBTokenizer().tokenize({key: [{"caption": text} for text in texts] for key, texts in captions.items()})


def official(said: Captions, true: Captions) -> dict[str, float]:
    said, true = java_tokens(said), java_tokens(true)
    scores = {f"BLEU-{n}": value for n, value in enumerate(Bleu().compute_score(true, said, verbose=0)[0], 1)}
    scores |= {"ROUGE-L": Rouge().compute_score(true, said)[0], "CIDEr": Cider().compute_score(true, said)[0]}
    return {name: 100 * value for name, value in scores.items()}


def timed(scorer: Scorer, said: Captions, true: Captions) -> tuple[float, dict[str, float]]:
    began = time.perf_counter()
    scores = scorer(said, true)
    return time.perf_counter() - began, dict(scores)


def best_time(scorer: Scorer, said: Captions, true: Captions, repeats: int) -> tuple[float, dict[str, float]]:
    """Each run has a new process, so that none finds the tokenizer's cache filled."""
    runs = []
    for _ in range(repeats):
        with ProcessPoolExecutor(1) as pool:
            runs.append(pool.submit(timed, scorer, said, true).result())
    return min(runs, key=lambda run: run[0])


def speed(data: Path, repeats: int) -> None:
    photos = list(flickr_captions(data).items())
    print("photos  pycocoevalcap s  rgl s  speed-up  largest difference")
    for count in (round(len(photos) / 10), len(photos)):
        said = {key: captions[:1] for key, captions in photos[:count]}
        true = {key: captions[1:] for key, captions in photos[:count]}
        (slow, theirs), (fast, ours) = (best_time(scorer, said, true, repeats) for scorer in (official, score_captions))
        difference = max(abs(ours[name] - theirs[name]) for name in theirs)
        print(f"{count:6}  {slow:15.2f}  {fast:5.2f}  {slow / fast:8.1f}  {difference:18.1e}")


def tokens(data: Path) -> None:
    videos = read_json(data / "activitynet/train.json").values()
    corpora = {
        "ActivityNet train": [sentence for video in videos for sentence in video["sentences"]],
        "FACTUAL train": [row["caption"] for row in csv.DictReader(read_text(data / "factual/train.csv").splitlines())],
        "flickr7k": [caption for captions in flickr_captions(data).values() for caption in captions],
    }
    # Java takes any line break for the end of a sentence.
    corpora = {name: [" ".join(text.splitlines()) for text in texts] for name, texts in corpora.items()}
    for name, theirs in java_tokens(corpora).items():
        alike = sum(" ".join(tokenize(text)) == line for text, line in zip(corpora[name], theirs, strict=True))
        print(f"{name}: {alike} of {len(theirs)} alike")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["speed", "tokens"])
    parser.add_argument("data", type=Path, help="the folder that holds flickr7k, activitynet and factual")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.what == "speed":
        speed(arguments.data, arguments.repeats)
    else:
        tokens(arguments.data)


if __name__ == "__main__":
    main()
