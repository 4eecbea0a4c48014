"""What the names of a table's columns, and of a JSON record's keys, say that they hold.

A name is read word by word, so `img_name`, `ImageName` and `imagename` are alike.
"""

import re
from dataclasses import dataclass
from functools import lru_cache


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_VIDEOS = _word_set("video vid clip movie")
_MEDIA = _VIDEOS | _word_set("image img photo picture pic media")
_PATHS = _word_set("file path fname fn stem asset")
_ID_OWNERS = _MEDIA | _word_set("coco flickr youtube yt")
_IDS = _word_set("id uid key number no num index idx")
_FOLDERS = _word_set("folder subfolder dir directory")
_TEXTS = _word_set(
    "sentence caption cap description desc text txt answer response output prediction pred predicted hypothesis hyp "
    "candidate generated generation completion reference ref raw narration"
)
# Prose that is there beside the captions. VATEX's chCap is Chinese.
_ASIDES = _word_set(
    "prompt question instruction input query note remark comment title error reason explanation tag keyword token "
    "license licence ch"
)
# These usually hold a name of a few words, but some tables keep their references or a model's captions under them.
_LABELS = _word_set("label category class topic source author annotator user name model system")
_STARTS = _word_set("start begin beginning onset from in")
_ENDS = _word_set("end stop finish offset until to out")
_TIMES = _word_set("time timestamp stamp timecode tc ts t sec second")
_SPANS = _word_set("segment seg span interval range window moment period")
_OTHER_UNITS = _word_set("ms msec milli millisecond frame f min minute index idx")
_NO_TIMES = _word_set("date day year char token word duration length len size shape resolution ratio created updated")
_MEASURES = _word_set("unnamed id index idx number num count width height x y w h fps rate score rating view like")
_SIDE_PICTURES = _word_set("mask thumbnail thumb depth preview poster")
_WORDS = frozenset().union(
    *(_ID_OWNERS, _PATHS, _IDS, _FOLDERS, _TEXTS, _ASIDES, _STARTS, _ENDS, _TIMES, _SPANS, _OTHER_UNITS, _NO_TIMES),
    _LABELS | _SIDE_PICTURES | {"s", "url", "split"},
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_CLOCK_UNIT = re.compile(r"[(\[]\s*(?:h+:)?m+:ss?[\w.:]*\s*[)\]]", re.IGNORECASE)
_MSR_VTT = _word_set("videoid starttime endtime url category")


@dataclass(frozen=True)
class Columns:
    """The places, counting from 0, of the columns of each kind.

    Attributes:
        names: The columns' names as they are written.
        texts: Those that are named for captions. Each group has one name, repeated or numbered.
        ids: Those that give the id of the photo or video.
        files: Those that give its file.
        folders: Those that give that file's folder.
        rows: `id`, `clip_number` and the like. They may be a row's own, so they count only where nothing else does.
        starts: Those that give a start in seconds; `ends` likewise.
        spans: Those that may give both times in one cell, such as `timestamp`.
        stray_times: Those that are named for a time, but cannot be read alone: `time`, `start_frame`.
        splits: Those that give the split.
        others: All the rest. Only their values can tell that they hold text, a file or times.
    """

    names: tuple[str, ...]
    texts: tuple[tuple[int, ...], ...]
    ids: tuple[int, ...]
    files: tuple[int, ...]
    folders: tuple[int, ...]
    rows: tuple[int, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    spans: tuple[int, ...]
    stray_times: tuple[int, ...]
    splits: tuple[int, ...]
    others: tuple[int, ...]

    @property
    def key(self) -> int | None:
        """The column that names the photo or video."""
        return next(iter(self.ids + self.files + self.rows), None)

    @property
    def count(self) -> int:
        """How many of text, key, start, end and split were found."""
        return sum(map(bool, (self.texts, self.key is not None, self.starts, self.ends, self.splits)))


@lru_cache(maxsize=64)
def find_columns(names: tuple[str, ...]) -> Columns:
    """Sort the columns by their names."""
    kinds = [_kind(name) for name in names]
    if {"".join(words_of(name)) for name in names} >= _MSR_VTT:
        # MSR-VTT's times are the clip's place in the YouTube video that it was cut from.
        kinds = ["" if kind in ("start", "end") else kind for kind in kinds]

    def places(*wanted: str) -> tuple[int, ...]:
        return tuple(at for one in wanted for at, kind in enumerate(kinds) if kind == one)

    groups: dict[tuple[str, ...], list[int]] = {}
    # "comment" is what Flickr30k's widely shared table calls its captions.
    for at in places("text") or places("comment"):
        groups.setdefault(words_of(names[at]), []).append(at)
    return Columns(
        names,
        texts=tuple(map(tuple, groups.values())),
        ids=places("id", "clip id"),
        files=places("file", "media"),
        folders=places("folder"),
        rows=places("number", "row", "question"),
        starts=places("start"),
        ends=places("end"),
        spans=places("time", "span"),
        stray_times=places("time", "other unit"),
        splits=places("split"),
        others=places("other"),
    )


def _kind(name: str) -> str:
    ordered = words_of(name)
    words, plain = set(ordered), "".join(ordered)
    if not ordered or len(ordered) > 4 or name.lower() == "frames":
        return "other"
    if words <= _ID_OWNERS | _IDS and ((words & _ID_OWNERS and ordered[-1] in _IDS) or plain == "vid"):
        if words & {"youtube", "yt", "flickr"} or ordered[-1] not in ("id", "uid", "vid"):
            return "number"
        return "clip id" if "clip" in words else "id"
    if words <= _MEDIA | _PATHS | {"name", "base", "relative", "rel", "local"} and words & (_MEDIA | _PATHS):
        return "other" if name[-1].isdecimal() else "file" if words & _PATHS else "media"
    if ordered[-1] in _TEXTS and not words & (_ASIDES | _PATHS):
        return "text"
    if words <= _FOLDERS | _MEDIA | {"name"} and words & _FOLDERS:
        return "folder"
    if plain in ("split", "subset", "set"):
        return "split"
    named = {"id": "row", "questionid": "question", "comment": "comment", "system": "prompt"}
    return named.get(plain) or _time_kind(words)


def _time_kind(words: set[str]) -> str:
    if words & _NO_TIMES:
        return "other"
    plain = words <= _STARTS | _ENDS | _TIMES | _SPANS | _OTHER_UNITS | _MEDIA | {"at", "point", "number", "id"}
    # These are prepositions too, as in "in_domain" and "reply_to".
    telling = words if plain else words - {"from", "in", "to", "out", "offset"}
    edge = "start" if telling & _STARTS - ({"in"} if telling & _ENDS else set()) else "end" if telling & _ENDS else ""
    if words & _OTHER_UNITS and (edge or (plain and words & {"frame", "ms"})):
        return "other unit"
    return edge or ("time" if plain and words & _TIMES else "span" if words & (_SPANS | _TIMES) else "other")


@lru_cache(maxsize=256)
def words_of(name: str) -> tuple[str, ...]:
    """A name's words in lower case, without numbers and plural endings."""
    written = _WORD.findall(_CLOCK_UNIT.sub("", name[:80]))
    words = (word for run in written if not run.isdecimal() for word in _divided(run.lower()) or [run.lower()])
    return tuple(word for word in words if word != "s")


@lru_cache(maxsize=256)
def _divided(run: str) -> tuple[str, ...]:
    """The known words that were run together, as in "imgname"; none, if it is not made of them."""
    if run in _WORDS:
        return (run,)
    for size in range(len(run) - 1, 0, -1):
        if run[:size] in _WORDS and (rest := _divided(run[size:])):
            return run[:size], *rest
    return ()


def may_hold(name: str, content: str) -> bool:
    """Whether a column's name leaves it open that it holds the "text", the "file" or the "times"."""
    ruled_out = {"text": _ASIDES, "file": _SIDE_PICTURES, "times": _NO_TIMES | _MEASURES}[content]
    return ruled_out.isdisjoint(words_of(name))


def is_label(name: str) -> bool:
    """Whether a column is named for a class or a model, so that a few words in it are no caption."""
    return not _LABELS.isdisjoint(words_of(name))


def names_a_video(name: str) -> bool:
    """Whether a column is named for a video or its id."""
    return not _VIDEOS.isdisjoint(words_of(name))
