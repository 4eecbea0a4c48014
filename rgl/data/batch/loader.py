"""The order in which a store's videos are trained on, and the reading of each step's batches."""

import signal
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from rgl.core.batch import Batch
from rgl.core.errors import InputError
from rgl.data.batch.collator import Collator, Example
from rgl.data.records import Video
from rgl.data.store.reader import Store

_POOL = 2000


def load_example(store: Store, video: Video, collator: Collator, *, language: bool, sees: bool = True) -> Example:
    """Read just what a model needs of a video. The language graphs are the answer: they are read only if asked for."""
    sees = sees and store.recipe.kind != "captions"
    features = store.features(video, graphs=collator.frame_labels is not None) if sees else None
    return Example(video, features, store.language_graphs(video) if language else None)


class Schedule:
    """Divides the training videos into global batches, the same for any number of processes.

    A batch holds whole videos, with at most `batch_size` sentences unless one video has more. Videos with as many
    segments go together, as the decoder takes a round of steps for each segment of the batch's longest paragraph.
    """

    def __init__(self, videos: Sequence[Video], batch_size: int, seed: int) -> None:
        sizes = [[len(segment.sentences) for segment in video.segments] for video in videos]
        self._sentences = np.array([sum(size) for size in sizes], dtype=np.int64)
        self._rounds = np.array([np.count_nonzero(size) for size in sizes], dtype=np.int64)
        self._batch_size, self._seed = batch_size, seed

    def epoch(self, number: int) -> list[list[int]]:
        """An epoch's batches, as places among the videos. Videos with no sentence are left out."""
        generator = np.random.default_rng([self._seed, number])
        shuffled = generator.permutation(np.flatnonzero(self._sentences))
        batches: list[list[int]] = []
        room = 0
        for first in range(0, len(shuffled), _POOL):
            pool = shuffled[first : first + _POOL]
            for video in pool[self._rounds[pool].argsort(kind="stable")].tolist():
                if self._sentences[video] > room:
                    batches.append([])
                    room = self._batch_size
                batches[-1].append(video)
                room -= self._sentences[video]
        return [batches[place] for place in generator.permutation(len(batches))]


@dataclass(frozen=True)
class Share:
    """One process's part of each global batch, in `pieces` passes."""

    process: int = 0
    processes: int = 1
    pieces: int = 1


class _Steps(Dataset[list[Batch] | InputError]):
    def __init__(self, store: Store, collator: Collator, max_words: int | None, share: Share) -> None:
        self._store, self._collator, self._max_words, self._share = store, collator, max_words, share

    def __getitem__(self, places: Sequence[int]) -> list[Batch] | InputError:
        own = places[self._share.process :: self._share.processes]
        try:
            if not own:  # Every process must take part in a step, so one with no video repeats another's for nothing.
                return [replace(self._batch(places[:1]), counts={})]
            return [self._batch(own[piece :: self._share.pieces]) for piece in range(min(self._share.pieces, len(own)))]
        except InputError as error:  # Raised in a worker, it would come back with a traceback for its message.
            return error

    def _batch(self, places: Sequence[int]) -> Batch:
        videos, language = self._store.videos("train"), self._collator.language_labels is not None
        examples = [load_example(self._store, videos[place], self._collator, language=language) for place in places]
        return self._collator.for_reading(examples, self._max_words)


def load_steps(
    store: Store,
    collator: Collator,
    batches: Sequence[Sequence[int]],
    max_words: int | None,
    share: Share,
    workers: int,
) -> Generator[list[Batch], None, None]:
    """For each global batch, this process's pieces of it. A piece with no `counts` is only a stand-in."""
    loader = DataLoader(
        _Steps(store, collator, max_words, share),
        batch_size=None,
        sampler=batches,
        num_workers=workers,
        prefetch_factor=1 if workers else None,
        worker_init_fn=_ignore_stops,
        generator=torch.Generator(),
    )
    steps = iter(loader)
    try:
        for pieces in steps:
            if isinstance(pieces, InputError):
                raise pieces
            yield pieces
    finally:
        if shut_down := getattr(steps, "_shutdown_workers", None):  # At exit, SIGTERM could not end them.
            shut_down()


def _ignore_stops(_: int) -> None:
    """Outlive a Ctrl-C or SIGTERM that reaches every process, so that training can finish its step and save."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
