"""The three protocols for sentences: COCO captions, ActivityNet's dense captions, and paragraphs."""

import re
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from graph_builders.language import split_sentences
from rgl.metrics.inputs import JsonSource, check_words, each, match_ids, name_of
from rgl.metrics.measures import Extras, Measure, graph_measures, word_measures
from rgl.metrics.ngrams import ngrams
from rgl.metrics.scores import Scores, percentages, ratio, warn
from rgl.metrics.segments import THRESHOLDS, pair_segments
from rgl.metrics.text_inputs import (
    read_caption_predictions,
    read_caption_references,
    read_events,
    read_paragraphs,
)
from rgl.metrics.tokenizer import tokenize


def score_captions(
    predictions: JsonSource,
    references: JsonSource,
    *,
    coco: bool = False,
    graph: bool = False,
    java_meteor: bool = False,
    device: str | None = None,
) -> Scores:
    """Score captions by the COCO protocol, on the ids that have a prediction.

    Args:
        predictions: `{id: sentence}`, COCO's `[{"image_id", "caption"}]`, or a caption file in any known layout.
        references: `{id: [sentences]}`, COCO's annotation, a caption file in any known layout, or a list of files.
        coco: Add METEOR, which needs the `coco` extra, and SPICE, which also needs Java and is left out without it.
        graph: Add GraphF and SoftGraphF, which compare scene graphs. They load the parser and a small text model.
        java_meteor: Compute METEOR with the official Java program instead of in Python.
        device: Where the text model of SoftGraphF runs, such as "cpu"; by default on the accelerator, if there is one.

    Returns:
        BLEU-1 to BLEU-4, ROUGE-L and CIDEr (which is CIDEr-D), and the scores that were asked for, all ×100.

    Example:
        >>> from rgl.metrics import score_captions
        >>> scores = score_captions({1: "A dog runs.", 2: "A cat."}, {1: ["a dog runs"], 2: ["a bird"]})
        >>> round(scores["BLEU-1"], 2)
        80.0
    """
    extras = Extras(coco, java_meteor, graph, device)
    said = read_caption_predictions(predictions)
    true = read_caption_references(references, said)
    names = name_of(predictions, "predictions"), name_of(references, "references")
    match_ids(said, true, names, "they are left out")
    ids = sorted(said.keys() & true.keys())
    written = [(said[key], *true[key]) for key in ids]
    items = [tuple(map(_ptb, item)) for item in written]
    check_words((item[0] for item in items), names[0])
    measures = word_measures(items, np.zeros(len(items), dtype=int), extras) + graph_measures(written, items, extras)
    return _corpus_scores(ids, measures)


def score_dense(
    predictions: JsonSource,
    references: JsonSource,
    *,
    coco: bool = False,
    graph: bool = False,
    java_meteor: bool = False,
    device: str | None = None,
    allow_overlap: bool = False,
) -> Scores:
    """Score timed captions by the protocol of ActivityNet Captions: each video alone, at four temporal IoUs.

    Args:
        predictions: `{"results": {video: [{"sentence", "timestamp"}]}}`, or a file of it.
        references: `{video: {"timestamps", "sentences"}}`, a file of it, or a list of either.
        coco: As for `score_captions`.
        graph: As for `score_captions`.
        java_meteor: As for `score_captions`.
        device: As for `score_captions`.
        allow_overlap: Score the segments even where so many overlap that it takes very long, instead of refusing them.

    Returns:
        The scores of `score_captions`, as means over the videos and the four IoUs.

    Example:
        >>> from rgl.metrics import score_dense
        >>> said = [{"sentence": "A dog runs.", "timestamp": [0, 6]}, {"sentence": "It sits.", "timestamp": [10, 20]}]
        >>> true = {"sentences": ["A dog runs.", "It sits."], "timestamps": [[0, 10], [10, 20]]}
        >>> round(score_dense({"results": {"v": said}}, {"v": true})["ROUGE-L"], 2)  # An IoU of 0.6 passes twice.
        75.0
    """
    extras = Extras(coco, java_meteor, graph, device)
    said = {video: events for video, events in read_events(predictions, "predictions").items() if events}
    true = each(references, partial(read_events, predicted=said))
    names = name_of(predictions, "predictions"), name_of(references, "references")
    ids = sorted(set().union(*true))
    match_ids(said, ids, names, "they score 0")
    written, corpora = pair_segments(said, true, ids, names, allow_overlap=allow_overlap)
    clean = cache(lambda sentence: _ptb(re.sub(r"[^\x00-\x7f]", " ", sentence)))
    items = [tuple(map(clean, item)) for item in written]
    check_words((clean(event.sentence) for video in ids for event in said.get(video, [])), names[0])
    if (np.bincount(corpora) <= 1).all():
        warn("CIDEr is 0: the dense protocol weighs words within each video, and no video has two items to weigh by")

    by_video: dict[str, np.ndarray] = {}
    for rows, finish in word_measures(items, corpora, extras) + graph_measures(written, items, extras):
        sums = np.zeros((len(ids) * len(THRESHOLDS), rows.shape[1]))
        np.add.at(sums, corpora, rows)
        by_video |= {name: values.reshape(len(ids), -1).mean(axis=1) for name, values in finish(sums).items()}
    return Scores(
        ids,
        lambda weights: {name: weights @ values / weights.sum() for name, values in by_video.items()},
        lambda: percentages(by_video),
    )


def score_paragraphs(
    predictions: JsonSource, references: JsonSource, *, coco: bool = False, java_meteor: bool = False
) -> Scores:
    """Score each video's sentences as one paragraph.

    Args:
        predictions: Dense predictions or `{video: text}`, or a file of either.
        references: `{video: text}` or dense references, a file of either, or a list of them.
        coco: Add METEOR, which needs the `coco` extra.
        java_meteor: As for `score_captions`.

    Returns:
        BLEU-1 to BLEU-4, ROUGE-L, CIDEr, and RE@4, the share of a paragraph's 4-grams that are repeats, all ×100.

    Example:
        >>> from rgl.metrics import score_paragraphs
        >>> said = {"v": "A dog runs home. A dog runs home.", "w": "The cat sits down."}
        >>> score_paragraphs(said, {"v": "A dog runs home. It barks.", "w": "The cat sits down."})["RE@4"]
        25.0
    """
    extras = Extras(coco, java_meteor)
    said = read_paragraphs(predictions, "predictions")
    true = each(references, partial(read_paragraphs, predicted=said))
    names = name_of(predictions, "predictions"), name_of(references, "references")
    ids = sorted(set().union(*true))
    match_ids(said, ids, names, "they score as empty paragraphs")
    items = [
        (_letters(said.get(video, [])), *(_letters(part[video]) for part in true if video in part)) for video in ids
    ]
    check_words((item[0] for video, item in zip(ids, items, strict=True) if video in said), names[0])
    # Missing videos are left out of RE@4: there, 0 would be a reward.
    repeats = np.array([(_repetition(said[video]), 1) if video in said else (0, 0) for video in ids], dtype=float)
    repetition: Measure = (repeats, lambda sums: {"RE@4": ratio(sums[..., 0], sums[..., 1])})
    return _corpus_scores(ids, [*word_measures(items, np.zeros(len(items), dtype=int), extras), repetition])


def _ptb(sentence: str) -> str:
    return " ".join(tokenize(sentence))


def _letters(sentences: Sequence[str]) -> str:
    return " ".join(re.findall("[a-zA-Z]+", " ".join(sentences))).lower()


def _repetition(sentences: Sequence[str]) -> float:
    if len(sentences) == 1:  # a paragraph given as one text
        sentences = split_sentences(sentences[0])
    grams = [gram for sentence in sentences for gram in ngrams(re.findall(r"[\w'’-]+", sentence.lower()), 4)]
    return 1 - len(set(grams)) / len(grams) if grams else 0.0


def _corpus_scores(ids: Sequence[str], measures: Sequence[Measure]) -> Scores:
    if len(ids) == 1:
        warn("CIDEr is 0: it weighs words by how few items' references have them, so it needs more than one item")
    return Scores(
        ids,
        lambda weights: {name: value for rows, finish in measures for name, value in finish(weights @ rows).items()},
        lambda: percentages({name: values for rows, finish in measures for name, values in finish(rows).items()}),
    )
