"""The last step of preparing a store with no boxes: frame graphs in the words of its own captions."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from graph_builders.frames import FrameVocabulary
from graph_builders.frames.vocabulary.vocabulary import NoNamesError
from graph_builders.scene_graph import SceneGraph
from rgl.core import processes
from rgl.core.commit import remove
from rgl.core.errors import InputError
from rgl.core.progress import note, track
from rgl.core.recipe import HEAD_FOLDER
from rgl.data.extractor import Networks, RegionExtractor
from rgl.data.features import load_head
from rgl.data.preparation import workers
from rgl.data.preparation.head import RUN_PREFIX
from rgl.data.preparation.updates import prepare_graphs
from rgl.data.records import Video
from rgl.data.store import Store
from rgl.data.store.manifest import TEXT_SPLIT, is_finished

# A store is finished before this step, so this empty file says that it is still to come.
_WANTED = ".vocabulary-wanted"
_VIDEOS_SAMPLED = 500
_ENOUGH_COUNTED = 0.9


def prepare_vocabulary(store: str | Path, *, device: str | None = None) -> None:
    """Rebuild a store's frame graphs in the words of its training captions, as `rgl prepare graphs --vocabulary` does.

    It reads no pixels and no boxes. The store gets a `FrameVocabulary` in place of any relation head, and passes it on
    to its runs.

    Args:
        store: A finished store of OWL-ViT's regions. With SigLIP's frame features, it gets whole-frame concepts too.
        device: Where the networks' text halves run. By default, the machine's accelerator or the CPU.

    Example:
        >>> from PIL import Image
        >>> from rgl.data import Sample, Store, prepare, prepare_vocabulary
        >>> Image.radial_gradient("L").save("ball.png")
        >>> _ = prepare([Sample("ball.png", "a black ball on a table")], out="store", vocabulary=False)
        >>> prepare_vocabulary("store")
        >>> Store("store").recipe.head_fingerprint is not None
        True
    """
    opened = Store(store)
    if not _can_have_one(opened):
        raise InputError(f"{store}: a vocabulary needs OWL-ViT's regions and a train split; prepare a store with both")
    with workers.writing(opened.path):
        _rebuild(opened, Networks(device=device))


def plan_vocabulary(store: Path, wanted: bool, overwrite: bool) -> None:
    """Before a store is written, note whether it is to get a vocabulary. A finished store keeps its kind of graphs."""
    if not processes.is_first():
        return
    if not wanted:
        remove(store / _WANTED)
    elif overwrite or not is_finished(store):
        (store / _WANTED).touch()


def add_vocabulary(store: Path, networks: Networks, demanded: bool) -> None:
    """Give a store the vocabulary that was planned or is demanded, or renew one that train has outgrown."""
    opened = Store(store)
    if _can_have_one(opened):
        head = load_head(store)
        outgrown = isinstance(head, FrameVocabulary) and head.words.items < _ENOUGH_COUNTED * _captioned(opened)
        if outgrown or (store / _WANTED).exists() or (demanded and not isinstance(head, FrameVocabulary)):
            try:
                _rebuild(opened, networks)
            except NoNamesError as error:
                note(f"The frame graphs stay as they are: {error}")
    elif demanded and "train" in opened.splits:
        raise InputError(f"{store}: is finished without a vocabulary, which needs OWL-ViT's regions; drop --vocabulary")
    if processes.is_first() and "train" in opened.splits:
        remove(store / _WANTED)


def _can_have_one(store: Store) -> bool:
    return store.recipe.class_head == "cosine" and store.recipe.detector is not None and "train" in store.splits


def _training_videos(store: Store) -> list[Video]:
    return [video for split in ("train", TEXT_SPLIT) if split in store.splits for video in store.videos(split)]


def _captioned(store: Store) -> int:
    return sum(bool(segment.sentences) for video in _training_videos(store) for segment in video.segments)


def _rebuild(store: Store, networks: Networks) -> None:
    run = store.path / f"{RUN_PREFIX}-vocabulary"
    if processes.is_first():
        run.mkdir(exist_ok=True)
        try:
            vocabulary = _vocabulary(store, networks)
        except NoNamesError:
            remove(run)
        else:
            vocabulary.save(run / HEAD_FOLDER)
            store.recipe.model_copy(update={"head_fingerprint": vocabulary.fingerprint}).save(run)
    processes.wait_for_all()
    if not run.exists():
        raise NoNamesError(f"{store.path}: its training captions name no object that a frame could show")
    prepare_graphs(store.path, relations=run)
    if processes.is_first():
        remove(run)


def _vocabulary(store: Store, networks: Networks) -> FrameVocabulary:
    def captions() -> Iterator[tuple[SceneGraph, ...]]:
        for video in track(videos := _training_videos(store), "Counting the captions' words", len(videos)):
            yield from store.language_graphs(video)
        note("Embedding the words")

    encoder, frames = _siglip(store, networks), None
    if encoder is not None:
        train = store.videos("train")
        sample = (train[place] for place in range(0, len(train), -(-len(train) // _VIDEOS_SAMPLED)))
        frames = np.concatenate([store.features(video, graphs=False).temporal for video in sample])
    detector = RegionExtractor(store.recipe, networks).detector
    return FrameVocabulary.from_captions(
        captions(), detector, encoder, frames, device=networks.device, precision=networks.precision
    )


def _siglip(store: Store, networks: Networks) -> str | None:
    """The store's frame encoder, if it is a SigLIP model whose text half can be had."""
    from graph_builders.frames.encoders.text_tower import has_text_tower
    from graph_builders.frames.encoders.vision_tower import VisionTower

    name, own = store.recipe.frame_encoder, networks.frame_encoder
    try:
        if name is not None and isinstance(own, VisionTower | None) and has_text_tower(name):
            return name
        reason = "They need SigLIP as the frame encoder."
    except InputError as error:
        reason = str(error)
    note(f"The frame graphs will have no whole-frame concepts. {reason}")
    return None
