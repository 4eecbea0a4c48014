"""From an annotation file, with or without its videos, to records."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rgl.captions import CaptionRecord, read_caption_records
from rgl.captions.reader import json_value
from rgl.core.errors import InputError
from rgl.core.progress import track
from rgl.data.annotation.activitynet import has_entities, read_entities
from rgl.data.annotation.captions import drafts_from_captions
from rgl.data.annotation.drafts import Draft
from rgl.data.annotation.repairs import Repairs, repair
from rgl.data.annotation.sources import VideoFolder, find_annotation, find_split_file
from rgl.data.annotation.splits import assign_splits, read_splits
from rgl.data.records import Video
from rgl.media import probe


@dataclass(frozen=True)
class VideoSet:
    """Annotated video files.

    Attributes:
        videos: The records, each with its path.
        classes: The classes of the training split's annotated words; none, if no word is annotated.
        summary: Lines for the user: how the splits were made, and what was repaired.
        failures: A line for each video that is left out because it is missing, broken or unlike its annotation.

    Example:
        >>> from rgl.data.annotation import VideoSet
        >>> VideoSet(videos=(), classes=(), summary=(), failures=("a.mp4: is empty",)).failures
        ('a.mp4: is empty',)
    """

    videos: tuple[Video, ...]
    classes: tuple[str, ...]
    summary: tuple[str, ...]
    failures: tuple[str, ...]


def read_annotation(
    path: Path, repairs: Repairs, frame_size: Callable[[str], tuple[int, int] | None] | None = None
) -> list[Video]:
    """Read an annotation file, without looking for its videos.

    Args:
        path: Captions in any layout, or ActivityNet-Entities' annotation.
        repairs: Counts what is repaired.
        frame_size: Gives a video's (width, height) by its id, which ActivityNet-Entities does not state. Where there
            is none, the frame is taken as square, or as tall as its boxes need.

    Returns:
        The videos. Their split is "", unless the file gives one.

    Example:
        >>> from pathlib import Path
        >>> from rgl.data.annotation import Repairs, read_annotation
        >>> _ = Path("clips.csv").write_text("file,start,end,sentence\\na.mp4,0,4.5,A dog runs.")
        >>> [(video.id, video.segments[0].end) for video in read_annotation(Path("clips.csv"), Repairs())]
        [('a.mp4', 4.5)]
    """
    return [
        repair(draft, draft.duration, (frame_size and frame_size(draft.id)) or _assumed_size(draft), repairs)
        for draft in _read_drafts([path], repairs)
    ]


def read_videos(
    source: Path,
    videos: Path | None = None,
    splits: Path | None = None,
    *,
    limit: int | None = None,
    split: str | None = None,
) -> VideoSet:
    """Annotation with its video files, each measured, and its annotation repaired to fit it.

    Args:
        source: An annotation file, or a folder that holds one, or that holds subtitles for each video.
        videos: The folder in or under which the videos lie; by default the annotation's.
        splits: A file of `{split: [ids]}`; by default a table's own column, or else a `split*.json` beside it.
        limit: The most videos to take in each split.
        split: The split of all videos where none is given. Without it, a val split is held out.

    Returns:
        The videos that can be used, and a line for each that cannot.

    Example:
        >>> from pathlib import Path
        >>> from PIL import Image
        >>> from rgl.data.annotation import read_videos
        >>> Image.new("RGB", (64, 48)).save("dog.jpg")
        >>> _ = Path("captions.csv").write_text("file,caption\\ndog.jpg,A dog runs.")
        >>> [(video.id, video.width) for video in read_videos(Path("captions.csv")).videos]
        [('dog.jpg', 64)]
    """
    files, repairs = find_annotation(source), Repairs()
    annotation = files[0]
    drafts, rule = _with_splits(annotation, _read_drafts(files, repairs), splits, split, repairs)
    folder = VideoFolder(videos or annotation.parent)
    records: dict[Path, Video] = {}
    taken: Counter[str] = Counter()
    failures = []
    for draft in track(drafts, "Checking videos", len(drafts)):
        if limit is not None and taken[draft.split] >= limit:
            continue
        try:
            path = folder.find(draft.id)
            video = _fitted(draft, path, repairs)
        except InputError as error:
            failures.append(str(error))
            continue
        if (twin := records.setdefault(path.resolve(), video)) is not video:
            raise InputError(f"{annotation}: {twin.id} and {video.id} are the same file; write its name in one way")
        taken[draft.split] += 1
    if failures and not records:
        others = f" (and none of the other {len(failures) - 1:,} videos can be used)" if len(failures) > 1 else ""
        raise InputError(failures[0] + others)
    # No other video takes a bad one's place in its split, or fixing the file would move that one back.
    rule += [f"no video of {name} can be used" for name in sorted({draft.split for draft in drafts} - set(taken))]
    found = tuple(records.values())
    return VideoSet(found, annotated_classes(found), (*rule, *repairs.lines()), tuple(failures))


def annotated_classes(videos: Iterable[Video]) -> tuple[str, ...]:
    """List the classes of the training split's annotated words.

    Args:
        videos: The videos of any splits.

    Returns:
        The classes, in alphabetical order.

    Example:
        >>> from rgl.data.annotation import annotated_classes
        >>> from rgl.data.records import Mention, Segment, Sentence, Video
        >>> sentence = Sentence("A dog", ("A", "dog"), (Mention(1, "dog"),))
        >>> annotated_classes([Video("a", "train", (Segment("0", 0, 1, (sentence,)),))])
        ('dog',)
    """
    segments = (segment for video in videos if video.split == "train" for segment in video.segments)
    sentences = (sentence for segment in segments for sentence in segment.sentences)
    return tuple(sorted({mention.label for sentence in sentences for mention in sentence.mentions}))


def read_source(path: Path, repairs: Repairs) -> tuple[list[Draft], list[CaptionRecord]]:
    """What a file states: drafts if it is ActivityNet-Entities' annotation, and otherwise caption records."""
    value = json_value(path)
    if has_entities(value):
        return read_entities(path, value), []
    return [], read_caption_records(value if isinstance(value, dict | list) else path, str(path), repairs.add)


def _read_drafts(paths: Sequence[Path], repairs: Repairs) -> list[Draft]:
    sources = [read_source(path, repairs) for path in paths]
    drafts = [draft for drafts, _ in sources for draft in drafts]
    drafts += drafts_from_captions((record for _, records in sources for record in records), repairs)
    for draft in drafts:
        if not draft.segments:
            repairs.add("videos with no segment, left out", draft.id)
    if not any(draft.segments for draft in drafts):
        raise InputError(f"{paths[0]}: holds no segment; give each file at least one sentence")
    return [draft for draft in drafts if draft.segments]


def _with_splits(
    annotation: Path, drafts: list[Draft], file: Path | None, default: str | None, repairs: Repairs
) -> tuple[list[Draft], list[str]]:
    """The drafts that have a split, and a line that says where it came from if the user did not."""
    if file is None and any(draft.split for draft in drafts):
        if blank := next((draft for draft in drafts if not draft.split), None):
            raise InputError(f"{blank.segments[0].place}: has no split; fill it in, or remove the column")
        return drafts, []
    rule = []
    if file is None and (file := find_split_file(annotation)):
        rule = [f"splits are from {file}"]
    if file is None and default is not None:
        return [replace(draft, split=default) for draft in drafts], [f"no splits are given: all videos are {default}"]
    aliases = {draft.id: draft.alias for draft in drafts}
    assigned = assign_splits(list(aliases), read_splits(file) if file else None, repairs, aliases)
    if not assigned:
        raise InputError(f"{file}: lists none of the videos in {annotation}, such as {drafts[0].id}; use the same ids")
    if file is None:
        held_out = sum(split == "val" for split in assigned.values())
        rule = [f"no splits are given: {held_out:,} of {len(drafts):,} videos are held out as val, by a hash of the id"]
    return [replace(draft, split=assigned[draft.id]) for draft in drafts if draft.id in assigned], rule


def _fitted(draft: Draft, path: Path, repairs: Repairs) -> Video:
    info = probe(path)
    width = draft.box_width or info.width
    size = width, max(1, round(info.height * width / info.width))
    if info.is_photo:
        return repair(_as_photo(draft, path), 0.0, size, repairs, path)
    if draft.duration and abs(draft.duration - info.duration) > max(1.0, 0.02 * info.duration):
        repairs.add("videos whose file is not as long as the annotation says, given the file's length", draft.id)
    return repair(draft, info.duration, size, repairs, path)


def _as_photo(draft: Draft, path: Path) -> Draft:
    segment = draft.segments[0]
    if len(draft.segments) > 1 or any(word.frame for word in segment.words):
        raise InputError(f"{draft.segments[-1].place}: {path.name} is a photo; give it one segment, of one frame")
    return replace(draft, segments=[replace(segment, start=0.0, end=None)])


def _assumed_size(draft: Draft) -> tuple[int, int]:
    edges = [max(word.box[1::2]) for segment in draft.segments for word in segment.words if word.box]
    return draft.box_width, math.ceil(max([draft.box_width, *edges]))
