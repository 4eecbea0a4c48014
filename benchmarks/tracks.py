"""Tracking: its accuracy on DAVIS, its time beside the bare detector's, and how time and memory grow with a video.

    python benchmarks/tracks.py davis FOLDER [--key-interval SECONDS]
    python benchmarks/tracks.py scaling VIDEO SENTENCE [--key-interval SECONDS]

FOLDER holds videos and a `tracks.json`, which gives each file its "sentence", its "word", and that word's "boxes", one
for each frame. The times are those of a whole `ground(..., track=True)`, with the models already loaded.

`scaling` plays VIDEO's first twelve frames forward and backward, as one shot of 20 s and one of 200 s. It gives the CPU
time of each, and the process's peak memory so far. The detector remembers those few frames, so the time is that of
everything but its network, whose cost is the same for each key frame.
"""

import argparse
import json
import resource
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import rgl
from graph_builders.frames import Detector, load_detector
from graph_builders.frames.boxes import box_iou
from rgl.core.recipe import Recipe
from rgl.core.runs import open_run
from rgl.inference import Describer
from rgl.inference.shots import KEY_INTERVAL
from rgl.media import all_frames, probe, write_frames


def davis(model: Describer, detector: Detector, folder: Path, interval: float) -> None:
    videos = json.loads((folder / "tracks.json").read_text())
    images = [image.rotate(1) for _, image in islice(all_frames(folder / next(iter(videos))), 5)]  # Turned, to be new.
    model.ground(images[0], "A dog.", track=True)  # Loads the parser.
    began = time.perf_counter()
    detector.detect(images[1:])
    bare = (time.perf_counter() - began) / len(images[1:])
    print(f"The bare detector takes {bare:.2f} s a frame", flush=True)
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
    print(f"{took / (bare * frames):.3f}× the bare detector on every frame")


def scaling(model: Describer, video: Path, sentence: str, interval: float) -> None:
    rate, images = probe(video).rate, [image for _, image in islice(all_frames(video), 12)]
    with tempfile.TemporaryDirectory() as folder:
        for seconds, step in ((1, 1 / rate), (20, interval), (200, interval)):  # The first fills the detector's cache.
            looped = islice(cycle(images + images[-2:0:-1]), round(seconds * rate))
            frames = ((number / rate, image) for number, image in enumerate(looped))
            # With no prediction between frames, a frame that repeats is decoded to the same pixels.
            write_frames(
                path := Path(folder) / "looped.mp4", frames, images[0].size, rate, preset="ultrafast", g="1", qp="32"
            )
            began = time.process_time()
            (segment,) = model.ground(path, sentence, track=True, key_interval=step).segments
            took, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            boxes = sum(len(own.track) for own in segment.groundings)
            print(f"{seconds} s: {boxes} boxes, {took:.1f} s of CPU, peak memory {peak:.0f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["davis", "scaling"])
    parser.add_argument("path", type=Path)
    parser.add_argument("sentence", nargs="?")
    parser.add_argument("--model", help="`bundled`, to score the boxes by the bare detector and not by the grounder")
    parser.add_argument("--key-interval", type=float, default=KEY_INTERVAL)
    options = parser.parse_args()
    recipe = Recipe.load(open_run("bundled"))
    detector = load_detector(recipe.detector, recipe.classes)
    model = rgl.load(options.model, detector=detector)
    if options.kind == "davis":
        davis(model, detector, options.path, options.key_interval)
    else:
        scaling(model, options.path, options.sentence, options.key_interval)


if __name__ == "__main__":
    main()
