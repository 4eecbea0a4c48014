"""Score the pretrained graph encoder, beside the mean of its label embeddings and MiniLM's sentence vectors.

    python benchmarks/graph_embeddings.py DATA [--encoder FOLDER] [--cache FOLDER]

DATA holds flickr7k, msrvtt4k, corpus and factual. There are three tests:

- Retrieval: each validation caption must find another caption of its picture, among all the split's captions.
- Swaps: a caption must be closer to a rewording than to a copy of itself in which a subject and an object, or two
  attributes, have changed places. All three are sentences, and are parsed alike. A rewording that gives the very same
  graph as the caption is left out as too easy. A swap that the parser loses counts as a miss.
- Negation: the same, with a copy in which "not" is put into "is running", or "with a" becomes "without a".
"""

import argparse
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from graph_builders import InputError, SceneGraph, parse
from rgl.graphs import LabelEmbedder, SceneGraphEncoder
from rgl.graphs.vocabulary import labels_by_kind
from rgl.training.encoder.contrasts import attribute_pairs, role_pairs
from rgl.training.encoder.corpus import parse_pictures, read_captions, read_factual

Method = Callable[[Sequence[SceneGraph]], Tensor]
Triple = tuple[str, str, str]  # a caption, its rewording, and its swapped copy

REWORDINGS = Path(__file__).with_name("rewordings.txt")
PARAPHRASE_COSINE = 0.8
NEGATIONS = "people's, negated"


def mean_of_labels(embedder: LabelEmbedder, graphs: Sequence[SceneGraph]) -> Tensor:
    bags = [[label for kind in labels_by_kind([graph]).values() for label in kind] for graph in graphs]
    embedder([label for bag in bags for label in bag])  # One call batches the model's work.
    return nn.functional.normalize(torch.stack([embedder(bag).sum(dim=0) for bag in bags]))


def methods(encoder: SceneGraphEncoder, embedder: LabelEmbedder) -> dict[str, Method]:
    return {
        "encoder": encoder.embed,
        "mean of labels": partial(mean_of_labels, embedder),
        "MiniLM": lambda graphs: embedder([graph.text for graph in graphs]),
    }


def retrieval(method: Method, pictures: Sequence[Sequence[SceneGraph]]) -> list[float]:
    """Recall at 1, 5 and 10 of any other caption of a caption's picture. A tie counts against it."""
    vectors = method([graph for picture in pictures for graph in picture])
    owners = torch.tensor([number for number, picture in enumerate(pictures) for _ in picture])
    scores, same = (vectors @ vectors.t()).fill_diagonal_(-torch.inf), owners[:, None] == owners
    best = scores.masked_fill(~same, -torch.inf).amax(dim=1, keepdim=True)
    ahead = ((scores >= best - 1e-6) & ~same).sum(dim=1)
    return [100 * (ahead < k).float().mean().item() for k in (1, 5, 10)]


def preference(method: Method, triples: Sequence[Sequence[SceneGraph]]) -> float:
    """The percentage of captions that are closer to their rewording than to their swapped copy. A tie is a miss."""
    captions, rewordings, swapped = (
        method([graph for triple in triples for graph in triple]).unflatten(0, (-1, 3)).unbind(1)
    )
    return 100 * ((captions * (rewordings - swapped)).sum(dim=1) > 1e-6).float().mean().item()


def swap(tokens: Sequence[str], first: tuple[int, int], second: tuple[int, int]) -> str:
    """The sentence with two spans of tokens exchanged, and "a" or "an" to fit what follows."""
    (a, b), (c, d) = sorted([first, second])
    text = " ".join([*tokens[:a], *tokens[c:d], *tokens[b:c], *tokens[a:b], *tokens[d:]])
    return re.sub(r"\b([Aa])n? (?=(\w))", lambda match: match[1] + ("n " if match[2] in "aeiou" else " "), text)


def written_triples(path: Path, trained: set[str]) -> dict[str, list[Triple]]:
    """A file's triples by kind. Those whose two swapped words are both outside `trained` are kept apart."""
    found, kind = defaultdict(list), ""
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            kind = line.lstrip("# ")
        elif line:
            marked, rewording = line.split(" | ")
            tokens = [token.strip("[]") for token in marked.split()]
            i, j = (place for place, token in enumerate(marked.split()) if token.startswith("["))
            unseen = not any(tokens[place] + ending in trained for place in (i, j) for ending in ("", "s", "es"))
            triple = " ".join(tokens), rewording, swap(tokens, (i, i + 1), (j, j + 1))
            found[f"model-written, {'unseen' if unseen else 'seen'} words, {kind}"].append(triple)
    return dict(sorted(found.items()))


def peoples_triples(pictures: Sequence[Sequence[SceneGraph]], embedder: LabelEmbedder) -> dict[str, list[Triple]]:
    """A rewording is the picture's nearest other caption, by MiniLM, if it is near and has the words that change."""
    found, generator = defaultdict(list), random.Random(0)
    embedder([graph.text for picture in pictures for graph in picture])  # One call batches the model's work.
    for picture in pictures:
        vectors = embedder([graph.text for graph in picture])
        cosines, nearest = (vectors @ vectors.t()).fill_diagonal_(-1).max(dim=1)
        for graph, cosine, other in zip(picture, cosines.tolist(), nearest.tolist(), strict=True):
            if cosine < PARAPHRASE_COSINE:
                continue
            said = {label for labels in labels_by_kind([picture[other]]).values() for label in labels}
            copies = defaultdict(list)
            for kind, words, text in swaps(graph):
                if words <= said:
                    copies[kind].append(text)
            for kind, texts in copies.items():
                found[f"people's, {kind}"].append((graph.text, picture[other].text, generator.choice(texts)))
            if denied := negation(graph.text, picture[other].text):
                found[NEGATIONS].append((graph.text, picture[other].text, denied))
    return dict(sorted(found.items()))


def negation(caption: str, rewording: str) -> str | None:
    """The caption with one word denied that the rewording has too, if there is such a word."""
    said = rewording.lower().split()
    for match in re.finditer(r"\b(is|are) (?=(\w+ing)\b)|\b(with) (?=an? (\w+))", caption):
        if (match[2] or match[4]) in said:
            denial = f"{match[1]} not " if match[1] else "without "
            return caption[: match.start()] + denial + caption[match.end() :]
    return None


def swaps(graph: SceneGraph) -> Iterator[tuple[str, set[str], str]]:
    """Each possible swap's kind, labels and sentence. Attributes must stand before their nouns, as adjectives do."""
    objects, written, tokens = graph.objects, graph.text.split(), graph.text.lower().split()
    for i, j in role_pairs(graph):
        if objects[i].span and objects[j].span and objects[i].span != objects[j].span:
            yield "roles", {objects[i].label, objects[j].label}, swap(written, objects[i].span, objects[j].span)
    for pair in attribute_pairs(graph):
        words, spans = set(), []
        for i, k in pair:
            word, head = objects[i].attributes[k], (objects[i].span or (0, 0))[0]
            words.add(word)
            spans += [(place, place + 1) for place in range(max(0, head - 2), head) if tokens[place] == word][:1]
        if len(spans) == 2:
            yield "attributes", words, swap(written, *spans)


def parse_triples(triples: Sequence[Triple]) -> list[list[SceneGraph]]:
    """The graphs of those triples whose rewording has another graph than the caption."""
    graphs = parse([text for triple in triples for text in triple])
    parsed = [graphs[start : start + 3] for start in range(0, len(graphs), 3)]
    return [triple for triple in parsed if triple[0].tuples() != triple[1].tuples()]


def training_words(data: Path) -> set[str]:
    sources = data / "flickr7k", data / "msrvtt4k/videodatainfo.json", *(data / "corpus").glob("*.tsv")
    texts = [text for source in sources for picture in read_captions(source, "train") for text in picture]
    texts += [f"{graph.text} {graph.to_factual()}" for graph in read_factual(data / "factual/train.csv")]
    return set(re.findall(r"[a-z]+", " ".join(texts).lower()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--encoder", help="a folder from `rgl train-graph-encoder`, in place of the pretrained one")
    parser.add_argument("--cache", type=Path, help="a folder that keeps graphs and embeddings for later runs")
    options = parser.parse_args()
    embedder = LabelEmbedder(cache=options.cache)
    try:
        encoder = SceneGraphEncoder.load(options.encoder) if options.encoder else SceneGraphEncoder.pretrained(embedder)
        sources = {"flickr7k": "flickr7k", "msrvtt4k": "msrvtt4k/videodatainfo.json"}
        val = {n: parse_pictures(read_captions(options.data / s, "val"), options.cache) for n, s in sources.items()}
        written = written_triples(REWORDINGS, training_words(options.data))
    except InputError as error:
        parser.exit(2, f"{error}\n")
    compared = methods(encoder, embedder)

    for name, pictures in val.items():
        print(f"{name} val: recall at 1, 5 and 10 among {sum(map(len, pictures))} captions of {len(pictures)} pictures")
        for label, method in compared.items():
            print(f"  {label:16}" + "".join(f"{recall:7.1f}" for recall in retrieval(method, pictures)), flush=True)
    print(f"{'Prefers the rewording, %':44}{'triples':>8}{'left out':>9}" + "".join(f"{name:>16}" for name in compared))
    triples = peoples_triples([picture for split in val.values() for picture in split], embedder) | written
    rows = {name: (parse_triples(texts), len(texts)) for name, texts in triples.items()}
    swapped = [row for name, row in rows.items() if name != NEGATIONS]
    rows["all swaps"] = [triple for parsed, _ in swapped for triple in parsed], sum(count for _, count in swapped)
    for name, (parsed, count) in rows.items():
        shares = "".join(f"{preference(method, parsed):16.1f}" for method in compared.values())
        print(f"  {name:42}{len(parsed):8}{count - len(parsed):9}{shares}", flush=True)


if __name__ == "__main__":
    main()
