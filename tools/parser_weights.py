"""Fit the parser's learnt part, and write graph_builders/language/weights.json.

    python tools/parser_weights.py DATA

It reads FACTUAL's training captions with their graphs. Those are mostly fragments, so the model of word kinds also
reads whole sentences: flickr7k's training captions with their marked phrases, and ActivityNet's with spaCy's tags.
The weights are those of single words, word pairs and tags.
"""

import argparse
import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from graph_builders.language import learnt
from graph_builders.language.function_words import tag_function_words
from graph_builders.language.lemmas import known_lemma, noun_lemma, verb_lemma
from graph_builders.language.nouns import ATTRIBUTE, COMPOUND, JOINED, modifier_features
from graph_builders.language.sentence import read_sentence
from graph_builders.language.tagger import is_sound, kind_features
from graph_builders.language.words import Kind, Word, analyse
from graph_builders.scene_graph import SceneGraph

FLICKR_PHOTOS = 2000
ACTIVITYNET_SENTENCES = 5000
SCALE = 20  # weights are stored as whole twentieths
Example = tuple[list[str], str]
Annotated = tuple[list[Word], SceneGraph]
Marked = tuple[list[Word], list[range]]


def read_factual(path: Path) -> list[Annotated]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    sentences = analyse([row["caption"].split() for row in rows])
    return [(words, SceneGraph.from_factual(row["scene_graph"])) for words, row in zip(sentences, rows, strict=True)]


def read_flickr(folder: Path) -> list[Marked]:
    """Captions with the token positions of their marked noun phrases."""
    captions, phrases = [], []
    for photo in (folder / "train.txt").read_text(encoding="utf-8").split()[:FLICKR_PHOTOS]:
        for line in (folder / "Sentences" / f"{photo}.txt").read_text(encoding="utf-8").splitlines():
            tokens: list[str] = []
            spans = []
            for marked, plain in re.findall(r"\[/EN\S+ ([^\]]*)\]|(\S+)", line):
                if marked:
                    spans.append(range(len(tokens), len(tokens) + len(marked.split())))
                tokens += (marked or plain).split()
            captions.append(tokens)
            phrases.append(spans)
    return list(zip(analyse(captions), phrases, strict=True))


def read_activitynet(path: Path) -> list[list[Word]]:
    videos = json.loads(path.read_text(encoding="utf-8")).values()
    sentences = [sentence.split() for video in videos for sentence in video["sentences"]]
    return list(analyse(sentences[:ACTIVITYNET_SENTENCES]))


def with_function_words(words: list[Word]) -> list[Word]:
    words = [replace(word) for word in words]
    tag_function_words(words)
    return words


def factual_kinds(words: list[Word], graph: SceneGraph) -> dict[int, Kind]:
    """The kinds of the content words that the reference graph settles."""
    heads = {noun_lemma(item.label.split()[-1]) for item in graph.objects}
    inner = {word for item in graph.objects for word in item.label.split()[:-1]}
    described = {word for item in graph.objects for attribute in item.attributes for word in attribute.split()}
    verbs = {relation.predicate.split()[0] for relation in graph.relations}
    kinds: dict[int, Kind] = {}
    for word in reversed(words):
        if word.kind != Kind.OPEN:
            continue
        before, after = words[word.index - 1 : word.index], words[word.index + 1 : word.index + 2]
        in_phrase = kinds.get(word.index + 1) in (Kind.NOUN, Kind.MODIFIER)
        inflected = word.text.endswith(("ing", "ed")) and verb_lemma(word.text) != word.text
        is_head, is_verb = noun_lemma(word.text) in heads, verb_lemma(word.text) in verbs
        follows_noun = any(noun_lemma(other.text) in heads or other.kind == Kind.BE for other in before)
        if in_phrase and (word.text in inner or word.text in described) and not (inflected and follows_noun):
            kind = Kind.MODIFIER
        elif is_head and not is_verb:
            kind = Kind.NOUN
        elif is_verb and not is_head:
            kind = Kind.MODIFIER if in_phrase and inflected and not follows_noun and word.dep == "amod" else Kind.VERB
        elif is_head:
            kind = Kind.VERB if inflected or follows_noun else Kind.NOUN
        elif any(other.text == "of" for other in after) and not inflected:
            kind = Kind.NOUN
        elif inflected and follows_noun and (word.text.endswith("ing") or word.text not in described):
            kind = Kind.VERB
        elif word.text in described or (in_phrase and not follows_noun and word.tag.startswith(("JJ", "NN"))):
            kind = Kind.MODIFIER
        else:
            continue
        kinds[word.index] = kind
    return kinds


def flickr_kinds(words: list[Word], spans: list[range]) -> dict[int, Kind]:
    """The kinds of the content words that the marked phrases settle."""
    kinds = {}
    for word, after in zip(words, [*words[1:], None], strict=False):
        span = next((span for span in spans if word.position in span), None)
        if word.kind != Kind.OPEN:
            continue
        if span:
            ends = not after or after.position not in span or after.kind in (Kind.PREPOSITION, Kind.GENITIVE)
            if ends or (after and after.kind == Kind.OPEN) or word.tag == "JJ":
                kinds[word.index] = Kind.NOUN if ends else Kind.MODIFIER
        elif word.tag.startswith("JJ") and not word.text.endswith("ing"):
            kinds[word.index] = Kind.MODIFIER
        elif known_lemma(word.text, "verb"):
            follows_phrase = any(span.stop == word.position for span in spans)
            listed = word.index > 0 and words[word.index - 1].kind in (Kind.AND, Kind.BE, Kind.SUBORDINATOR)
            if word.tag.startswith("VB") or ((follows_phrase or listed) and word.tag.startswith("NN")):
                kinds[word.index] = Kind.VERB
    return kinds


def spacy_kinds(words: list[Word]) -> dict[int, Kind]:
    """spaCy's own view of a whole sentence, less the nouns that stand where it is known to miss verbs."""
    kinds = {}
    for before, word in pairwise(words if is_sound(words) else []):
        doubtful = before.kind not in (Kind.DETERMINER, Kind.POSSESSIVE) and before.tag not in ("JJ", "IN")
        if word.kind != Kind.OPEN or (word.tag.startswith("NN") and doubtful and known_lemma(word.text, "verb")):
            continue
        if word.dep in ("amod", "compound", "nmod") or word.tag.startswith("JJ"):
            kinds[word.index] = Kind.MODIFIER
        elif word.tag.startswith(("VB", "NN")):
            kinds[word.index] = Kind.VERB if word.tag.startswith("VB") else Kind.NOUN
    return {index: kind for index, kind in kinds.items() if words[index].dep != "compound" or index + 1 in kinds}


def modifier_examples(words: list[Word], kinds: dict[int, Kind], graph: SceneGraph) -> Iterator[Example]:
    names = " | ".join(f" {item.label} " for item in graph.objects)
    attributes = " | ".join(f" {attribute} " for item in graph.objects for attribute in item.attributes)
    for head in (words[index] for index, kind in kinds.items() if kind == Kind.NOUN):
        index = head.index - 1
        while kinds.get(index) == Kind.MODIFIER:
            word, after = words[index], words[index + 1]
            pair = f" {word.text} {after.text} "
            role = COMPOUND if pair in names else JOINED if pair in attributes else ATTRIBUTE
            yield modifier_features(word, after, head), role
            index -= 1


def attachment_examples(words: list[Word], graph: SceneGraph) -> list[tuple[list[str], list[str]]]:
    """Pairs of a right and a wrong reading, wherever the rules leave a choice that the reference settles."""
    heads = [noun_lemma(item.label.split()[-1]) for item in graph.objects]
    facts = {(heads[r.subject], r.predicate, heads[r.object]) for r in graph.relations}
    facts |= {(subject, predicate.split()[0], "") for subject, predicate, _ in facts}
    facts |= {
        (head, verb_lemma(a), "") for head, item in zip(heads, graph.objects, strict=True) for a in item.attributes
    }
    pairs = []

    def choose(options: Sequence[learnt.Option]) -> int:
        claims = [(s.rpartition(" ")[2], p, o.rpartition(" ")[2]) for s, p, o in (option.claim for option in options)]
        right = [place for place, claim in enumerate(claims) if claim in facts]
        wrong = [option for place, option in enumerate(options) if place not in right]
        pairs.extend((options[place].features, other.features) for place in right[:1] for other in wrong)
        return right[0] if right else 0

    read_sentence([replace(word) for word in words], choose)
    return pairs


def vectorise(rows: list[dict[str, int]]) -> tuple[list[str], Any]:
    """The features seen twice or more, and the rows as a sparse matrix over them."""
    counts = Counter(feature for row in rows for feature in row)
    vectorizer = DictVectorizer().fit([{feature: 1 for feature, count in counts.items() if count > 1}])
    matrix = vectorizer.transform(rows)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)  # for liblinear
    return vectorizer.feature_names_, matrix


def fit(matrix: Any, labels: np.ndarray, strength: float, l1_ratio: int) -> np.ndarray:
    model = LogisticRegression(
        C=strength, l1_ratio=l1_ratio, solver="liblinear", fit_intercept=False, tol=1e-3, random_state=0
    )
    return np.rint(model.fit(matrix, labels).coef_[0] * SCALE).astype(int)


def fit_classes(examples: list[Example], strength: float) -> dict[str, Any]:
    names, matrix = vectorise([dict.fromkeys(features, 1) for features, _ in examples])
    labels = np.array([label for _, label in examples])
    classes = sorted(set(labels.tolist()))
    columns = np.stack([fit(matrix, labels == name, strength, l1_ratio=1) for name in classes], axis=1)
    return {
        "classes": classes,
        "weights": {n: row.tolist() for n, row in zip(names, columns, strict=True) if row.any()},
    }


def fit_ranking(pairs: list[tuple[list[str], list[str]]], strength: float) -> dict[str, Any]:
    """Fit on the differences of the pairs' features, with every other pair turned round to make two classes."""
    rows = []
    for number, pair in enumerate(pairs):
        first, second = pair[::-1] if number % 2 else pair
        difference = Counter(first)
        difference.subtract(second)
        rows.append({feature: value for feature, value in difference.items() if value})
    names, matrix = vectorise(rows)
    weights = fit(matrix, np.arange(len(rows)) % 2 == 0, strength, l1_ratio=0)
    return {"weights": {name: int(weight) for name, weight in zip(names, weights, strict=True) if abs(weight) > 1}}


def write(models: dict[str, Any]) -> None:
    text = json.dumps({"format_version": learnt.FORMAT_VERSION, "models": models}, separators=(",", ":"))
    learnt.WEIGHTS.write_text(text + "\n", encoding="utf-8")


def train_words(factual: list[Annotated], flickr: list[Marked], activitynet: list[list[Word]]) -> dict[str, Any]:
    kinds: list[Example] = []
    modifiers: list[Example] = []
    for words, reference in [*factual, *flickr, *((words, None) for words in activitynet)]:
        words = with_function_words(words)
        if isinstance(reference, SceneGraph):
            settled = factual_kinds(words, reference)
            modifiers += modifier_examples(words, settled, reference)
        else:
            settled = spacy_kinds(words) if reference is None else flickr_kinds(words, reference)
        sound = is_sound(words)
        kinds += [(kind_features(words, index, sound), kind.value) for index, kind in settled.items()]
    return {"kind": fit_classes(kinds, 0.7), "modifier": fit_classes(modifiers, 2.0)}


def train_attachment(factual: list[Annotated]) -> dict[str, Any]:
    return {"attachment": fit_ranking([pair for row in factual for pair in attachment_examples(*row)], 0.3)}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("data", type=Path, help="the folder that holds factual/, flickr7k/ and activitynet/")
    data = arguments.parse_args().data
    factual = read_factual(data / "factual" / "train.csv")
    models = train_words(factual, read_flickr(data / "flickr7k"), read_activitynet(data / "activitynet" / "train.json"))
    learnt.load_models().update(models)  # the readings to choose among depend on the words' kinds
    write(models | train_attachment(factual))
    print(f"Wrote {learnt.WEIGHTS} ({learnt.WEIGHTS.stat().st_size // 1000} kB)")


if __name__ == "__main__":
    main()
