"""How well the parser does on FACTUAL and DiscoSG dev, and how many of ActivityNet-Entities' object words it finds.

    python benchmarks/parser_accuracy.py DATA [--backend sng]

It needs nltk, for the stemmer.
"""

import argparse
import csv
import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import mean

from nltk.stem import PorterStemmer

from graph_builders import SceneGraph, parse, parse_paragraph
from graph_builders.language.lexicon import NUMBERS
from graph_builders.language.parser import Backend

SKELETON = "activitynet/anet_entities_cleaned_class_thresh50_test_skeleton.json"
stem = cache(PorterStemmer().stem)


def stemmed_tuples(graph: SceneGraph) -> set[tuple[str, ...]]:
    """The graph's tuples by the stems of its words as written, since FACTUAL does not lemmatise nouns."""
    names = [item.text for item in graph.objects]
    tuples: list[tuple[str, ...]] = [(name,) for name in names]
    tuples += [(item.text, attribute) for item in graph.objects for attribute in item.attributes]
    tuples += [(names[r.subject], r.predicate, names[r.object]) for r in graph.relations]
    return {tuple(" ".join(stem(NUMBERS.get(w, w)) for w in part.lower().split()) for part in t) for t in tuples}


def factual_f1(path: Path, backend: Backend) -> float:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return mean_f1(parse([row["caption"] for row in rows], backend=backend), rows)


def discosg_f1(path: Path, read: Callable[[list[str]], list[SceneGraph]] = parse_paragraph) -> float:
    rows = json.loads(path.read_text(encoding="utf-8"))
    return mean_f1(read([" ".join(row["caption"].split()) for row in rows]), rows)


def mean_f1(graphs: list[SceneGraph], rows: list[dict[str, str]]) -> float:
    scores = []
    for graph, row in zip(graphs, rows, strict=True):
        found, wanted = stemmed_tuples(graph), stemmed_tuples(SceneGraph.from_factual(row["scene_graph"]))
        scores.append(2 * len(found & wanted) / (len(found) + len(wanted)))
    return mean(scores)


def activitynet_shares(path: Path, backend: Backend) -> tuple[float, float]:
    """The share of annotated words that are in some object's head, and of sentences with no relation."""
    videos = json.loads(path.read_text(encoding="utf-8"))["annotations"].values()
    segments = [segment for video in videos for segment in video["segments"].values()]
    graphs = parse([" ".join(segment["tokens"]) for segment in segments], backend=backend)
    found = []
    for segment, graph in zip(segments, graphs, strict=True):
        heads = {word for item in graph.objects for word in item.text.lower().split()}
        positions = {position for box in segment["process_idx"] for position in box}
        found += [segment["tokens"][position].lower() in heads for position in positions]
    return mean(found), mean(not graph.relations for graph in graphs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds factual/, discosg/ and activitynet/")
    parser.add_argument("--backend", choices=["rules", "sng"], default="rules")
    arguments = parser.parse_args()
    print(f"FACTUAL dev, mean tuple F1: {100 * factual_f1(arguments.data / 'factual/dev.csv', arguments.backend):.1f}")
    discosg = arguments.data / "discosg/dev.json"
    print(f"DiscoSG dev, by parse: {100 * discosg_f1(discosg, partial(parse, backend=arguments.backend)):.1f}")
    if arguments.backend == "rules":
        print(f"DiscoSG dev, by parse_paragraph: {100 * discosg_f1(discosg):.1f}")
    heads, unrelated = activitynet_shares(arguments.data / SKELETON, arguments.backend)
    print(f"ActivityNet-Entities, annotated words in an object's head: {heads:.1%}")
    print(f"ActivityNet-Entities, sentences with no relation: {unrelated:.1%}")


if __name__ == "__main__":
    main()
