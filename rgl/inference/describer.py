"""The way of a photo or a video through inference: source, shots, writer, boxes, description."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from graph_builders.frames import Detector, DetectorSettings, FrameEncoder
from rgl.captions import tokenize
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.data.extractor import Networks
from rgl.data.text import words_of
from rgl.inference.checker import Checker, Seen
from rgl.inference.checks import CheckedCaption
from rgl.inference.description import Description, SegmentDescription
from rgl.inference.refinement.paragraph import Paragraph
from rgl.inference.refinement.refiner import refine
from rgl.inference.shots import KEY_INTERVAL, Shot, check_interval, read_shots, shot_spans
from rgl.inference.tracking.old.groundings import in_detector_words, with_tracks
from rgl.inference.tracking.old.tracker import Tracker
from rgl.inference.writers.run import OnRegions, RunWriter, split_sentence
from rgl.inference.writers.writer import DEFAULT_WRITER, Writer, load_writer, names_writer, texts_of, writer_search
from rgl.media import Media, Source, Span, files_in, is_path, open_media


class Describer:
    """Describes videos and photos. Its models load once, for any number of files.

    A source is a path, a file that is open in binary mode, a PIL image, or an RGB array [height, width, 3] of
    integers in 0-255 or floats in 0-1. A list of images or arrays is one video, and so is an array
    [frames, height, width, 3].

    Args:
        run: A run's folder, `bundled`, `bundled-video`, a video-language model's name or folder, or a registered
            writer's name. By default SmolVLM2 writes. It is downloaded at the first `describe`; where it cannot be,
            `bundled` writes.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        overrides: Search settings, such as `search.beam=5`.
        detail: `short` for a sentence a segment; or, from a video-language model, `long` for a few.
        refine: Whether to take out of a writer's text what the grounder does not find in the frames. Where a run
            is given without a `grounder`, the run finds the boxes, and the text is left as it is.
        precision: The networks': `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.
        writer: A writer or its name, to write the sentences in the run's place. The run then only finds their boxes.
        detector: The detector that the run was trained with, if it is already made or has no registered name.
        frame_encoder: The same for the frame encoder.
        grounder: The folder of a grounder that `rgl train-grounder` wrote. By default, the bundled grounder checks
            sentences, and finds their boxes unless a run is given.
        cache: A folder that keeps what the detector makes of each frame, for later calls and programs.

    Example:
        >>> from PIL import Image
        >>> from rgl.inference import Describer
        >>> description = Describer("bundled", device="cpu").describe(Image.radial_gradient("L"))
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
        refine: bool = True,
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
        by_default = run is None and writer is None
        if detail == "long" and not by_default and writer is None:
            raise InputError(f"a run writes one sentence a segment; for more, name a model such as {DEFAULT_WRITER}")
        if by_default:  # Its settings are checked now. `bundled` takes those that it has, in case it has to write.
            writer_search(overrides)
        of_run = [own for own in overrides if not (by_default and own.startswith("search.drafts"))]
        networks = Networks(detector, frame_encoder, None if cache is None else Path(cache), device, precision)
        self._run = RunWriter(run, networks, () if isinstance(writer, str) else of_run)
        self._checker = Checker(networks, grounder, self._detector_like)
        self._run_grounds, self._has_own_grounder = run is not None and grounder is None, grounder is not None
        self._refines, self._detail = refine and not self._run_grounds, detail
        self._load_writer = partial(
            load_writer, refined=self._refines, device=device, precision=precision, overrides=overrides, detail=detail
        )
        if not by_default:
            self._writer = self._load_writer(writer) if isinstance(writer, str) else writer or self._run

    @cached_property
    def _writer(self) -> Writer:
        """The default writer, fetched when it is first needed: `ground` and `check` do without it."""
        from rgl.inference.writers.video_language import fetch_writer

        try:
            fetch_writer(DEFAULT_WRITER)
        except InputError as error:
            if self._detail == "long":
                raise
            _ = self._run.extractor.detector  # Without it, `bundled` cannot write either.
            note(f"rgl: {error}")
            note("rgl: using the model `bundled` instead, which knows far fewer things")
            return self._run
        return self._load_writer(DEFAULT_WRITER)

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
        if track:
            check_interval(key_interval)
        spans = shot_spans(media, segments)  # Bad input is refused before the writer is downloaded.
        shots = read_shots(media, spans, self._writer.frames)
        run_alone = self._writer is self._run and not self._has_own_grounder
        by_run = self._run_grounds or run_alone
        tracker, described = self._tracker(media, key_interval, by_run) if track else None, []
        describe = self._run.describe if run_alone else self._write_and_ground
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

    def check(
        self, path: Source, sentence: str, segment: Span | None = None, *, fps: float = 1.0, quick: bool = False
    ) -> CheckedCaption:
        """Check a caption against a photo or a video, with no reference captions.

        The source's frames are encoded once for consecutive calls. `check_captions` checks a whole file of captions.

        Args:
            path: A source.
            sentence: A caption or a longer description, in English.
            segment: (start, end) in seconds. By default, the whole video.
            fps: The frame rate of frames in a list or an array.
            quick: Whether to take the caption's support from its claims alone, so that SigLIP is not needed.

        Returns:
            Each object, attribute and relation that it claims, with a probability and its evidence.
        """
        return self._checker.check(self._checker.watch(open_media(path, fps), segment, quick), sentence)

    def _detector_like(self, wanted: DetectorSettings) -> Detector | None:
        """The run's detector if the grounder can use it, so that a frame is encoded once for both."""
        own = self._run.captioner.recipe.detector
        return self._run.extractor.detector if own and (own.model, own.size) == (wanted.model, wanted.size) else None

    def _ground(
        self, shot: Shot, text: str, on_regions: OnRegions | None, seen: Seen | None = None
    ) -> SegmentDescription:
        if self._run_grounds:
            return self._run.ground(shot, text, on_regions)
        seen = seen or self._checker.look([shot])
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
        paragraph = Paragraph()
        for shot, written in texts_of(self._writer, shots):
            drafts = [draft.strip() for draft in ([written] if isinstance(written, str) else written)] or [""]
            seen = self._checker.look([shot]) if self._refines and any(drafts) else None
            if seen is not None:
                text, draft, removed = refine(drafts, partial(self._checker.check, seen), paragraph, self._detail)
            else:
                text, draft, removed = paragraph.new(drafts[0]), "", ()
            if not isinstance(written, str):  # A writer that gives one text may mean to repeat itself.
                paragraph.add(text)
            if words_of(tokenize(text)):
                segment = self._ground(shot, text, on_regions, seen)
            else:
                segment = SegmentDescription(shot.start, shot.end, text, times=shot.times)
            # The run's choice between regions and graph says nothing of how another writer chose its words.
            yield replace(segment, selection=None, draft=draft, removed=removed)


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
