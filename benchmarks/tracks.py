"""Tracking: its accuracy on DAVIS, its time beside the bare detector's, and how time and memory grow with a video.

    python benchmarks/tracks.py davis FOLDER [--key-interval SECONDS] [--cache DIR]
    python benchmarks/tracks.py scaling VIDEO SENTENCE [--key-interval SECONDS] [--cache DIR]

FOLDER holds videos and a `tracks.json`, which gives each file its "sentence", its "word", and that word's "boxes", one
for each frame. The times are those of a whole `ground(..., track=True)`, with the models already loaded.

`scaling` plays VIDEO forward and backward, so that it stays one shot, to 20 s and to 200 s. It gives the time of each,
and in a second pass the most memory that Python and NumPy held. Its frames repeat, so with `--cache`, which keeps the
detector's states, it measures everything but the detector's network, whose cost is the same for each key frame.
"""

import argparse
import json
import tempfile
import time
import tracemalloc
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import rgl
from graph_builders.frames import Detector, load_detector
from graph_builders.frames.boxes import box_iou
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run
from rgl.data.media import all_frames, probe, write_frames
from rgl.inference import Describer
from rgl.inference.shots import KEY_INTERVAL


def davis(model: Describer, detector: Detector, folder: Path, interval: float) -> None:
    videos = json.loads((folder / "tracks.json").read_text())
    images = [image.rotate(1) for _, image in islice(all_frames(folder / next(iter(videos))), 5)]  # In no cache.
    model.ground(images[0], "A dog.", track=True)  # Loads the parser.
    began = time.perf_counter()
    detector.detect(images[1:])
    bare = (time.perf_counter() - began) / len(images[1:])
    rows = []
    for name, wanted in videos.items():
        began = time.perf_counter()
        (segment,) = model.ground(folder / name, wanted["sentence"], track=True, key_interval=interval).segments
        took, place = time.perf_counter() - began, wanted["sentence"].split().index(wanted["word"])
        found = {point.frame: point.box for own in segment.groundings if own.index == place for point in own.track}
        pairs = [(found.get(frame, (0, 0, 0, 0)), box) for frame, box in enumerate(wanted["boxes"]) if box]
        iou = 100 * np.mean([box_iou(np.array([ours]), np.array([theirs])) for ours, theirs in pairs])
        rows.append((iou, took, segment.end, len(wanted["boxes"])))
        print(f"{name:20} IoU {iou:.1f}, {took:.2f} s, {took / segment.end:.2f}× its length", flush=True)
    iou, took, length, frames = np.mean(rows, axis=0)
    print(f"Mean IoU {iou:.1f}; {took / length:.2f}× the videos' length")
    print(f"{took / (bare * frames):.3f}× the bare detector on every frame, at {bare:.2f} s a frame")


def scaling(model: Describer, video: Path, sentence: str, interval: float) -> None:
    info, images = probe(video), [image for _, image in all_frames(video)]
    model.ground(images[0], sentence, track=True)
    with tempfile.TemporaryDirectory() as folder:
        for seconds in (20, 200):
            looped = islice(cycle(images + images[-2:0:-1]), round(seconds * info.rate))
            frames = ((number / info.rate, image) for number, image in enumerate(looped))
            path = Path(folder) / "looped.mp4"
            # With no prediction between frames, a frame that repeats is decoded to the same pixels.
            write_frames(path, frames, images[0].size, info.rate, preset="ultrafast", g="1", qp="28")
            began = time.process_time()
            model.ground(path, sentence, track=True, key_interval=interval)
            took = time.process_time() - began
            tracemalloc.start()
            result = model.ground(path, sentence, track=True, key_interval=interval)
            kept, peak = (size / 1e6 for size in tracemalloc.get_traced_memory())
            tracemalloc.stop()
            boxes = sum(len(own.track) for own in result.segments[0].groundings)
            print(f"{seconds} s: {boxes} boxes in {took:.1f} s of CPU; at most {peak:.0f} MB, and {kept:.0f} MB kept")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["davis", "scaling"])
    parser.add_argument("path", type=Path)
    parser.add_argument("sentence", nargs="?")
    parser.add_argument("--key-interval", type=float, default=KEY_INTERVAL)
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    recipe = Recipe.load(open_run("bundled"))
    detector = load_detector(recipe.detector, recipe.classes, cache=options.cache)
    model = rgl.load("bundled", detector=detector)
    if options.kind == "davis":
        davis(model, detector, options.path, options.key_interval)
    else:
        scaling(model, options.path, options.sentence, options.key_interval)


if __name__ == "__main__":
    main()
