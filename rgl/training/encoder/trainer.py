"""All that `rgl train-graph-encoder` does."""

import os
from collections.abc import Sequence
from pathlib import Path

import torch

from graph_builders.devices import choose_device
from rgl.core.config import with_overrides
from rgl.core.errors import InputError
from rgl.core.files import check_writable
from rgl.core.progress import note, track
from rgl.graphs import LabelEmbedder, SceneGraphEncoder
from rgl.graphs.storage import ENCODER_FILE
from rgl.graphs.vocabulary import labels_by_kind
from rgl.training.encoder.corpus import read_graphs
from rgl.training.encoder.task import EncoderSettings, fit_encoder

_LABELS_PER_STEP = 2048


def train_graph_encoder(
    sources: Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    embedder: LabelEmbedder | None = None,
    overrides: Sequence[str] = (),
    cache: str | os.PathLike[str] | None = None,
    device: str | torch.device | None = None,
    overwrite: bool = False,
) -> SceneGraphEncoder:
    """Train an encoder like `SceneGraphEncoder.pretrained()` on captions, and save it.

    Args:
        sources: Data sets, of which only the training split is read: a Flickr30k Entities folder, a file of captions
            such as MSR-VTT's or ActivityNet's, or FACTUAL's CSV table. One must have several captions a picture.
        out: The folder to write, which `SceneGraphEncoder.load` opens. The weights are saved in half precision.
        embedder: What embeds the labels; by default, `LabelEmbedder()`.
        overrides: Changed settings, such as `steps=2000`.
        cache: A folder that keeps the parsed captions and the default embedder's vectors, for later runs.
        device: Where to train; by default on the accelerator, if there is one.
        overwrite: Whether to replace an encoder that is already in `out`.

    Returns:
        The encoder, as it loads from `out`.

    Example:
        >>> import json, pathlib
        >>> from rgl.training import train_graph_encoder
        >>> captions = {"a": ["a dog chases a cat", "a puppy runs"], "b": ["a man rides a horse", "a guy on a pony"]}
        >>> _ = pathlib.Path("captions.json").write_text(json.dumps(captions))
        >>> train_graph_encoder(["captions.json"], "my-encoder", overrides=["steps=2"]).dim
        512
    """
    settings, chosen, path = (
        with_overrides(EncoderSettings(), overrides),
        choose_device(device),
        Path(out) / ENCODER_FILE,
    )
    if path.exists() and not overwrite:
        raise InputError(f"{out}: already holds an encoder; choose another folder, or replace it with --overwrite")
    check_writable(path)
    if missing := [source for source in sources if not Path(source).exists()]:
        raise InputError(f"{missing[0]}: does not exist; check the path")
    embedder = embedder or LabelEmbedder(device=chosen, cache=cache)
    embedder.to_dict()  # A model that cannot be loaded, or a cache that cannot be written, fails before the parsing.

    corpus = [read_graphs(Path(source), settings.captions, Path(cache) if cache else None) for source in sources]
    graphs = [graph for pictures in corpus for picture in pictures for graph in picture]
    labels = sorted({label for labels in labels_by_kind(graphs).values() for label in labels})
    note(f"Training on {len(graphs):,} graphs with {len(labels):,} distinct labels.")
    starts = range(0, len(labels), _LABELS_PER_STEP)
    for start in track(starts, "Embedding the labels", len(starts)):
        embedder(labels[start : start + _LABELS_PER_STEP])

    fit_encoder(corpus, embedder, settings, chosen).half().save(out)
    return SceneGraphEncoder.load(out, embedder)
