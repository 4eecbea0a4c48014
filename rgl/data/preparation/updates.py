"""Changes to a finished store that need no detector."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from graph_builders.checksums import fingerprint
from rgl.core import processes
from rgl.core.config import with_overrides
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe, detector_differences, has_words, misfit
from rgl.data.preparation import workers
from rgl.data.preparation.folder import commit, open_model, source_name
from rgl.data.preparation.graphs import Heads, make_graphs
from rgl.data.preparation.imported import ImportedGraphs
from rgl.data.store import Store
from rgl.data.store.manifest import Manifest
from rgl.data.store.reader import read_shard


def prepare_graphs(
    store: str | Path,
    *,
    relations: str | Path | None = None,
    like: str | Path | None = None,
    imported: str | Path | None = None,
    geometric: bool = False,
    settings: Sequence[str] = (),
    force: bool = False,
) -> bool:
    """Rebuild a store's stale graphs, as `rgl prepare graphs` does. The old ones serve until all the new are made.

    Args:
        store: A finished store.
        relations: A run whose relation head to use. Videos that it was fitted on get their out-of-fold head.
        like: A run or a store whose graph settings and head, or lack of one, to use.
        imported: Scene-Graph-Benchmark's output, to be the frame graphs.
        geometric: Use no head and no import.
        settings: Changes to the `GraphSettings`, as `key=value`.
        force: Redo them all, stale or not.

    Returns:
        Whether any graph was stale.

    Example:
        >>> from rgl.data import prepare, prepare_graphs
        >>> store = prepare("toy", out="store", limit=1)
        >>> prepare_graphs("store"), prepare_graphs("store", settings=["objects=1"])
        (False, True)
    """
    store, relations, like = Path(store), open_model(relations), open_model(like)
    if sum(map(bool, (relations, like, imported, geometric))) > 1:
        raise InputError("frame graphs have one source; give only one of --relations, --like, --import and --geometric")
    Manifest.load(store)  # before the lock makes a folder of a mistyped name
    with workers.writing(store):
        old, before = Manifest.load(store), Recipe.load(store)
        run = relations or like
        if before.kind == "captions" and (run or imported or settings):
            raise InputError(f"{store}: holds captions alone, so it has no frame graphs; drop the options for them")
        graphs = ImportedGraphs(Path(imported)) if imported else None
        changes: dict[str, Any] = {}
        if run:
            heads = _heads_of(run, store, before, needed=like is None)
        else:
            heads = Heads(store) if before.head_fingerprint and not (graphs or geometric) else None
        if run or graphs or geometric:
            changes["head_fingerprint"] = heads.head().fingerprint if heads else None
            changes["import_fingerprint"] = graphs.fingerprint if graphs else None
        changes["graphs"] = with_overrides(Recipe.load(like).graphs if like else before.graphs, settings)
        manifest = old.model_copy(update={"graphs_salt": fingerprint(old.graphs_salt)}) if force else old
        manifest, recipe = make_graphs(store, manifest, before.model_copy(update=changes), heads, graphs)
        changed = (manifest, recipe) != (old, before)
        if changed and processes.is_first():
            commit(store, manifest, recipe, heads.folder if heads else None, {}, keep=old)
        processes.wait_for_all()
    return changed


def relocate(store: str | Path, source: str | Path) -> None:
    """Tell a store where its data set now lies, as `rgl prepare relocate` does.

    Args:
        store: A finished store.
        source: The data set's new folder. All the files that the store names must be there.

    Example:
        >>> from pathlib import Path
        >>> from rgl.data import Store, prepare, relocate
        >>> store = prepare("toy", "here", out="store", limit=1)
        >>> relocate("store", Path("here").rename("there"))
        >>> Store("store").videos("train")[0].path.is_file()
        True
    """
    store, source = Path(store), Path(source)
    Manifest.load(store)
    with workers.writing(store):
        old, opened = Manifest.load(store), Store(store)
        splits = {n: s.model_copy(update={"source": source_name(source, store)}) for n, s in old.splits.items()}
        for shard in old.shards():
            if opened.recipe.detector:
                names = [line["path"] for line in read_shard(store, shard, shard.records) if line["path"]]
            else:
                links = read_shard(store, shard, shard.regions) if shard.regions else []
                names = [name for x in links for name in (x["detections"], *x["features"], *x["temporal"])]
            if absent := [name for name in names if not (source / name).is_file()]:
                raise InputError(f"{source}: has no {absent[0]}; give the folder to which the whole data set has moved")
        if processes.is_first():
            heads = store if opened.recipe.head_fingerprint else None
            commit(store, old.model_copy(update={"splits": splits}), opened.recipe, heads, {}, keep=old)


def _heads_of(run: Path, store: Path, recipe: Recipe, needed: bool) -> Heads | None:
    theirs = Recipe.load(run)
    # A generator brings its words along, while a relation head needs the classes that it learnt.
    any_classes = has_words(run) or set(theirs.classes) <= set(recipe.classes)
    # A head that learnt from triplets alone has met no detector, and fits any store.
    if theirs.detector_fingerprint and (found := detector_differences(theirs, recipe, classes=not any_classes)):
        raise misfit(run, store, found, f"prepare a store with --like {run}")
    if theirs.head_fingerprint is None:
        if needed:
            raise InputError(f"{run}: has no relation head; give the --out folder of `rgl train --stage relations`")
        return None
    # A captioner's run has only a copy of the head, while the store that it came from has the folds too.
    heads = Heads(run)
    return Heads(store) if theirs.head_fingerprint == recipe.head_fingerprint and not heads.folds else heads
