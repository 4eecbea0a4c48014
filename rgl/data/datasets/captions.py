"""Text alone, for the first stage: captions in any layout, or plain text with a paragraph on each line."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from graph_builders.language import split_sentences
from rgl.captions import CaptionRecord, read_caption_records
from rgl.captions.folders import CAPTION_SUFFIXES, sidecars
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.data.datasets.dataset import EVERYTHING, Dataset, Selection
from rgl.data.datasets.drafts import Draft, drafts_from_captions
from rgl.data.datasets.repairs import Repairs, repair
from rgl.data.datasets.splits import assign_splits, find_split_file, read_splits
from rgl.data.records import Video

_SPLIT_IN_NAME = re.compile(r"(?<![a-z])(?:(hidden_test)|(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)(?![a-z])")


def read_captions(
    source: Path, selection: Selection = EVERYTHING, *, split_file: Path | None = None, default_split: str | None = None
) -> Dataset:
    """Read captions without their photos or videos.

    Splits come from `split_file`, a folder's `split*.json`, the file itself, or the names of a folder's files, in that
    order. Where there is train but no val, val is held out of it.

    Args:
        source: A file, or a folder of files.
        selection: Which videos to read.
        split_file: A JSON file of `{split: [ids]}`, or one of Karpathy's.
        default_split: The split of captions that have none. Without it, they are train.

    Returns:
        A data set in which each video is a paragraph.

    Example:
        >>> from pathlib import Path
        >>> from rgl.data.datasets.captions import read_captions
        >>> _ = Path("lines.txt").write_text("A dog runs. It barks.")
        >>> [segment.sentences[0].text for segment in read_captions(Path("lines.txt")).videos[0].segments]
        ['A dog runs.', 'It barks.']
    """
    repairs, summary = Repairs(), []
    files = _files(source) if source.is_dir() and not sidecars(source) else {source: None}
    if split_file is None and source.is_dir():
        split_file = find_split_file(source, source)
    listed = read_splits(split_file) if split_file else None
    videos: dict[str, Video] = {}
    for path, named in files.items():
        drafts = _read(path, repairs, f"{path.stem}-" if len(files) > 1 else "")
        found = [video for draft in drafts if (video := _words_only(draft, repairs))]
        aliases = {draft.id: draft.alias for draft in drafts}
        given = assign_splits([video.id for video in found], listed, repairs.add, aliases) if listed is not None else {}
        for video in found:
            if listed is None or video.id in given:
                split = given.get(video.id) or video.split or named or default_split or "train"
                _add(videos, replace(video, split=split), path)
    if not videos:
        raise InputError(f"{source}: holds no sentence{' of a listed split' if listed else ''}; write one a line")
    if "val" not in {video.split for video in videos.values()}:
        # By the text, so that a sentence that is there twice cannot be on both sides.
        texts = {video.id: _text(video) for video in videos.values() if video.split == "train"}
        held = assign_splits(list(texts.values()), None, repairs.add)
        videos |= {name: replace(videos[name], split=held[text]) for name, text in texts.items()}
        if texts:
            count = sum(held[text] == "val" for text in texts.values())
            summary.append(f"no val split is given: {count:,} of {len(texts):,} are held out, by a hash of the text")
    root = source if source.is_dir() else source.parent
    chosen = selection.apply(list(videos.values()), source)
    return Dataset("captions", root, chosen, Recipe(kind="captions"), summary=[*summary, *repairs.lines()])


def _files(folder: Path) -> dict[Path, str | None]:
    """A folder's files, each with the split in its name. Where some names have one, the others are not captions."""
    files: dict[Path, str | None] = {}
    for path in sorted(folder.iterdir()):
        name = path.name.lower()
        if path.suffix.lower() in CAPTION_SUFFIXES and not name.startswith((".", "split", "readme", "licen")):
            match = _SPLIT_IN_NAME.search(name)
            files[path] = match and next(filter(None, match.groups()))
    if not files:
        raise InputError(f"{folder}: holds no text, table, subtitles or JSON; give the file of captions itself")
    return {path: split for path, split in files.items() if split} or files


def _read(path: Path, repairs: Repairs, prefix: str) -> list[Draft]:
    """A file's videos. Texts with no ids are numbered from 1, after `prefix`."""
    records = read_caption_records(path, on_repair=repairs.add)
    if not any(record.id for record in records):
        records = [replace(record, id=f"{prefix}{number}") for number, record in enumerate(records, 1)]
    if _are_paragraphs(records):
        records = [
            replace(record, texts=(sentence,), segment=str(key))
            for record in records
            for key, sentence in enumerate(split_sentences(" ".join(record.texts)))
        ]
    return drafts_from_captions(records)


def _are_paragraphs(records: Sequence[CaptionRecord]) -> bool:
    """Whether each id has one text and no times. Several texts of one id are references, and are not divided."""
    single = all(len(record.texts) <= 1 and record.start is None and record.end is None for record in records)
    return single and len({record.id for record in records}) == len(records)


def _words_only(draft: Draft, repairs: Repairs) -> Video | None:
    """A video's sentences without their boxes, or None if it has no sentence."""
    if not draft.segments:
        return None
    unboxed = replace(draft, segments=[replace(segment, words=()) for segment in draft.segments])
    video = repair(unboxed, draft.duration, (0, 0), repairs)
    segments = tuple(segment for segment in video.segments if segment.sentences)
    return replace(video, segments=segments) if segments else None


def _add(videos: dict[str, Video], video: Video, path: Path) -> None:
    """A video that two files describe, as ActivityNet's val has, gives two paragraphs."""
    if twin := videos.get(video.id):
        if twin.split != video.split:
            raise InputError(f"{path}: {video.id} is in both {twin.split} and {video.split}; keep it in one")
        video = replace(video, id=f"{video.id}@{path.stem}")
    videos[video.id] = video


def _text(video: Video) -> str:
    return " ".join(sentence.text for segment in video.segments for sentence in segment.sentences).casefold()
