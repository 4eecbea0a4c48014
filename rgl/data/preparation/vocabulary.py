"""The last step of preparing a store with no boxes: frame graphs from the pretrained generator."""

from pathlib import Path

from graph_builders.frames import DetectorSettings
from rgl.core import processes
from rgl.core.commit import remove
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.core.recipe import HEAD_FOLDER, Recipe, has_words
from rgl.data.features import reads_frames
from rgl.data.preparation import workers
from rgl.data.preparation.head import RUN_PREFIX
from rgl.data.preparation.updates import prepare_graphs
from rgl.data.store import Store
from rgl.data.store.manifest import is_finished

# A store is finished before this step, so this empty file says that it is still to come.
_WANTED = ".vocabulary-wanted"
_NEEDS = f"needs the regions of {DetectorSettings().model}"


def prepare_vocabulary(store: str | Path) -> None:
    """Rebuild a store's frame graphs with the pretrained generator, as `rgl prepare graphs --vocabulary` does.

    It reads no pixels, captions or boxes. The store gets a copy of the `SceneGraphGenerator` in place of any relation
    head, and passes it on to its runs.

    Args:
        store: A finished store of the default detector's regions. The captions' votes need SigLIP's frame features.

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
    if not _fits_generator(opened.recipe):
        raise InputError(f"{store}: the generator {_NEEDS}; prepare a store with that detector")
    with workers.writing(opened.path):
        _rebuild(opened)


def plan_vocabulary(store: Path, wanted: bool, overwrite: bool) -> None:
    """Before a store is written, note whether it is to get the generator. A finished store keeps its graphs."""
    if not processes.is_first():
        return
    if not wanted:
        remove(store / _WANTED)
    elif overwrite or not is_finished(store):
        (store / _WANTED).touch()


def add_vocabulary(store: Path, demanded: bool) -> None:
    """Give a store the generator, if that was planned or is demanded."""
    opened = Store(store)
    if (store / _WANTED).exists() or (demanded and not has_words(store)):
        if _fits_generator(opened.recipe):
            _rebuild(opened)
        elif demanded:
            raise InputError(f"{store}: is finished without the generator, which {_NEEDS}; drop --vocabulary")
    processes.wait_for_all()
    if processes.is_first():
        remove(store / _WANTED)


def _fits_generator(recipe: Recipe) -> bool:
    return recipe.detector is not None and recipe.detector.model == DetectorSettings().model


def _rebuild(store: Store) -> None:
    from graph_builders.frames import SceneGraphGenerator

    run = store.path / f"{RUN_PREFIX}-vocabulary"
    if processes.is_first():
        (generator := SceneGraphGenerator.pretrained()).save(run / HEAD_FOLDER)
        store.recipe.model_copy(update={"head_fingerprint": generator.fingerprint}).save(run)
        if not reads_frames(generator, store.recipe):
            note(f"No captions vote for these frame graphs, as that needs the frame encoder {generator.frame_encoder}.")
    processes.wait_for_all()
    prepare_graphs(store.path, relations=run)
    if processes.is_first():
        remove(run)
