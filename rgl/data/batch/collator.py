"""From videos to batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby

import torch
from torch_geometric.data import Batch as GraphBatch

from graph_builders import SceneGraph
from rgl.core.batch import END, MEDIA, Batch, Order, Visual, WordIds
from rgl.data.batch.targets import Matches, collate_targets
from rgl.data.batch.visual import Proposals, collate_visual
from rgl.data.key_frames import on_key_frames
from rgl.data.records import Video, VideoFeatures
from rgl.data.store.manifest import TEXT_SPLIT
from rgl.data.text import WordVocabulary, words_of
from rgl.graphs import GraphVocabulary, to_batch
from rgl.models.captioner.config import ModelConfig

Key = tuple[int, int, int]
"""A sentence's video in the batch, segment in the video, and place among the segment's sentences."""


@dataclass(frozen=True)
class Example:
    """A video, what is seen of it (nothing, for text alone), and its language graphs by segment and sentence.

    In training, text may have `voted` graphs in the same order, and `store` may name the style of its sentences.
    """

    video: Video
    features: VideoFeatures | None
    language: Sequence[Sequence[SceneGraph]] | None = None
    voted: Sequence[Sequence[SceneGraph]] | None = None
    store: str = ""

    def aligned(self) -> Video:
        """The video with its boxes on the frames that its regions count, which may be key frames."""
        if self.features is None or not self.features.key_frames:
            return self.video
        return replace(self.video, segments=tuple(map(on_key_frames, self.video.segments, self.features.key_frames)))


@dataclass(frozen=True)
class Collator:
    """Makes batches for one model."""

    config: ModelConfig
    vocabulary: WordVocabulary
    classes: Sequence[str]
    language_labels: GraphVocabulary | None = None
    frame_labels: GraphVocabulary | None = None

    @cached_property
    def class_ids(self) -> dict[str, int]:
        """Each class's place."""
        return {name: index for index, name in enumerate(self.classes)}

    def proposals(self, examples: Sequence[Example]) -> list[Proposals]:
        """The proposals that the model uses of each segment, in the order of its region scores."""
        segments = [regions for example in examples if example.features for regions in example.features.regions]
        return [Proposals.of(regions, self.config.regions.per_frame) for regions in segments]

    def for_writing(self, examples: Sequence[Example], *, chained: bool = False) -> Batch:
        """A batch with a place for one sentence a segment. It holds nothing of the references.

        The exception is the oracle, whose examples have language graphs: it gets each segment's first.
        `chained` puts a video's sentences in order of writing even for a model with no context LSTM.
        """
        keys = [(v, s, 0) for v, example in enumerate(examples) for s in range(len(example.video.segments))]
        order = arrange(_sizes(examples), dict.fromkeys(keys, 0), chained or self.config.context)
        return Batch(
            _ids(examples),
            _sizes(examples),
            order,
            self._visual(examples, self.proposals(examples)),
            language=self._graphs(_by_sentence([example.language for example in examples], order)),
            styles=self._styles(examples),
        )

    def for_reading(self, examples: Sequence[Example], max_words: int | None = None) -> Batch:
        """A batch of the videos' own sentences, and their grounding targets.

        A sentence over `max_words` is cut, and then has no END: a model must not learn to stop in mid-phrase.
        """
        videos = [example.aligned() for example in examples]
        sentences = {
            (v, s, k): sentence
            for v, video in enumerate(videos)
            for s, segment in enumerate(video.segments)
            for k, sentence in enumerate(segment.sentences)
        }
        words = {key: words_of(sentence.tokens) for key, sentence in sentences.items()}
        ids = {key: self._encode(list(placed.values()), max_words) for key, placed in words.items()}
        order, tensors = arrange_words(_sizes(examples), ids, self.config.context)
        language, proposals = _by_sentence([example.language for example in examples], order), self.proposals(examples)
        counts = {"words": sum(tensors.steps), "node types": sum(map(_node_types, language))}
        counts |= {"sentences": len(ids), "segments": len({key[:2] for key in ids})}

        targets = None
        if proposals and self.classes:
            segments = [segment for video in videos for segment in video.segments]
            matches = [Matches(*pair, self.class_ids) for pair in zip(segments, proposals, strict=True)]
            mentions = []
            for row, (key, segment) in enumerate(zip(order.keys, order.segments.tolist(), strict=True)):
                steps = dict(zip(words[key], range(len(ids[key])), strict=False))
                mentions += [(segment, row, steps[m.index], m) for m in sentences[key].mentions if m.index in steps]
            targets = collate_targets(matches, [len(kept.frames) for kept in proposals], mentions)
            counts |= {
                "boxed": len(targets.steps),
                "matches": int(targets.positive.sum()),
                "regions": len(targets.regions),
            }
        visual = self._visual(examples, proposals)
        batch = Batch(_ids(examples), _sizes(examples), order, visual, tensors, targets, self._graphs(language), counts)
        return replace(batch, voted=self._voted(examples, order), styles=self._styles(examples))

    def references(self, videos: Sequence[Video]) -> dict[tuple[int, int], list[list[int]]]:
        """The word ids of all sentences, uncut, by video and segment."""
        return {
            (v, s): [self._encode(list(words_of(sentence.tokens).values()), None) for sentence in segment.sentences]
            for v, video in enumerate(videos)
            for s, segment in enumerate(video.segments)
        }

    def _encode(self, words: Sequence[str], max_words: int | None) -> list[int]:
        ids = self.vocabulary.encode(words)
        return ids[:max_words] if max_words is not None and len(ids) > max_words else [*ids, END]

    def _visual(self, examples: Sequence[Example], proposals: Sequence[Proposals]) -> Visual | None:
        features = [example.features for example in examples if example.features is not None]
        if not features:
            return None
        videos = [example.video for example in examples]
        return collate_visual(videos, features, proposals, self.config, self.frame_labels)

    def _voted(self, examples: Sequence[Example], order: Order) -> GraphBatch | None:
        graphs = _by_sentence([example.voted for example in examples], order)
        if not graphs or (labels := self.frame_labels or self.language_labels) is None:
            return None
        return to_batch([SceneGraph()] * len(graphs) if self.config.graph.blank else graphs, labels)

    def _styles(self, examples: Sequence[Example]) -> torch.Tensor | None:
        def style(example: Example) -> int:
            named = (place for place, name in enumerate(self.config.styles, MEDIA) if example.store.startswith(name))
            return next(named, int(example.video.duration > 0 or example.video.split == TEXT_SPLIT))

        return torch.tensor([style(e) for e in examples for _ in e.video.segments]) if self.config.text_first else None

    def _graphs(self, graphs: Sequence[SceneGraph]) -> GraphBatch | None:
        return to_batch(graphs, self.language_labels) if graphs and self.language_labels is not None else None


def arrange(sizes: Sequence[int], steps: Mapping[Key, int], chained: bool) -> Order:
    """Put sentences of these lengths in rounds, for videos of `sizes` segments.

    Where a segment has several sentences, the k-th follows the k-th of the segment before it, or that one's last.
    A segment with none is passed over.
    """
    rounds = dict.fromkeys(steps, 0)
    follows: dict[Key, Key] = {}
    if chained:
        before: list[Key] = []
        for (video, _), group in groupby(sorted(steps), key=lambda key: key[:2]):
            segment = list(group)
            if before and before[0][0] == video:
                for place, key in enumerate(segment):
                    follows[key] = before[min(place, len(before) - 1)]
                    rounds[key] = rounds[follows[key]] + 1
            before = segment
    keys = sorted(steps, key=lambda key: (rounds[key], -steps[key], key))
    grouped = [list(group) for _, group in groupby(keys, key=rounds.__getitem__)]
    places = {key: place for group in grouped for place, key in enumerate(group)}
    firsts = [0, *accumulate(sizes)]
    return Order(
        segments=torch.tensor([firsts[video] + segment for video, segment, _ in keys], dtype=torch.long),
        previous=torch.tensor([places[follows[key]] if key in follows else 0 for key in keys], dtype=torch.long),
        rounds=tuple(map(len, grouped)),
        keys=tuple(keys),
    )


def arrange_words(sizes: Sequence[int], ids: Mapping[Key, Sequence[int]], chained: bool) -> tuple[Order, WordIds]:
    """Sentences of these word ids in rounds, and as a tensor in that order."""
    order = arrange(sizes, {key: len(sentence) for key, sentence in ids.items()}, chained)
    steps = tuple(len(ids[key]) for key in order.keys)
    longest = max(steps)
    return order, WordIds(torch.tensor([[*ids[key], *[END] * (longest - len(ids[key]))] for key in order.keys]), steps)


def _ids(examples: Sequence[Example]) -> tuple[str, ...]:
    return tuple(example.video.id for example in examples)


def _sizes(examples: Sequence[Example]) -> tuple[int, ...]:
    return tuple(len(example.video.segments) for example in examples)


def _by_sentence(videos: Sequence[Sequence[Sequence[SceneGraph]] | None], order: Order) -> list[SceneGraph]:
    """A graph for each sentence, empty where there is no sentence; or none at all, if the examples have none."""
    graphs = []
    for video, segment, place in order.keys:
        if (language := videos[video]) is not None:
            graphs.append(language[segment][place] if language[segment] else SceneGraph())
    return graphs


def _node_types(graph: SceneGraph) -> int:
    return bool(graph.objects) + any(item.attributes for item in graph.objects) + bool(graph.relations)
