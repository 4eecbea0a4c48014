"""Make the pretrained scene graph generator.

    python -m tools.generator DATA --out graph_builders/frames/generator/pretrained --cache CACHE

DATA holds `corpus`, `flickr7k`, `msrvtt4k` and `statements`. The captions of the frames that it trains on stay out of
its memory, so that those frames get the votes that a new one would.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from graph_builders.frames import DetectorSettings, SceneGraphGenerator
from graph_builders.frames.generator.knowledge import Knowledge
from graph_builders.frames.generator.relations import OpenMotifs
from rgl.core.devices import seeded
from rgl.data.extractor import Networks
from rgl.data.preparation.defaults import DEFAULT_FRAME_ENCODER
from rgl.inference.frame_graphs import FrameReader
from tools.generator.captions import msr_vtt_rows, parse_pictures, read_corpus
from tools.generator.frames import CaptionedFrame, annotated_frames, flickr_photos, grounded_frames, setting_shares
from tools.generator.knowledge import gather_knowledge
from tools.generator.objects import fit_scorer
from tools.generator.relations import blind, fit_head, scene_examples
from tools.generator.words import choose_words


def read_data(
    data: Path, parses: Path, networks: Networks, photo_count: int, clip_count: int
) -> tuple[Knowledge, list[CaptionedFrame]]:
    """The tables that the captions give, and the frames to train on."""
    # The photos that the checker is fitted on go first, so that one cache serves both commands.
    stated = {Path(row["file"]).stem for row in json.loads((data / "statements" / "flickr_train.json").read_bytes())}
    photos = sorted(flickr_photos(data / "flickr7k"), key=lambda photo: photo.id not in stated)
    rows = ((photo.id, sentence.text) for photo in photos for sentence in photo.segments[0].sentences)
    of_photos = parse_pictures(rows, parses / "flickr7k.jsonl")
    of_clips = parse_pictures(msr_vtt_rows(data / "msrvtt4k", "train"), parses / "msrvtt.jsonl")
    files = sorted((data / "msrvtt4k" / "videos").iterdir(), key=lambda file: (len(file.name), file.name))
    clips = {file: of_clips.pop(file.stem) for file in [file for file in files if file.stem in of_clips][:clip_count]}
    reader = FrameReader(networks)
    frames = [*annotated_frames(photos[:photo_count], of_photos, reader), *grounded_frames(clips, reader, networks)]
    others = (of_photos[photo.id] for photo in photos[photo_count:])
    pictures = [*read_corpus(data / "corpus", parses), *others, *of_clips.values()]
    shares, proposals = setting_shares(data / "flickr7k", photos), [frame.proposals for frame in frames]
    words = choose_words(pictures)
    return gather_knowledge(words, pictures, proposals, shares, reader.detector, reader.text_tower), frames


def fit_generator(knowledge: Knowledge, frames: Sequence[CaptionedFrame], pixels: bool = True) -> SceneGraphGenerator:
    """Fit the object scorer, and then the head on the objects that it finds. Without `pixels`, that head reads none."""
    with seeded(0):
        head = OpenMotifs(len(knowledge.usual_region), len(knowledge.usual_frame))
    scorer = fit_scorer(knowledge, frames)
    generator = SceneGraphGenerator(knowledge, scorer, head, DetectorSettings().model, DEFAULT_FRAME_ENCODER)
    examples = scene_examples(generator, frames)
    fit_head(head, knowledge, examples if pixels else blind(head, examples))
    return generator


def without_votes(knowledge: Knowledge) -> Knowledge:
    """The same counts, in a memory whose pictures have no say."""
    return replace(knowledge, memory=replace(knowledge.memory, times=np.zeros_like(knowledge.memory.times)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True, help="keeps the parses and the networks' outputs")
    parser.add_argument("--photos", type=int, default=1200, help="how many of flickr7k's to train on")
    parser.add_argument("--clips", type=int, default=350, help="how many of msrvtt4k's")
    parser.add_argument("--precision", default="int8", help="the networks'")
    parser.add_argument("--ablations", type=Path, help="a folder for two more: without votes, and without pixels too")
    options = parser.parse_args()
    networks = Networks(cache=options.cache, precision=options.precision)
    knowledge, frames = read_data(options.data, options.cache / "parses", networks, options.photos, options.clips)
    fit_generator(knowledge, frames).save(options.out)
    for kind, count in (("names", knowledge.names), ("remembered pictures", knowledge.memory.scales)):
        print(f"{len(count):,} {kind}")
    if options.ablations:
        fit_generator(without_votes(knowledge), frames).save(options.ablations / "no-votes")
        fit_generator(without_votes(knowledge), frames, pixels=False).save(options.ablations / "no-votes-no-pixels")


if __name__ == "__main__":
    main()
