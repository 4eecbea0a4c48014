"""Text alone, for the first stage: a sentence or a paragraph a line, or any annotation that has sentences."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rgl.core.errors import InputError
from rgl.core.files import read_json, read_text
from rgl.core.recipe import Recipe
from rgl.data.annotation import Mends, assign_splits, read_annotation, read_splits
from rgl.data.annotation.drafts import Draft, DraftSegment
from rgl.data.annotation.repairs import mend
from rgl.data.annotation.sources import find_split_file
from rgl.data.datasets.dataset import EVERYTHING, Dataset, Selection
from rgl.data.records import Video

_JSON = (".json", ".jsonl")
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_SPLIT_IN_NAME = re.compile(r"(?<![a-z])(?:(hidden_test)|(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)(?![a-z])")
_ID_COLUMN = re.compile(r"[^\s,;]+(?:\t|\.(?:jpe?g|png|mp4|avi|mkv|webm)(?:#\d+)?[\s,;|])\s*\S", re.IGNORECASE)
# After a closing mark and before a capital, but not after an initial or a title.
_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|vs)\.)(?<!\bMrs\.)(?:(?<=[.!?])|(?<=[.!?]["”]))\s+(?=["“]?[A-ZÀ-Þ])"""
)


def read_captions(
    source: Path, selection: Selection = EVERYTHING, *, split_file: Path | None = None, default_split: str | None = None
) -> Dataset:
    """Read a file, or a folder of them.

    Splits come from `split_file`, a table's own column, a folder's `split*.json` or its files' names, in that order.
    With none of these all is `default_split`, or train. Where there is train but no val, val is held out of it.
    """
    mends, summary = Mends(), []
    files = _files(source) if source.is_dir() else {source: None}
    if split_file is None and source.is_dir():
        split_file = find_split_file(next(iter(files)))
    listed = read_splits(split_file) if split_file else None
    videos: dict[str, Video] = {}
    for path, named in files.items():
        found = [video for video in _read(path, mends, len(files) > 1) if video.segments]
        given = assign_splits([video.id for video in found], listed, mends) if listed is not None else {}
        for video in found:
            if listed is None or video.id in given:
                split = given.get(video.id) or video.split or named or default_split or "train"
                _add(videos, replace(video, split=split), path)
    if not videos:
        raise InputError(f"{source}: holds no sentence{' of a listed split' if listed else ''}; write one a line")
    if "val" not in {video.split for video in videos.values()}:
        # By the text, so that a sentence that is there twice cannot be on both sides.
        texts = {video.id: _text(video) for video in videos.values() if video.split == "train"}
        held = assign_splits(list(texts.values()), None, mends)
        videos |= {name: replace(videos[name], split=held[text]) for name, text in texts.items()}
        if texts:
            count = sum(held[text] == "val" for text in texts.values())
            summary.append(f"no val split is given: {count:,} of {len(texts):,} are held out, by a hash of the text")
    root = source if source.is_dir() else source.parent
    chosen = selection.apply(list(videos.values()), source)
    return Dataset("captions", root, chosen, Recipe(kind="captions"), summary=[*summary, *mends.lines()])


def split_sentences(paragraph: str) -> list[str]:
    """A paragraph's sentences.

    >>> split_sentences("Mr. Li runs. He falls! A dog barks")
    ['Mr. Li runs.', 'He falls!', 'A dog barks']
    """
    return [sentence for sentence in _SENTENCE_END.split(" ".join(paragraph.split())) if sentence]


def _files(folder: Path) -> dict[Path, str | None]:
    """A folder's files, each with the split in its name. Where some names have one, the others are not captions."""
    files: dict[Path, str | None] = {}
    for path in sorted(folder.iterdir()):
        name = path.name.lower()
        if path.suffix.lower() in (".txt", ".csv", ".tsv", *_JSON) and not name.startswith((".", "split", "readme")):
            match = _SPLIT_IN_NAME.search(name)
            files[path] = match and next(filter(None, match.groups()))
    if not files:
        raise InputError(f"{folder}: holds no text, table or JSON file; give the file of captions itself")
    return {path: split for path, split in files.items() if split} or files


def _read(path: Path, mends: Mends, one_of_many: bool) -> Iterator[Video]:
    suffix = path.suffix.lower()
    prefix = f"{path.stem}-" if one_of_many else ""
    value = None
    if suffix in _JSON or (suffix not in _TABLES and re.match(r'\s*(\{\s*"|\[\s*["{])', read_text(path))):
        value = read_json(path)
        if isinstance(value, list) and all(isinstance(part, dict) for part in value):  # JSON Lines of {id: text}
            merged = {name: text for part in value for name, text in part.items()}
            value = merged if len(merged) == sum(map(len, value)) else value
    if value is None and suffix not in (*_JSON, *_TABLES):
        lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
        if len(rows := [number for number, line in lines if _ID_COLUMN.match(line)]) > len(lines) / 2:
            raise InputError(f"{path}, line {rows[0]}: starts with an id, as most lines do; keep the sentences alone")
        texts = [(f"{prefix}{count}", f"line {number}", line) for count, (number, line) in enumerate(lines, 1)]
    elif isinstance(value, list) and all(isinstance(text, str) for text in value):
        texts = [(f"{prefix}{number}", f"item {number}", text) for number, text in enumerate(value, 1)]
    elif isinstance(value, dict) and all(isinstance(text, str) for text in value.values()):
        texts = [(name, f"video {name}", text) for name, text in value.items()]
    else:
        yield from map(_words_only, read_annotation(path, mends))
        return
    for name, place, text in texts:
        sentences = enumerate(split_sentences(text))
        if segments := [DraftSegment(f"{path}, {place}", str(key), 0.0, None, [words]) for key, words in sentences]:
            yield _words_only(mend(Draft(name, segments), 0.0, (0, 0), mends))


def _words_only(video: Video) -> Video:
    segments = tuple(
        replace(segment, sentences=tuple(replace(sentence, mentions=()) for sentence in segment.sentences))
        for segment in video.segments
        if segment.sentences
    )
    return replace(video, segments=segments, width=0, height=0)


def _add(videos: dict[str, Video], video: Video, path: Path) -> None:
    """A video that two files describe, as ActivityNet's val has, gives two paragraphs."""
    if twin := videos.get(video.id):
        if twin.split != video.split:
            raise InputError(f"{path}: {video.id} is in both {twin.split} and {video.split}; keep it in one")
        video = replace(video, id=f"{video.id}@{path.stem}")
    videos[video.id] = video


def _text(video: Video) -> str:
    return " ".join(sentence.text for segment in video.segments for sentence in segment.sentences).casefold()
