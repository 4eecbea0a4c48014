"""From an annotation file, with or without its videos, to records."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from rgl.core.errors import InputError
from rgl.core.files import read_json, read_text
from rgl.core.progress import track
from rgl.data.annotation.activitynet import read_layout
from rgl.data.annotation.drafts import Draft
from rgl.data.annotation.repairs import Mends, mend
from rgl.data.annotation.sources import VideoFolder, find_annotation, find_split_file
from rgl.data.annotation.splits import assign_splits, read_splits
from rgl.data.annotation.tables import is_rows, read_rows, read_table
from rgl.data.media import probe
from rgl.data.records import Video

_JSON_START = re.compile(r"\s*(\{|\[\s*[\[\]{\"])")


@dataclass(frozen=True)
class VideoSet:
    """Annotated video files.

    Attributes:
        videos: The records, each with its path.
        classes: The classes of the training split's annotated words; none, if no word is annotated.
        summary: Lines for the user: how the splits were made, and what was mended.
        failures: A line for each video that is left out because it is missing, broken or unlike its annotation.
    """

    videos: tuple[Video, ...]
    classes: tuple[str, ...]
    summary: tuple[str, ...]
    failures: tuple[str, ...]


def read_annotation(
    path: Path, mends: Mends, frame_size: Callable[[str], tuple[int, int] | None] | None = None
) -> list[Video]:
    """The records in an annotation file, without looking for videos. Their split is "", unless a table gives one.

    ActivityNet-Entities does not state its frames' heights. `frame_size` gives a video's (width, height) by its id;
    where it does not, the frame is taken as square, or as tall as its boxes need.
    """
    return [
        mend(draft, draft.duration, (frame_size and frame_size(draft.id)) or _assumed_size(draft), mends)
        for draft in _read_drafts(path, mends)
    ]


def read_videos(
    source: Path,
    videos: Path | None = None,
    splits: Path | None = None,
    *,
    limit: int | None = None,
    split: str | None = None,
) -> VideoSet:
    """Annotation with its video files, each measured, and its annotation mended to fit it.

    Args:
        source: An annotation file, or a folder that holds one.
        videos: The folder in or under which the videos lie; by default the annotation's.
        splits: A file of `{split: [ids]}`; by default a table's own column, or else a `split*.json` beside it.
        limit: The most videos to take in each split.
        split: The split of all videos where none is given. Without it, a val split is held out.
    """
    annotation, mends = find_annotation(source), Mends()
    drafts, rule = _with_splits(annotation, _read_drafts(annotation, mends), splits, split, mends)
    folder = VideoFolder(videos or annotation.parent)
    records: dict[Path, Video] = {}
    taken: Counter[str] = Counter()
    failures = []
    for draft in track(drafts, "Checking videos", len(drafts)):
        if limit is not None and taken[draft.split] >= limit:
            continue
        try:
            path = folder.find(draft.id)
            video = _fitted(draft, path, mends)
        except InputError as error:
            failures.append(str(error))
            continue
        if (twin := records.setdefault(path.resolve(), video)) is not video:
            raise InputError(f"{annotation}: {twin.id} and {video.id} are the same file; write its name in one way")
        taken[draft.split] += 1
    if failures and not records:
        others = f" (and none of the other {len(failures) - 1:,} videos can be used)" if len(failures) > 1 else ""
        raise InputError(failures[0] + others)
    # No other video takes a bad one's place in its split, or mending the file would move that one back.
    rule += [f"no video of {name} can be used" for name in sorted({draft.split for draft in drafts} - set(taken))]
    found = tuple(records.values())
    return VideoSet(found, annotated_classes(found), (*rule, *mends.lines()), tuple(failures))


def annotated_classes(videos: Iterable[Video]) -> tuple[str, ...]:
    """The classes of the training split's annotated words, in alphabetical order."""
    segments = (segment for video in videos if video.split == "train" for segment in video.segments)
    sentences = (sentence for segment in segments for sentence in segment.sentences)
    return tuple(sorted({mention.label for sentence in sentences for mention in sentence.mentions}))


def _read_drafts(path: Path, mends: Mends) -> list[Draft]:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: is a workbook; save its sheet as CSV")
    if path.suffix.lower() in (".json", ".jsonl") or _JSON_START.match(read_text(path)):
        value = read_json(path)
        drafts = read_rows(path, value, mends) if is_rows(value) else read_layout(path, value)
    else:
        drafts = read_table(path, mends)
    for draft in drafts:
        if not draft.segments:
            mends.add("videos with no segment, left out", draft.id)
    if not any(draft.segments for draft in drafts):
        raise InputError(f"{path}: holds no segment; give each video a start, an end and a sentence")
    return [draft for draft in drafts if draft.segments]


def _with_splits(
    annotation: Path, drafts: list[Draft], file: Path | None, default: str | None, mends: Mends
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
    assigned = assign_splits([draft.id for draft in drafts], read_splits(file) if file else None, mends)
    if not assigned:
        raise InputError(f"{file}: lists none of the videos in {annotation}, such as {drafts[0].id}; use the same ids")
    if file is None:
        held_out = sum(split == "val" for split in assigned.values())
        rule = [f"no splits are given: {held_out:,} of {len(drafts):,} videos are held out as val, by a hash of the id"]
    return [replace(draft, split=assigned[draft.id]) for draft in drafts if draft.id in assigned], rule


def _fitted(draft: Draft, path: Path, mends: Mends) -> Video:
    info = probe(path)
    width = draft.box_width or info.width
    size = width, max(1, round(info.height * width / info.width))
    if info.is_photo:
        return mend(_as_photo(draft, path), 0.0, size, mends, path)
    if draft.duration and abs(draft.duration - info.duration) > max(1.0, 0.02 * info.duration):
        mends.add("videos whose file is not as long as the annotation says, given the file's length", draft.id)
    return mend(draft, info.duration, size, mends, path)


def _as_photo(draft: Draft, path: Path) -> Draft:
    segment = draft.segments[0]
    if len(draft.segments) > 1 or any(word.frame for word in segment.words):
        raise InputError(f"{draft.segments[-1].place}: {path.name} is a photo; give it one segment, of one frame")
    return replace(draft, segments=[replace(segment, start=0.0, end=None)])


def _assumed_size(draft: Draft) -> tuple[int, int]:
    edges = [max(word.box[1::2]) for segment in draft.segments for word in segment.words if word.box]
    return draft.box_width, math.ceil(max([draft.box_width, *edges]))
