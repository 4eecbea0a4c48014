"""Tracking: its accuracy, its agreement between precisions, its time, and its memory.

    python benchmarks/tracks.py accuracy FOLDER            each word's mean IoU, and the time of the whole folder
    python benchmarks/tracks.py agreement VIDEO SENTENCE   each word's IoU between bfloat16 and float32
    python benchmarks/tracks.py speed VIDEO SENTENCE...    the time of each sentence, whatever objects it names
    python benchmarks/tracks.py full VIDEO                 the time of transformers' SAM 2, at 1024 px on every frame
    python benchmarks/tracks.py memory VIDEO SENTENCE      the peak memory for ever longer shots

FOLDER holds videos and a `tracks.json`, which gives each file its "sentence", its "word", and that word's "boxes", one
for each frame. A time is that of a whole `ground(..., track=True)`, with the models already loaded.
"""

import argparse
import json
import resource
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import Sam2VideoInferenceSession

import rgl
from graph_builders.frames.boxes import box_iou
from rgl.inference import Describer, Description, Grounding
from rgl.inference.shots import KEY_INTERVAL
from rgl.inference.tracking.sam2 import Sam2
from rgl.inference.tracking.sam2_tracker import Sam2Tracker
from rgl.media import all_frames, probe, write_frames

Boxes = dict[int, tuple[float, ...]]
FULL_MEMORY = 7  # SAM 2 remembers so many frames, and takes longer over a frame until it has seen them.


def loaded(precision: str | None) -> Describer:
    """A model whose networks are loaded, and have seen no frame of the video."""
    model = rgl.load(precision=precision)
    model.ground(Image.radial_gradient("L"), "A dog.")
    assert isinstance(model.tracker, Sam2Tracker) and model.tracker.sam
    return model


def tracked(model: Describer, video: Path, sentence: str, interval: float) -> tuple[Description, float]:
    began = time.perf_counter()
    return model.ground(video, sentence, track=True, key_interval=interval), time.perf_counter() - began


def boxes_of(words: list[Grounding], index: int) -> Boxes:
    return {point.frame: point.box for word in words if word.index == index for point in word.track}


def mean_iou(first: Boxes, second: Boxes, frames: set[int]) -> float:
    pairs = (np.array([[boxes.get(frame, (0, 0, 0, 0))] for frame in frames]) for boxes in (first, second))
    return float(box_iou(*pairs).mean())


def accuracy(options: argparse.Namespace) -> None:
    model, rows = loaded(options.precision), []
    for name, wanted in json.loads((options.path / "tracks.json").read_text()).items():
        description, took = tracked(model, options.path / name, wanted["sentence"], options.key_interval)
        (segment,), true = description.segments, {frame: box for frame, box in enumerate(wanted["boxes"]) if box}
        found = boxes_of(list(segment.groundings), wanted["sentence"].split().index(wanted["word"]))
        rows.append((100 * mean_iou(found, true, set(true)), took, segment.end))
        print(f"{name:20} IoU {rows[-1][0]:.1f}, {took / segment.end:.1f}× its length", flush=True)
    iou, took, length = np.mean(rows, axis=0)
    print(f"Mean IoU {iou:.1f}; {took / length:.1f}× the videos' length")


def agreement(options: argparse.Namespace) -> None:
    """A frame on which only one precision has a box counts as 0."""
    runs = (
        tracked(rgl.load(precision=precision), options.path, options.sentences[0], options.key_interval)[0]
        for precision in ("bfloat16", "float32")
    )
    half, whole = (list(description.segments[0].groundings) for description in runs)
    for index, word in sorted({(word.index, word.word) for word in half + whole}):
        first, second = boxes_of(half, index), boxes_of(whole, index)
        print(f"{word}: IoU {mean_iou(first, second, first.keys() | second.keys()):.3f}")


def speed(options: argparse.Namespace) -> None:
    for sentence in options.sentences:
        description, took = tracked(loaded(options.precision), options.path, sentence, options.key_interval)
        (segment,) = description.segments
        objects = len({word.id for word in segment.groundings})
        print(f"Objects: {objects}; {took:.1f} s, {took / segment.end:.1f}× the video's length", flush=True)


def full(options: argparse.Namespace) -> None:
    """The time of a frame depends on no pixel, so the frames are blank."""
    model, count = Sam2(precision=options.precision).model, options.frames
    side, place = model.image_size, model.device
    session = Sam2VideoInferenceSession(torch.zeros(count, 3, side, side), side, side, place, place, dtype=model.dtype)
    corners = {"point_coords": torch.tensor([[[[200.0, 200], [800, 800]]]]), "point_labels": torch.tensor([[[2, 3]]])}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, corners)
    session.obj_with_new_inputs = [1]
    for frame in range(count):
        began = time.perf_counter()
        model(session, frame).pred_masks.cpu()
    took = time.perf_counter() - began
    print(f"{took:.1f} s for the last of {count} frames, {took * probe(options.path).rate:.0f}× the video's length")


def memory(options: argparse.Namespace) -> None:
    """The video's first twelve frames are played forward and backward, as one shot."""
    model, rate = loaded(options.precision), probe(options.path).rate
    images = [image for _, image in islice(all_frames(options.path), 12)]
    with tempfile.TemporaryDirectory() as folder:
        for seconds in options.seconds:
            looped = islice(cycle(images + images[-2:0:-1]), round(seconds * rate))
            frames = ((number / rate, image) for number, image in enumerate(looped))
            write_frames(path := Path(folder) / "looped.mp4", frames, images[0].size, rate, preset="ultrafast")
            (segment,) = tracked(model, path, options.sentences[0], options.key_interval)[0].segments
            peak, boxes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, len(segment.groundings[0].track)
            print(f"{seconds:g} s: {boxes} boxes, peak memory {peak:.0f} MiB", flush=True)


def main() -> None:
    kinds = {kind.__name__: kind for kind in (accuracy, agreement, speed, full, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("path", type=Path)
    parser.add_argument("sentences", nargs="*")
    parser.add_argument("--precision")
    parser.add_argument("--key-interval", type=float, default=KEY_INTERVAL)
    parser.add_argument("--frames", type=int, default=FULL_MEMORY + 1, help="for `full`")
    parser.add_argument("--seconds", type=float, nargs="+", default=[16, 48], help="for `memory`")
    options = parser.parse_args()
    if options.kind in ("agreement", "speed", "memory") and not options.sentences:
        parser.error(f"{options.kind} needs a sentence")
    kinds[options.kind](options)


if __name__ == "__main__":
    main()
