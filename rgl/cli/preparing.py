"""What the `rgl prepare` commands share. Like them, it imports its work only when it is called."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rgl.core.errors import InputError

if TYPE_CHECKING:
    from graph_builders.frames import DetectorSettings
    from rgl.data.datasets.dataset import Dataset, Selection

_RELATIONS_RUN = ".relations-run"
_FAILURES_SHOWN = 20


def open_model(name: Path | None) -> Path | None:
    """The folder of the run or the store that an option names."""
    from rgl.core.runs import open_run
    from rgl.data.store.manifest import is_finished

    return name if name is None or is_finished(name) else open_run(name)


def selection(splits: str | None, limit: int | None) -> Selection:
    """What `--splits` and `--limit` choose."""
    from rgl.data.datasets.dataset import Selection

    return Selection(tuple(splits.replace(",", " ").split()) if splits else None, limit)


def detector(like: Path | None, options: Mapping[str, Any]) -> DetectorSettings:
    """The detector of `like`, or else the one that the options which were given describe."""
    from graph_builders.frames import DetectorSettings
    from rgl.core.config import build
    from rgl.core.recipe import Recipe

    given = {name: value for name, value in options.items() if value is not None}
    if like is None:
        return build(DetectorSettings, given, "the detector's options")
    if given:
        raise InputError(f"--like takes the detector from {like}; drop either it or the detector's options")
    if (settings := Recipe.load(like).detector) is None:
        raise InputError(f"{like}: has no detector for pixels, as it is of released features or text; drop --like")
    return settings


def classes(like: Path | None, file: Path | None, min_count: int | None = None) -> tuple[str, ...] | None:
    """The classes that the options name, or None to take them from the training split."""
    from rgl.core.recipe import Recipe
    from rgl.data.datasets.dataset import read_classes

    if sum(map(bool, (like, file, min_count))) > 1:
        raise InputError("--like, --classes and --min-count each decide the classes; give only one")
    return Recipe.load(like).classes if like else read_classes(file) if file else None


@contextmanager
def resumable() -> Iterator[None]:
    """Say, when the user or the machine stops the work, that it is not lost."""
    from rgl.core.progress import note

    try:
        yield
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from here.")
        raise
    except OSError as error:
        raise OSError(f"{error}; once that is mended, the same command goes on from here") from error


def write(dataset: Dataset, out: Path, *, learn: bool, overwrite: bool, **options: Any) -> None:
    """Prepare a data set, with `learn` give it a relation head of its own, and report."""
    from rgl.core.progress import note
    from rgl.data.preparation import prepare, workers
    from rgl.data.preparation.folder import FinishedStoreError, check_free
    from rgl.data.store.manifest import SKIPPED_FILE

    if workers.is_first():
        for line in dataset.summary:
            note(line)
    check_free(out)
    with resumable(), workers.writing(out):
        failures = None
        if overwrite and any(out.glob(f"{_RELATIONS_RUN}-*")):
            # A command that was stopped in its last step has done its overwriting, if this is the same command.
            with suppress(FinishedStoreError):
                failures = prepare(dataset, out, **options)
        if failures is None:
            failures = prepare(dataset, out, overwrite=overwrite, **options)
        if learn and not options.get("like") and any(video.split == "train" for video in dataset.videos):
            _learn_relations(out)
    if dataset.missing and workers.is_first():
        count, first = len(dataset.missing), dataset.missing[0]
        note(f"segments with missing files, skipped: {count:,} (first: {first}); see {out / SKIPPED_FILE}")
    report(out, failures)


def report(out: Path, failures: Sequence[str] = ()) -> None:
    """Print what a store holds. Files that were left out make the command fail."""
    from rgl.core.progress import note
    from rgl.data import Store
    from rgl.data.preparation import workers
    from rgl.data.store.manifest import SKIPPED_FILE

    if not workers.is_first():
        return
    store = Store(out)
    recipe = store.recipe
    counts = ", ".join(f"{len(store.videos(split)):,} {split}" for split in store.splits)
    graphs = "learnt" if recipe.head_fingerprint else "imported" if recipe.import_fingerprint else "geometric"
    visual = "" if recipe.kind == "captions" else f"; {len(recipe.classes):,} classes; {graphs} frame graphs"
    print(f"{out}: {recipe.kind}: {counts}{visual}")
    for line in failures[:_FAILURES_SHOWN]:
        note(f"rgl: {line}")
    if failures:
        mend = f"see {out / SKIPPED_FILE}, mend them and run the same command again"
        raise InputError(f"files left out of the store: {len(failures):,}; {mend}")


def _learn_relations(out: Path) -> None:
    """Fit a relation head on a store that wants one, and redo its frame graphs with it."""
    from rgl.core.commit import remove
    from rgl.core.progress import note
    from rgl.core.runs import MANIFEST
    from rgl.data import Store
    from rgl.data.preparation import prepare_graphs, workers
    from rgl.data.preparation.updates import wants_head

    store = Store(out)
    if not wants_head(store):
        return
    run = out / f"{_RELATIONS_RUN}-{store.fingerprint}"
    learnt = run.with_suffix(".done")
    if workers.is_first() and not learnt.exists():
        run.mkdir(exist_ok=True)
        from rgl.data.relations.stage import TooFewRelations, train_relations

        try:
            train_relations(out, run, resume=(run / MANIFEST).exists())
            run.rename(learnt)
        except TooFewRelations as error:
            note(f"The frame graphs stay geometric: {error}")
    workers.wait_for_all()
    if learnt.exists():
        prepare_graphs(out, relations=learnt)
    workers.wait_for_all()
    if workers.is_first():
        for path in out.glob(f"{_RELATIONS_RUN}-*"):
            remove(path)
