"""The sentence metrics in one form: statistics of each item that add up over a corpus."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from rgl.core.errors import InputError
from rgl.metrics import java
from rgl.metrics.coco_extra import coco_missing
from rgl.metrics.graph_score import graph_scores
from rgl.metrics.meteor.score import meteor, meteor_statistics
from rgl.metrics.ngrams import bleu, ngram_statistics
from rgl.metrics.rouge import rouge_l
from rgl.metrics.scores import ratio

_ITEMS_AT_ONCE = 20_000

# A candidate, and then its references.
Item = tuple[str, ...]
# A row of statistics for each item, and the function from a row, or a corpus's summed rows, to its scores.
Measure = tuple[np.ndarray, Callable[[np.ndarray], Mapping[str, np.ndarray]]]


@dataclass(frozen=True)
class Extras:
    """The optional metrics that a caller asked for. The fields are the arguments of `score_captions`."""

    coco: bool = False
    java_meteor: bool = False
    graph: bool = False
    device: str | None = None

    def __post_init__(self) -> None:
        """Refuse what cannot work before any file is read."""
        if self.java_meteor and not self.coco:
            raise InputError("java_meteor chooses how METEOR is computed, and METEOR needs coco=True; add that")
        if self.coco and (problem := coco_missing()):
            raise InputError(problem)
        if self.java_meteor and (problem := java.java_missing()):
            raise InputError(f"METEOR's Java program {problem}")
        if self.graph:
            from graph_builders.devices import choose_device  # It imports torch.

            choose_device(self.device)


def word_measures(items: Sequence[Item], corpora: np.ndarray, extras: Extras) -> list[Measure]:
    """BLEU, METEOR, ROUGE-L and CIDEr of tokenized items. `corpora` numbers each item's corpus, and is sorted."""
    # A few whole corpora at a time, so that a thousand segments a video do not fill the memory.
    edges = [*np.unique(np.searchsorted(corpora, corpora[::_ITEMS_AT_ONCE])), len(items)]
    parts = [
        ngram_statistics([[text.split() for text in item] for item in items[start:end]], corpora[start:end])
        for start, end in pairwise(edges)
    ]
    counts, cider = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    measures: list[Measure] = [(counts, bleu)]
    if extras.coco:
        measures.append(((java.meteor_statistics if extras.java_meteor else meteor_statistics)(items), meteor))
    # The dense protocol repeats most items at each of its thresholds.
    return [*measures, _mean("ROUGE-L", list(map(cache(_rouge_l), items))), _mean("CIDEr", cider)]


def graph_measures(written: Sequence[Item], tokenized: Sequence[Item], extras: Extras) -> list[Measure]:
    """SPICE, GraphF and SoftGraphF, where they were asked for and can be computed."""
    measures = []
    if extras.coco and (spice := java.spice(tokenized)) is not None:
        measures.append(_mean("SPICE", spice))
    if extras.graph:
        measures += [_mean(name, values) for name, values in graph_scores(written, extras.device).items()]
    return measures


def _rouge_l(item: Item) -> float:
    # "1 1/2" is one token with a no-break space, which only the official ROUGE-L leaves whole.
    return rouge_l(item[0].split(" "), [text.split(" ") for text in item[1:]]) if item[0] else 0.0


def _mean(name: str, values: Sequence[float] | np.ndarray) -> Measure:
    return np.column_stack([values, np.ones(len(values))]), lambda sums: {name: ratio(sums[..., 0], sums[..., 1])}
