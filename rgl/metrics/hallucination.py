"""CHAIR (Rohrbach 2018), and the recall of true objects that the RGL paper adds."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from rgl.core.errors import InputError
from rgl.core.files import read_text
from rgl.metrics.inputs import Source, composed, load, match_ids, name_of
from rgl.metrics.scores import Scores, ratio, warn
from rgl.metrics.text_inputs import read_caption_predictions, read_caption_references
from rgl.metrics.tokenizer import tokenize
from rgl.metrics.words import singular

# Their singulars mean something else: "a short man" names no shorts.
_ONLY_PLURAL = frozenset(["shorts", "pants", "glasses", "trunks", "woods", "tights", "shades", "sweats", "overalls"])


def read_synonyms(path: str | os.PathLike[str]) -> list[list[str]]:
    """The groups of a synonym file: one a line, its words parted by commas, semicolons or tabs."""
    groups: list[list[str]] = []
    lines: dict[str, int] = {}
    for number, line in enumerate(composed(read_text(Path(path))).splitlines(), 1):
        if line.lstrip().startswith("#"):
            continue
        if re.search(r"[\[\]{}<>:|=]", line):
            raise InputError(f"{path}, line {number}: is not a list of words; give a group a line, as in: dog, puppy")
        words = [word for field in re.split(r"[,;\t]", line) if (word := " ".join(field.strip(' "').lower().split()))]
        for word in words:
            if lines.setdefault(word, number) != number:
                raise InputError(f"{path}, line {number}: {word!r} is on line {lines[word]} too; keep it in one group")
        if words:
            groups.append(list(dict.fromkeys(words)))
    if not groups:
        raise InputError(f"{path}: has no words; give a group a line, as in: dog, puppy")
    return groups


class _Lexicon:
    """Finds the groups that a sentence names. The longest name wins, so a hot dog is no dog."""

    def __init__(self, synonyms: Iterable[str | Sequence[str]]) -> None:
        groups = [[group] if isinstance(group, str) else group for group in synonyms]
        names = [(tuple(tokenize(name)), number) for number, group in enumerate(groups) for name in group]
        self._groups: dict[tuple[str, ...], int] = {}
        # Singulars first: the classes "dog" and "dogs" are one object.
        for name, number in sorted(names, key=lambda entry: entry[0] != _singular(entry[0])):
            key = name if name and name[-1] in _ONLY_PLURAL else _singular(name)
            known = self._groups.setdefault(key, number)
            self._groups[name] = known if len(groups[number]) == 1 else number
        self._longest = max(map(len, self._groups), default=0)

    def find(self, sentence: str) -> Iterator[int]:
        tokens, start = tuple(tokenize(sentence)), 0
        while start < len(tokens):
            for end in range(min(len(tokens), start + self._longest), start, -1):
                name = tokens[start:end]
                if (group := self._groups.get(name, self._groups.get(_singular(name)))) is not None:
                    yield group
                    start = end - 1
                    break
            start += 1


def _singular(name: tuple[str, ...]) -> tuple[str, ...]:
    return (*name[:-1], singular(name[-1])) if name else name


def score_hallucination(
    predictions: Source,
    references: Source,
    synonyms: str | os.PathLike[str] | Iterable[str | Sequence[str]],
    annotated: Source | None = None,
) -> Scores:
    """CHAIR_i, CHAIR_s and Recall_o. An item's true objects are those annotated, and those that any reference names.

    Args:
        predictions: As for `score_captions`.
        references: As for `score_captions`.
        synonyms: The objects that count: a synonym file, or groups of words. A lone word is a group of its own, so a
            data set's list of classes will do.
        annotated: `{id: [object words]}`, or a JSON file of it.

    >>> score_hallucination({1: "a puppy and a cat"}, {1: ["two dogs"]}, [["dog", "puppy"], "cat"])
    {'CHAIR_i': 50.0, 'CHAIR_s': 100.0, 'Recall_o': 100.0}
    """
    said, true = read_caption_predictions(predictions), read_caption_references(references)
    names = name_of(predictions, "predictions"), name_of(references, "references")
    match_ids(said, true, names, "they are left out")
    ids = sorted(said.keys() & true.keys())
    lexicon = _Lexicon(read_synonyms(synonyms) if isinstance(synonyms, str | os.PathLike) else synonyms)
    objects = _read_objects(annotated, ids) if annotated else {}

    rows = []
    for key in ids:
        present = {group for text in (*true[key], *objects.get(key, ())) for group in lexicon.find(text)}
        mentions = list(lexicon.find(said[key]))
        false = sum(group not in present for group in mentions)
        rows.append([(false, len(mentions)), (false > 0, 1), (len(present.intersection(mentions)), len(present))])
    parts, wholes = np.array(rows, dtype=float).transpose(2, 0, 1)
    if not wholes[:, 2].any():
        raise InputError(f"{name_of(synonyms, 'synonyms')}: no word occurs in {names[1]}; list this data's objects")
    if not wholes[:, 0].any():
        warn(f"{names[0]}: no listed object is named, so CHAIR is 0 for want of anything to check")
    metrics = ("CHAIR_i", "CHAIR_s", "Recall_o")
    return Scores(ids, lambda weights: dict(zip(metrics, ratio(weights @ parts, weights @ wholes), strict=True)))


def _read_objects(source: Source, ids: Sequence[str]) -> dict[str, list[str]]:
    document = load(source, "annotated objects", "annotated objects are {id: [word, ...]}")
    objects = document.table(document.value, list[str])
    if not objects.keys() & ids:
        raise document.refuse("shares no id with the predictions")
    return objects
