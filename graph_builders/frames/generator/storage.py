"""A generator's one file: its arrays in half precision, and its words and fingerprint in the metadata."""

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from torch import nn

from graph_builders.checksums import checksum
from graph_builders.errors import InputError
from graph_builders.files import write_bytes
from graph_builders.frames.class_head import ClassHead
from graph_builders.frames.generator import GENERATOR_FILE
from graph_builders.frames.generator.knowledge import Knowledge
from graph_builders.frames.generator.memory import CaptionMemory
from graph_builders.frames.generator.objects import ObjectScorer
from graph_builders.frames.generator.relations import OpenMotifs

FORMAT_VERSION = 1
_WORD_LISTS = ("names", "attributes", "predicates")


class GeneratorParts(NamedTuple):
    """The arguments of a `SceneGraphGenerator`."""

    knowledge: Knowledge
    scorer: ObjectScorer
    head: OpenMotifs
    detector: str
    frame_encoder: str


def write(folder: Path, parts: GeneratorParts) -> None:
    """Write the file in a folder."""
    spec, arrays = pack(parts)
    header = {"format_version": FORMAT_VERSION, "fingerprint": fingerprint(spec, arrays), "spec": spec}
    write_bytes(folder / GENERATOR_FILE, save(arrays, {"generator": json.dumps(header)}))


def read(folder: Path) -> tuple[GeneratorParts, str]:
    """What a folder's file holds, and its fingerprint."""
    path = folder / GENERATOR_FILE
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["generator"])
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if header["format_version"] <= FORMAT_VERSION:
            if fingerprint(header["spec"], arrays) != header["fingerprint"]:
                raise ValueError("it does not match its fingerprint")
            return _unpack(header["spec"], arrays), header["fingerprint"]
    except (OSError, ValueError, TypeError, LookupError, SafetensorError) as error:
        raise InputError(f"{path}: is damaged or missing; copy it again, or prepare the graphs again") from error
    raise InputError(f"{path}: has a format version that is newer than this program's; upgrade it")


def pack(parts: GeneratorParts) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The metadata and the arrays."""
    knowledge = parts.knowledge
    spec = {name: list(getattr(knowledge, name)) for name in _WORD_LISTS}
    tables: dict[str, Any] = {"knowledge": knowledge, "memory": knowledge.memory, "class_head": knowledge.class_head}
    arrays = {f"{part}.{f.name}": getattr(table, f.name) for part, table in tables.items() for f in fields(table)}
    for part, network in (("scorer", parts.scorer), ("head", parts.head)):
        arrays |= {f"{part}.{name}": weight.numpy() for name, weight in network.state_dict().items()}
    halved = {
        name: np.ascontiguousarray(array, np.float16 if array.dtype.kind == "f" else None)
        for name, array in arrays.items()
        if isinstance(array, np.ndarray)
    }
    return {**spec, "detector": parts.detector, "frame_encoder": parts.frame_encoder}, halved


def fingerprint(spec: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    """A short hash of what `pack` gives."""
    layout = [(name, str(array.dtype), array.shape) for name, array in sorted(arrays.items())]
    return checksum(json.dumps([spec, layout]).encode(), *(arrays[name] for name in sorted(arrays)))


def _unpack(spec: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> GeneratorParts:
    parts: dict[str, dict[str, Any]] = {}
    for key, array in arrays.items():
        part, _, name = key.partition(".")
        parts.setdefault(part, {})[name] = array.astype(np.float32) if array.dtype == np.float16 else array
    parts["knowledge"] |= {name: tuple(spec[name]) for name in _WORD_LISTS}
    memory, class_head = CaptionMemory(**parts["memory"]), ClassHead(**parts["class_head"])
    knowledge = Knowledge(memory=memory, class_head=class_head, **parts["knowledge"])
    with torch.random.fork_rng(devices=[]):  # Loading must not move a seeded caller's random numbers.
        scorer, head = ObjectScorer(), OpenMotifs(len(knowledge.usual_region), len(knowledge.usual_frame))
    networks: dict[str, nn.Module] = {"scorer": scorer, "head": head}
    for part, network in networks.items():
        network.load_state_dict({name: torch.from_numpy(weight) for name, weight in parts[part].items()})
    return GeneratorParts(knowledge, scorer, head, spec["detector"], spec["frame_encoder"])
