"""The three protocols for sentences: COCO captions, ActivityNet's dense captions, and paragraphs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from rgl.core.errors import InputError
from rgl.metrics import java
from rgl.metrics.graph_score import graph_f_scores
from rgl.metrics.inputs import Source, check_words, each, match_ids, name_of
from rgl.metrics.ngrams import bleu, ngram_statistics, ngrams
from rgl.metrics.rouge import rouge_l
from rgl.metrics.scores import Scores, ratio, warn
from rgl.metrics.text_inputs import (
    Event,
    Timeline,
    read_caption_predictions,
    read_caption_references,
    read_events,
    read_paragraphs,
    read_timelines,
)
from rgl.metrics.tokenizer import tokenize

_THRESHOLDS = (0.3, 0.5, 0.7, 0.9)
_MOST_EVENTS = 1000  # of a video, as in the official script
_NONSENSE = "qzxjvkwqzxjvk"
_ITEMS_AT_ONCE = 20_000

# A candidate, and then its references.
Item = tuple[str, ...]
# A row of statistics for each item, and the function from a corpus's summed rows to its scores.
Measure = tuple[np.ndarray, Callable[[np.ndarray], Mapping[str, np.ndarray]]]


def score_captions(predictions: Source, references: Source, *, coco: bool = False, graph: bool = False) -> Scores:
    """BLEU-1 to 4, ROUGE-L and CIDEr (CIDEr-D) by the COCO protocol, on the ids that have a prediction.

    Args:
        predictions: `{id: sentence}` or COCO's `[{"image_id", "caption"}]`, or a JSON file of either.
        references: `{id: [sentences]}` or COCO's annotation, a JSON file of either, or a list of files.
        coco: Add METEOR and SPICE, which need the `coco` extra and Java.
        graph: Add GraphF, the F-score of the sentences' scene graphs. It loads the parser.

    >>> scores = score_captions({1: "A dog runs.", 2: "A cat."}, {1: ["a dog runs"], 2: ["a bird"]})
    >>> round(scores["BLEU-1"], 2)
    80.0
    """
    said, true = read_caption_predictions(predictions), read_caption_references(references)
    names = name_of(predictions, "predictions"), name_of(references, "references")
    match_ids(said, true, names, "they are left out")
    ids = sorted(said.keys() & true.keys())
    written = [(said[key], *true[key]) for key in ids]
    items = [tuple(map(_ptb, item)) for item in written]
    check_words((item[0] for item in items), names[0])
    measures = _measure(items, np.zeros(len(items), dtype=int), coco) + _meaning(written, items, coco, graph)
    return _corpus_scores(ids, measures)


def score_dense(predictions: Source, references: Source, *, coco: bool = False, graph: bool = False) -> Scores:
    """The same metrics by ActivityNet Captions' protocol: each video alone, at four temporal IoUs.

    Args:
        predictions: `{"results": {video: [{"sentence", "timestamp"}]}}`, or a JSON file of it.
        references: A list of `{video: {"timestamps", "sentences"}}`, or of JSON files.
        coco: Add METEOR and SPICE.
        graph: Add GraphF.
    """
    said = {video: events for video, events in read_events(predictions).items() if events}
    true = each(references, read_timelines)
    names = name_of(predictions, "predictions"), name_of(references, "references")
    ids = sorted(set().union(*true))
    match_ids(said, ids, names, "they score 0")
    _check_segments(said, true, names)

    written, numbers = [], []
    for place, video in enumerate(ids):
        timelines = [part[video] for part in true if video in part]
        for threshold, item in _pairs(said.get(video, [])[:_MOST_EVENTS], timelines):
            written.append(item)
            numbers.append(place * len(_THRESHOLDS) + threshold)
    if all(item[1] == _NONSENSE for item in written):
        raise InputError(f"{names[0]}: no segment overlaps a reference by 0.3; give timestamps in seconds")
    clean = cache(lambda sentence: _ptb(re.sub(r"[^\x00-\x7f]", " ", sentence)))
    items = [tuple(map(clean, item)) for item in written]
    check_words((clean(event.sentence) for video in ids for event in said.get(video, [])), names[0])
    corpora = np.array(numbers)
    if (np.bincount(corpora) <= 1).all():
        warn("CIDEr is 0: the dense protocol weighs words within each video, and no video has two items to weigh by")

    by_video: dict[str, np.ndarray] = {}
    for rows, finish in _measure(items, corpora, coco) + _meaning(written, items, coco, graph):
        sums = np.zeros((len(ids) * len(_THRESHOLDS), rows.shape[1]))
        np.add.at(sums, corpora, rows)
        by_video |= {name: values.reshape(len(ids), -1).mean(axis=1) for name, values in finish(sums).items()}
    return Scores(ids, lambda weights: {name: weights @ values / weights.sum() for name, values in by_video.items()})


def score_paragraphs(predictions: Source, references: Source, *, coco: bool = False) -> Scores:
    """The same metrics on each video's whole paragraph, and RE@4, the share of its 4-grams that are repeats.

    Args:
        predictions: Dense predictions or `{video: text}`, or a JSON file of either.
        references: A list of `{video: text}` or of dense references, or of JSON files.
        coco: Add METEOR.
    """
    said = read_paragraphs(predictions, "predictions")
    true = each(references, read_paragraphs)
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
    return _corpus_scores(ids, [*_measure(items, np.zeros(len(items), dtype=int), coco), repetition])


def _ptb(sentence: str) -> str:
    return " ".join(tokenize(sentence))


def _letters(sentences: Sequence[str]) -> str:
    return " ".join(re.findall("[a-zA-Z]+", " ".join(sentences))).lower()


def _repetition(sentences: Sequence[str]) -> float:
    if len(sentences) == 1:  # a paragraph given as one text
        sentences = re.split(r"[.!?](?:\s|$)", sentences[0])
    grams = [gram for sentence in sentences for gram in ngrams(re.findall(r"[\w'’-]+", sentence.lower()), 4)]
    return 1 - len(set(grams)) / len(grams) if grams else 0.0


def _check_segments(
    said: Mapping[str, Sequence[Event]], true: Sequence[Mapping[str, Timeline]], names: tuple[str, str]
) -> None:
    if long := sum(len(events) > _MOST_EVENTS for events in said.values()):
        warn(f"{names[0]}: {long} videos have over {_MOST_EVENTS} segments; only their first {_MOST_EVENTS} are scored")
    predicted = [event.timestamp for events in said.values() for event in events]
    annotated = [span for part in true for timeline in part.values() for span in timeline.timestamps]
    for name, spans in zip(names, (predicted, annotated), strict=True):
        if empty := sum(end <= start for start, end in spans):
            warn(f"{name}: {empty} segments do not end after they start; they match nothing, as in the official tool")


def _pairs(events: Sequence[Event], timelines: Sequence[Timeline]) -> Iterator[tuple[int, Item]]:
    """A video's items, with the place of the threshold at which each is scored."""
    sentences = [sentence for timeline in timelines for sentence in timeline.sentences]
    spans = [span for timeline in timelines for span in timeline.timestamps]
    overlaps = [[_temporal_iou(event.timestamp, span) for span in spans] for event in events]
    for place, threshold in enumerate(_THRESHOLDS):
        for event, row in zip(events, overlaps, strict=True):
            matched = [sentence for sentence, iou in zip(sentences, row, strict=True) if iou >= threshold]
            yield from ((place, (event.sentence, sentence)) for sentence in matched or [_NONSENSE])


def _temporal_iou(a: tuple[float, float], b: tuple[float, float]) -> float:
    shared = min(a[1], b[1]) - max(a[0], b[0])
    # The official script's 1e-8 puts an IoU of exactly 0.5 below 0.5.
    return shared / (max(a[1], b[1]) - min(a[0], b[0]) + 1e-8) if shared > 0 else 0.0


def _measure(items: Sequence[Item], corpora: np.ndarray, coco: bool) -> list[Measure]:
    """The word-overlap metrics of tokenized items. `corpora` is sorted."""
    meteor: list[Measure] = [(java.meteor_statistics(items), java.meteor)] if coco else []
    # Whole corpora at a time, so that a thousand segments a video do not fill the memory.
    edges = [*np.unique(np.searchsorted(corpora, corpora[::_ITEMS_AT_ONCE])), len(items)]
    parts = [
        ngram_statistics([[text.split() for text in item] for item in items[start:end]], corpora[start:end])
        for start, end in pairwise(edges)
    ]
    counts, cider = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    # "1 1/2" is one token with a no-break space, which only the official ROUGE-L leaves whole.
    rouge = [rouge_l(item[0].split(" "), [text.split(" ") for text in item[1:]]) if item[0] else 0.0 for item in items]
    return [(counts, bleu), *meteor, _mean("ROUGE-L", rouge), _mean("CIDEr", cider)]


def _meaning(written: Sequence[Item], items: Sequence[Item], coco: bool, graph: bool) -> list[Measure]:
    """The scene graph metrics that were asked for."""
    measures = []
    if coco and (spice := java.spice(items)) is not None:
        measures.append(_mean("SPICE", spice))
    if graph:
        measures.append(_mean("GraphF", graph_f_scores(written)))
    return measures


def _mean(name: str, values: Sequence[float] | np.ndarray) -> Measure:
    return np.column_stack([values, np.ones(len(values))]), lambda sums: {name: ratio(sums[..., 0], sums[..., 1])}


def _corpus_scores(ids: Sequence[str], measures: Sequence[Measure]) -> Scores:
    if len(ids) == 1:
        warn("CIDEr is 0: it weighs words by how few items' references have them, so it needs more than one item")
    return Scores(ids, lambda weights: {k: v for rows, finish in measures for k, v in finish(weights @ rows).items()})
