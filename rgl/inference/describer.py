"""A run as a model that describes files, and grounds sentences in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from PIL import Image

from graph_builders import parse_tokens
from graph_builders.frames import Detector, Regions, load_detector
from rgl.core.devices import default_device
from rgl.core.errors import InputError
from rgl.core.progress import track
from rgl.core.runs import open_run
from rgl.data.annotation import MAX_SEGMENTS, MAX_TOKENS, tokenize
from rgl.data.batch.collator import Example
from rgl.data.features import load_head, video_features
from rgl.data.media import MediaInfo, find_shots, media_files, probe, segment_frames
from rgl.data.records import Segment, Sentence, Video
from rgl.data.text import words_of
from rgl.inference import adapting
from rgl.inference.captioner import Captioner, Told
from rgl.inference.description import Description, SegmentDescription
from rgl.inference.presenting import Scene, Sighting, present, present_written, sightings

Span = tuple[float, float]
_FRAMES = 10
_PARAGRAPH = 32  # The most segments held at once: more than any ActivityNet video has.
_PRONOUN_LIKE = frozenset(["he", "him", "she", "her", "it", "they", "them", "we", "us", "i", "me", "you"])


@dataclass(frozen=True)
class _Shot:
    """A segment, its frames' times, and their regions."""

    segment: Segment
    times: list[float]
    regions: list[Regions]


class Describer:
    """Describes videos and photos. Its models load once, for any number of files.

    Args:
        run: A run's folder. By default, the bundled model.
        device: By default the machine's accelerator, or the CPU.
        overrides: Search settings, such as `search.beam=5`.
    """

    def __init__(
        self, run: str | Path | None = None, *, device: str | None = None, overrides: Sequence[str] = ()
    ) -> None:
        folder, self._device = open_run(run), device or str(default_device())
        self._captioner = Captioner.load(folder, self._device)
        self._recipe, self._search = self._captioner.recipe, self._captioner.search_with(overrides)
        if self._captioner.model.reads_language:
            raise InputError(f"{folder}: reads a sentence's graph, not pixels; give a run of the visual-mapping stage")
        if self._recipe.detector is None:
            raise InputError(f"{folder}: was trained on released features, so it has no detector; give another run")
        self._settings, self._head = self._recipe.detector, load_head(folder)

    @cached_property
    def _detector(self) -> Detector:
        """Loaded on first use, so that a wrong path is refused at once."""
        return load_detector(self._settings, self._recipe.classes, device=self._device)

    def describe(self, path: str | Path, segments: Sequence[Span] | None = None) -> Description | list[Description]:
        """Describe a file, or each photo and video under a folder. `describe_file` says more."""
        if Path(path).is_dir() and (files := media_files(Path(path))):
            return [self.describe_file(file, segments) for file in files]
        return self.describe_file(path, segments)

    def describe_file(self, path: str | Path, segments: Sequence[Span] | None = None) -> Description:
        """A sentence for each segment, with a box for each of its object words.

        Args:
            path: A photo or a video.
            segments: (start, end) in seconds. By default, a video is divided where its shots change.
        """
        if Path(path).is_dir() and not media_files(Path(path)):
            raise InputError(f"{path}: holds no photo or video; name the files, or another folder")
        media = probe(Path(path))
        video = _video(path, media, find_shots(Path(path)) if segments is None else segments)
        described: list[SegmentDescription] = []
        window: list[_Shot] = []
        for segment, frames in self._frames(video):
            window.append(self._shot(segment, frames))
            if len(window) == _PARAGRAPH or self._recipe.kind == "photos" or segment is video.segments[-1]:
                described += [present_written(self._captioner, *pair) for pair in self._write(video, window)]
                window = []
        return Description(str(path), media.width, media.height, tuple(described))

    def ground(self, path: str | Path, sentence: str, segment: Span | None = None) -> Description:
        """A box for each object word of one's own sentence.

        The model places the words of its classes. The detector, whose vocabulary is open, places the other nouns.

        Args:
            path: A photo or a video.
            sentence: In English.
            segment: (start, end) in seconds. By default, the whole video.
        """
        split = [(place, token) for place, word in enumerate(sentence.split()) for token in tokenize(word)]
        tokens = tuple(token for _, token in split)
        if not (words := words_of(tokens)) or len(tokens) > MAX_TOKENS:
            raise InputError(f"the sentence has {len(words)} words; give one of 1 to {MAX_TOKENS}")
        media = probe(Path(path))
        video = _video(path, media, [segment or (0.0, media.duration)])
        ((only, frames),) = self._frames(video)
        examples, (scene,) = self._examples(video, [self._shot(only, frames)])
        (told,) = adapting.read_frames(self._captioner, examples, [Sentence(sentence, tokens)])

        known, others = self._nouns(tokens)
        found = sightings(self._captioner, told, known) | self._find([image for _, image in frames], others)
        places = [split[position][0] for position in words]
        return Description(str(path), media.width, media.height, (present(told, scene, sentence, places, found),))

    def _frames(self, video: Video) -> Iterator[tuple[Segment, list[tuple[float, Image.Image]]]]:
        count = _FRAMES if self._recipe.kind == "photos" else self._recipe.frames
        pairs = zip(video.segments, segment_frames(video, count), strict=True)
        return track(pairs, f"Describing {video.id}", len(video.segments))

    def _shot(self, segment: Segment, frames: Sequence[tuple[float, Image.Image]]) -> _Shot:
        if len(frames) == 1:  # A model of videos sees a photo as a still.
            frames = list(frames) * self._recipe.frames
        distinct = {id(image): image for _, image in frames}
        regions = dict(zip(distinct, self._detector.detect(list(distinct.values())), strict=True))
        return _Shot(segment, [time for time, _ in frames], [regions[id(image)] for _, image in frames])

    def _examples(self, video: Video, shots: Sequence[_Shot]) -> tuple[list[Example], list[Scene]]:
        """The shots as one video; or, for a model of photos, the one shot's frames as photos."""
        size = (video.width, video.height)
        if self._recipe.kind == "photos":
            (shot,) = shots
            features = video_features([[frame] for frame in shot.regions], self._recipe, self._head)
            graphs = [graph for (graph,) in features.frame_graphs]
            return adapting.as_photos(Example(video, features)), [Scene(shot.segment, shot.times, graphs, size)]
        features = video_features([shot.regions for shot in shots], self._recipe, self._head)
        scenes = [Scene(s.segment, s.times, own, size) for s, own in zip(shots, features.frame_graphs, strict=True)]
        return [Example(replace(video, segments=tuple(shot.segment for shot in shots)), features)], scenes

    def _write(self, video: Video, shots: Sequence[_Shot]) -> Iterator[tuple[Told, Scene]]:
        examples, scenes = self._examples(video, shots)
        if self._recipe.kind == "photos":
            paragraph = [adapting.write_frames(self._captioner, examples, self._search)]
        else:
            (paragraph,) = adapting.write(self._captioner, examples, self._search)
        return zip(paragraph, scenes, strict=True)

    def _nouns(self, tokens: Sequence[str]) -> tuple[dict[int, str], dict[int, str]]:
        """By step: the classes of the object words that have one, and the other nouns as the detector is asked."""
        words, vocabulary = words_of(tokens), self._captioner.vocabulary
        steps = {position: step for step, position in enumerate(words)}
        known, others = vocabulary.object_words(list(words.values())), {}
        for item in parse_tokens([list(tokens)])[0].objects:
            if item.span is None or (head := item.span[1] - 1) not in steps:
                continue
            for position in range(item.span[0], head):
                known.pop(steps.get(position, -1), None)
            if words[head] in vocabulary.classes:
                known[steps[head]] = vocabulary.classes[words[head]]
            elif words[head] not in _PRONOUN_LIKE:
                others[steps[head]] = item.text.lower()
        return known, others

    def _find(self, images: Sequence[Image.Image], nouns: dict[int, str]) -> dict[int, Sighting]:
        if not nouns:
            return {}
        boxes, scores = self._detector.find(images, list(nouns.values()))
        return {
            step: Sighting(frame, tuple(boxes[frame, word].tolist()), float(scores[frame, word]))
            for word, (step, frame) in enumerate(zip(nouns, scores.argmax(0).tolist(), strict=True))
        }


def _video(path: str | Path, media: MediaInfo, spans: Sequence[Span]) -> Video:
    if media.is_photo:
        spans = [(0.0, 0.0)]
    elif not 0 < len(spans) <= MAX_SEGMENTS:
        raise InputError(f"{path}: is given {len(spans)} segments; give 1 to {MAX_SEGMENTS}")
    for start, end in () if media.is_photo else spans:
        if not (0 <= start < end and start < media.duration):
            raise InputError(f"{path}: has no segment {start:g}-{end:g}; give times from 0 to {media.duration:g} s")
    segments = (Segment(str(key), start, min(end, media.duration)) for key, (start, end) in enumerate(sorted(spans)))
    return Video(Path(path).name, "", tuple(segments), media.duration, media.width, media.height, Path(path))
