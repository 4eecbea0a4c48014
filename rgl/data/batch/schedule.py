"""The order in which videos are trained on. It depends on the seed alone, so that training can resume anywhere."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from rgl.data.batch.votes import CaptionVotes
from rgl.data.mixture import TrainingSplit
from rgl.data.records import Video

_POOL = 2000
Chances = Sequence[Sequence[np.ndarray]]
"""The chances of a source's sentences to be read, by [video][segment]. A segment's add up to 1."""


class Batcher:
    """Divides the training videos into global batches, the same for any number of processes.

    A batch holds whole videos, with at most `batch_size` sentences unless one video has more. Videos with as many
    segments go together, as the decoder takes a round of steps for each segment of the batch's longest paragraph.
    No segment counts for more than `sentences`.
    """

    def __init__(self, videos: Sequence[Video], batch_size: int, seed: int, sentences: int | None = None) -> None:
        sizes = [[len(segment.sentences[:sentences]) for segment in video.segments] for video in videos]
        self._sentences = np.array([sum(size) for size in sizes], dtype=np.int64)
        self._rounds = np.array([np.count_nonzero(size) for size in sizes], dtype=np.int64)
        self._batch_size, self._seed = batch_size, seed

    def epoch(self, number: int) -> list[list[int]]:
        """The batches of one pass, as places among the videos. Videos with no sentence are left out."""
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
class Step:
    """One global batch. Its videos are all of one source.

    Attributes:
        places: The videos' places in the source.
        sentences: The most sentences to read of a segment; None for all.
        passes: How many passes over the source are done.
        chances: If the sentences are drawn, and do not take turns.
        votes: If the source is read as text, with voted graphs.
    """

    source: TrainingSplit
    places: Sequence[int]
    sentences: int | None = None
    passes: int = 0
    chances: Chances | None = field(default=None, compare=False, repr=False)
    votes: CaptionVotes | None = field(default=None, compare=False, repr=False)

    def choose(self, count: int, video: int = 0, segment: int = 0) -> list[int]:
        """Which of a segment's `count` sentences to read. Without `chances`, all are read equally often."""
        taken = min(count, self.sentences or count)
        if self.chances is not None and taken < count:
            generator = np.random.default_rng([self.passes, video, segment])
            return sorted(generator.choice(count, taken, replace=False, p=self.chances[video][segment]).tolist())
        return sorted((self.passes * taken + place) % count for place in range(taken))


class MixedBatcher:
    """Shuffles the batches of several sources together.

    An epoch takes `weight` passes' worth of each source's batches, and the next epoch continues where it stopped.
    """

    def __init__(
        self,
        sources: Sequence[TrainingSplit],
        batch_size: int,
        seed: int,
        sentences: int | None = None,
        chances: Callable[[TrainingSplit], Chances] | None = None,
        voted: bool = False,
    ) -> None:
        self._seed, self._sentences = seed, sentences
        self._votes = {source: CaptionVotes(source) for source in sources if voted and not source.has_pixels}
        self._chances = {source: chances(source) for source in sources} if chances and sentences else {}
        self._schedules = [
            (source, Batcher(source.store.videos(source.split), batch_size, seed, sentences)) for source in sources
        ]

    def epoch(self, number: int) -> list[Step]:
        """An epoch's steps."""
        steps = []
        for source, schedule in self._schedules:
            start, end = number * source.weight, (number + 1) * source.weight
            for passes in range(math.floor(start), math.ceil(end)):
                batches = schedule.epoch(passes)
                first, last = (math.ceil(len(batches) * max(point - passes, 0)) for point in (start, end))
                reading = (self._sentences, passes, self._chances.get(source), self._votes.get(source))
                steps += [Step(source, places, *reading) for places in batches[first:last]]
        if len(self._schedules) == 1:
            return steps
        return [steps[place] for place in np.random.default_rng([self._seed, number, 1]).permutation(len(steps))]
