"""Reading most often the sentences that a segment's other sentences agree with, after Phan et al. 2017.

They weight each sentence's loss by its CIDEr. Drawing by it has the same effect, and spends no time on the others.
"""

import numpy as np

from rgl.data.batch.schedule import Chances
from rgl.data.mixture import TrainingSplit
from rgl.data.text import words_of
from rgl.metrics.ngrams import consensus

_FLOOR = 0.1  # Of the segment's mean, so that every sentence has a chance.


def sentence_chances(source: TrainingSplit, power: float) -> Chances:
    """The chance of each of a source's sentences to be drawn from its segment."""
    videos = [
        [[list(words_of(sentence.tokens).values()) for sentence in segment.sentences] for segment in video.segments]
        for video in source.store.videos(source.split)
    ]
    scores = iter(consensus([sentences for segments in videos for sentences in segments]))
    return [[_chances(next(scores), power) for _ in segments] for segments in videos]


def _chances(scores: np.ndarray, power: float) -> np.ndarray:
    weights = (scores / scores.mean() + _FLOOR) ** power if scores.any() else np.ones(len(scores))
    return weights / max(weights.sum(), 1)
