"""Scores that remember their items, so that they can be resampled without scoring again."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from typing import Any

import numpy as np

from rgl.core.errors import InputError

# From how often each item is drawn, to each metric as a fraction.
Weighted = Callable[[np.ndarray], Mapping[str, Any]]
# Each item's own results, by name, in the order of the ids.
ItemColumns = Mapping[str, Sequence[Any]]

_FEW_ITEMS = 30


class ScoreWarning(UserWarning):
    """The scores are right by the protocol, but probably not what the caller meant to measure.

    Example:
        >>> import warnings
        >>> from rgl.metrics import ScoreWarning, score_captions
        >>> with warnings.catch_warnings(action="error", category=ScoreWarning):
        ...     score_captions({1: "a dog", 2: "a cat"}, {1: ["a dog"], 2: ["a cat"], 3: ["a bird"]})
        Traceback (most recent call last):
        rgl.metrics.scores.ScoreWarning: the predictions: no prediction for 1 of the 3 ids ...
    """


def warn(message: str) -> None:
    """Warn at the line that called into this package."""
    ours = takewhile(lambda step: step[0].f_globals.get("__package__") == __package__, walk_stack(currentframe()))
    warnings.warn(message, ScoreWarning, stacklevel=len(list(ours)) + 1)


def ratio(part: Any, whole: Any) -> np.ndarray:
    """`part / whole`, and 0 where `whole` is 0."""
    whole = np.asarray(whole, dtype=float)
    return np.where(whole == 0, 0.0, part / np.where(whole == 0, 1.0, whole))


def f1(precision: Any, recall: Any) -> np.ndarray:
    return ratio(2 * precision * recall, precision + recall)


def percentages(fractions: Mapping[str, np.ndarray]) -> ItemColumns:
    """Each metric's values ×100, as plain floats."""
    return {name: (100 * values).tolist() for name, values in fractions.items()}


class Scores(dict[str, float]):
    """A flat dict of scores, ×100, as the `score_` functions return it.

    It remembers its items, so `intervals` and `compare` can resample it. It pickles as a plain dict.

    Args:
        ids: The ids of the items (photos or videos), sorted.
        weighted: A function from how often each item is counted [items], to each metric as a fraction.
        columns: A function that gives, for each name, every item's own result. `per_item` needs it.

    Example:
        >>> from rgl.metrics import Scores
        >>> Scores(["a", "b"], lambda weights: {"accuracy": weights @ [1, 0] / weights.sum()})
        {'accuracy': 50.0}
    """

    def __init__(
        self, ids: Sequence[str], weighted: Weighted, columns: Callable[[], ItemColumns] | None = None
    ) -> None:
        self._ids, self._weighted, self._columns = tuple(ids), weighted, columns
        super().__init__({name: 100 * float(value) for name, value in weighted(np.ones(len(ids))).items()})

    def per_item(self) -> list[dict[str, Any]]:
        """List the scores of each photo or video. Grounding scores and averages of runs have none.

        Returns:
            A dict for each item, in the order of the sorted ids: its `id` as text, and its scores ×100. With CHAIR it
            also has `hallucinated`, the objects that were counted against it, and `hallucinated_words`, as written.

        Example:
            >>> from rgl.metrics import score_captions
            >>> scores = score_captions({1: "a dog runs", 2: "the cat"}, {1: ["a dog runs"], 2: ["a bird"]})
            >>> [(item["id"], round(item["ROUGE-L"])) for item in scores.per_item()]
            [('1', 100), ('2', 0)]
        """
        if self._columns is None:
            raise InputError("these scores are not kept by item; only one system's sentence scores and CHAIR are")
        columns = {"id": self._ids, **self._columns()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def joined(first: Scores, second: Scores) -> Scores:
    """The metrics of both, which were taken on the same items."""
    _check_paired(first, second)
    ours, theirs = first._columns, second._columns
    return Scores(
        first._ids,
        lambda weights: {**first._weighted(weights), **second._weighted(weights)},
        (lambda: {**ours(), **theirs()}) if ours and theirs else None,
    )


def average(runs: Sequence[Scores]) -> Scores:
    """Average the scores of several runs on the same references, such as one system's seeds.

    Args:
        runs: What a `score_` function returned for each run.

    Returns:
        The mean of each score. `intervals` and `compare` can resample it.

    Example:
        >>> from rgl.metrics import average, score_captions
        >>> true = {1: ["dog"], 2: ["cat"]}
        >>> runs = [score_captions({1: "dog", 2: said}, true) for said in ("cat", "bird")]
        >>> round(average(runs)["ROUGE-L"])
        75
    """
    _check_resamplable(runs)
    if not runs or any(run.keys() != runs[0].keys() for run in runs):
        raise InputError("there are no scores of one kind to average; give one run's or more, all by one protocol")
    for run in runs[1:]:
        _check_paired(runs[0], run)

    def weighted(weights: np.ndarray) -> dict[str, Any]:
        each = [run._weighted(weights) for run in runs]
        return {name: np.mean([values[name] for values in each]) for name in runs[0]}

    return Scores(runs[0]._ids, weighted)


@dataclass(frozen=True)
class Comparison:
    """One metric of two systems, as `compare` returns it.

    Attributes:
        first: The first system's score.
        second: The second system's score.
        difference: `second` − `first`.
        low: The lower end of the difference's interval.
        high: The upper end of the difference's interval.
        p: The two-sided p-value of the difference.

    Example:
        >>> from rgl.metrics import Comparison
        >>> gain = Comparison(first=50.0, second=53.0, difference=3.0, low=1.3, high=4.7, p=0.002)
        >>> gain.low > 0  # The second system is better.
        True
    """

    first: float
    second: float
    difference: float
    low: float
    high: float
    p: float


def intervals(
    scores: Scores, *, resamples: int = 1000, level: float = 0.95, seed: int = 0
) -> dict[str, tuple[float, float]]:
    """Estimate each score's confidence interval by the bootstrap. Whole photos or videos are drawn, with replacement.

    Args:
        scores: What a `score_` function or `average` returned.
        resamples: How many times the items are drawn.
        level: The share of the draws that an interval covers.
        seed: The seed of the draws.

    Returns:
        The (low, high) of each score.

    Example:
        >>> from rgl.metrics import intervals, score_captions
        >>> true = {key: ["dog"] for key in range(100)}
        >>> low, high = intervals(score_captions({key: "dog" if key < 50 else "cat" for key in true}, true))["ROUGE-L"]
        >>> 35 < low < 50 < high < 65
        True
    """
    _check_resampling([scores], resamples, level)
    return {name: _bounds(values, level) for name, values in _resample(scores, resamples, seed).items()}


def compare(
    first: Scores, second: Scores, *, resamples: int = 1000, level: float = 0.95, seed: int = 0
) -> dict[str, Comparison]:
    """Test whether two systems differ, by a paired bootstrap: each draw of items is used for both.

    Args:
        first: The baseline's scores, from a `score_` function or `average`.
        second: The other system's scores, on the same references and ids.
        resamples: How many times the items are drawn.
        level: The share of the draws that an interval covers.
        seed: The seed of the draws.

    Returns:
        A `Comparison` for each metric that both systems have.

    Example:
        >>> from rgl.metrics import compare, score_captions
        >>> true = {key: ["dog"] for key in range(100)}
        >>> systems = [score_captions({key: "dog" if key < n else "cat" for key in true}, true) for n in (50, 60)]
        >>> gain = compare(*systems)["ROUGE-L"]
        >>> round(gain.difference), gain.p < 0.05
        (10, True)
    """
    _check_resampling([first, second], resamples, level)
    _check_paired(first, second)
    before, after = _resample(first, resamples, seed), _resample(second, resamples, seed)
    result = {}
    for name in (name for name in before if name in after):
        gains = after[name] - before[name]
        rarer_side = min(int((gains <= 0).sum()), int((gains >= 0).sum()))
        p = min(1.0, 2 * (rarer_side + 1) / (resamples + 1))
        result[name] = Comparison(first[name], second[name], second[name] - first[name], *_bounds(gains, level), p)
    if not result:
        raise InputError("the two systems share no metric; score both by one protocol, in one eval_mode")
    return result


def _check_paired(first: Scores, second: Scores) -> None:
    if odd := sorted(set(first._ids) ^ set(second._ids)):
        raise InputError(f"only one of the two systems is scored on {len(odd)} ids, such as {odd[0]!r}; give both all")


def _check_resamplable(systems: Sequence[Scores]) -> None:
    if not all(isinstance(scores, Scores) for scores in systems):
        raise InputError("a plain dict cannot be resampled; give what a score_ function returned, as it is")


def _check_resampling(systems: Sequence[Scores], resamples: int, level: float) -> None:
    _check_resamplable(systems)
    if resamples < 2 or not 0 < level < 1:
        raise InputError(f"{resamples} resamples at level {level}: give 2 or more, and a level between 0 and 1")
    items = min(len(scores._ids) for scores in systems)
    if items < 2:
        raise InputError("a single photo or video cannot be resampled; score more of them")
    if items < _FEW_ITEMS:
        warn(f"a bootstrap of only {items} photos or videos gives intervals too narrow, and p too small, to rely on")


def _draws(items: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    for _ in range(resamples):
        yield np.bincount(random.integers(items, size=items), minlength=items).astype(float)


def _resample(scores: Scores, resamples: int, seed: int) -> dict[str, np.ndarray]:
    """Every protocol sorts its ids, so that one seed draws the same items for two systems."""
    draws = [scores._weighted(weights) for weights in _draws(len(scores._ids), resamples, seed)]
    values = {name: 100 * np.array([draw[name] for draw in draws], dtype=float) for name in draws[0]}
    # A draw loses rare classes, which shifts a mean over classes. Keep the draws' spread, and centre it on the score.
    return {name: np.maximum(drawn - drawn.mean() + scores[name], 0) for name, drawn in values.items()}


def _bounds(values: np.ndarray, level: float) -> tuple[float, float]:
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
