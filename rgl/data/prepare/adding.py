"""A data set to a store: regions, then language graphs, then frame graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from graph_builders.frames import load_detector
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe, detector_differences, fingerprint, graph_differences
from rgl.data.dataset import Dataset, by_split, in_split_order
from rgl.data.prepare import workers
from rgl.data.prepare.detecting import detect_shard, detector_fingerprint, media_identity
from rgl.data.prepare.folder import check_free, commit, finished_error, source_name
from rgl.data.prepare.graphs import Heads, make_graphs
from rgl.data.prepare.imported import ImportedGraphs
from rgl.data.records import Video
from rgl.data.store.lines import encode_video, read_lines, write_lines
from rgl.data.store.manifest import (
    MANIFEST_FILE,
    SHARDS_FOLDER,
    SKIPPED_FILE,
    SYNONYMS_FILE,
    TRANSFER_FILE,
    Manifest,
    Shard,
    Split,
    is_finished,
)
from rgl.data.store.reader import reading
from rgl.data.store.regions import read_sizes, read_skipped

# A stop loses at most one shard, so a shard is about a minute of the detector's work on a CPU.
FRAMES_A_SHARD = 128
VIDEOS_A_SHARD = 128
_GRAPH_FIELDS = ("graphs", "head_fingerprint", "import_fingerprint")
_SIZE_FIELDS = ("region_dim", "temporal_dim")


@dataclass(frozen=True)
class _Group:
    """The videos that will make a shard, and the name of their regions' file."""

    split: str
    videos: Sequence[Video]
    regions: str | None


def prepare(
    dataset: Dataset,
    out: str | Path,
    *,
    like: Path | None = None,
    imported: Path | None = None,
    cache: Path | None = None,
    device: str | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Write a store, go on with one that was stopped, or add videos to a finished one.

    Args:
        dataset: What a reader gave.
        out: The store's folder.
        like: A run or a store whose relation head and graph settings to use. The data set must have its detector.
        imported: Scene-Graph-Benchmark's output, to be the frame graphs.
        cache: A folder for the detector's patch states.
        device: Where the detector runs.
        overwrite: Replace a finished store. Without it, nothing that such a store holds may change.

    Returns:
        A line for each file that could not be read, and was left out.
    """
    store = Path(out)
    if not dataset.videos:
        raise InputError(dataset.failures[0] if dataset.failures else f"{dataset.source}: holds nothing to prepare")
    check_free(store)
    graphs = ImportedGraphs(imported) if imported else None
    with workers.writing(store):
        (store / SHARDS_FOLDER).mkdir(exist_ok=True)
        old = Manifest.load(store) if is_finished(store) and not overwrite else None
        manifest = old or _new_manifest(store, dataset.name)
        recipe, transfer, detector = dataset.recipe, dataset.transfer, None
        if recipe.detector is not None:
            detector = load_detector(
                recipe.detector, recipe.classes, cache=cache, device=device or workers.own_device()
            )
            recipe = recipe.model_copy(update={"detector_fingerprint": detector_fingerprint(detector)})
            transfer = detector.class_transfer()
        if like and recipe.kind != "captions":
            recipe = _like(recipe, like, dataset.source)
        if graphs:
            recipe = recipe.model_copy(update={"import_fingerprint": graphs.fingerprint, "head_fingerprint": None})
        groups = list(_groups(dataset, recipe, manifest.regions_salt))
        if old:
            recipe = _extended(store, old, dataset, recipe, graphs_chosen=bool(like or graphs))

        files = {store / SHARDS_FOLDER / group.regions: group.videos for group in groups if group.regions}
        if detector:
            workers.make_missing(files, partial(detect_shard, detector=detector, recipe=recipe), "Finding regions")
        elif dataset.links:
            workers.make_missing(files, partial(_write_links, dataset=dataset), "Linking features")
        splits, failures = _write_records(store, dataset, groups)
        splits = {name: (manifest.splits | splits)[name] for name in in_split_order([*manifest.splits, *splits])}
        manifest = manifest.model_copy(update={"splits": splits})
        if detector:
            sizes = read_sizes(store / SHARDS_FOLDER / str(next(manifest.shards()).regions))
            recipe = recipe.model_copy(update=dict(zip(_SIZE_FIELDS, sizes, strict=True)))

        heads = (store if old else like) if recipe.head_fingerprint else None
        manifest, recipe = make_graphs(store, manifest, recipe, Heads(heads) if heads else None, graphs)
        if workers.is_first() and not (old and (old, Recipe.load(store)) == (manifest, recipe)):
            extras = {
                TRANSFER_FILE: save({k: np.ascontiguousarray(v) for k, v in transfer.items()}) if transfer else None,
                SYNONYMS_FILE: dataset.synonyms.read_bytes() if dataset.synonyms else None,
                SKIPPED_FILE: "".join(f"{line}\n" for line in (*dataset.missing, *failures)).encode() or None,
            }
            if old:
                extras = {name: data for name, data in extras.items() if name == SKIPPED_FILE or data}
            commit(store, manifest, recipe, heads, extras, keep=old)
        workers.wait_for_all()
    return failures


def _new_manifest(store: Path, dataset: str) -> Manifest:
    """Over a finished store, new salts set its files aside. They depend on it alone, so that a rerun goes on."""
    salt = fingerprint((store / MANIFEST_FILE).read_bytes().hex()) if is_finished(store) else ""
    return Manifest(dataset=dataset, regions_salt=salt, graphs_salt=salt)


def _taking(recipe: Recipe, other: Recipe, *names: str) -> Recipe:
    return recipe.model_copy(update={name: getattr(other, name) for name in names})


def _like(recipe: Recipe, run: Path, source: Path) -> Recipe:
    theirs = Recipe.load(run)
    ours = _taking(recipe, theirs, *_GRAPH_FIELDS, *(_SIZE_FIELDS if recipe.detector else ()))
    if theirs.detector_fingerprint and (found := detector_differences(theirs, ours)):
        raise InputError(f"{source}: cannot be prepared like {run}, as they differ in {', '.join(found)}; drop --like")
    return ours


def _extended(store: Path, old: Manifest, dataset: Dataset, recipe: Recipe, graphs_chosen: bool) -> Recipe:
    """The recipe for adding to a finished store, which must keep all that it has."""
    refuse = partial(finished_error, store)
    theirs = Recipe.load(store)
    if (old.dataset, theirs.kind, theirs.frames) != (dataset.name, recipe.kind, recipe.frames):
        raise refuse(f"of other data ({old.dataset})")
    ours = _taking(
        recipe, theirs, *(_SIZE_FIELDS if recipe.detector else ()), *(() if graphs_chosen else _GRAPH_FIELDS)
    )
    if found := detector_differences(theirs, ours) + graph_differences(theirs, ours):
        raise refuse(f"and differs from this command in {', '.join(found)}")
    splits = by_split(dataset.videos)
    for name, split in old.splits.items():
        known = {video: place for place, shard in enumerate(split.shards) for video in shard.ids}
        if name not in splits:
            if moved := [video.id for video in dataset.videos if video.id in known]:
                raise refuse(f"with {moved[0]} in {name}")
            continue
        videos = {video.id: video for video in splits[name]}
        if lost := [video for video in known if video not in videos]:
            raise refuse(f"whose {name} split has {len(lost):,} that this command would drop ({lost[0]} first)")
        for shard in split.shards:
            if (path := store / SHARDS_FOLDER / shard.records).exists():
                with reading(store, shard.records):
                    changed = [v["id"] for v in read_lines(path) if v != _record(videos[v["id"]], dataset)]
                if changed:
                    raise refuse(f"and {changed[0]} has changed since")
    return ours


def _groups(dataset: Dataset, recipe: Recipe, salt: str) -> Iterator[_Group]:
    made_by = [salt, recipe.detector_fingerprint, recipe.classes, recipe.frames]
    for split, videos in by_split(dataset.videos).items():
        for group in _cut(videos, recipe.frames if recipe.detector else 0):
            name = None
            if recipe.detector:
                name = f"regions-{fingerprint(made_by, list(map(media_identity, group)))}.h5"
            elif dataset.links:
                name = f"regions-{fingerprint(made_by, [dataset.links[video.id] for video in group])}.jsonl"
            yield _Group(split, group, name)


def _cut(videos: Sequence[Video], frames: int) -> Iterator[list[Video]]:
    group: list[Video] = []
    for video in videos:
        group.append(video)
        if len(group) == VIDEOS_A_SHARD or frames * sum(len(v.segments) for v in group) >= FRAMES_A_SHARD:
            yield group
            group = []
    if group:
        yield group


def _write_links(path: Path, videos: Sequence[Video], *, dataset: Dataset) -> Iterator[None]:
    assert dataset.links is not None
    write_lines(path, (dataset.links[video.id] for video in videos))
    yield from (None for _ in videos)


def _record(video: Video, dataset: Dataset) -> dict[str, object]:
    """With its file's fingerprint, so that other pixels under the same name count as a change."""
    media = fingerprint(media_identity(video)) if dataset.recipe.detector else None
    return {**encode_video(video, dataset.source), "media": media}


def _write_records(store: Path, dataset: Dataset, groups: Sequence[_Group]) -> tuple[dict[str, Split], list[str]]:
    """Write the records of the videos whose regions were found, and say why any other is left out."""
    failures = list(dataset.failures)
    shards: dict[str, list[Shard]] = {}
    for group in groups:
        skipped: dict[str, str] = {}
        if dataset.recipe.detector and group.regions:
            with reading(store, group.regions):
                skipped = read_skipped(store / SHARDS_FOLDER / group.regions)
            failures += skipped.values()
        if videos := [video for video in group.videos if video.id not in skipped]:
            lines = [_record(video, dataset) for video in videos]
            path = store / SHARDS_FOLDER / f"records-{fingerprint(lines)}.jsonl"
            if workers.is_first() and not path.exists():
                write_lines(path, lines)
            shard = Shard(ids=tuple(video.id for video in videos), records=path.name, regions=group.regions)
            shards.setdefault(group.split, []).append(shard)
    if not shards:
        raise InputError(failures[0])
    source = source_name(dataset.source, store)
    return {name: Split(source=source, shards=tuple(parts)) for name, parts in shards.items()}, failures
