"""Sharing the work among the processes of `torchrun` or `accelerate launch`, of which the first holds the lock."""

from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import TypeVar

from rgl.core.commit import settle
from rgl.core.files import sole_writer
from rgl.core.processes import is_first, process_count, process_index, wait_for_all
from rgl.core.progress import track

Batch = TypeVar("Batch", bound=Sized)
_held: set[Path] = set()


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
    share = missing[process_index() :: process_count()]
    steps: Iterator[None] = chain.from_iterable(make(path, files[path]) for path in share)
    if share and is_first():
        steps = track(steps, description, sum(len(files[path]) for path in share))
    for _ in steps:
        pass
    wait_for_all()
