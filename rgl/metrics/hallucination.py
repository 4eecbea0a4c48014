"""CHAIR (Rohrbach 2018), and the recall of true objects that the RGL paper adds."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from pydantic import BaseModel

from rgl.core.errors import InputError
from rgl.metrics.inputs import Document, JsonSource, load, match_ids, name_of
from rgl.metrics.lexicon import COCO_OBJECTS, Lexicon, read_synonyms
from rgl.metrics.scores import ItemColumns, Scores, percentages, ratio, warn
from rgl.metrics.text_inputs import read_caption_predictions, read_caption_references

_METRICS = ("CHAIR_i", "CHAIR_s", "Recall_o")
_OBJECTS = "annotated objects are {id: [word, ...]}, or a COCO instances file"


def score_hallucination(
    predictions: JsonSource,
    references: JsonSource,
    synonyms: str | os.PathLike[str] | Iterable[str | Sequence[str]] | None = None,
    annotated: JsonSource | None = None,
) -> Scores:
    """Count the objects that captions name and that are not there.

    An item's true objects are those annotated, and those that any reference names. An object under a negation, as in
    "a man without a hat", is not a mention.

    Args:
        predictions: As for `score_captions`.
        references: As for `score_captions`.
        synonyms: The objects that count: a synonym file, or groups of words. A lone word is a group of its own, so a
            data set's list of classes will do. The default is this package's list for COCO's 80 classes.
        annotated: `{id: [object words]}` or COCO's instance annotation, or a JSON file of either.

    Returns:
        CHAIR_i, CHAIR_s and Recall_o, ×100. Their `per_item()` names the objects counted against each caption.

    Example:
        >>> from rgl.metrics import score_hallucination
        >>> scores = score_hallucination({1: "a puppy and a kitten, but no bird"}, {1: ["two dogs"]})
        >>> scores
        {'CHAIR_i': 50.0, 'CHAIR_s': 100.0, 'Recall_o': 100.0}
        >>> scores.per_item()[0]["hallucinated"]
        ['cat']
    """
    said = read_caption_predictions(predictions)
    true = read_caption_references(references, said)
    names = name_of(predictions, "predictions"), name_of(references, "references")
    match_ids(said, true, names, "they are left out")
    ids = sorted(said.keys() & true.keys())
    list_name = "the list of COCO's objects" if synonyms is None else name_of(synonyms, "synonyms")
    synonyms = COCO_OBJECTS if synonyms is None else synonyms
    lexicon = Lexicon(read_synonyms(synonyms) if isinstance(synonyms, str | os.PathLike) else synonyms)
    objects = _read_objects(annotated, ids) if annotated else {}

    rows, hallucinated, find = [], [], cache(lexicon.mentions)
    for key in ids:
        present = {mention.group for text in (*true[key], *objects.get(key, ())) for mention in find(text)}
        mentions = find(said[key])
        false = [mention for mention in mentions if mention.group not in present]
        recalled = present.intersection(mention.group for mention in mentions)
        rows.append([(len(false), len(mentions)), (bool(false), 1), (len(recalled), len(present))])
        hallucinated.append(false)
    parts, wholes = np.array(rows, dtype=float).transpose(2, 0, 1)
    if not wholes[:, 2].any():
        raise InputError(f"{list_name}: no word occurs in {names[1]}; list this data's objects")
    if not wholes[:, 0].any():
        warn(f"{names[0]}: no listed object is named, so CHAIR is 0 only because it has nothing to check")
    else:
        _check_coverage([listed for key in ids for listed in lexicon.listed_nouns(said[key])], names[0], list_name)

    def columns() -> ItemColumns:
        return {
            **percentages(dict(zip(_METRICS, ratio(parts, wholes).T, strict=True))),
            "hallucinated": [[lexicon.labels[mention.group] for mention in false] for false in hallucinated],
            "hallucinated_words": [[mention.words for mention in false] for false in hallucinated],
        }

    return Scores(
        ids, lambda weights: dict(zip(_METRICS, ratio(weights @ parts, weights @ wholes), strict=True)), columns
    )


def _check_coverage(listed: Sequence[bool], predictions: str, synonyms: str) -> None:
    if (unlisted := listed.count(False)) > len(listed) / 2:
        warn(
            f"{predictions}: {unlisted / len(listed):.0%} of its noun phrases name nothing in {synonyms}, so CHAIR "
            "checks little and may be too low; give a synonym file that lists this data's objects"
        )


class _Category(BaseModel):
    id: int
    name: str


class _Instance(BaseModel):
    image_id: Any
    category_id: int


def _read_objects(source: JsonSource, ids: Sequence[str]) -> dict[str, list[str]]:
    document = load(source, "annotated objects", _OBJECTS)
    is_coco = isinstance(document.value, Mapping) and {"annotations", "categories"} <= document.value.keys()
    objects = _coco_objects(document) if is_coco else document.table(document.value, list[str])
    if not objects.keys() & ids:
        raise document.refuse("shares no id with the predictions")
    return objects


def _coco_objects(document: Document) -> dict[str, list[str]]:
    categories = document.check(list[_Category], document.value["categories"], "categories")
    labels = {category.id: category.name for category in categories}
    objects: dict[str, list[str]] = {}
    for row, instance in enumerate(document.check(list[_Instance], document.value["annotations"], "annotations")):
        if instance.category_id not in labels:
            raise document.refuse(f"the category {instance.category_id} is not listed", "annotations", row)
        objects.setdefault(document.id(instance.image_id, "annotations", row), []).append(labels[instance.category_id])
    return objects
