"""Encoders on disk: alone in a folder, or inside a training run."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors.torch import save as serialize
from torch import Tensor, nn

from graph_builders.checksums import checksum
from graph_builders.files import write_bytes
from rgl.core import runs
from rgl.core.errors import InputError
from rgl.core.weights import read_tensors, tensor_bytes

FORMAT_VERSION = 2
"""Version 2 adds the checksum, and encoders with an open vocabulary."""

PRETRAINED = Path(__file__).parent / "pretrained"
# The settings and the vocabulary lie in the weights' own header, so a crash cannot leave them out of step.
ENCODER_FILE = "encoder.safetensors"
_HEADER_KEY, _CHECKSUM_KEY = "scene_graph_encoder", "sha256"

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
    weights = {name: value.cpu().contiguous() for name, value in weights.items()}
    data = serialize(weights, {_HEADER_KEY: header, _CHECKSUM_KEY: _checksum(header, weights)})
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
    weights, header = _read_weights(path)
    try:
        description = json.loads(header[_HEADER_KEY])
        version = description["format_version"]
        newer = version > FORMAT_VERSION
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: holds no scene graph encoder; give a folder that `save` wrote") from error
    if newer:
        raise InputError(f"{path}: has the newer format {version}; upgrade rgl-scenegraph")
    expected = header.get(_CHECKSUM_KEY)
    if (version != 1 or expected) and expected != _checksum(header[_HEADER_KEY], weights):
        raise InputError(f"{path}: is damaged (its checksum does not match); copy it again")
    return SavedEncoder(path, description, weights)


def read_run(run: str | os.PathLike[str], side: str) -> SavedEncoder:
    """One of a run's two encoders. The whole model is read, because its checksum covers all of it."""
    if side not in ("language", "frame"):
        raise InputError(f"side is {side!r}; give 'language' or 'frame'")
    folder, name = runs.open_run(Path(run)), f"{side}_encoder"
    vocabularies = runs.read_vocabularies(folder)
    if not isinstance(vocabularies, dict) or vocabularies.get(name) is None:
        raise InputError(f"{folder}: this run has no {side} graph encoder; give a run that was trained with one")
    weights, prefix = _read_weights(folder / runs.WEIGHTS)[0], f"{name}."
    encoder = {key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)}
    if "layers.0.0.weight" in encoder:
        raise InputError(f"{folder}: was trained with model.graph.bag, so it encodes no graph; give another run")
    return SavedEncoder(folder, vocabularies[name], encoder)


def _read_weights(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        return read_tensors(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or 'it is missing'}); restore it") from error


def _checksum(header: str, weights: Mapping[str, Tensor]) -> str:
    """The SHA-256 of the settings and the vocabulary, and of each weight's name, type, shape and bytes."""
    return checksum(header.encode(), *tensor_bytes(weights), algorithm="sha256")
