"""Sharing the work among the processes of `torchrun` or `accelerate launch`, of which the first holds the lock."""

import os
from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from rgl.core.commit import settle
from rgl.core.files import sole_writer
from rgl.core.progress import track

Batch = TypeVar("Batch", bound=Sized)
_held: set[Path] = set()


@cache
def _launched() -> Any:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return None
    from accelerate import PartialState

    from graph_builders.devices import default_device
    from rgl.core.devices import leave_group_at_exit

    leave_group_at_exit()
    # One process may wait for hours while another ends its share, or trains the relation head.
    # Processes cannot share the work on Apple's GPUs, so there they use the CPU.
    return PartialState(cpu=default_device().type in ("cpu", "mps"), timeout=timedelta(days=7))


def is_first() -> bool:
    """Whether this process is the one that commits and reports."""
    return _launched() is None or _launched().is_main_process


def own_device() -> str | None:
    """The device that the launcher gave this process."""
    return None if _launched() is None else str(_launched().device)


def wait_for_all() -> None:
    """Continue when every process is here."""
    if _launched() is not None:
        _launched().wait_for_everyone()


@contextmanager
def writing(store: Path) -> Iterator[None]:
    """Hold a store against other writers. It nests, so that a command can hold the store across its steps."""
    if (key := store.resolve()) in _held:
        yield
        return
    with sole_writer(store) if is_first() else nullcontext():
        if is_first():
            settle(store)
        wait_for_all()
        _held.add(key)
        try:
            yield
        finally:
            _held.remove(key)


def make_missing(files: Mapping[Path, Batch], make: Callable[[Path, Batch], Iterator[None]], description: str) -> None:
    """Make this process's share of the files that do not exist, and wait for the rest.

    Args:
        files: Each file's videos.
        make: Writes one file, and yields once a video.
        description: What the user is told.
    """
    missing = [path for path in files if not path.exists()]
    wait_for_all()  # so that all have seen the same list
    own = missing if _launched() is None else missing[_launched().process_index :: _launched().num_processes]
    steps: Iterator[None] = chain.from_iterable(make(path, files[path]) for path in own)
    if own and is_first():
        steps = track(steps, description, sum(len(files[path]) for path in own))
    for _ in steps:
        pass
    wait_for_all()
