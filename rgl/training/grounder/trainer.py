"""All that `rgl train-grounder` does."""

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import torch
from torch import Tensor

from graph_builders.devices import choose_device
from graph_builders.frames import DetectorSettings
from graph_builders.frames.detectors.owlvit import OwlVitDetector
from rgl.core.config import with_overrides
from rgl.core.errors import InputError
from rgl.core.files import check_writable
from rgl.core.progress import note, track
from rgl.data.datasets.dataset import Selection, by_split
from rgl.data.datasets.flickr30k_entities import read_flickr
from rgl.media import open_media
from rgl.models.grounder.colours import colour_map
from rgl.models.grounder.grounder import GROUNDER_FILE, OpenDetector, TrainedGrounder, make_frame
from rgl.models.grounder.tensors import Frame
from rgl.training.grounder.photos import Photo, parse_photos
from rgl.training.grounder.task import GrounderSettings, PhotoSplit, fit_grounder, label_counts

_NAMES = 600  # The most object names that a region's score is compared with.


def train_grounder(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    limit: int | None = None,
    detector: DetectorSettings | None = None,
    overrides: Sequence[str] = (),
    cache: str | os.PathLike[str] | None = None,
    device: str | None = None,
    precision: str | None = None,
    overwrite: bool = False,
) -> None:
    """Train a grounder like the bundled one, calibrate it, and save it.

    Args:
        source: A folder in the layout of Flickr30k Entities. The grounder learns from `train`, and is calibrated on
            `val`.
        out: The folder to write, which `rgl.load(grounder=out)` opens.
        limit: How many photos of each split to use. By default, all.
        detector: An OWL-ViT model and its input size. By default, the bundled grounder's.
        overrides: Changed settings, such as `epochs=8`.
        cache: A folder that keeps the detector's output, so that a second run need not compute it again.
        device: Where to train. By default, the machine's accelerator or the CPU.
        precision: Of the detector: `float32` or `bfloat16`. By default, bfloat16 where the hardware has it.
        overwrite: Whether to replace a grounder that is already in `out`.

    Example:
        >>> from rgl.training import train_grounder
        >>> train_grounder("flickr30k-entities", "my-grounder", overrides=["epochs=8"])
        Traceback (most recent call last):
        graph_builders.errors.InputError: flickr30k-entities: is not a folder; ...
    """
    settings, detector = with_overrides(GrounderSettings(), overrides), detector or DetectorSettings()
    if (path := Path(out) / GROUNDER_FILE).exists() and not overwrite:
        raise InputError(f"{out}: already holds a grounder; choose another folder, or replace it with --overwrite")
    train, val = read_photos(Path(source), limit, settings.held_out)
    check_writable(path)
    folder = None if cache is None else Path(cache)
    network = OwlVitDetector(detector, (), cache=folder, device=choose_device(device), precision=precision)
    note(f"Training on {len(train):,} photos, whose captions have {len(label_counts(train)):,} distinct labels.")
    names = network.embed(common_names(train))
    with tempfile.TemporaryFile() as first, tempfile.TemporaryFile() as second:
        splits = (encode_split(photos, network, names, file) for photos, file in ((train, first), (val, second)))
        trained, known = fit_grounder(next(splits), next(splits), network.embed, settings)
    TrainedGrounder(trained, detector, known, names).save(Path(out))


def read_photos(source: Path, limit: int | None, held_out: Sequence[str] = ()) -> tuple[list[Photo], list[Photo]]:
    """The training and validation photos, without the nodes whose names have a held-out word."""
    dataset = read_flickr(source, Selection(("train", "val"), limit), classes=("object",))
    for failure in dataset.failures:
        note(f"Skipped {failure}")
    splits = by_split(dataset.videos)
    train, val = (without_names(parse_photos(splits.get(name, [])), held_out) for name in ("train", "val"))
    if not val or not any(any(caption.boxes) for photo in train for caption in photo.captions):
        raise InputError(f"{source}: needs boxed object words in train, and captions in val; check its annotation")
    return train, val


def without_names(photos: Sequence[Photo], words: Sequence[str]) -> list[Photo]:
    """The photos less the nodes whose names have one of these words, and less the captions that are then empty."""
    kept = ((photo, [caption.without(frozenset(words)) for caption in photo.captions]) for photo in photos)
    found = (replace(photo, captions=tuple(said for said in captions if said.query.nodes)) for photo, captions in kept)
    return [photo for photo in found if photo.captions]


def common_names(photos: Sequence[Photo]) -> list[str]:
    """The commonest object names."""
    counts = Counter(node.words[-1] for photo in photos for said in photo.captions for node in said.query.nodes)
    return [name for name, _ in counts.most_common(_NAMES)]


def encode_split(photos: Sequence[Photo], detector: OpenDetector, names: Tensor, file: IO[bytes]) -> PhotoSplit:
    """Run the detector on photos. Their frames are kept in a file, in half precision, as they may not fit in memory."""
    for photo in track(photos, "Running the detector", len(photos)):
        (image,) = open_media(photo.path).frames_at([0.0])
        ((features, boxes),) = detector.patches([image])
        columns = [
            column.reshape(len(boxes), -1) for column in make_frame(detector, features, boxes, colour_map(image), names)
        ]
        file.write(torch.cat(columns, dim=1).half().cpu().numpy().tobytes())
    file.flush()
    widths = [column.size(1) for column in columns]
    table = np.memmap(file, np.float16, "c", shape=(len(photos), len(boxes), sum(widths)))

    def frame(place: int) -> Frame:
        *matrices, biases, rivals = torch.from_numpy(table[place]).to(names.device).split(widths, dim=1)
        return Frame(*(column.float() for column in (*matrices, biases[:, 0], rivals[:, 0])))

    return PhotoSplit(photos, frame)
