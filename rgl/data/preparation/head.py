"""The last step of preparing: a relation head that is trained on the store itself."""

from functools import partial
from pathlib import Path

from rgl.core import processes
from rgl.core.commit import remove
from rgl.core.progress import note
from rgl.core.runs import MANIFEST
from rgl.data.preparation.graphs import Heads
from rgl.data.preparation.updates import prepare_graphs
from rgl.data.store import Store
from rgl.data.store.manifest import Manifest

RUN_PREFIX = ".relations-run"
_ENOUGH_SEEN = 0.9


def was_training(store: Path) -> bool:
    """Whether a command was stopped in this step."""
    return any(store.glob(f"{RUN_PREFIX}-*"))


def train_head(store: Path, device: str | None) -> None:
    """Train a relation head on a store that wants one, and rebuild its frame graphs with it."""
    if not _wants_head(opened := Store(store)):
        return
    run = store / f"{RUN_PREFIX}-{opened.fingerprint}"
    trained = run.with_suffix(".done")
    if processes.is_first() and not trained.exists():
        run.mkdir(exist_ok=True)
        from rgl.data.boxed_captions import read_store
        from rgl.models.relations.examples import TooFewRelations
        from rgl.models.relations.run import train_run

        try:
            train_run(partial(read_store, opened), run, resume=(run / MANIFEST).exists(), device=device)
            run.rename(trained)
        except TooFewRelations as error:
            note(f"The frame graphs stay geometric: {error}")
    processes.wait_for_all()
    if trained.exists():
        prepare_graphs(store, relations=trained)
    processes.wait_for_all()
    if processes.is_first():
        for path in store.glob(f"{RUN_PREFIX}-*"):
            remove(path)


def _wants_head(store: Store) -> bool:
    """Whether a store has no relation head, or one of its own that saw too little of what train has grown to."""
    if store.recipe.import_fingerprint or "train" not in store.splits:
        return False
    if store.recipe.head_fingerprint is None:
        return True
    seen = set(Heads(store.path).folds)
    train = {video for shard in Manifest.load(store.path).splits["train"].shards for video in shard.ids}
    return 0 < len(seen) < _ENOUGH_SEEN * len(train) and seen <= train
