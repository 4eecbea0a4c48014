"""GVD's class transfer (§4.3): each class starts from the detector's weights for the nearest Visual Genome class."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rgl.core.errors import InputError

_PRONOUNS = {
    **dict.fromkeys(("he", "him", "his", "himself"), "man"),
    **dict.fromkeys(("she", "her", "herself"), "woman"),
    **dict.fromkeys(("they", "them", "their", "themselves", "everyone"), "people"),
    "someone": "person",
}


def class_transfer(folder: Path, rows: Sequence[int | None], labels: int, features: int) -> dict[str, np.ndarray]:
    """The detector's fc7, and its classifier's `rows`. A class with no row starts from the mean of all objects."""
    names = ("fc7_w", "fc7_b", "cls_score_w", "cls_score_b")
    arrays = {name: read_array_pickle(folder / f"{name}.pkl").astype(np.float32) for name in names}
    width = arrays["fc7_b"].size
    for name, shape in zip(names, ((width, features), (width,), (labels, width), (labels,)), strict=True):
        if arrays[name].shape != shape:
            raise InputError(f"{folder / name}.pkl: has shape {arrays[name].shape}, not {shape}; download it again")

    def chosen(values: np.ndarray) -> np.ndarray:
        mean = values[1:].mean(axis=0)
        return np.stack([mean if row is None else values[row] for row in rows])

    return {
        "embed_weight": arrays["fc7_w"],
        "embed_bias": arrays["fc7_b"],
        "class_weight": chosen(arrays["cls_score_w"]),
        "class_bias": chosen(arrays["cls_score_b"]),
    }


def nearest_rows(classes: Sequence[str], lines: Sequence[str], vectors: Path | None = None) -> list[int | None]:
    """For each class, the line (from 1) of the nearest name, or None if none is near.

    Args:
        classes: The words to place.
        lines: The detector's classes, each with its other names after commas.
        vectors: Word vectors in GloVe's text format, for the classes that no name spells.
    """
    rows: dict[str, int] = {}
    for row, line in enumerate(lines, 1):
        for name in line.lower().split(","):
            rows.setdefault(name.strip(), row)
    found = {word: _same_name(word.lower(), rows) for word in classes}
    if vectors:
        found |= _by_meaning([word for word in classes if found[word] is None], rows, vectors)
    return [found[word] or _kind_of(word.lower(), rows) for word in classes]


def _same_name(word: str, rows: Mapping[str, int]) -> int | None:
    word = _PRONOUNS.get(word, word)
    forms = (word, f"{word}s", f"{word}es", word.removesuffix("s"), word.removesuffix("es"))
    return next((rows[form] for form in forms if form in rows), None)


def _kind_of(word: str, rows: Mapping[str, int]) -> int | None:
    """A name that ends in the word, as "hair dryer" for "dryer". Near spellings mislead: "rice" is no "ice"."""
    return next((row for name, row in rows.items() if name.endswith(f" {word}")), None)


def _by_meaning(words: Sequence[str], rows: Mapping[str, int], path: Path) -> dict[str, int]:
    table = _read_vectors(path, {part for name in (*words, *rows) for part in name.lower().split()})

    def embed(name: str) -> np.ndarray | None:
        parts = [table[part] for part in name.lower().split() if part in table]
        return (total := np.sum(parts, axis=0)) / max(np.linalg.norm(total), 1e-9) if parts else None

    names = {name: vector for name in rows if (vector := embed(name)) is not None}
    if not names:
        raise InputError(f"{path}: has no vector for any class name; give English vectors in GloVe's text format")
    known, matrix = list(names), np.stack(list(names.values()))
    return {word: rows[known[(matrix @ vector).argmax()]] for word in words if (vector := embed(word)) is not None}


def _read_vectors(path: Path, wanted: set[str]) -> dict[str, np.ndarray]:
    """A line at a time, as such files run to gigabytes."""
    table: dict[str, np.ndarray] = {}
    if not path.is_file():
        raise InputError(f"{path}: is not a file; give word vectors in GloVe's text format")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            word, _, values = line.partition(" ")
            if word in wanted and word not in table:
                try:
                    vector = np.array(values.split(), np.float32)
                except ValueError:  # a few of GloVe's words have spaces in them
                    continue
                if len(vector) != len(next(iter(table.values()), vector)):
                    raise InputError(f"{path}, line {number}: its vector has another length; download the file again")
                table[word] = vector
    return table


def read_array_pickle(path: Path) -> np.ndarray:
    """A pickled NumPy array of numbers, from Python 2 or 3. Nothing that the file names is ever imported or called."""
    try:
        with path.open("rb") as file:
            value = _ArrayUnpickler(file, encoding="latin1").load()
        if not isinstance(value, _Array):
            raise pickle.UnpicklingError(f"it holds a {type(value).__name__}")
        return value.array
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the detector's weights") from error
    except Exception as error:  # unpickling broken bytes can raise nearly anything
        raise InputError(f"{path}: is not a pickled NumPy array ({error}); download it again") from error


class _Dtype:
    """Stands for `numpy.dtype`, whose real state could ask for an array of pointers."""

    def __init__(self, code: str, *_: Any) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "fiu":
            raise pickle.UnpicklingError(f"its values are of type {self.dtype}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands for `numpy.ndarray` and for the function that rebuilds one."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, fortran, data = state[-4:]
        values = np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, dtype.dtype)
        self.array: np.ndarray = values.reshape(shape, order="F" if fortran else "C")


def _from_buffer(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: str) -> _Array:
    array = _Array()
    array.__setstate__((shape, dtype, order == "F", data))
    return array


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # how protocols up to 2 spell bytes
            return lambda text, _: text
        stand_ins = {"dtype": _Dtype, "ndarray": _Array, "_reconstruct": _Array, "_frombuffer": _from_buffer}
        if module.split(".")[0] == "numpy" and name in stand_ins:
            return stand_ins[name]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")
