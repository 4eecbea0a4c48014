"""What all readers of predictions and references share: files or values in, checked values out."""

import os
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from rgl.captions import plain_id
from rgl.core.errors import InputError
from rgl.core.files import read_json, read_zipped_json
from rgl.metrics.scores import warn

T = TypeVar("T")

# A file's path, or the value that a JSON file would hold.
JsonSource = str | os.PathLike[str] | Mapping[Any, Any] | list[Any] | tuple[Any, ...]


def composed(text: str) -> str:
    """An accented letter as one character, however it was typed."""
    return unicodedata.normalize("NFC", text)


@dataclass(frozen=True)
class Document:
    """A JSON value, with the name by which messages call it and the layout that it should have."""

    value: Any
    name: str
    layout: str

    def refuse(self, problem: str, *place: Any) -> InputError:
        where = ", at " + "/".join(str(step)[:60] for step in place) if place else ""
        return InputError(f"{self.name}{where}: {problem}; {self.layout}")

    def check(self, kind: Any, value: Any, *place: Any) -> Any:
        """`value`, which lies at `place`, as the type `kind`."""
        try:
            return _adapter(kind).validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
            problem = "should be an object" if first["type"] == "model_type" else first["msg"]
            problem = problem.removeprefix("Value error, ").removeprefix("Input ")
            raise self.refuse(problem[0].lower() + problem[1:], *place, *first["loc"]) from None

    def table(self, value: Any, kind: Any, *place: Any) -> dict[str, Any]:
        """An object keyed by id, with each entry as the type `kind`. JSON Lines of such objects are joined."""
        parts = value if isinstance(value, list) else [value]
        if not all(isinstance(part, Mapping) for part in parts):
            raise self.refuse("should be an object keyed by id", *place)
        table = {}
        for key, entry in (pair for part in parts for pair in part.items()):
            checked = self.check(kind, entry, *place, key)
            if (name := self.id(key, *place)) in table:
                raise self.refuse(f"has the id {name!r} twice", *place)
            table[name] = checked
        return table

    def id(self, key: Any, *place: Any) -> str:
        """An id as text, so that 7, 7.0 and "7" are one."""
        if key is None or isinstance(key, bool | list | dict):
            raise self.refuse("an id should be a number or a string", *place)
        return plain_id(key)

    def inner(self, key: str) -> tuple[Any, ...]:
        """The value under `key` and then its place, or the whole value where it comes without that wrapping."""
        wrapped = isinstance(self.value, Mapping) and key in self.value
        return (self.value[key], key) if wrapped else (self.value,)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def name_of(source: Any, role: str) -> str:
    """What messages call a source, or several."""
    sources = source if isinstance(source, list | tuple) else [source]
    return ", ".join(map(str, sources)) if sources and all(map(is_path, sources)) else f"the {role}"


def load(source: Any, role: str, layout: str) -> Document:
    return Document(_read(Path(source)) if is_path(source) else source, name_of(source, role), layout)


def _read(path: Path) -> Any:
    return read_zipped_json(path) if path.suffix.lower() == ".zip" else read_json(path)


def each(sources: Any, read: Callable[[Any], T]) -> list[T]:
    """Read one source, or each of a list of them."""
    return [read(source) for source in (sources if isinstance(sources, list | tuple) else [sources])]


def match_ids(predicted: Collection[str], known: Collection[str], names: tuple[str, str], fate: str) -> None:
    """Refuse predictions and references that share no id, and count those that only one of them has."""
    for ids, name in zip((predicted, known), names, strict=True):
        if not ids:
            raise InputError(f"{name}: there is nothing to score; give at least one entry")
    unknown, missing = set(predicted).difference(known), set(known).difference(predicted)
    if len(unknown) == len(predicted):
        raise InputError(
            f"{names[0]}: shares no id with {names[1]} ({min(predicted)!r} against {min(known)!r}); "
            "give the references of the same split, with ids spelled alike"
        )
    if missing:
        warn(f"{names[0]}: no prediction for {_some(missing, len(known))} of the references; {fate}")
    if unknown:
        warn(f"{names[0]}: no reference for {_some(unknown, len(predicted))}")


def _some(ids: Collection[str], total: int) -> str:
    return f"{len(ids)} of the {total} ids (such as {min(ids)!r})"


def check_words(sentences: Iterable[str], name: str) -> None:
    """Count predictions with no word left to score, which would lower the scores unseen."""
    empty = [not sentence for sentence in sentences]
    if any(empty):
        warn(f"{name}: {sum(empty)} of {len(empty)} predictions have no word that this protocol reads; they score 0")
