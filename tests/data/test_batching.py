from dataclasses import replace

import numpy as np

from rgl.core.batch import END
from rgl.data.batch.collator import arrange
from rgl.data.batch.schedule import Batcher
from rgl.data.batch.visual import Proposals
from rgl.data.records import FrameBox, Mention, Segment, Sentence, Video
from tests import synthetic


def test_sentences_follow_their_own_paragraph_longest_first():
    steps = {(0, 0, 0): 3, (0, 2, 0): 2, (0, 2, 1): 9, (1, 0, 0): 5, (1, 1, 0): 4}
    order = arrange([3, 2], steps, chained=True)
    assert order.keys == ((1, 0, 0), (0, 0, 0), (0, 2, 1), (1, 1, 0), (0, 2, 0))
    assert (order.rounds, order.segments.tolist(), order.previous.tolist()) == (
        (2, 3),
        [3, 0, 2, 4, 2],
        [0, 0, 1, 0, 1],
    )
    assert arrange([3, 2], steps, chained=False).rounds == (5,)


def test_a_cut_sentence_has_no_end_and_no_targets_past_the_cut():
    example = synthetic.example(0, segments=1)
    np.copyto(example.features.regions[0].mask, True)
    box = (FrameBox(1, tuple(example.features.regions[0].boxes[1, 2].tolist())),)
    sentence = Sentence(
        "", ("A", "", "man", ",", "throws", "a", "ball"), (Mention(2, "man", box), Mention(6, "ball", box))
    )
    video = replace(example.video, segments=(Segment("0", 0, 1, (sentence,)),))
    collator = synthetic.captioner().collator
    whole, cut = (collator.for_reading([replace(example, video=video)], most) for most in (5, 4))
    assert whole.words.steps == (6,) and whole.words.ids[0, -1] == END and whole.targets.steps.tolist() == [1, 4]
    assert cut.words.steps == (4,) and END not in cut.words.ids and cut.targets.steps.tolist() == [1]
    assert cut.targets.candidates[0].nonzero().flatten().tolist() == [4, 5, 6, 7] and cut.targets.positive[0, 6]


def test_a_cap_keeps_each_frames_best_unmasked_proposals():
    regions = synthetic.example(0, frames=2).features.regions[0]
    kept = Proposals.of(replace(regions, mask=np.array([[0, 1, 1, 1], [1, 0, 0, 0]], bool)), per_frame=2)
    assert (kept.frames.tolist(), kept.slots.tolist()) == ([0, 0, 1], [1, 2, 0])


def test_an_epoch_has_each_video_with_sentences_once_in_batches_of_like_length():
    counts = [1, 2, 3, 0, 9] * 20
    videos = [Video("", "", (Segment("", 0, 1, (Sentence("", ()),)),) * count) for count in counts]
    schedule = Batcher(videos, batch_size=6, seed=0)
    batches = schedule.epoch(0)
    assert sorted(place for batch in batches for place in batch) == [p for p, count in enumerate(counts) if count]
    assert all(len(batch) == 1 or sum(counts[place] for place in batch) <= 6 for batch in batches)
    assert sum(len({counts[place] for place in batch}) > 1 for batch in batches) <= 2
    assert batches == Batcher(videos, 6, 0).epoch(0) != schedule.epoch(1)
