"""Fitting how a caption's support weighs its claims against SigLIP's match of its sentences."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from rgl.core.progress import track
from rgl.inference.checker import Checker
from rgl.media import open_media

Row = dict[str, Any]
_SIDES = ("true", "false")


def fit_support(checker: Checker, statements: Sequence[Row], foils: Sequence[Row], photos: Path) -> list[float]:
    """The weights of the matcher's cues, and the bias.

    The weights must tell the true sentences that people wrote from their false ones, and each caption from its own
    foil. Their scale and the bias then make the support a probability, with true and false captions equally common.
    """
    made = ({"file": foil["file"], "caption": foil[side], "true": side == "true"} for foil in foils for side in _SIDES)
    rows = [*statements, *made]
    by_file, checked = defaultdict(list), {}
    for row in rows:
        by_file[row["file"]].append(row["caption"])
    for name, texts in track(by_file.items(), "Checking captions", len(by_file)):
        watched = checker.watch(open_media(photos / name))
        for text in texts:
            if (done := checker.check(watched, text)).support is not None:
                checked[name, text] = checker.matcher.cues(done.claims, watched.pictures, text)
    kept = [row for row in rows if (row["file"], row["caption"]) in checked]
    cues, truths = np.array([checked[row["file"], row["caption"]] for row in kept]), [row["true"] for row in kept]
    pairs = ([checked.get((foil["file"], foil[side])) for side in _SIDES] for foil in foils)
    gaps, spread = np.array([np.subtract(*pair) for pair in pairs if all(pair)]), cues.std(0)
    both = np.concatenate([gaps, -gaps, cues - cues.mean(0)]) / spread
    wanted = [*[True] * len(gaps), *[False] * len(gaps), *truths]
    ratio = LogisticRegression(fit_intercept=False).fit(both, wanted).coef_[0] / spread
    line = LogisticRegression(C=100, class_weight="balanced").fit((cues @ ratio)[:, None], truths)
    return [*line.coef_[0] * ratio, *line.intercept_]
