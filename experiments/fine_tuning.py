"""What fine-tuning the bundled model on a few other photos gains there, and what it loses on its own kind of photos.

    python experiments/fine_tuning.py FLICKR MSR_VTT --out DIR [--cache DIR] [--rows NAME ...]

The new data are the middle frames of 100 of MSR-VTT's training clips: 60 to train on, with five captions each and no
boxes, and 40 to score, with all twenty. The old data are the first 200 photos of Flickr's train and val splits.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from rgl.data import Sample, Store, prepare
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.msr_vtt import read_msr_vtt
from rgl.evaluation import evaluate
from rgl.media import frames_at
from rgl.training import train

TRAIN, SCORED, CAPTIONS, OLD = 60, 40, 5, 200
_ENCODERS = "region_encoder, global_encoder, frame_encoder"
_BLOCKS = ("first_word", "first_summary", "first_states", "second_states", "second_sources")
_LSTMS = ", ".join(f"decoder.{block}" for block in _BLOCKS)
# Each row's settings, and the weight of the old store. At 0.3, an epoch has as many old sentences as new ones.
ROWS = {
    "defaults": ([], 0),
    "low-rate": (["fine_tuning.lr=1e-4"], 0),
    "frozen-lstms": ([f"fine_tuning.frozen=[{_ENCODERS}, {_LSTMS}]"], 0),
    "mixed": ([], 0.3),
}


def stills(source: Path, folder: Path) -> Iterator[Sample]:
    folder.mkdir(parents=True, exist_ok=True)
    clips = read_msr_vtt(source, Selection(("train",), TRAIN + SCORED), classes=("unused",)).videos
    for number, clip in enumerate(clip for clip in clips if clip.path):
        next(frames_at(clip.path, [clip.duration / 2])).save(file := folder / f"{clip.id}.png")
        split, captions = ("train", CAPTIONS) if number < TRAIN else ("test", None)
        yield from (Sample(file, sentence.text, split) for sentence in clip.segments[0].sentences[:captions])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("flickr", type=Path)
    parser.add_argument("msr_vtt", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--rows", nargs="+", choices=["bundled", *ROWS], default=["bundled", *ROWS])
    options = parser.parse_args()
    old, new, like = options.out / "old", options.out / "new", {"like": "bundled", "cache": options.cache}
    unchanged = options.out / "new-like-bundled"
    if not (unchanged / "manifest.json").is_file():
        samples = list(stills(options.msr_vtt, options.out / "stills"))
        prepare("flickr30k-entities", options.flickr, old, splits="train,val", limit=OLD, **like)
        prepare(samples, out=new, add_classes=True, min_count=2, **like)
        prepare(samples, out=unchanged, splits="test", **like)
    print(f"{len(Store(new).recipe.classes) - len(Store(old).recipe.classes)} new classes")
    print("| Run | New CIDEr | Old CIDEr | Old Grd |\n|---|---|---|---|")
    for name in options.rows:
        run = options.out / name if name in ROWS else None
        if run is not None:
            settings, weight = ROWS[name]
            data = {new: 1, old: weight} if weight else new
            train("fine-tuning", None, data, run, init="bundled", overrides=settings, resume=True)
        gained, kept = evaluate(run, new if run else unchanged, "test"), evaluate(run, old, "val")
        print(f"| {name} | {gained['CIDEr']:.1f} | {kept['CIDEr']:.1f} | {kept['Grd']:.1f} |", flush=True)


if __name__ == "__main__":
    main()
