"""The relations stage: a MOTIFS relation head with an attribute head, from a store's captions or from triplets."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from graph_builders.checksums import fingerprint
from graph_builders.devices import choose_device
from graph_builders.frames import DetectorSettings
from graph_builders.frames.head import HeadSpec, RelationHead
from rgl.core.checksums import write_checked_file
from rgl.core.commit import remove
from rgl.core.config import load_config, with_overrides
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.core.recipe import HEAD_FOLDER, Recipe
from rgl.core.runs import (
    CONFIG,
    MANIFEST,
    RunManifest,
    config_file,
    read_manifest,
    write_config,
    write_manifest,
    writing_run,
)
from rgl.data.relations.examples import Example, store_examples
from rgl.data.relations.scores import head_scores
from rgl.data.relations.targets import Targets, encode, vocabularies
from rgl.data.relations.trainer import RelationsConfig, fit, prior_head
from rgl.data.relations.vrd import TRAIN_FILE, read_triplets
from rgl.data.store import Store
from rgl.data.store.manifest import FOLDS_FILE, FOLDS_FOLDER

STAGE = "relations"
LEAST_PAIRS = 10
_MOST_FEATURE_BYTES = 4 * 2**30
_HELD_OUT = 10


class TooFewRelations(InputError):
    """The data has too few labelled pairs to learn from."""


@dataclass(frozen=True)
class _Data:
    """What the stage reads. `videos` are the training videos that need out-of-fold graphs."""

    train: list[Example]
    val: list[Example]
    recipe: Recipe
    videos: list[str]
    fingerprint: str


def train_relations(
    data: str | Path,
    out: str | Path,
    *,
    epochs: int | None = None,
    overrides: Sequence[str] = (),
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
) -> dict[str, float]:
    """Train a relation head, as `rgl train --stage relations` does.

    A head gives the videos that it was fitted on better graphs than new ones get. So for a store the run also has
    `folds/<k>`: heads that were each fitted without the videos that `folds.json` gives to them.

    Args:
        data: A store; or a JSON file of triplets, or its folder, of which a tenth is held out for validation.
        out: The run's folder.
        epochs: In place of the setting of that name.
        overrides: `key=value` changes to `RelationsConfig`.
        resume: Keep the heads of `out` that are finished.
        overwrite: Replace a run in `out`.
        device: Where it trains. By default, the machine's accelerator or the CPU.

    Returns:
        The head's validation scores, beside those of the frequency priors (`prior_...`).

    Example:
        >>> import json
        >>> from pathlib import Path
        >>> from rgl.training import train_relations
        >>> boxes = [[10, 0, 30, 20], [0, 20, 50, 30]]
        >>> image = {"boxes": boxes, "classes": [0, 1], "ix1": [0], "ix2": [1], "rel_classes": [0]}
        >>> for name, text in [("objects.txt", "cup\\nbook"), ("predicates.txt", "on")]:
        ...     _ = Path(name).write_text(text)
        >>> _ = Path("train.json").write_text(json.dumps([image] * 20))
        >>> scores = train_relations("train.json", "head", epochs=1, overrides=["dim=8"])
        >>> any(name.startswith("prior_") for name in scores)
        True
    """
    data, out, place = Path(data), Path(out), choose_device(device)
    saved = _saved_config(out) if resume else None
    config = with_overrides(saved or RelationsConfig(), [*overrides, *([] if epochs is None else [f"epochs={epochs}"])])
    if saved is not None and config != saved:
        raise InputError(f"{out}: was started with other settings (see its {CONFIG}); resume without changing them")
    if out.resolve() in (data.resolve(), *data.resolve().parents):
        raise InputError(f"{out}: holds the training data; choose another folder for the run")
    source = _read(data, config)
    spec = _spec(source, config, data)
    with writing_run(out, resume=resume, overwrite=overwrite) as begun:
        if begun is not None and begun.data != source.fingerprint:
            raise InputError(f"{out}: was started on other data than {data}; give that data, or use --overwrite")
        if begun is not None and begun.finished:
            return begun.scores
        write_manifest(out, RunManifest(stage=STAGE, data=source.fingerprint))
        write_config(out, config)
        train = encode(source.train, spec)
        head = _head(out / HEAD_FOLDER, train, spec, config, place, "Fitting the relation head")
        scores = _validate(head, train, encode(source.val, spec))
        _cross_fit(out, train, source.videos, spec, config, place)
        made = {"head_fingerprint": head.fingerprint, "import_fingerprint": None}
        source.recipe.model_copy(update=made).save(out)
        write_manifest(out, RunManifest(stage=STAGE, data=source.fingerprint, finished=True, scores=scores))
    return scores


def _saved_config(out: Path) -> RelationsConfig | None:
    if (out / MANIFEST).is_file() and (stage := read_manifest(out).stage) != STAGE:
        raise InputError(f"{out}: is a run of the {stage} stage; resume it with that stage, or choose another folder")
    return load_config(RelationsConfig, config_file(out)) if (out / CONFIG).is_file() else None


def _read(data: Path, config: RelationsConfig) -> _Data:
    if not data.is_file() and not (data / TRAIN_FILE).is_file():
        return _read_store(Store(data), config)
    if config.features:
        raise InputError(f"{data}: triplets have no region features; leave out --set features=true")
    examples, classes = read_triplets(data if data.is_file() else data / TRAIN_FILE)
    train = [example for place, example in enumerate(examples, 1) if place % _HELD_OUT]
    recipe = Recipe(kind="photos", detector=DetectorSettings(), classes=classes, frames=1)
    contents = [(e.proposals.boxes.tolist(), e.proposals.labels.tolist(), list(e.triplets)) for e in examples]
    return _Data(train, examples[_HELD_OUT - 1 :: _HELD_OUT], recipe, [], fingerprint(classes, contents))


def _read_store(store: Store, config: RelationsConfig) -> _Data:
    recipe = store.recipe
    if recipe.kind == "captions":
        raise TooFewRelations(f"{store.path}: holds captions alone; use a store of photos or videos with boxes")
    videos = store.videos("train")
    features = config.features
    if features is None:
        frames = sum(
            len({box.frame for sentence in segment.sentences for m in sentence.mentions for box in m.boxes})
            for video in videos
            for segment in video.segments
        )
        size = frames * config.candidates * recipe.region_dim * np.dtype(np.float16).itemsize
        features = recipe.detector is not None and size <= _MOST_FEATURE_BYTES
        if not features:
            note("The head will use labels and boxes alone. With --set features=true it holds features in memory.")
    train = store_examples(store, "train", config.candidates, features)
    val = store_examples(store, "val", config.candidates, features) if "val" in store.splits else []
    return _Data(train, val, recipe, [video.id for video in videos], store.fingerprint_of("train"))


def _spec(source: _Data, config: RelationsConfig, data: Path) -> HeadSpec:
    pairs = sum(len(example.triplets) for example in source.train)
    if pairs < LEAST_PAIRS:
        raise TooFewRelations(
            f"{data}: has {pairs} relations between boxed objects to train on, and a head needs {LEAST_PAIRS}; "
            "add annotated data, or keep the geometric graphs"
        )
    # Annotated triplets have a vocabulary of their own, while a parser's has a long tail of noise.
    min_count = config.min_count or (min(1 + len(source.train) // 250, 20) if source.videos else 1)
    spec = vocabularies(source.train, source.recipe.region_labels, min_count)
    if not spec.predicates:
        raise TooFewRelations(f"{data}: no predicate occurs {min_count} times; lower it with --set min_count=1")
    return spec.model_copy(update={"candidates": config.candidates, "dim": config.dim, "dropout": config.dropout})


def _head(
    folder: Path,
    frames: Sequence[Targets],
    spec: HeadSpec,
    config: RelationsConfig,
    device: torch.device,
    description: str,
) -> RelationHead:
    """The head in `folder`, which is fitted unless an earlier attempt has finished it."""
    if folder.is_dir():
        return RelationHead.load(folder)
    note(f"{description}, on {len(frames):,} frames")
    with torch.random.fork_rng(devices=[] if device.type == "cpu" else None, device_type=device.type):
        head = fit(frames, spec, config, device, description)
    remove(partial := folder.with_name(f".{folder.name}.partial"))
    head.save(partial)
    partial.rename(folder)
    return head


def _validate(head: RelationHead, train: Sequence[Targets], val: Sequence[Targets]) -> dict[str, float]:
    if not val:
        note("No validation frame has a boxed word, so the head is not scored.")
        return {}
    priors = head_scores(prior_head(train, head.spec), val)
    return head_scores(head, val) | {f"prior_{name}": value for name, value in priors.items()}


def _cross_fit(
    out: Path,
    train: Sequence[Targets],
    videos: list[str],
    spec: HeadSpec,
    config: RelationsConfig,
    device: torch.device,
) -> None:
    annotated = sorted({frame.video for frame in train})
    folds = min(config.folds, len(annotated))
    if not videos or folds < 2:
        return
    # The annotated videos are dealt out first, so that no head is left with nothing to learn from.
    dealt = [*np.random.default_rng(config.seed).permutation(annotated).tolist(), *sorted({*videos} - {*annotated})]
    fold_of = {video: place % folds for place, video in enumerate(dealt)}
    for fold in range(folds):
        others = [frame for frame in train if fold_of[frame.video] != fold]
        _head(out / FOLDS_FOLDER / str(fold), others, spec, config, device, f"Fitting fold {fold + 1} of {folds}")
    write_checked_file(out, FOLDS_FILE, json.dumps(fold_of).encode() + b"\n")
