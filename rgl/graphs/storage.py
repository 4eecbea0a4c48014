"""Encoders on disk: alone in a folder, or inside a training run."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save as serialize
from torch import Tensor, nn

from rgl.core import runs
from rgl.core.errors import InputError
from rgl.core.files import read_json, write_bytes

FORMAT_VERSION = 1
# The settings and the vocabulary lie in the weights' own header, so a crash cannot leave them out of step.
ENCODER_FILE = "encoder.safetensors"
_HEADER_KEY = "scene_graph_encoder"

Encoder = TypeVar("Encoder", bound=nn.Module)


@dataclass(frozen=True)
class SavedEncoder:
    """An encoder's `to_dict` and weights, and the path that errors name."""

    path: Path
    description: Any
    weights: dict[str, Tensor]

    def restore(self, build: Callable[[Any], Encoder]) -> Encoder:
        """The encoder that `build` makes of the description, with these weights."""
        try:
            with torch.random.fork_rng(devices=[]):  # Loading leaves the caller's random numbers alone.
                encoder = build(self.description)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        try:
            encoder.load_state_dict(self.weights)
        except RuntimeError as error:
            raise InputError(f"{self.path}: the encoder's weights do not fit its settings; copy it again") from error
        return encoder.eval()


def save(folder: Path, description: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
    """Write an encoder's file, all or nothing."""
    header = json.dumps({"format_version": FORMAT_VERSION, **description})
    data = serialize({name: value.contiguous() for name, value in weights.items()}, {_HEADER_KEY: header})
    try:
        write_bytes(folder / ENCODER_FILE, data)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror}); choose another folder") from error


def read_folder(folder: Path) -> SavedEncoder:
    """What `save` wrote."""
    path = folder / ENCODER_FILE
    if not path.is_file():
        raise InputError(
            f"{folder}: has no {ENCODER_FILE}; give a folder that `save` wrote, or use `from_run` on a run"
        )
    weights, header = _read_weights(path, prefix="")
    try:
        description = json.loads(header[_HEADER_KEY])
        newer = description["format_version"] > FORMAT_VERSION
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: holds no scene graph encoder; give a folder that `save` wrote") from error
    if newer:
        raise InputError(f"{path}: has the newer format {description['format_version']}; upgrade rgl-scenegraph")
    return SavedEncoder(path, description, weights)


def read_run(run: str | os.PathLike[str], side: str) -> SavedEncoder:
    """One of a run's two encoders. The rest of the model is not read."""
    if side not in ("language", "frame"):
        raise InputError(f"side is {side!r}; give 'language' or 'frame'")
    folder, name = runs.open_run(Path(run)), f"{side}_encoder"
    vocabularies = read_json(folder / runs.VOCABULARY)
    if not isinstance(vocabularies, dict) or vocabularies.get(name) is None:
        raise InputError(f"{folder}: this run has no {side} graph encoder; give a run that was trained with one")
    weights, _ = _read_weights(folder / runs.WEIGHTS, prefix=f"{name}.")
    return SavedEncoder(folder, vocabularies[name], weights)


def _read_weights(path: Path, prefix: str) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, framework="pt") as file:
            names = file.keys()
            weights = {name.removeprefix(prefix): file.get_tensor(name) for name in names if name.startswith(prefix)}
            return weights, file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: cannot be read ({error}); copy it again") from error
