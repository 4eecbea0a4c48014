"""Fit the checker's small models, and write them beside the bundled grounder.

    python -m tools.checker DATA [instances] [rivals] [support] [appearance] [--cache DIR] [--precision int8]

DATA holds `flickr7k`, `msrvtt4k` and `statements`. Only their training splits are read. The last photos of flickr7k
are taken, since the bundled grounder learnt from the first 4,000.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.foils import make_foils, read_synonyms
from graph_builders.files import write_json
from rgl.core.devices import seeded
from rgl.core.weights import write_tensors
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.flickr30k_entities import read_flickr
from rgl.data.datasets.msr_vtt import read_msr_vtt
from rgl.data.extractor import Networks
from rgl.inference.checker import Checker
from rgl.inference.paragraph.appearance import FITTED as APPEARANCE
from rgl.inference.sentence_match import FITTED
from rgl.models.grounder.answers import SCORERS
from rgl.training.grounder.photos import parse_photos
from tools.checker.appearance import fit_same, fit_woman
from tools.checker.scorers import fit_instances, fit_rivals
from tools.checker.support import fit_support

PHOTOS, CLIPS, PHOTOS_WITH_FOILS = 570, 150, 120
PARTS = ("instances", "rivals", "support", "appearance")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--precision")
    options = parser.parse_args()
    checker, flickr = Checker(Networks(cache=options.cache, precision=options.precision)), options.data / "flickr7k"
    train = read_flickr(flickr, Selection(("train",)), classes=("object",)).videos
    rows, videos = json.loads((options.data / "statements" / "flickr_train.json").read_bytes()), train[-PHOTOS:]
    scorers = checker.grounder.answerer.scorers
    photos = parse_photos(videos) if {"instances", "rivals", "appearance"} & {*options.parts} else []
    with seeded(0):
        if "instances" in options.parts:
            stated = {row["file"] for row in rows}  # They are encoded anyway, and counting does not use the grounder.
            others = parse_photos([video for video in train[:-PHOTOS] if video.path.name in stated])
            scorers.instances = fit_instances(checker, [*photos, *others])
        if "rivals" in options.parts:
            clips = read_msr_vtt(options.data / "msrvtt4k", Selection(("train",), CLIPS), classes=("object",)).videos
            scorers.rivals = fit_rivals(checker, [*photos, *parse_photos(clips)])
    write_tensors(SCORERS, scorers.state_dict())
    if "support" in options.parts:
        foils = list(make_foils(videos[-PHOTOS_WITH_FOILS:], read_synonyms(flickr)))
        weights = fit_support(checker, rows[::5], foils, flickr / "flickr30k-images")
        write_json(FITTED, {"weights": np.round(weights, 3).tolist()}, indent=None)
    if "appearance" in options.parts:
        fitted = fit_same(checker.grounder, options.data / "msrvtt4k" / "videos") | fit_woman(checker.grounder, photos)
        rounded = {name: weights.astype(float).round(3).tolist() for name, weights in fitted.items()}
        write_json(APPEARANCE, {"detector": checker.grounder.trained.settings.model, **rounded}, indent=None)


if __name__ == "__main__":
    main()
