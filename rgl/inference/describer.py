"""The way of a photo or a video through inference: source, shots, writer, boxes, description."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from graph_builders.frames import Detector, DetectorSettings, FrameEncoder
from rgl.core.errors import InputError
from rgl.data.annotation import tokenize
from rgl.data.extractor import Networks
from rgl.data.media import Media, Source, Span, files_in, is_path, open_media
from rgl.data.text import words_of
from rgl.inference.checker import Checker
from rgl.inference.checks import CheckedCaption
from rgl.inference.description import Description, SegmentDescription
from rgl.inference.shots import KEY_INTERVAL, Shot, check_interval, read_shots
from rgl.inference.tracking.groundings import in_detector_words, with_tracks
from rgl.inference.tracking.tracker import Tracker
from rgl.inference.writers.run import OnRegions, RunWriter, split_sentence
from rgl.inference.writers.writer import DEFAULT_WRITER, Writer, load_writer, names_writer


class Describer:
    """Describes videos and photos. Its models load once, for any number of files.

    A source is a path, a file that is open in binary mode, a PIL image, or an RGB array [height, width, 3] of
    integers in 0-255 or floats in 0-1. A list of images or arrays is one video, and so is an array
    [frames, height, width, 3].

    Args:
        run: A run's folder, a video-language model's name or folder, or a registered writer's name. By default, the
            bundled model.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        overrides: Search settings, such as `search.beam=5`.
        detail: `short` for a sentence a segment; or, from a video-language model, `long` for a few.
        precision: Of the pretrained networks: `float32` or `bfloat16`. By default, bfloat16 where the hardware has it.
        writer: A writer or its name, to write the sentences in the run's place. The run then only finds their boxes.
        detector: The detector that the run was trained with, if it is already made or has no registered name.
        frame_encoder: The same for the frame encoder.
        grounder: The folder of a grounder that `rgl train-grounder` wrote. By default, the bundled grounder checks
            sentences, and finds their boxes unless a run is given.
        cache: A folder that keeps what the detector makes of each frame, for later calls and programs.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import Describer
        >>> description = Describer(device="cpu").describe(Image.radial_gradient("L"))
        >>> description.width, len(description.segments), description.writer
        (256, 1, 'bundled')
    """

    def __init__(
        self,
        run: str | Path | None = None,
        *,
        device: str | None = None,
        overrides: Sequence[str] = (),
        detail: str = "short",
        precision: str | None = None,
        writer: str | Writer | None = None,
        detector: Detector | None = None,
        frame_encoder: FrameEncoder | None = None,
        grounder: str | Path | None = None,
        cache: str | Path | None = None,
    ) -> None:
        if writer is None and run is not None and names_writer(run):
            run, writer = None, str(run)
        if detail not in ("short", "long"):
            raise InputError(f"no level of detail is called {detail!r}; choose short or long")
        if detail == "long" and not isinstance(writer, str):
            raise InputError(f"a run writes one sentence a segment; for more, name a model such as {DEFAULT_WRITER}")
        networks = Networks(detector, frame_encoder, None if cache is None else Path(cache), device, precision)
        self._run = RunWriter(run, networks, () if isinstance(writer, str) else overrides)
        if isinstance(writer, str):
            writer = load_writer(writer, device=device, precision=precision, overrides=overrides, detail=detail)
        self._writer = writer or self._run
        self._checker = Checker(networks, grounder, self._detector_like)
        self._run_grounds = run is not None and grounder is None

    def describe(
        self,
        path: Source,
        segments: Sequence[Span] | None = None,
        *,
        fps: float = 1.0,
        track: bool = False,
        key_interval: float = KEY_INTERVAL,
    ) -> Description | list[Description]:
        """Describe a source as `describe_file` does, or each photo and video under a folder.

        Args:
            path: A source, or a folder.
            segments: (start, end) in seconds.
            fps: The frame rate of frames in a list or an array.
            track: Whether to follow the objects through the video. Each grounding then has an `id` and a `track`.
            key_interval: With `track`, the seconds between the frames that the detector sees.

        Returns:
            A description; for a folder, a list of them in the order of the files' names.
        """
        if files := files_in(path):
            return [self.describe_file(file, segments, track=track, key_interval=key_interval) for file in files]
        return self.describe_file(path, segments, fps=fps, track=track, key_interval=key_interval)

    def describe_file(
        self,
        path: Source,
        segments: Sequence[Span] | None = None,
        *,
        fps: float = 1.0,
        track: bool = False,
        key_interval: float = KEY_INTERVAL,
        on_segment: Callable[[SegmentDescription], None] | None = None,
    ) -> Description:
        """Write a sentence for each segment, with a box for each of its object words.

        Args:
            path: A source.
            segments: (start, end) in seconds. By default, a video file is divided where its shots change, and frames
                in memory are one segment.
            fps: The frame rate of frames in a list or an array. At 1, a time's whole part is its frame's place.
            track: Whether to follow the objects through the video. Each grounding then has an `id` and a `track`.
            key_interval: With `track`, the seconds between the frames that the detector sees.
            on_segment: Called with each segment as soon as it is described, which is before it has tracks.

        Returns:
            The description, with boxes in the source's pixels as it is displayed. With `track`, its `graph` has a
            node for each object that a word names, and for each other object that the detector follows.
        """
        media = open_media(path, fps)
        shots = read_shots(media, segments, self._writer.frames)
        by_run = self._run_grounds or self._writer is self._run
        tracker, described = self._tracker(media, key_interval, by_run) if track else None, []
        describe = self._run.describe if self._writer is self._run else self._write_and_ground
        for segment in describe(shots, tracker.reader.remember if tracker else None):
            described.append(segment)
            if on_segment is not None:
                on_segment(segment)
            if tracker is not None:
                self._follow(tracker, segment, by_run)
        return _description(path, media, described, tracker, by_run, self._writer.name)

    def ground(
        self,
        path: Source,
        sentence: str,
        segment: Span | None = None,
        *,
        fps: float = 1.0,
        track: bool = False,
        key_interval: float = KEY_INTERVAL,
    ) -> Description:
        """Find a box for each object word of your own sentence.

        The grounder takes any words and any number of sentences, and lists the objects that it does not find as
        `absent`. A model that was loaded from a run uses the run's own grounding: the run places the words of its
        classes, and the detector the other nouns that it knows.

        Args:
            path: A source.
            sentence: In English.
            segment: (start, end) in seconds. By default, the whole video.
            fps: The frame rate of frames in a list or an array.
            track: Whether to follow the objects through the video. Each grounding then has an `id` and a `track`.
            key_interval: With `track`, the seconds between the frames that the detector sees.

        Returns:
            A description of one segment, with that sentence. With `track`, its `graph` has the objects that it names.
        """
        media = open_media(path, fps)
        if self._run_grounds or not words_of(tokenize(sentence)):
            split_sentence(sentence)
        by_run = self._run_grounds
        tracker = self._tracker(media, key_interval, by_run, named_only=True) if track else None
        among = key_interval if track and (self._run.reads_photos or not by_run) else None
        if by_run:
            (shot,) = read_shots(media, [segment or (0.0, media.info.duration)], self._run.frames, among)
        else:
            shot = self._checker.shot(media, segment, among)
        grounded = self._ground(shot, sentence, tracker.reader.remember if tracker else None)
        if tracker is not None:
            self._follow(tracker, grounded, by_run)
        return _description(path, media, [grounded], tracker, by_run)

    def check(self, path: Source, sentence: str, segment: Span | None = None, *, fps: float = 1.0) -> CheckedCaption:
        """Check a caption against a photo or a video, with no reference captions.

        The source's frames are encoded once for consecutive calls. `check_captions` checks a whole file of captions.

        Args:
            path: A source.
            sentence: A caption or a longer description, in English.
            segment: (start, end) in seconds. By default, the whole video.
            fps: The frame rate of frames in a list or an array.

        Returns:
            Each object, attribute and relation that it claims, with a probability and its evidence.
        """
        return self._checker.check(self._checker.watch(open_media(path, fps), segment), sentence)

    def _detector_like(self, wanted: DetectorSettings) -> Detector | None:
        """The run's detector if the grounder can use it, so that a frame is encoded once for both."""
        own = self._run.captioner.recipe.detector
        return self._run.extractor.detector if own and (own.model, own.size) == (wanted.model, wanted.size) else None

    def _ground(self, shot: Shot, text: str, on_regions: OnRegions | None) -> SegmentDescription:
        if self._run_grounds:
            return self._run.ground(shot, text, on_regions)
        seen = self._checker.look([shot])
        if on_regions is not None:
            on_regions(shot.times, shot.images, self._run.extractor.detector.detect(shot.images))
        return self._checker.ground(seen, text)

    def _tracker(self, media: Media, interval: float, by_run: bool, named_only: bool = False) -> Tracker:
        check_interval(interval)
        _ = media.info  # A bad file is refused before the detector is loaded.
        detector = self._run.extractor.detector
        scorer = None if by_run or detector is not self._checker.detector else self._checker.score_phrases
        return Tracker(media, detector, self._run.frame_graphs, interval, named_only=named_only, scorer=scorer)

    def _follow(self, tracker: Tracker, segment: SegmentDescription, by_run: bool) -> None:
        phrases = (self._run if by_run else self._checker).phrases(segment)
        phrases = in_detector_words(phrases, segment, self._run.extractor.detector, tracker.reader)
        tracker.add(segment.start, segment.end, phrases)

    def _write_and_ground(self, shots: Iterator[Shot], on_regions: OnRegions | None) -> Iterator[SegmentDescription]:
        waiting: deque[Shot] = deque()

        def handed_over() -> Iterator[Shot]:
            for shot in shots:
                waiting.append(shot)
                yield shot

        miscount = InputError(f"the writer {self._writer.name} must take every shot, and give one text for each")
        for text in self._writer.write(handed_over()):
            if not waiting:
                raise miscount
            shot = waiting.popleft()
            if words_of(tokenize(text)):
                # The run's choice between regions and graph says nothing of how another writer chose its words.
                yield replace(self._ground(shot, text.strip(), on_regions), selection=None)
            else:
                yield SegmentDescription(shot.start, shot.end, text.strip(), times=shot.times)
        if waiting or any(True for _ in shots):
            raise miscount


def _description(
    source: Source,
    media: Media,
    segments: Iterable[SegmentDescription],
    tracker: Tracker | None,
    by_run: bool,
    writer: str = "",
) -> Description:
    kept, graph = None if is_path(source) else media, None
    if tracker is not None:
        graph, mentions = tracker.finish(keep_media=kept is not None)
        segments = [with_tracks(*pair, graph.times, by_run) for pair in zip(segments, mentions, strict=True)]
    return Description(media.name, media.info.width, media.info.height, tuple(segments), writer, kept, graph)
