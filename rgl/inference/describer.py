"""The one way of a photo or a video through inference: shots, drafts, sentences, boxes, names and tracks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rgl.captions import MAX_TOKENS, tokenize
from rgl.core.errors import InputError
from rgl.data.text import words_of
from rgl.inference.checker import Checker
from rgl.inference.checks import CheckedCaption
from rgl.inference.description import Description, SegmentDescription
from rgl.inference.drafting import Unreadable, draft_shots
from rgl.inference.editor import Editor
from rgl.inference.graph_builder import GraphBuilder
from rgl.inference.grounding.grounder import Grounder, ground_media
from rgl.inference.paragraph.appearance import Look
from rgl.inference.paragraph.paragraph import Paragraph
from rgl.inference.paragraph.tracks import join_tracks, without_ids
from rgl.inference.shots import KEY_INTERVAL, Shot, check_interval
from rgl.inference.tracking.tracker import Tracker
from rgl.inference.writers.writer import Writer
from rgl.media import Media, Source, Span, files_in, open_media


@dataclass(eq=False)
class Describer:
    """Describes photos and videos, and grounds and checks sentences in them. `rgl.load` chooses its parts.

    A source is a path, a file that is open in binary mode, a PIL image, or an RGB array [height, width, 3] of
    integers in 0-255 or floats in 0-1. A list of images or arrays is one video, and so is an array
    [frames, height, width, 3].

    The methods share these options:

    - `fps`: The frame rate of frames in a list or an array. At 1, a time's whole part is its frame's place.
    - `track`: Whether to follow the objects through the video. Each grounding then has an `id` and a `track`, and
      the description has a `graph`.
    - `key_interval`: With `track`, the seconds between the frames in which objects are looked for.
    - `masks`: Whether each entry of a track has the object's mask. It implies `track`.

    Attributes:
        writer: Drafts each shot's text.
        editor: Makes the text from the drafts.
        grounder: Gives the object words their boxes.
        look: Tells the objects of different segments apart.
        graph_builder: Gives the tracker the objects that no word names, and their attributes and relations.
        tracker: Follows the objects.
        checker: Checks given captions.
        identify: Gives the `fingerprint`.

    Example:
        >>> import rgl
        >>> from PIL import Image
        >>> description = rgl.load("bundled").describe(Image.radial_gradient("L"))
        >>> description.width, len(description.segments), description.writer
        (256, 1, 'bundled')
    """

    writer: Writer
    editor: Editor
    grounder: Grounder
    look: Look
    graph_builder: GraphBuilder
    tracker: Tracker
    checker: Checker
    identify: Callable[[], str]

    @cached_property
    def fingerprint(self) -> str:
        """Names the parts and the settings that decide a result, so that a job knows what it may reuse."""
        return self.identify()

    def describe(
        self,
        path: Source,
        segments: Sequence[Span] | None = None,
        *,
        fps: float = 1.0,
        track: bool = False,
        key_interval: float = KEY_INTERVAL,
        masks: bool = False,
    ) -> Description | list[Description]:
        """Write a sentence for each segment, with a box for each of its object words.

        Args:
            path: A source, or a folder of photos and videos.
            segments: (start, end) in seconds. By default, a video file is divided where its shots change, and frames
                in memory are one segment.

        Returns:
            The description, with boxes in the source's pixels as it is displayed. For a folder, a list of them in the
            order of the files' names.
        """
        files = files_in(path)
        results = self.describe_files(
            files or [path], segments, fps=fps, track=track, key_interval=key_interval, masks=masks
        )
        descriptions = list(map(_or_raise, results))
        return descriptions if files else descriptions[0]

    def describe_file(
        self,
        path: Source,
        segments: Sequence[Span] | None = None,
        *,
        fps: float = 1.0,
        track: bool = False,
        key_interval: float = KEY_INTERVAL,
        masks: bool = False,
        on_segment: Callable[[SegmentDescription], None] | None = None,
    ) -> Description:
        """Describe one source, as `describe` does.

        `on_segment` is called with each segment as soon as its words are final, which is before it has tracks.
        """
        (result,) = self.describe_files(
            [path], segments, fps=fps, track=track, key_interval=key_interval, masks=masks, on_segment=on_segment
        )
        return _or_raise(result)

    def describe_files(
        self,
        sources: Iterable[Source],
        segments: Sequence[Span] | None = None,
        *,
        fps: float = 1.0,
        track: bool = False,
        key_interval: float = KEY_INTERVAL,
        masks: bool = False,
        on_segment: Callable[[SegmentDescription], None] | None = None,
    ) -> Iterator[Description | InputError]:
        """Describe any number of sources, as `describe_file` does. Each is decoded while those before it are written.

        Returns:
            For each source in order, its description, or the error that kept it from having one. An error that the
            other sources would meet too, such as a model that cannot be loaded, is raised.
        """
        check_interval(key_interval)
        finished, said, described, paragraph = -1, False, list[SegmentDescription](), Paragraph(self.look)
        for drafted in draft_shots(self.writer, sources, segments, fps):
            item, written = (drafted, drafted.error) if isinstance(drafted, Unreadable) else drafted
            if item.place == finished:  # An earlier shot of this source has failed.
                continue
            result: Description | InputError
            if isinstance(item, Unreadable):
                result = item.error
            elif isinstance(written, InputError):
                result = InputError(f"{item.media.name}: {written}")
            else:
                # A segment that was asked for gets a sentence, and so does the last one of a video that has none.
                segment = self._segment(item.shot, written, optional=segments is None and (said or not item.last))
                said |= bool(segment.sentence)
                for final in [segment] if item.whole else paragraph.add(item.shot, segment, item.last):
                    described.append(final)
                    if on_segment is not None:
                        on_segment(final)
                if not item.last:
                    continue
                result = _description(item.media, described, self.writer.name)
                if track or masks:
                    result = self._tracked(result, item.media, self.graph_builder, key_interval, masks)
            finished, said, described, paragraph = item.place, False, [], Paragraph(self.look)
            yield result

    def ground(
        self,
        path: Source,
        sentence: str,
        segment: Span | None = None,
        *,
        fps: float = 1.0,
        track: bool = False,
        key_interval: float = KEY_INTERVAL,
        masks: bool = False,
    ) -> Description:
        """Find a box for each object word of your own text.

        The default grounder takes any words and any number of sentences, and lists the objects that it does not find
        as `absent`. A run places the words of its classes.

        Args:
            path: A source.
            sentence: In English.
            segment: (start, end) in seconds. By default, the whole video.

        Returns:
            A description of one segment, with that text. With `track`, its `graph` has the objects that it names.
        """
        check_interval(key_interval)
        if not (words := words_of(tokenize(sentence))) or len(words) > MAX_TOKENS:
            raise InputError(f"the sentence has {len(words)} words; give one of 1 to {MAX_TOKENS}")
        media = open_media(path, fps)
        description = _description(media, [ground_media(self.grounder, media, segment, sentence)])
        if track or masks:
            return _or_raise(self._tracked(description, media, None, key_interval, masks))
        return description

    def check(
        self, path: Source, sentence: str, segment: Span | None = None, *, fps: float = 1.0, quick: bool = False
    ) -> CheckedCaption:
        """Check a caption against a photo or a video, with no reference captions.

        The source's frames are encoded once for consecutive calls. `check_captions` checks a whole file of captions.

        Args:
            path: A source.
            sentence: A caption or a longer description, in English.
            segment: (start, end) in seconds. By default, the whole video.
            quick: Whether to take the caption's support from its claims alone, so that SigLIP is not needed.

        Returns:
            Each claim that it makes, with a probability and its evidence.
        """
        return self.checker.check(self.checker.watch(open_media(path, fps), segment, quick), sentence)

    def _segment(self, shot: Shot, written: str | Sequence[str], optional: bool) -> SegmentDescription:
        drafts = [draft.strip() for draft in ([written] if isinstance(written, str) else written)] or [""]
        text, draft, removed = self.editor(shot, drafts, optional)
        return replace(self.grounder.ground(shot, text), draft=draft, removed=removed)

    def _tracked(
        self, description: Description, media: Media, builder: GraphBuilder | None, key_interval: float, masks: bool
    ) -> Description | InputError:
        try:
            segments, graph = self.tracker.track(
                media, without_ids(description.segments), self.grounder, builder, key_interval=key_interval, masks=masks
            )
        except InputError as error:  # The tracker decodes frames that the writer did not need.
            if not str(error).startswith(f"{media.name}:"):
                raise
            return error
        segments, graph = join_tracks(description.segments, segments, graph)
        return replace(description, segments=segments, graph=graph)


def _description(media: Media, segments: Sequence[SegmentDescription], writer: str = "") -> Description:
    kept = None if Path(media.name) == media.path else media  # A report could not open it again by its name.
    return Description(media.name, media.info.width, media.info.height, tuple(segments), writer, kept)


def _or_raise(result: Description | InputError) -> Description:
    if isinstance(result, InputError):
        raise result
    return result
