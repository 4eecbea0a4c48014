"""From an annotation file, with or without its videos, to records."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from rgl.captions import MediaFolder, read_caption_records
from rgl.core.errors import InputError
from rgl.core.progress import track
from rgl.data.datasets.drafts import Draft, drafts_from_captions
from rgl.data.datasets.repairs import Repairs, repair
from rgl.data.datasets.splits import assign_splits, find_split_file, read_splits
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
    """

    videos: tuple[Video, ...]
    classes: tuple[str, ...]
    summary: tuple[str, ...]
    failures: tuple[str, ...]


def read_annotation(path: Path, repairs: Repairs) -> list[Video]:
    """The videos that captions describe, without their files. A frame is square, or as tall as its boxes need."""
    return [repair(draft, draft.duration, _assumed_size(draft), repairs) for draft in _read_drafts(path, repairs)]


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
        source: A file or a folder of captions.
        videos: The folder in or under which the videos lie; by default the annotation's.
        splits: A file of `{split: [ids]}`; by default a table's own column, or else a `split*.json` beside it.
        limit: The most videos to take in each split.
        split: The split of all videos where none is given. Without it, a val split is held out.

    Returns:
        The videos that can be used, and a line for each that cannot.

    Example:
        >>> from pathlib import Path
        >>> from PIL import Image
        >>> from rgl.data.datasets.annotation import read_videos
        >>> Image.new("RGB", (64, 48)).save("dog.jpg")
        >>> _ = Path("captions.csv").write_text("file,caption\\ndog.jpg,A dog runs.")
        >>> [(video.id, video.width) for video in read_videos(Path("captions.csv")).videos]
        [('dog.jpg', 64)]
    """
    repairs, home = Repairs(), source if source.is_dir() else source.parent
    drafts, rule = _with_splits(source, home, _read_drafts(source, repairs), splits, split, repairs)
    folder = MediaFolder(videos or home)
    records: dict[Path, Video] = {}
    taken: Counter[str] = Counter()
    failures = []
    for draft in track(drafts, "Checking videos", len(drafts)):
        if limit is not None and taken[draft.split] >= limit:
            continue
        try:
            path = folder.find(draft.id, timed=any(segment.end for segment in draft.segments))
            video = _fitted(draft, path, repairs)
        except InputError as error:
            failures.append(str(error))
            continue
        if (twin := records.setdefault(path.resolve(), video)) is not video:
            raise InputError(f"{source}: {twin.id} and {video.id} are the same file; write its name in one way")
        taken[draft.split] += 1
    if failures and not records:
        others = f" (and none of the other {len(failures) - 1:,} videos can be used)" if len(failures) > 1 else ""
        raise InputError(failures[0] + others)
    # No other video takes a bad one's place in its split, or fixing the file would move that one back.
    rule += [f"no video of {name} can be used" for name in sorted({draft.split for draft in drafts} - set(taken))]
    found = tuple(records.values())
    return VideoSet(found, annotated_classes(found), (*rule, *repairs.lines()), tuple(failures))


def annotated_classes(videos: Iterable[Video]) -> tuple[str, ...]:
    """The classes of the training split's annotated words, in alphabetical order."""
    segments = (segment for video in videos if video.split == "train" for segment in video.segments)
    sentences = (sentence for segment in segments for sentence in segment.sentences)
    return tuple(sorted({mention.label for sentence in sentences for mention in sentence.mentions}))


def _read_drafts(source: Path, repairs: Repairs) -> list[Draft]:
    drafts = drafts_from_captions(read_caption_records(source, on_repair=repairs.add))
    for draft in drafts:
        if not draft.segments:
            repairs.add("videos with no segment, left out", draft.id)
    if not any(draft.segments for draft in drafts):
        raise InputError(f"{source}: holds no segment; give each file at least one sentence")
    return [draft for draft in drafts if draft.segments]


def _with_splits(
    annotation: Path, home: Path, drafts: list[Draft], file: Path | None, default: str | None, repairs: Repairs
) -> tuple[list[Draft], list[str]]:
    """The drafts that have a split, and a line that says where it came from if the user did not."""
    if file is None and any(draft.split for draft in drafts):
        if blank := next((draft for draft in drafts if not draft.split), None):
            raise InputError(f"{blank.segments[0].place}: has no split; fill it in, or remove the column")
        return drafts, []
    rule = []
    if file is None and (file := find_split_file(home, annotation)):
        rule = [f"splits are from {file}"]
    if file is None and default is not None:
        return [replace(draft, split=default) for draft in drafts], [f"no splits are given: all videos are {default}"]
    aliases = {draft.id: draft.alias for draft in drafts}
    assigned = assign_splits(list(aliases), read_splits(file) if file else None, repairs.add, aliases)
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
    return replace(draft, segments=[replace(segment, start=None, end=None)])


def _assumed_size(draft: Draft) -> tuple[int, int]:
    edges = [max(word.box[1::2]) for segment in draft.segments for word in segment.words if word.box]
    return draft.box_width, math.ceil(max([draft.box_width, *edges]))
