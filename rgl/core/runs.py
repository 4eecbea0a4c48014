"""Run folders: their manifest, how they are found, and who may write one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from graph_builders.files import write_json
from rgl.core.checksums import check_yaml, checked_json, checksum_file, with_checksum, write_checked_yaml
from rgl.core.commit import remove
from rgl.core.config import Settings
from rgl.core.errors import InputError
from rgl.core.files import LOCK_FILE, read_json, sole_writer
from rgl.core.recipe import parse_versioned, write_versioned

FORMAT_VERSION = 2
WRITER = "rgl"
BUNDLED = "bundled"
BUNDLED_RUNS = (BUNDLED, "bundled-video")
MANIFEST = "run.json"
CONFIG = "config.yaml"
VOCABULARY = "vocabulary.json"
WEIGHTS = "model.safetensors"
CHECKPOINT = "checkpoint.safetensors"
LOG, CURVES, EVENTS = "log.jsonl", "curves.png", "tensorboard"
_OF_HEADS = ("recipe.json", "relations", "folds", checksum_file("folds.json"), "folds.json")
_WRITTEN = (CONFIG, VOCABULARY, WEIGHTS, CHECKPOINT, LOG, CURVES, EVENTS, *_OF_HEADS)


class StoreRecord(Settings):
    """A store that a run was trained on.

    Attributes:
        dataset: The `rgl prepare` command that made it.
        fingerprint: Names the splits that training read.
        videos: How many training videos it has.
        weight: The passes over it that an epoch made.
        box_labeller: The model that labelled its training boxes, if they are not annotation.
    """

    dataset: str
    fingerprint: str
    videos: int
    weight: float
    box_labeller: str | None = None


class RunManifest(Settings):
    """What `run.json` holds.

    Attributes:
        writer: The kind of writer that the run is. Format 1 did not say, and had only this kind.
        stage: The stage that wrote the run.
        data: The fingerprint of what it was trained on.
        stores: The stores of this stage, in the order given.
        finished: Whether training came to its end.
        scores: The validation scores of the kept weights.
        epoch: The epoch that they are from, counted from 1.
        learnt_context: Whether training saw a sentence that follows another, and so used the context LSTM.
    """

    format_version: int = FORMAT_VERSION
    writer: str = WRITER
    stage: str
    data: str = ""
    stores: tuple[StoreRecord, ...] = ()
    finished: bool = False
    scores: dict[str, float] = {}  # noqa: RUF012 (pydantic copies defaults)
    epoch: int = 0
    learnt_context: bool = False


def open_run(run: str | Path | None = None) -> Path:
    """The folder of a run that this version can read. It may be a bundled run's name, and no run means `bundled`."""
    folder = Path(BUNDLED if run is None else run)
    if run is None or (str(run) in BUNDLED_RUNS and not folder.exists()):
        folder = Path(__file__).parents[1] / folder
    read_manifest(folder)
    return folder


def read_manifest(folder: Path) -> RunManifest:
    """A run's manifest."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder}: is not a run (it has no {MANIFEST}); give the --out folder of a training command")
    values = read_json(path)
    if isinstance(values, dict) and (writer := values.get("writer", WRITER)) != WRITER:
        raise InputError(
            f"{path}: is a run of the writer {writer!r:.60}, and this rgl opens only runs of {WRITER!r}; upgrade rgl"
        )
    return parse_versioned(values, path, RunManifest)


def write_manifest(folder: Path, manifest: RunManifest) -> None:
    """Write a run's manifest, all or nothing."""
    write_versioned(folder / MANIFEST, manifest)


def config_file(folder: Path) -> Path:
    """The path of a run's `config.yaml`, which must be there and intact."""
    if not (path := folder / CONFIG).is_file():
        raise InputError(f"{folder}: has no {CONFIG}; copy the whole run folder")
    check_yaml(path)
    return path


def write_config(folder: Path, settings: BaseModel) -> None:
    """Write every setting of a run, all or nothing."""
    write_checked_yaml(folder / CONFIG, yaml.safe_dump(settings.model_dump(), sort_keys=False))


def read_vocabularies(folder: Path) -> Any:
    """The values of a run's `vocabulary.json`, which must be intact."""
    return checked_json(read_json(folder / VOCABULARY), folder / VOCABULARY)


def write_vocabularies(folder: Path, values: dict[str, Any]) -> None:
    """Write a run's `vocabulary.json`, all or nothing."""
    write_json(folder / VOCABULARY, with_checksum(values), indent=None)


@contextmanager
def writing_run(folder: Path, *, resume: bool, overwrite: bool) -> Iterator[RunManifest | None]:
    """Hold `folder` for training, and yield the manifest of the run to resume, or None for a new one.

    Check every input first, as `overwrite` deletes the old run's files; and write the manifest before any other file,
    as it is what marks the folder as a run.
    """
    if resume and overwrite:
        raise InputError("--resume and --overwrite contradict each other; give one")
    with sole_writer(folder):
        contents = [path for path in folder.iterdir() if path.name != LOCK_FILE and ".partial" not in path.name]
        if not contents:
            yield None
            return
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{folder}: holds files that are not a run; choose a new or empty folder")
        if resume:
            manifest = read_manifest(folder)
            _check_kept_files(folder)
            yield manifest
            return
        if not overwrite:
            state = "a finished run" if read_manifest(folder).finished else "an unfinished run (--resume continues it)"
            raise InputError(f"{folder}: holds {state}; choose another folder, or replace it with --overwrite")
        for name in _WRITTEN:
            remove(folder / name)
        yield None


def _check_kept_files(folder: Path) -> None:
    """Refuse to resume with damaged settings, or with damaged weights, which stay unless a later epoch is better."""
    if (folder / CONFIG).is_file():
        config_file(folder)
    if (folder / WEIGHTS).is_file():
        from rgl.core.weights import read_tensors

        read_tensors(folder / WEIGHTS, "restore it, or start again with --overwrite")
