"""Fit how `rgl check` weighs a caption's claims against SigLIP's match, and write it beside the bundled grounder.

    python tools/sentence_match.py FOILS.json PHOTOS [--cache DIR]

FOILS.json is from `benchmarks/foils.py`. The ratio of the two weights is the one that best tells each caption both from
its own foil and from the foils of other photos. Their scale and the bias then make the support a probability,
with true and false captions equally common.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from graph_builders.files import write_json
from rgl.core.files import read_json
from rgl.core.progress import track
from rgl.data.extractor import Networks
from rgl.inference.checker import Checker
from rgl.inference.grounding.grounder import shot_for
from rgl.inference.sentence_match import FITTED
from rgl.media import open_media


def fit_weights(evidence: np.ndarray) -> list[float]:
    """`evidence` [captions, 2] has the log support and the match of each true caption, and then of its foil."""
    truths, spread = np.resize([True, False], len(evidence)), evidence.std(0)
    gaps = evidence - evidence.reshape(-1, 2, 2)[:, ::-1].reshape(-1, 2)
    both = np.concatenate([gaps, evidence - evidence.mean(0)]) / spread
    ratio = LogisticRegression(C=100, fit_intercept=False).fit(both, np.tile(truths, 2)).coef_[0] / spread
    line = LogisticRegression(C=100).fit((evidence @ ratio)[:, None], truths)
    return [*line.coef_[0] * ratio, *line.intercept_]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("foils", "photos", "--cache"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    rows, checker = read_json(options.foils), Checker(Networks(cache=options.cache))
    media = {row["file"]: open_media(options.photos / row["file"]) for row in rows}
    matcher = checker.matcher
    pictures = {name: matcher.encode(shot_for(checker.grounder, file).images) for name, file in media.items()}
    matcher.usual, evidence = np.mean(list(pictures.values()), axis=0), []
    for name, picture in track(pictures.items(), "Checking captions", len(pictures)):
        seen = checker.watch(media[name], quick=True)
        texts = (row[side] for row in rows if row["file"] == name for side in ("true", "false"))
        evidence += [(np.log(checker.check(seen, text).support), matcher.match(picture, text)) for text in texts]
    weights = np.round(fit_weights(np.array(evidence)), 3).tolist()
    write_json(FITTED, {"weights": weights, "usual": matcher.usual.astype(float).round(5).tolist()}, indent=None)
    print("Weights:", weights)


if __name__ == "__main__":
    main()
