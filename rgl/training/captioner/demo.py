"""The whole method on the toy videos, and the checks that its parts do their jobs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from graph_builders.devices import choose_device
from rgl.core.progress import note
from rgl.data.batch.collator import Example
from rgl.data.batch.loader import load_example
from rgl.data.datasets.toy import score_toy
from rgl.data.preparation.toy import prepare_toy
from rgl.data.records import SegmentRegions
from rgl.data.store.reader import Store
from rgl.data.text import as_sentence
from rgl.inference.captioner import Captioner
from rgl.training.captioner.trainer import train

PRESET = "rgl-toy"


def train_on_toy(folder: Path, overrides: Sequence[str] = (), device: str | None = None) -> tuple[Path, Path]:
    """Draw and prepare the videos, and train both stages, resuming where it stopped. Gives the store and the run."""
    store, first, second = folder / "store", folder / "language", folder / "run"
    note("Drawing and preparing the toy videos")
    prepare_toy(store)
    note("Stage 1: rebuilding sentences from their graphs")
    train("language", PRESET, store, first, overrides=overrides, resume=True, device=device)
    note("Stage 2: mapping frame graphs to language")
    train("visual-mapping", PRESET, store, second, init=first, overrides=overrides, resume=True, device=device)
    return store, second


def toy_scores(run: Path, data: Path, split: str, device: str | None = None) -> dict[str, float]:
    """How often the direction words and the context words are right; and the former, with the frames shuffled."""
    captioner, store = Captioner.load(run, choose_device(device)), Store(data)
    examples = [load_example(store, video, captioner.collator, language=False) for video in store.videos(split)]
    generator = np.random.default_rng(0)
    shuffled = _word_scores(captioner, [_shuffle_frames(example, generator) for example in examples])
    return _word_scores(captioner, examples) | {"Direction, frames shuffled": shuffled["Direction"]}


def _word_scores(captioner: Captioner, examples: Sequence[Example]) -> dict[str, float]:
    written: Iterable[str] = (
        as_sentence(caption.words) for paragraph in captioner.write(examples) for caption in paragraph
    )
    references = (segment.sentences[0].text for example in examples for segment in example.video.segments)
    return score_toy(zip(written, references, strict=True))


def _shuffle_frames(example: Example, generator: np.random.Generator) -> Example:
    features = example.features
    assert features is not None
    regions, graphs, temporal = [], [], features.temporal.copy()
    for segment, frames, (start, end) in zip(features.regions, features.frame_graphs, features.spans, strict=True):
        order = generator.permutation(len(frames))
        regions.append(SegmentRegions(**{name: array[order] for name, array in vars(segment).items()}))
        graphs.append(tuple(frames[place] for place in order))
        temporal[start:end] = temporal[start:end][order]
    mixed = replace(features, regions=tuple(regions), frame_graphs=tuple(graphs), temporal=temporal)
    return replace(example, features=mixed)
