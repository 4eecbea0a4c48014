"""rgl.metrics against the official tools and against people. The first three need the `coco` extra and Java.

python benchmarks/metrics.py speed DATA    BLEU, ROUGE-L and CIDEr with tokenization, on flickr7k and a tenth of it
python benchmarks/metrics.py tokens DATA   how many real sentences both tokenize alike
python benchmarks/metrics.py meteor DATA   METEOR in Python and in Java: the times, and how many items score alike
python benchmarks/metrics.py people DATA   each metric's correlation with THumB's ratings, and a test of swapped roles
"""

import argparse
import csv
import time
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from graph_builders import SceneGraph
from rgl.core.files import read_json, read_text
from rgl.data.datasets.flickr30k_entities import read_markup
from rgl.metrics import ScoreWarning, coco_missing, score_captions, score_dense, score_paragraphs, tokenize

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


def timed_meteor(score: Callable[..., Any], java: bool) -> tuple[float, float, list[float]]:
    warnings.simplefilter("ignore", ScoreWarning)
    began = time.perf_counter()
    scores = score(coco=True, java_meteor=java)
    return time.perf_counter() - began, scores["METEOR"], [item["METEOR"] for item in scores.per_item()]


def meteor(data: Path) -> None:
    folder = data / "metrics"
    captions, dense = folder / "caption_predictions.json", folder / "dense_predictions.json"
    tasks = {
        "captions": partial(score_captions, captions, folder / "caption_references.json"),
        "dense": partial(score_dense, dense, sorted(folder.glob("dense_references_*.json"))),
        "paragraphs": partial(score_paragraphs, dense, sorted(folder.glob("paragraph_references_*.json"))),
    }
    print("files       Java s  Python s  Java METEOR  Python METEOR  items alike")
    for name, score in tasks.items():
        runs = []
        for java in (True, False):
            with ProcessPoolExecutor(1) as pool:  # A new process has none of the tables loaded.
                runs.append(pool.submit(timed_meteor, score, java).result())
        (slow, theirs, their_items), (fast, ours, our_items) = runs
        alike = f"{np.isclose(our_items, their_items, rtol=0, atol=1e-9).sum()} of {len(our_items)}"
        print(f"{name:10}  {slow:6.1f}  {fast:8.1f}  {theirs:11.6f}  {ours:13.6f}  {alike}", flush=True)


def item_scores(items: list[tuple[str, list[str]]], **options: bool) -> dict[str, np.ndarray]:
    """Each metric's scores of (caption, references) pairs, in their order."""
    said, true = ({place: item[side] for place, item in enumerate(items)} for side in (0, 1))
    scores = score_captions(said, true, **options)
    rows = sorted(scores.per_item(), key=lambda row: int(row["id"]))
    return {name: np.array([row[name] for row in rows]) for name in scores}


def swap_roles(graph: SceneGraph) -> str | None:
    """The sentence with the two nouns of its first action exchanged, if it has an action."""
    words = graph.text.rstrip(".").split()
    for relation in graph.relations:
        one, other = graph.objects[relation.subject], graph.objects[relation.object]
        if one.span and other.span and one.span < other.span and one.label != other.label:
            (a, b), (c, d) = one.span, other.span
            if relation.predicate in ("ride", "hold", "eat", "carry", "throw", "pull", "wear", "watch", "cut", "fly"):
                return " ".join([*words[:a], *words[c:d], *words[b:c], *words[a:b], *words[d:]]) + "."
    return None


def sentence_cosines(items: list[tuple[str, list[str]]]) -> np.ndarray:
    """SoftGraphF's second half alone: the cosine, ×100, of each caption's vector with the mean of its references'."""
    from rgl.graphs import LabelEmbedder

    embed = LabelEmbedder()
    embed([text for caption, references in items for text in (caption, *references)])  # All at once, for speed.
    pairs = [(embed([caption])[0], embed(references).sum(dim=0)) for caption, references in items]
    return np.array([100 * max(float(said @ true / true.norm()), 0) for said, true in pairs])


def people(data: Path) -> None:
    from graph_builders import parse

    references = {row["seg_id"]: row["refs"] for row in read_json(data / "thumb/references.jsonl")}
    ratings = [row for row in read_json(data / "thumb/ratings.jsonl") if row["SYS"] != "Human"]
    items = [(row["hyp"], references[row["seg_id"]]) for row in ratings]
    graphs = parse([caption for caption, _ in items])
    swaps = {(swap, *row[1]): k for k, row in enumerate(items) if (swap := swap_roles(graphs[k]))}
    # The swapped captions change CIDEr's frequencies, so only the graph scores are taken with them.
    with_swaps = [*items, *((swap, true) for swap, *true in swaps)]
    both = {name: values for name, values in item_scores(with_swaps, graph=True).items() if "GraphF" in name}
    sentences = sentence_cosines(with_swaps)
    both |= {"tuples": 2 * both["SoftGraphF"] - sentences, "sentences": sentences}
    scores = item_scores(items, coco=not coco_missing())
    scores |= {name: values[: len(items)] for name, values in both.items()}

    human = np.array([row["human_score"] for row in ratings])
    photo = np.unique([row["seg_id"] for row in ratings], return_inverse=True)[1]
    rows_of = [np.flatnonzero(photo == number) for number in range(photo.max() + 1)]
    drawn = np.random.default_rng(0).integers(len(rows_of), size=(1000, len(rows_of)))
    draws = [np.concatenate([rows_of[number] for number in numbers]) for numbers in drawn]
    print(f"{len(items)} captions\nmetric      Pearson  95% interval  swapped roles lower (of {len(swaps)})")
    for name, values in scores.items():
        low, high = np.percentile([100 * np.corrcoef(values[rows], human[rows])[0, 1] for rows in draws], [2.5, 97.5])
        lower = np.mean(both[name][len(items) :] < both[name][list(swaps.values())]) if name in both else None
        pearson = 100 * np.corrcoef(values, human)[0, 1]
        print(f"{name:10}  {pearson:7.1f}  {low:4.1f} to {high:4.1f}  {'' if lower is None else f'{lower:.1%}'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["speed", "tokens", "meteor", "people"])
    parser.add_argument("data", type=Path, help="the folder that holds flickr7k, activitynet, factual, metrics, thumb")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.what == "speed":
        speed(arguments.data, arguments.repeats)
    else:
        {"tokens": tokens, "meteor": meteor, "people": people}[arguments.what](arguments.data)


if __name__ == "__main__":
    main()
