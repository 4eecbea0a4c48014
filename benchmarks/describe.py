"""A model from pixels: its CIDEr on a split of photos or clips, or its time on videos beside the detector's own.

    python benchmarks/describe.py photos|clips STORE [--split test] [--cache DIR] [--model RUN] [--sentences]
    python benchmarks/describe.py videos FILE... [--model RUN]

For photos and clips, the store gives only the files' paths and the references. A clip is one segment. `--cache` is
that of `rgl prepare`: it spares the networks' pass, whose output it holds, and changes no result.
"""

import argparse
import time
from pathlib import Path

import rgl
from graph_builders.frames import Detector, load_detector
from rgl.core.progress import track
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run
from rgl.data import Store
from rgl.evaluation.references import captions
from rgl.inference import Describer
from rgl.media import frames_at, probe, sample_times
from rgl.metrics import intervals, score_captions


def load(run: str, cache: Path | None = None) -> tuple[Describer, Detector]:
    """A run's model, and a second copy of its detector, which shares no remembered frames with the model's."""
    recipe = Recipe.load(open_run(run))
    own, other = (load_detector(recipe.detector, recipe.classes, cache=cache) for _ in range(2))
    return rgl.load(run, detector=own, cache=cache), other


def score(model: Describer, store: Store, split: str, sentences: bool) -> None:
    videos = store.videos(split)
    written = {}
    for video in track(videos, "Describing", len(videos)):
        (written[video.id],) = model.describe_file(
            video.path, [(0, video.duration)] if video.duration else None
        ).segments
    scores = score_captions({name: segment.sentence for name, segment in written.items()}, captions(videos))
    boxed = 100 * sum(bool(segment.groundings) for segment in written.values()) / len(written)
    for name, segment in written.items() if sentences else ():
        print(f"{name}: {segment.sentence} [{', '.join(own.word for own in segment.groundings)}]")
    low, high = intervals(scores)["CIDEr"]
    print(f"BLEU-4 {scores['BLEU-4']:.2f}  CIDEr {scores['CIDEr']:.2f} ±{(high - low) / 2:.1f}", end="  ")
    print(f"sentences with a box {boxed:.1f}%  different sentences {len({s.sentence for s in written.values()})}")


def videos(model: Describer, detector: Detector, files: list[Path]) -> None:
    model.describe_file(files[0], [(0, 0.01)])  # A warm-up.
    for file in files:
        duration = probe(file).duration
        images = list(frames_at(file, sample_times(0, duration)))
        began = time.perf_counter()
        detector.detect(images)
        detected = time.perf_counter()
        sentence = model.describe_file(file, [(0, duration)]).paragraph
        alone, whole = detected - began, time.perf_counter() - detected
        print(f"{file.name}: detector {alone:.2f} s, describe {whole:.2f} s, {whole / alone:.2f}×: {sentence}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["photos", "clips", "videos"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--sentences", action="store_true", help="print each, with its boxed words")
    parser.add_argument("--split", default="test")
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    if options.kind != "videos":
        score(load(options.model, options.cache)[0], Store(options.paths[0]), options.split, options.sentences)
    else:
        videos(*load(options.model), options.paths)


if __name__ == "__main__":
    main()
