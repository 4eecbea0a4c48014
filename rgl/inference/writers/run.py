"""An RGL run as a writer: from shots to regions, to frame graphs, to sentences whose words point at regions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from graph_builders import SceneGraph, parse_tokens
from graph_builders.devices import choose_device
from graph_builders.frames import Regions
from rgl.captions import MAX_TOKENS, placed_tokens
from rgl.core.errors import InputError
from rgl.core.runs import BUNDLED, open_run
from rgl.data.batch.collator import Example
from rgl.data.extractor import Networks, RegionExtractor
from rgl.data.features import graphs_of, load_head, video_features
from rgl.data.records import Segment, Sentence, Video
from rgl.data.text import words_of
from rgl.inference.captioner import Captioner
from rgl.inference.description import SegmentDescription
from rgl.inference.evidence import Localization, SegmentFrames, describe_segment, describe_written, localize
from rgl.inference.examples import with_sentences
from rgl.inference.phrases import Phrase, read_phrases
from rgl.inference.shots import Shot

_FRAMES_FOR_A_PHOTO_MODEL = 10
_PARAGRAPH = 32  # The most segments held at once: more than any ActivityNet video has.
_PRONOUN_LIKE = frozenset(["he", "him", "she", "her", "it", "they", "them", "we", "us", "i", "me", "you"])

OnRegions = Callable[[Sequence[float], Sequence[Image.Image], Sequence[Regions]], None]
"""Called with the times, the images and the regions of each shot's frames, as soon as the detector has seen them."""


@dataclass(frozen=True)
class _ShotRegions:
    """What is kept of a shot. `detected` has the place in the shot of each of `frames` that the detector saw."""

    frames: SegmentFrames
    regions: list[Regions]
    video_duration: float
    detected: dict[int, int]


class RunWriter:
    """A `Writer` that grounds its own sentences, and anyone else's, by RGL's Eq. 11."""

    def __init__(self, run: str | Path | None, networks: Networks, overrides: Sequence[str] = ()) -> None:
        folder, self.name = open_run(run), str(run or BUNDLED)
        self.captioner = Captioner.load(folder, choose_device(networks.device))
        self._recipe, self._search = self.captioner.recipe, self.captioner.search_with(overrides)
        if self.captioner.model.reads_language:
            raise InputError(f"{folder}: reads a sentence's graph, not pixels; give a run of the visual-mapping stage")
        self.extractor, self._head = RegionExtractor.of_run(folder, self._recipe, networks), load_head(folder)
        self.reads_photos = self._recipe.kind == "photos"
        self.frames = _FRAMES_FOR_A_PHOTO_MODEL if self.reads_photos else self._recipe.frames

    def write(self, shots: Iterable[Shot]) -> Iterator[str]:
        """A sentence for each shot."""
        return (segment.sentence for segment in self.describe(shots))

    def describe(self, shots: Iterable[Shot], on_regions: OnRegions | None = None) -> Iterator[SegmentDescription]:
        """A sentence for each shot, with its boxes. A model of videos reads a paragraph's shots together."""
        detected = (self._detect(shot, on_regions) for shot in shots)
        while paragraph := list(islice(detected, 1 if self.reads_photos else _PARAGRAPH)):
            example, frames = self._example(paragraph)
            (captions,) = self.captioner.write([example], self._search)
            yield from (describe_written(self.captioner, *pair) for pair in zip(captions, frames, strict=True))

    def ground(self, shot: Shot, sentence: str, on_regions: OnRegions | None = None) -> SegmentDescription:
        """A given sentence's boxes. The model places the words of its classes, and the detector the other nouns."""
        places, tokens = split_sentence(sentence)
        example, (frames,) = self._example([seen := self._detect(shot, on_regions)])
        (caption,) = self.captioner.read([with_sentences(example, [Sentence(sentence, tokens)])]).values()
        known, others = self._nouns(tokens, graph := parse_tokens([list(tokens)])[0])
        found = localize(self.captioner, caption, known) | self._find(shot, seen.detected, others)
        places = [places[position] for position in words_of(tokens)]
        return describe_segment(caption, frames, sentence, places, found, _first_attributes(tokens, graph))

    def phrases(self, segment: SegmentDescription) -> list[Phrase]:
        """A phrase for each of a segment's groundings."""
        if not segment.groundings:
            return []
        places, tokens = split_sentence(segment.sentence)
        positions = {(places[position], word): position for position, word in words_of(tokens).items()}
        heads = [positions.get((own.index, own.word), places.index(own.index)) for own in segment.groundings]
        return read_phrases(tokens, heads, parse_tokens([list(tokens)])[0])

    def frame_graphs(self, regions: Sequence[Regions]) -> Sequence[SceneGraph]:
        """The graphs of frames, from their regions alone: only some of the tracker's frames have been encoded."""
        regions = [replace(own, frame=np.zeros((1, 0))) for own in regions]
        return graphs_of(regions, self._recipe, self._head)

    def _detect(self, shot: Shot, on_regions: OnRegions | None) -> _ShotRegions:
        still = len(shot.images) == 1 and not self._recipe.key_frames  # A model of videos sees a photo as a still.
        samples: Sequence[int] = [0] * self._recipe.frames if still else range(len(shot.images))
        regions, keys = self.extractor.segment([shot.images[sample] for sample in samples])
        samples, detected = (keys.samples, keys.detected) if keys else (samples, range(len(shot.images)))
        times = tuple(shot.times[sample] for sample in samples)
        if on_regions is not None:
            images = [shot.images[samples[frame]] for frame in detected]
            on_regions([times[frame] for frame in detected], images, [regions[frame] for frame in detected])
        frames = SegmentFrames(Segment("0", shot.start, shot.end), times, (), shot.images[0].size)
        return _ShotRegions(frames, regions, shot.video_duration, {frame: samples[frame] for frame in detected})

    def _example(self, shots: Sequence[_ShotRegions]) -> tuple[Example, list[SegmentFrames]]:
        features = video_features([shot.regions for shot in shots], self._recipe, self._head)
        frames = [replace(shot.frames, graphs=own) for shot, own in zip(shots, features.frame_graphs, strict=True)]
        video = Video("", "", tuple(own.segment for own in frames), shots[0].video_duration, *frames[0].size)
        return Example(video, features), frames

    def _nouns(self, tokens: Sequence[str], graph: SceneGraph) -> tuple[dict[int, str], dict[int, str]]:
        """By step: the classes of the object words that have one, and the other nouns as the detector is asked."""
        words, vocabulary = words_of(tokens), self.captioner.vocabulary
        steps = {position: step for step, position in enumerate(words)}
        known, others = vocabulary.object_words(list(words.values())), {}
        for item in graph.objects:
            if item.span is None or (head := item.span[1] - 1) not in steps:
                continue
            for position in range(item.span[0], head):
                known.pop(steps.get(position, -1), None)
            if words[head] in vocabulary.classes:
                known[steps[head]] = vocabulary.classes[words[head]]
            elif words[head] not in _PRONOUN_LIKE:
                others[steps[head]] = item.text.lower()
        return known, others

    def _find(self, shot: Shot, detected: dict[int, int], nouns: dict[int, str]) -> dict[int, Localization]:
        if not nouns:
            return {}
        boxes, scores = self.extractor.detector.find(
            [shot.images[own] for own in detected.values()], list(nouns.values())
        )
        return {
            step: Localization(list(detected)[frame], tuple(boxes[frame, word].tolist()), float(scores[frame, word]))
            for word, (step, frame) in enumerate(zip(nouns, scores.argmax(0).tolist(), strict=True))
            if scores[frame, word] > 0
        }


def _first_attributes(tokens: Sequence[str], graph: SceneGraph) -> dict[int, int]:
    """By the step of each object's last head word, the step at which its noun or its attributes before it start."""
    steps, starts = {position: step for step, position in enumerate(words_of(tokens))}, {}
    for item in graph.objects:
        if item.span is not None and (head := item.span[1] - 1) in steps:
            start = item.span[0]
            while start - 1 in (item.attribute_positions or ()):
                start -= 1
            starts[steps[head]] = steps.get(start, steps[head])
    return starts


def split_sentence(sentence: str) -> tuple[list[int], tuple[str, ...]]:
    """Each token's place in `sentence.split()`, and the tokens. An empty or endless sentence is refused."""
    split = placed_tokens(sentence)
    tokens = tuple(token for _, token in split)
    if not (words := words_of(tokens)) or len(tokens) > MAX_TOKENS:
        raise InputError(f"the sentence has {len(words)} words; give one of 1 to {MAX_TOKENS}")
    return [place for place, _ in split], tokens
