"""Any writer on a data set's files: its scores with and without the editor.

    python benchmarks/writers.py DATA [--model MODEL] [--detail long] [--count N] [--drafts FILE] [--cache DIR]

DATA is a store, or the folder of MSR-VTT or Flickr30k Entities. Each file is described as one segment. `cosine` is the
mean cosine between MiniLM's vectors of the text and of each reference, ×100. CHAIR needs the data's `synonyms.txt`, or
`--synonyms`. Beside the refined text stand each of the writer's drafts, and the first, which `--no-refine` gives, cut
to the refined text's number of words. `--drafts` keeps the drafts, so that a stopped job resumes and editing can be
scored again cheaply.
"""

import argparse
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import torch
from torch.nn.functional import normalize

import rgl
from rgl.core.progress import track
from rgl.data import Store
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.flickr30k_entities import read_flickr
from rgl.data.datasets.msr_vtt import read_msr_vtt
from rgl.data.extractor import Networks
from rgl.data.records import Video
from rgl.graphs.labels import DEFAULT_MODEL
from rgl.graphs.text_model import open_text_model
from rgl.inference import Describer, Shot, Writer
from rgl.inference.loading import load_writer, names_writer
from rgl.inference.shots import read_shots
from rgl.inference.writers.writer import DEFAULT_WRITER
from rgl.media import open_media, probe
from rgl.metrics import score_captions, score_hallucination


class Replay(Writer):
    """Gives drafts that another writer has written, one file's after another's."""

    def __init__(self, writer: Writer, drafts: Iterable[Sequence[str]]) -> None:
        self.name, self.frames, self._drafts = writer.name, writer.frames, iter(drafts)

    def write(self, shots: Iterable[Shot]) -> Iterator[Sequence[str]]:
        return (next(self._drafts) for _ in shots)


def whole_shot(path: Path, frames: int) -> Shot:
    media = open_media(path)
    return next(read_shots(media, [(0, media.info.duration)], frames))


def whole_text(model: Describer, path: Path) -> str:
    return model.describe_file(path, [(0, probe(path).duration)]).paragraph


def write_drafts(writer: Writer, paths: Sequence[Path], kept: Path | None) -> list[list[str]]:
    """Each file's drafts. Those in `kept` are not written again, and new ones are added to it."""
    drafts = json.loads(kept.read_text()) if kept and kept.exists() else {}
    new = [path for path in paths if path.name not in drafts]
    shots = (whole_shot(path, writer.frames) for path in track(new, "Writing", len(new)))
    for path, written in zip(new, writer.write(shots), strict=True):
        drafts[path.name] = [written] if isinstance(written, str) else list(written)
        if kept:
            kept.write_text(json.dumps(drafts, indent=1))
    return [drafts[path.name] for path in paths]


def describe(
    model: str, paths: Sequence[Path], detail: str = "short", kept: Path | None = None, cache: Path | None = None
) -> dict[str, list[str]]:
    """Each file's text: as a run writes it, or as another writer's is with and without the editor."""
    if not names_writer(model):
        run = rgl.load(model, cache=cache)
        return {"run": [whole_text(run, path) for path in track(paths, "Describing", len(paths))]}
    writer = load_writer(model, Networks(), detail=detail)
    drafts = write_drafts(writer, paths, kept)
    refiner = rgl.load(writer=Replay(writer, drafts), detail=detail, cache=cache)
    refined = [whole_text(refiner, path) for path in track(paths, "Refining", len(paths))]
    cut = [" ".join(some[0].split()[: len(text.split())]) for some, text in zip(drafts, refined, strict=True)]
    each = {f"draft {place}": list(texts) for place, texts in enumerate(zip(*drafts, strict=False), 1)}
    return each | {"draft 1, cut": cut, "refined": refined}


def read_videos(data: Path, split: str, count: int) -> Sequence[Video]:
    if (data / "Sentences").is_dir():
        return read_flickr(data, Selection((split,), count), classes=()).videos
    if any(data.glob("*videodatainfo.json")):
        return read_msr_vtt(data, Selection((split,), count), classes=()).videos
    return Store(data).videos(split)[:count]


def score(texts: Sequence[str], references: Sequence[Sequence[str]], synonyms: Path | None) -> Mapping[str, float]:
    embed = open_text_model(DEFAULT_MODEL, torch.device("cpu"))
    cosines = [
        normalize(embed(said)) @ vector for said, vector in zip(references, normalize(embed(texts)), strict=True)
    ]
    said, true = dict(enumerate(texts)), dict(enumerate(references))
    return {
        "words": fmean(len(text.split()) for text in texts),
        "cosine": 100 * fmean(float(of_file.mean()) for of_file in cosines),
        "CIDEr": score_captions(said, true)["CIDEr"],
        **(score_hallucination(said, true, synonyms) if synonyms else {}),
    }


def print_scores(options: argparse.Namespace) -> None:
    data = options.data
    videos = read_videos(data, options.split, options.count)[options.skip :]
    references = [[sentence.text for segment in video.segments for sentence in segment.sentences] for video in videos]
    synonyms = options.synonyms or next(data.glob("synonyms.txt"), None)
    paths = [Path(video.path or video.id) for video in videos]
    for name, texts in describe(options.model, paths, options.detail, options.drafts, options.cache).items():
        print(f"{name:12}", *(f"{key} {value:.1f} " for key, value in score(texts, references, synonyms).items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default=DEFAULT_WRITER)
    parser.add_argument("--detail", default="short")
    parser.add_argument("--split", default="val")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0, help="Leave out so many of the first files.")
    for name in ("--drafts", "--cache", "--synonyms"):
        parser.add_argument(name, type=Path)
    print_scores(parser.parse_args())


if __name__ == "__main__":
    main()
