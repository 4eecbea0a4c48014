"""A model from pixels: its CIDEr on a split of photos or clips, or its time on videos beside the detector's own.

    python benchmarks/describe.py photos|clips DATA [--split val test] [--cache DIR] [--model RUN] [--sentences]
    python benchmarks/describe.py videos FILE... [--model RUN]

DATA is a folder of Flickr30k Entities or of MSR-VTT. A clip is one segment. Each split is scored alone, and their CIDEr
is then pooled, as the mean over all their files. `--cache` keeps the networks' output, and changes no result.
"""

import argparse
import math
import time
from pathlib import Path

import rgl
from graph_builders.frames import Detector, load_detector
from rgl.core.progress import track
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run
from rgl.data.datasets.dataset import Dataset, Selection, by_split
from rgl.data.datasets.flickr30k_entities import read_flickr
from rgl.data.datasets.msr_vtt import read_msr_vtt
from rgl.evaluation.references import captions
from rgl.inference import Describer
from rgl.media import frames_at, probe, sample_times
from rgl.metrics import intervals, score_captions


def load(run: str) -> tuple[Describer, Detector]:
    """A run's model, and a second copy of its detector, which shares no remembered frames with the model's."""
    recipe = Recipe.load(open_run(run))
    first, second = (load_detector(recipe.detector, recipe.classes) for _ in range(2))
    return rgl.load(run, detector=first), second


def score(model: Describer, dataset: Dataset, sentences: bool) -> None:
    splits, results = by_split(dataset.videos), []
    for split, videos in splits.items():
        written = {}
        for video in track(videos, "Describing", len(videos)):
            spans = [(0, video.duration)] if video.duration else None
            (written[video.id],) = model.describe_file(video.path, spans).segments
        for name, segment in written.items() if sentences else ():
            print(f"{name}: {segment.sentence} [{', '.join(found.word for found in segment.groundings)}]")
        scores = score_captions({name: segment.sentence for name, segment in written.items()}, captions(videos))
        low, high = intervals(scores)["CIDEr"]
        results.append((len(videos) / len(dataset.videos), scores["CIDEr"], margin := (high - low) / 2))
        boxed = 100 * sum(bool(segment.groundings) for segment in written.values()) / len(written)
        print(f"{split}: BLEU-4 {scores['BLEU-4']:.2f}  CIDEr {scores['CIDEr']:.2f} ±{margin:.1f}", end="  ")
        print(f"sentences with a box {boxed:.1f}%  different sentences {len({s.sentence for s in written.values()})}")
    if len(splits) > 1:
        mean = sum(share * cider for share, cider, _ in results)
        print(f"pooled: CIDEr {mean:.1f} ±{math.hypot(*(share * margin for share, _, margin in results)):.1f}")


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
    parser.add_argument("--split", nargs="+", default=["test"])
    parser.add_argument("--limit", type=int, help="the most files of a split")
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    if options.kind != "videos":
        read = read_flickr if options.kind == "photos" else read_msr_vtt
        dataset = read(options.paths[0], Selection(tuple(options.split), options.limit), classes=("unused",))
        score(rgl.load(options.model, cache=options.cache), dataset, options.sentences)
    else:
        videos(*load(options.model), options.paths)


if __name__ == "__main__":
    main()
