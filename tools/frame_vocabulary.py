"""Make the pretrained frame vocabulary, from the training captions of MSR-VTT and of Flickr30k Entities.

    python tools/frame_vocabulary.py DATA/msrvtt4k DATA/flickr7k --out graph_builders/frames/vocabulary/pretrained

No box is read. Of the pixels, SigLIP sees a few training frames, to learn what a usual frame looks like.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from PIL import Image

from graph_builders import parse_tokens
from graph_builders.frames import DetectorSettings, FrameVocabulary, load_detector, load_frame_encoder
from rgl.captions import tokenize
from rgl.data.datasets.flickr30k_entities import read_markup
from rgl.data.preparation.defaults import DEFAULT_FRAME_ENCODER
from rgl.inference.shots import read_shots
from rgl.media import open_media, read_photo

CLIPS, PHOTOS = 150, 80


def msr_vtt(folder: Path) -> tuple[list[list[str]], list[Image.Image]]:
    """Each training clip's captions, and the middle frames of some clips."""
    annotation, captions = json.loads((folder / "videodatainfo.json").read_bytes()), defaultdict(list)
    for sentence in annotation["sentences"]:
        captions[sentence["video_id"]].append(" ".join(sentence["caption"].split()))
    names = [video["video_id"] for video in annotation["videos"] if video["split"] == "train"]
    files = [path for name in names if (path := folder / "videos" / f"{name}.mp4").is_file()]
    clips = map(open_media, files[:: max(len(files) // CLIPS, 1)][:CLIPS])
    frames = [shot.images[0] for clip in clips for shot in read_shots(clip, [(0, clip.info.duration)], 1)]
    return [captions[name] for name in names], frames


def flickr(folder: Path) -> tuple[list[list[str]], list[Image.Image]]:
    """Each training photo's captions, and some of the photos."""
    names = (folder / "train.txt").read_text().split()
    lines = [(folder / "Sentences" / f"{name}.txt").read_text().splitlines() for name in names]
    photos = [read_photo(folder / "flickr30k-images" / f"{name}.jpg") for name in names[:PHOTOS]]
    return [[" ".join(read_markup(line)[0]) for line in own if line.strip()] for own in lines], photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("msr_vtt", type=Path)
    parser.add_argument("flickr", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the networks' output for each frame")
    options = parser.parse_args()
    (clips, frames), (photos, images) = msr_vtt(options.msr_vtt), flickr(options.flickr)
    texts = list(dict.fromkeys(text for captions in clips + photos for text in captions))
    graphs = dict(zip(texts, parse_tokens(list(map(tokenize, texts))), strict=True))
    vocabulary = FrameVocabulary.from_captions(
        ([graphs[text] for text in captions] for captions in clips + photos),
        load_detector(DetectorSettings(), ["object"]),
        DEFAULT_FRAME_ENCODER,
        load_frame_encoder(DEFAULT_FRAME_ENCODER, cache=options.cache).encode(frames + images),
    )
    vocabulary.save(options.out)
    print(", ".join(f"{len(words):,} {kind}" for kind, words in vocabulary.words if kind != "items"))


if __name__ == "__main__":
    main()
