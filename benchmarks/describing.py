"""A model from pixels: its CIDEr on a split of Flickr photos, or its time on videos beside the detector's own.

    python benchmarks/describing.py photos STORE [--split test] [--cache DIR] [--model RUN]
    python benchmarks/describing.py videos FILE... [--model RUN]

For photos, the store gives only the files' paths and the references. `--cache` is that of `rgl prepare`: it spares the
vision transformer's pass, whose output it holds, and changes no result.
"""

import argparse
import time
from pathlib import Path

import rgl
from graph_builders.frames import load_detector
from rgl.core.progress import track
from rgl.data import Store
from rgl.data.media import frames_at, probe, sample_times
from rgl.evaluation.references import captions
from rgl.inference import Describer
from rgl.metrics import score_captions


def photos(model: Describer, store: Store, split: str, cache: Path | None) -> None:
    model._detector = load_detector(model._settings, model._recipe.classes, cache=cache)
    videos = store.videos(split)
    written = {video.id: model.describe_file(video.path).paragraph for video in track(videos, "Photos", len(videos))}
    scores = score_captions(written, captions(videos))
    print(f"BLEU-4 {scores['BLEU-4']:.2f}  CIDEr {scores['CIDEr']:.2f}")


def videos(model: Describer, files: list[Path]) -> None:
    model.describe_file(files[0], [(0, 0.01)])  # Loads the detector.
    for file in files:
        duration = probe(file).duration
        images = list(frames_at(file, sample_times(0, duration)))
        began = time.perf_counter()
        model._detector.detect(images)
        detected = time.perf_counter()
        sentence = model.describe_file(file, [(0, duration)]).paragraph
        alone, whole = detected - began, time.perf_counter() - detected
        print(f"{file.name}: detector {alone:.2f} s, describe {whole:.2f} s, {whole / alone:.2f}×: {sentence}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["photos", "videos"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--split", default="test")
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    if options.kind == "photos":
        photos(rgl.load(options.model), Store(options.paths[0]), options.split, options.cache)
    else:
        videos(rgl.load(options.model), options.paths)


if __name__ == "__main__":
    main()
