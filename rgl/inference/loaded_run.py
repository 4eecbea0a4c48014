"""An RGL run at work on pixels: from shots to regions, to frame graphs, to sentences whose words point at regions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from graph_builders import SceneGraph, parse_tokens
from graph_builders.devices import choose_device
from graph_builders.frames import Regions
from rgl.captions import placed_tokens
from rgl.core.errors import InputError
from rgl.core.runs import open_run
from rgl.data.batch.collator import Example
from rgl.data.extractor import Networks, RegionExtractor
from rgl.data.features import load_head, video_features
from rgl.data.records import FRAMES, Segment, Sentence, Video
from rgl.data.text import words_of
from rgl.inference.captioner import Captioner
from rgl.inference.captions import Caption
from rgl.inference.description import SegmentDescription
from rgl.inference.evidence import SegmentFrames, describe_segment, describe_written, localize
from rgl.inference.examples import with_sentences
from rgl.inference.grounding.grounder import Grounder
from rgl.inference.shots import Shot
from rgl.inference.writers.writer import Writer

_PARAGRAPH = 32  # The most segments that the context LSTM joins: more than any ActivityNet video has.


@dataclass(frozen=True)
class _ShotRegions:
    frames: SegmentFrames
    regions: list[Regions]
    video_duration: float

    def shown(self, caption: Caption) -> Caption:
        """A caption whose words point at corrected boxes, even where the run had to be fed uncorrected ones."""
        if caption.visual is None:
            return caption
        fed, boxes = caption.visual.proposals, caption.visual.proposals.boxes.copy()
        for frame, regions in enumerate(self.regions):
            if regions.corrected_boxes is not None:
                boxes[fed.frames == frame] = regions.corrected_boxes[fed.slots[fed.frames == frame]]
        return replace(caption, visual=replace(caption.visual, proposals=replace(fed, boxes=boxes)))


class WrittenSentence(NamedTuple):
    """A run's sentence with its evidence, and the times of the frames in which the detector looked for regions."""

    segment: SegmentDescription
    detected: tuple[float, ...]


class LoadedRun(Writer, Grounder):
    """A run as a `Writer`, and as a `Grounder` of its own sentences and of anyone else's, by RGL's Eq. 11."""

    window = math.inf

    def __init__(self, run: str | Path, networks: Networks, overrides: Sequence[str] = ()) -> None:
        folder, self.name = open_run(run), str(run)
        self.captioner = Captioner.load(folder, choose_device(networks.device))
        self._recipe, self._search = self.captioner.recipe, self.captioner.search_with(overrides)
        if self.captioner.model.reads_language:
            raise InputError(f"{folder}: reads a sentence's graph, not pixels; give a run of the visual-mapping stage")
        self._extractor, self._head = RegionExtractor.of_run(folder, self._recipe, networks), load_head(folder)
        self.frames = FRAMES if self._recipe.kind == "photos" else self._recipe.frames
        self.checked = self._search.checked
        self._just_written: WrittenSentence | None = None

    def write(self, shots: Iterable[Shot]) -> Iterator[str]:
        """A sentence for each shot. A model with the context LSTM reads a paragraph's shots together."""
        detected = map(self._detect, shots)
        while paragraph := list(islice(detected, 1 if self._recipe.kind == "photos" else _PARAGRAPH)):
            example, frames = self._example(paragraph)
            (captions,) = self.captioner.write([example], self._search)
            for caption, shot, seen in zip(captions, paragraph, frames, strict=True):
                segment = describe_written(self.captioner, shot.shown(caption), seen)
                times = (time for time, found in zip(seen.times, shot.regions, strict=True) if len(found.boxes))
                self._just_written = WrittenSentence(segment, tuple(dict.fromkeys(times)) or segment.times[:1])
                try:
                    yield segment.sentence
                finally:
                    self._just_written = None

    def written(self, shot: Shot, text: str) -> WrittenSentence | None:
        """The sentence that it has just written, once, if that is this text of this shot."""
        written, self._just_written = self._just_written, None
        if written is None:
            return None
        said = (written.segment.start, written.segment.end, written.segment.sentence)
        return written if said == (shot.start, shot.end, text) else None

    def frame_count(self, seconds: float) -> int:
        """As many as it was trained on."""
        return self.frames

    def ground(self, shot: Shot, text: str) -> SegmentDescription:
        """The boxes of the words that are the run's classes.

        The sentence that it has just written keeps the attention with which it was written. Any other is fed to it.
        """
        if (written := self.written(shot, text)) is not None:
            return written.segment
        placed = placed_tokens(text)
        tokens = tuple(token for _, token in placed)
        if not (words := words_of(tokens)):
            return SegmentDescription(shot.start, shot.end, text, times=shot.times)
        example, (frames,) = self._example([detected := self._detect(shot)])
        (caption,) = self.captioner.read([with_sentences(example, [Sentence(text, tokens)])]).values()
        found = localize(self.captioner, detected.shown(caption), self._classes(words, parse_tokens([list(tokens)])[0]))
        segment = describe_segment(caption, frames, text, [placed[position][0] for position in words], found)
        return replace(segment, selection=None)  # It says nothing of how somebody else chose the words.

    def _detect(self, shot: Shot) -> _ShotRegions:
        still = len(shot.images) == 1 and not self._recipe.key_frames  # A model of videos sees a photo as a still.
        samples: Sequence[int] = [0] * self._recipe.frames if still else range(len(shot.images))
        regions, keys = self._extractor.segment([shot.images[sample] for sample in samples])
        times = tuple(shot.times[sample] for sample in (keys.samples if keys else samples))
        frames = SegmentFrames(Segment("0", shot.start, shot.end), times, (), shot.images[0].size)
        return _ShotRegions(frames, regions, shot.video_duration)

    def _example(self, shots: Sequence[_ShotRegions]) -> tuple[Example, list[SegmentFrames]]:
        features = video_features([shot.regions for shot in shots], self._recipe, self._head)
        frames = [
            replace(shot.frames, graphs=tuple(map(Regions.shown, shot.regions, graphs)))
            for shot, graphs in zip(shots, features.frame_graphs, strict=True)
        ]
        video = Video("", "", tuple(seen.segment for seen in frames), shots[0].video_duration, *frames[0].size)
        return Example(video, features), frames

    def _classes(self, words: dict[int, str], graph: SceneGraph) -> dict[int, str]:
        """By decoding step, the classes of the object words. Of a compound noun, only the last word is one."""
        vocabulary, steps = self.captioner.vocabulary, {position: step for step, position in enumerate(words)}
        classes = vocabulary.object_words(list(words.values()))
        for item in graph.objects:
            if item.span is None or (head := item.span[1] - 1) not in steps:
                continue
            for position in range(item.span[0], head):
                classes.pop(steps.get(position, -1), None)
            if words[head] in vocabulary.classes:
                classes[steps[head]] = vocabulary.classes[words[head]]
        return classes
