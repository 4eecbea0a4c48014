"""What a store gets where the command does not say: its frame encoder, key frames and boxes."""

from dataclasses import replace
from pathlib import Path

from graph_builders.frames import DetectorSettings
from rgl.core import processes
from rgl.core.commit import current
from rgl.core.errors import InputError
from rgl.core.recipe import RECIPE_FILE, KeyFrameSettings, Recipe
from rgl.data.box_labels import THRESHOLD
from rgl.data.datasets.dataset import Dataset, mention_counts
from rgl.data.extractor import Networks, RegionExtractor
from rgl.data.store.manifest import SHARDS_FOLDER, Manifest, is_finished

DEFAULT_FRAME_ENCODER = "google/siglip-base-patch16-224"
FROM_DETECTOR = "detector"
"""In place of a frame encoder's name, this asks for the detector's own frame features."""
# An unfinished store has no recipe yet, so this empty file in `shards/` says that it was begun with the default.
_BEGUN_WITH_DEFAULT = ".default-frame-encoder"


def with_default_encoder(dataset: Dataset, store: Path, networks: Networks, needed: bool) -> tuple[Dataset, Networks]:
    """Give a new store of videos SigLIP's frame features, unless it has another detector than the default.

    A store that has been begun keeps what it was begun with. Where SigLIP cannot be loaded, nothing is written.
    """
    recipe, shards = dataset.recipe, store / SHARDS_FOLDER
    if recipe.kind != "videos" or recipe.detector is None or recipe.detector.model != DetectorSettings().model:
        return dataset, networks
    with_default = recipe.model_copy(update={"frame_encoder": DEFAULT_FRAME_ENCODER})
    if current(store, RECIPE_FILE).is_file():
        chosen = needed or _recorded_encoder(store) == DEFAULT_FRAME_ENCODER
    elif any(shards.glob("regions-*")):
        chosen = needed or (shards / _BEGUN_WITH_DEFAULT).exists()
    else:
        placed = replace(networks, device=networks.device or processes.launched_device())
        try:
            networks, chosen = (
                replace(networks, frame_encoder=RegionExtractor(with_default, placed).frame_encoder),
                True,
            )
        except InputError as error:
            raise InputError(f"{error}. Or choose other frame features with --frame-encoder") from error
        processes.wait_for_all()
        if processes.is_first():
            shards.mkdir(exist_ok=True)
            (shards / _BEGUN_WITH_DEFAULT).touch()
    return replace(dataset, recipe=with_default) if chosen else dataset, networks


def _recorded_encoder(store: Path) -> str | None:
    """The frame encoder of a store's recipe. A damaged recipe is left for the writer to refuse or replace."""
    try:
        return Recipe.load(store).frame_encoder
    except InputError:
        return DEFAULT_FRAME_ENCODER if (store / SHARDS_FOLDER / _BEGUN_WITH_DEFAULT).exists() else None


def with_geometry_of(store: Path, recipe: Recipe) -> Recipe:
    """What is added to a finished store gets boxes of the kind that it has, and its size unless another is given."""
    held, wanted = Recipe.load(store).detector, recipe.detector
    if held is None or wanted is None or held.model != wanted.model:
        return recipe
    kept = {name: getattr(held, name) for name in {"corrected", "size"} - wanted.model_fields_set}
    return recipe.model_copy(update={"detector": wanted.model_copy(update=kept)})


def with_key_frames(
    dataset: Dataset, usual: KeyFrameSettings | None, encoded: int | None, detected: int | None, has_encoder: bool
) -> Dataset:
    """Give a data set the key frames that the options ask for, or else the `usual` ones. `encoded=0` asks for none."""
    recipe = dataset.recipe
    if recipe.kind != "videos" or recipe.detector is None or encoded == 0:
        if detected is not None or (encoded and recipe.detector is None):
            raise InputError("--key-frames and --detector-frames choose among the frames of video files; drop them")
        return dataset
    if usual is None and encoded is None and detected is None:
        return dataset
    encoded = (usual.encoded if usual else recipe.frames) if encoded is None else encoded
    if detected is None:
        detected = min(usual.detected, encoded) if usual and has_encoder else encoded
    if not 0 < detected <= encoded <= recipe.frames:
        raise InputError(
            f"the detector is to see {detected} of {encoded} key frames; "
            f"give 1 ≤ --detector-frames ≤ --key-frames ≤ {recipe.frames}"
        )
    if detected < encoded and not has_encoder:
        raise InputError("without a frame encoder, the detector must see every key frame; give --frame-encoder MODEL")
    settings = (usual or KeyFrameSettings()).model_copy(update={"encoded": encoded, "detected": detected})
    return replace(dataset, recipe=recipe.model_copy(update={"key_frames": settings}))


def choose_box_threshold(
    dataset: Dataset, store: Path, wanted: bool | None, threshold: float | None, overwrite: bool
) -> float | None:
    """The least score of a model-labelled box, or None for no such boxes.

    By default, a store that has a training split keeps what it has, and any other gets them unless it is annotated.
    """
    if threshold is not None and (wanted is False or not 0 <= threshold <= 1):
        raise InputError(f"the box threshold is {threshold:g}; give one from 0 to 1, and drop --no-label-boxes")
    if dataset.recipe.detector is None and (wanted or threshold is not None):
        raise InputError(f"{dataset.source}: has no pixels for a detector to label; drop the options for boxes")
    if threshold is not None or wanted is False:
        return threshold
    old = Manifest.load(store) if is_finished(store) and not overwrite else None
    if old and old.box_labels:
        return old.box_labels.threshold
    annotated = mention_counts((video for video in dataset.videos if video.split == "train"), boxed=False)
    return THRESHOLD if wanted or not (annotated or (old and "train" in old.splits)) else None
