"""Drawing the toy videos, and preparing them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from graph_builders.frames.detectors.shapes import SHAPES
from rgl.core import processes
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.data.datasets.splits import read_splits
from rgl.data.datasets.toy import TOY_COUNTS, TOY_DETECTOR, write_toy
from rgl.data.datasets.videos import read_own_videos
from rgl.data.extractor import DEFAULT_NETWORKS, Networks
from rgl.data.preparation import workers
from rgl.data.preparation.folder import FinishedStoreError, check_free
from rgl.data.preparation.writer import write_store
from rgl.data.store.manifest import SHARDS_FOLDER, Manifest, is_finished

_TOY = Recipe(kind="videos", detector=TOY_DETECTOR, classes=tuple(sorted(SHAPES)))


def prepare_toy(
    out: str | Path,
    counts: Mapping[str, int] = TOY_COUNTS,
    *,
    source: Path | None = None,
    like: Path | None = None,
    networks: Networks = DEFAULT_NETWORKS,
    overwrite: bool = False,
) -> list[str]:
    """Draw `counts[split]` toy videos into `source`, by default inside the store, and prepare them."""
    store = Path(out)
    source = source or store / "source"
    check_free(store)
    with workers.writing(store):
        if is_finished(store) and not overwrite and (name := Manifest.load(store).dataset) != "toy":
            raise FinishedStoreError.of(store, f"of other data ({name})")
        (store / SHARDS_FOLDER).mkdir(exist_ok=True)
        if processes.is_first() and (not _is_drawn(source, counts) or overwrite):
            write_toy(source, counts)
        processes.wait_for_all()
        model = Recipe.load(like) if like else _TOY
        dataset = read_own_videos(
            source, detector=model.detector or TOY_DETECTOR, classes=model.classes or _TOY.classes
        )
        chosen = [v for split, count in counts.items() for v in [v for v in dataset.videos if v.split == split][:count]]
        recipe = dataset.recipe.model_copy(
            update={"frame_encoder": model.frame_encoder, "key_frames": model.key_frames}
        )
        toy = replace(dataset, name="toy", videos=chosen, recipe=recipe)
        return write_store(toy, store, like=like, networks=networks, overwrite=overwrite)


def _is_drawn(source: Path, counts: Mapping[str, int]) -> bool:
    """A toy video depends only on its name, so a folder that has enough of them will do."""
    if any(source.glob("*.json")) and not any(source.glob("videos/v_*_0000.mp4")):
        raise InputError(f"{source}: holds other annotation, which could be lost; choose a new folder for toy videos")
    drawn = Counter(read_splits(path).values() if (path := source / "split_ids.json").is_file() else ())
    return all(drawn[split] >= count for split, count in counts.items())
