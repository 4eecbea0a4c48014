"""Loading settings: YAML presets that extend one another, `--set` overrides, and errors that suggest the fix."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from rgl.core.errors import InputError
from rgl.core.files import read_text

_MAX_CHARACTERS = 100_000


class Settings(BaseModel):
    """The base of every group of settings: frozen, and strict about unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


S = TypeVar("S", bound=BaseModel)


def presets() -> dict[str, Path]:
    """The presets by name. They lie inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_config(kind: type[S], name_or_file: str | Path, overrides: Sequence[str] = ()) -> S:
    """A preset or YAML file, over whatever it `extends`, with `key=value` overrides on top."""
    path = _locate(str(name_or_file), Path())
    return with_overrides(build(kind, _read(path, ()), str(path)), overrides)


def with_overrides(settings: S, overrides: Sequence[str]) -> S:
    """A copy of `settings` with each `dotted.key=value` applied."""
    values = settings.model_dump()
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {override}: write it as key=value, such as train.lr=1e-4")
        change = _parse(text, f"--set {override}")
        for part in reversed(key.strip().split(".")):
            change = {part: change}
        values = _merge(values, change)
    return build(type(settings), values, "--set")


def build(kind: type[S], values: Any, source: str) -> S:
    """Check `values` against `kind`, and name the first fault with its `source`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            raise InputError(f"{source}: unknown key {key}; did you mean {_nearest_key(key, fault, kind)}?") from error
        place = f"{key} is {fault['input']!r:.60}: " if key else ""
        raise InputError(f"{source}: {place}{fault['msg'].removeprefix('Value error, ')}") from error


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def _nearest_key(key: str, fault: Mapping[str, Any], kind: type[BaseModel]) -> str:
    known = list(_keys(kind))
    last = str(fault["loc"][-1])
    return _nearest(key, [k for k in known if k.split(".")[-1] == last] or known)


def _keys(kind: type[BaseModel]) -> Iterable[str]:
    for name, field in kind.model_fields.items():
        yield name
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from (f"{name}.{key}" for key in _keys(field.annotation))


def _nearest(word: str, choices: Iterable[str]) -> str:
    return difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0)[0]


def _locate(name: str, folder: Path, but: Path | None = None) -> Path:
    path, known = folder / name, presets()
    if path.is_file() and path.resolve() != but:
        return path
    if name.lower() in known:
        return known[name.lower()]
    raise InputError(f"{name}: no such config file or preset; did you mean the preset {_nearest(name, known)}?")


def _read(path: Path, chain: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in chain:
        raise InputError(f"{path}: extends itself, through other files; remove one `extends`")
    values = _parse(read_text(path), str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path}: is not a config; write `key: value` lines, such as `extends: rgl-small`")
    if (parent := values.pop("extends", None)) is None:
        return values
    return _merge(_read(_locate(str(parent), path.parent, path.resolve()), (*chain, path.resolve())), values)


class _Loader(yaml.SafeLoader):
    """Refuses a key given twice, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        return super().construct_mapping(node, deep)


def _parse(text: str, source: str) -> Any:
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{source}: is over {_MAX_CHARACTERS:,} characters, too long for a config; check the path")
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}; fix the YAML") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{source}: is not plain YAML; check the file") from error


def _merge(base: Mapping[str, Any], change: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in change.items():
        if value is None and isinstance(base.get(key), Mapping):  # A section whose lines are commented out.
            continue
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value) if both else value
    return merged
