"""A run of the relations stage: its heads, their scores and their folder."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from graph_builders.devices import choose_device
from graph_builders.frames.head import HeadSpec, RelationHead
from rgl.core.checksums import write_checked_file
from rgl.core.commit import remove
from rgl.core.config import load_config, with_overrides
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.core.recipe import FOLDS_FILE, FOLDS_FOLDER, HEAD_FOLDER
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
from rgl.models.relations.examples import RelationData, TooFewRelations
from rgl.models.relations.scores import head_scores
from rgl.models.relations.targets import ANNOTATED, PARSED, FrameTargets, encode, vocabularies
from rgl.models.relations.task import RelationsConfig, fit_head, prior_head

STAGE = "relations"
LEAST_PAIRS = 10


def train_run(
    read: Callable[[RelationsConfig], RelationData],
    out: Path,
    *,
    overrides: Sequence[str] = (),
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
) -> dict[str, float]:
    """Fit the heads of a run on the data that `read` gives for its settings, and give the validation scores."""
    place = choose_device(device)
    saved = _saved_config(out) if resume else None
    config = with_overrides(saved or RelationsConfig(), overrides)
    if saved is not None and config != saved:
        raise InputError(f"{out}: was started with other settings (see its {CONFIG}); resume without changing them")
    source = read(config)
    spec = _spec(source, config)
    with writing_run(out, resume=resume, overwrite=overwrite) as begun:
        if begun is not None and begun.data != source.fingerprint:
            raise InputError(
                f"{out}: was started on other data than {source.source}; give that data, or use --overwrite"
            )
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


def _spec(source: RelationData, config: RelationsConfig) -> HeadSpec:
    pairs = sum(len(example.triplets) for example in source.train)
    if pairs < LEAST_PAIRS:
        raise TooFewRelations(
            f"{source.source}: has {pairs} relations between boxed objects to train on, and a head needs "
            f"{LEAST_PAIRS}; add annotated data, or keep the geometric graphs"
        )
    # Annotated triplets have a vocabulary of their own, while a parser's has a long tail of noise.
    min_count = config.min_count or (min(1 + len(source.train) // 250, 20) if source.videos else 1)
    spec = vocabularies(source.train, source.recipe.region_labels, min_count, PARSED if source.videos else ANNOTATED)
    if not spec.predicates:
        raise TooFewRelations(
            f"{source.source}: no predicate occurs {min_count} times; lower it with --set min_count=1"
        )
    return spec.model_copy(update={"candidates": config.candidates, "dim": config.dim, "dropout": config.dropout})


def _head(
    folder: Path,
    frames: Sequence[FrameTargets],
    spec: HeadSpec,
    config: RelationsConfig,
    device: torch.device,
    description: str,
) -> RelationHead:
    """The head in `folder`, which is fitted unless an earlier attempt has finished it."""
    if folder.is_dir():
        return RelationHead.load(folder)
    note(f"{description}, on {len(frames):,} frames")
    head = fit_head(frames, spec, config, device, description)
    remove(partial := folder.with_name(f".{folder.name}.partial"))
    head.save(partial)
    partial.rename(folder)
    return head


def _validate(head: RelationHead, train: Sequence[FrameTargets], val: Sequence[FrameTargets]) -> dict[str, float]:
    if not val:
        note("No validation frame has a boxed word, so the head is not scored.")
        return {}
    priors = head_scores(prior_head(train, head.spec), val)
    return head_scores(head, val) | {f"prior_{name}": value for name, value in priors.items()}


def _cross_fit(
    out: Path,
    train: Sequence[FrameTargets],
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
