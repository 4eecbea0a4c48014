"""Reading videos for a model, and each training step's batches."""

import signal
import traceback
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import torch
from torch.utils.data import DataLoader, Dataset

from rgl.core.batch import Batch
from rgl.core.errors import InputError
from rgl.data.batch.collator import Collator, Example
from rgl.data.batch.schedule import Step
from rgl.data.records import Video
from rgl.data.store.reader import Store


def load_example(store: Store, video: Video, collator: Collator, *, language: bool, sees: bool = True) -> Example:
    """Read just what a model needs of a video. The language graphs are the answer: they are read only if asked for."""
    sees = sees and store.recipe.kind != "captions"
    features = store.features(video, graphs=collator.frame_labels is not None) if sees else None
    return Example(video, features, store.language_graphs(video) if language else None)


@dataclass(frozen=True)
class Share:
    """One process's part of each global batch, in `pieces` passes."""

    process: int = 0
    processes: int = 1
    pieces: int = 1


class _Steps(Dataset[list[Batch] | InputError]):
    def __init__(self, steps: Sequence[Step], collator: Collator, max_words: int | None, share: Share) -> None:
        self._steps, self._collator, self._max_words, self._share = steps, collator, max_words, share

    def __getitem__(self, number: int) -> list[Batch] | InputError:
        step, share = self._steps[number], self._share
        places = step.places[share.process :: share.processes]
        try:
            if (
                not places
            ):  # Every process must take part in a step, so one with no video repeats another's for nothing.
                return [replace(self._batch(step, step.places[:1]), counts={})]
            return [self._batch(step, places[piece :: share.pieces]) for piece in range(min(share.pieces, len(places)))]
        except InputError as error:  # Raised in a worker, it would come back with a traceback for its message.
            return error

    def _batch(self, step: Step, places: Sequence[int]) -> Batch:
        source, collator = step.source, self._collator
        videos = [source.video(place) for place in places]
        # With voted graphs, only Eq. 4 needs a sentence's own.
        language = collator.language_labels is not None and not (step.votes and collator.frame_labels is None)
        examples = [
            load_example(source.store, video, collator, language=language, sees=source.has_pixels) for video in videos
        ]
        parts = [_part(example, step, place) for example, place in zip(examples, places, strict=True)]
        batch = collator.for_reading(parts, self._max_words)
        return replace(batch, references=collator.references(videos)) if step.sentences and not step.votes else batch


def _part(example: Example, step: Step, video_place: int) -> Example:
    """An example with only the sentences of this step, and the graphs that are voted for them."""
    video, language = example.video, example.language
    chosen = [step.choose(len(segment.sentences), video_place, rank) for rank, segment in enumerate(video.segments)]
    segments = tuple(
        replace(segment, sentences=tuple(segment.sentences[place] for place in places))
        for segment, places in zip(video.segments, chosen, strict=True)
    )
    if language is not None:
        language = [[graphs[place] for place in places] for graphs, places in zip(language, chosen, strict=True)]
    voted = None
    if (votes := step.votes) is not None:
        voted = [[votes.graph(video_place, rank, k, step.passes) for k in places] for rank, places in enumerate(chosen)]
    return Example(replace(video, segments=segments), example.features, language, voted, step.source.style)


def load_steps(
    steps: Sequence[Step], collator: Collator, max_words: int | None, share: Share, workers: int
) -> Generator[list[Batch], None, None]:
    """For each global batch, this process's pieces of it. A piece with no `counts` is only a stand-in."""
    loader = DataLoader(
        _Steps(steps, collator, max_words, share),
        batch_size=None,
        sampler=range(len(steps)),
        num_workers=workers,
        prefetch_factor=1 if workers else None,
        worker_init_fn=_ignore_stops,
        generator=torch.Generator(),
    )
    try:
        for pieces in loader:
            if isinstance(pieces, InputError):
                raise pieces
            yield pieces
    except BaseException as error:
        # The workers end when nothing holds the loader's iterator. At exit, SIGTERM could not end them.
        traceback.clear_frames(error.__traceback__)
        raise


def _ignore_stops(_: int) -> None:
    """Outlive a Ctrl-C or SIGTERM that reaches every process, so that training can finish its step and save."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
