"""Adding to a finished store, which must keep all that it has."""

from functools import partial
from pathlib import Path

import numpy as np

from rgl.core.errors import InputError
from rgl.core.recipe import Recipe, detector_differences, graph_differences
from rgl.data.datasets.dataset import Dataset, by_split
from rgl.data.preparation.folder import FinishedStoreError
from rgl.data.preparation.repair import is_intact
from rgl.data.preparation.shards import record_line
from rgl.data.store.extras import read_class_transfer
from rgl.data.store.manifest import SHARDS_FOLDER, TEXT_SPLIT, Manifest
from rgl.data.store.reader import read_shard

GRAPH_FIELDS = ("graphs", "head_fingerprint", "import_fingerprint")
# Of our own detector's output, which are not known before it has run.
SIZE_FIELDS = ("region_dim", "temporal_dim")


def taking(recipe: Recipe, other: Recipe, *names: str) -> Recipe:
    """A recipe with some fields of another."""
    return recipe.model_copy(update={name: getattr(other, name) for name in names})


def held_transfer(store: Path) -> dict[str, np.ndarray]:
    """A store's class head. One that is damaged counts as missing, and so is written again."""
    try:
        return read_class_transfer(store)
    except InputError:
        return {}


def extended(store: Path, old: Manifest, dataset: Dataset, recipe: Recipe, graphs_chosen: bool) -> Recipe:
    """The recipe to continue with: the store's own, unless the data set would change or drop anything in it."""
    refuse = partial(FinishedStoreError.of, store)
    theirs = Recipe.load(store)
    if (old.dataset, theirs.kind, theirs.frames) != (dataset.name, recipe.kind, recipe.frames):
        raise refuse(f"of other data ({old.dataset})")
    ours = taking(recipe, theirs, *(SIZE_FIELDS if recipe.detector else ()), *(() if graphs_chosen else GRAPH_FIELDS))
    if found := detector_differences(theirs, ours) + graph_differences(theirs, ours):
        raise refuse(f"and differs from this command in {', '.join(found)}")
    held = held_transfer(store) if dataset.transfer else {}
    if not all(np.allclose(values, dataset.transfer[name], atol=1e-6) for name, values in held.items()):
        raise refuse("whose classes start from other weights")
    splits = by_split(dataset.videos)
    for name, split in old.splits.items():
        known = dict.fromkeys(video for shard in split.shards for video in shard.ids)
        if name == TEXT_SPLIT and "train" in splits:  # Its clips move to train as their files arrive.
            continue
        if name not in splits:
            if moved := [video.id for video in dataset.videos if video.id in known]:
                raise refuse(f"with {moved[0]} in {name}")
            continue
        videos = {video.id: video for video in splits[name]}
        if lost := [video for video in known if video not in videos]:
            raise refuse(f"whose {name} split has {len(lost):,} that this command would drop ({lost[0]} first)")
        for shard in split.shards:
            if is_intact(store / SHARDS_FOLDER / shard.records, len(shard.ids)):
                lines = zip(shard.ids, read_shard(store, shard, shard.records), strict=True)
                if changed := [video for video, line in lines if line != record_line(videos[video], dataset)]:
                    raise refuse(f"and {changed[0]} has changed since")
    return ours
