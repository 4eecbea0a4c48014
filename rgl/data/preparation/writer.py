"""A data set to a store: regions, then language graphs, then frame graphs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from graph_builders.checksums import fingerprint
from graph_builders.frames import Detector
from graph_builders.language.parser import check_sentence
from rgl.core import processes
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe, detector_differences
from rgl.data.datasets.dataset import Dataset
from rgl.data.extractor import DEFAULT_NETWORKS, Networks, RegionExtractor
from rgl.data.preparation import workers
from rgl.data.preparation.boxes import make_boxes
from rgl.data.preparation.defaults import with_geometry_of
from rgl.data.preparation.extension import GRAPH_FIELDS, SIZE_FIELDS, extended, held_transfer, taking
from rgl.data.preparation.folder import check_free, commit
from rgl.data.preparation.graphs import Heads, make_graphs
from rgl.data.preparation.imported import ImportedGraphs
from rgl.data.preparation.shards import add_shards
from rgl.data.store.manifest import (
    MANIFEST_FILE,
    SHARDS_FOLDER,
    SKIPPED_FILE,
    SYNONYMS_FILE,
    TRANSFER_FILE,
    BoxLabels,
    Manifest,
    is_finished,
)
from rgl.data.store.regions import RegionFile


def write_store(
    dataset: Dataset,
    out: str | Path,
    *,
    like: Path | None = None,
    imported: Path | None = None,
    networks: Networks = DEFAULT_NETWORKS,
    box_threshold: float | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Write a store, resume one that was stopped, or add videos to a finished one.

    Args:
        dataset: What a reader gave.
        out: The store's folder.
        like: A run or a store whose relation head and graph settings to use. The data set must have its detector.
        imported: Scene-Graph-Benchmark's output, to be the frame graphs.
        networks: How the detector and the frame encoder run.
        box_threshold: The least score at which the detector boxes a training caption's object; None for no boxes.
        overwrite: Replace a finished store. Without it, nothing that such a store holds may change.

    Returns:
        A line for each file that could not be read, and was left out.
    """
    store = Path(out)
    _check(dataset)
    check_free(store)
    if imported and dataset.recipe.key_frames:
        raise InputError("imported graphs are of all ten frames of a segment; add --key-frames 0")
    graphs = ImportedGraphs(imported) if imported else None
    with workers.writing(store):
        (store / SHARDS_FOLDER).mkdir(exist_ok=True)
        old = Manifest.load(store) if is_finished(store) and not overwrite else None
        recipe, extractor = with_geometry_of(store, dataset.recipe) if old else dataset.recipe, None
        if recipe.detector is not None:
            extractor = RegionExtractor(
                recipe, replace(networks, device=networks.device or processes.launched_device())
            )
            recipe = extractor.recipe()
        if like and recipe.kind != "captions":
            recipe = _like(recipe, like, dataset.source)
        if graphs:
            recipe = recipe.model_copy(update={"import_fingerprint": graphs.fingerprint, "head_fingerprint": None})
        if old:
            recipe = extended(store, old, dataset, recipe, graphs_chosen=bool(like or graphs))

        manifest, failures = add_shards(store, old or _new_manifest(store, dataset.name), dataset, recipe, extractor)
        if extractor and not old:
            if not (first := next((shard.regions for shard in manifest.shards() if shard.regions), None)):
                raise InputError(failures[0] if failures else f"{dataset.source}: has no video file in these splits")
            sizes = RegionFile(store / SHARDS_FOLDER / first).sizes
            recipe = recipe.model_copy(update=dict(zip(SIZE_FIELDS, sizes, strict=True)))
        heads = (store if old else like) if recipe.head_fingerprint else None
        manifest, recipe = make_graphs(store, manifest, recipe, Heads(heads) if heads else None, graphs)
        if extractor and recipe.detector:
            labels = None
            if box_threshold is not None:
                labels = BoxLabels(labeller=recipe.detector.model, threshold=box_threshold)
            manifest = make_boxes(store, manifest, recipe, labels, extractor.detector.match)

        if processes.is_first():
            extras = _extras(dataset, extractor.detector if extractor else None, failures)
            if old:
                extras = _news(store, extras)
            if extras or (old, Recipe.load(store)) != (manifest, recipe):
                commit(store, manifest, recipe, heads, extras, keep=old)
        processes.wait_for_all()
    return failures


def _check(dataset: Dataset) -> None:
    """What would otherwise fail after the detector's long pass."""
    if not dataset.videos:
        raise InputError(dataset.failures[0] if dataset.failures else f"{dataset.source}: holds nothing to prepare")
    for video in dataset.videos:
        for segment in video.segments:
            for sentence in segment.sentences:
                check_sentence(" ".join(sentence.tokens), f"{dataset.source}: a sentence of {video.id}")


def _extras(dataset: Dataset, detector: Detector | None, failures: Sequence[str]) -> dict[str, bytes | None]:
    """The store's other files. None is a file that it should not have."""
    transfer = detector.class_transfer() if detector else dataset.transfer
    skipped = "".join(f"{line}\n" for line in (*dataset.missing, *failures))
    return {
        TRANSFER_FILE: save({k: np.ascontiguousarray(v) for k, v in transfer.items()}) if transfer else None,
        SYNONYMS_FILE: dataset.synonyms.read_bytes() if dataset.synonyms else None,
        SKIPPED_FILE: skipped.encode(errors="backslashreplace") or None,
    }


def _news(store: Path, extras: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    """A finished store takes the files that it lacks, and the list of what this command left out."""
    lacking = {TRANSFER_FILE: not held_transfer(store), SYNONYMS_FILE: not (store / SYNONYMS_FILE).exists()}
    news = {name: extras[name] for name in lacking if lacking[name] and extras[name]}
    listed = (store / SKIPPED_FILE).read_bytes() if (store / SKIPPED_FILE).exists() else None
    return news if listed == extras[SKIPPED_FILE] else news | {SKIPPED_FILE: extras[SKIPPED_FILE]}


def _new_manifest(store: Path, dataset: str) -> Manifest:
    """Over a finished store, new salts set its files aside. They depend on it alone, so that a rerun resumes."""
    salt = fingerprint((store / MANIFEST_FILE).read_bytes().hex()) if is_finished(store) else ""
    return Manifest(dataset=dataset, regions_salt=salt, graphs_salt=salt)


def _like(recipe: Recipe, run: Path, source: Path) -> Recipe:
    theirs = Recipe.load(run)
    ours = taking(recipe, theirs, *GRAPH_FIELDS, *(SIZE_FIELDS if recipe.detector else ()))
    added = recipe.classes[: len(theirs.classes)] == theirs.classes and bool(theirs.classes)
    if theirs.detector_fingerprint and (found := detector_differences(theirs, ours, classes=not added)):
        raise InputError(f"{source}: cannot be prepared like {run}, as they differ in {', '.join(found)}; drop --like")
    return ours
