"""Safetensors files with a checksum in their own header: a run's weights and its checkpoint."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from graph_builders.files import write_bytes
from rgl.core.checksums import KEY, crc32
from rgl.core.errors import InputError


def write_tensors(path: Path, tensors: Mapping[str, Tensor], **metadata: str) -> None:
    """Write tensors and some text with a checksum of them all, all or nothing."""
    on_host = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_bytes(path, save(on_host, {**metadata, KEY: crc32(*_contents(on_host, metadata))}))


def read_tensors(path: Path, advice: str = "restore it, or train again") -> tuple[dict[str, Tensor], dict[str, str]]:
    """A file's tensors and metadata. The values must be finite, and match the checksum if there is one."""
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is not a mapping)
            metadata = file.metadata() or {}
        finite = all(tensor.isfinite().all() for tensor in tensors.values())
    except (SafetensorError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: is damaged; {advice}") from error
    if not finite:
        raise InputError(f"{path}: is damaged, as it has values that are not finite; {advice}")
    if KEY in metadata and metadata.pop(KEY) != crc32(*_contents(tensors, metadata)):
        raise InputError(f"{path}: is damaged, as it does not match its checksum; {advice}")
    return tensors, metadata


def _contents(tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> Iterator[Any]:
    yield from (metadata[key].encode() for key in sorted(metadata))
    yield from tensor_bytes(tensors)


def tensor_bytes(tensors: Mapping[str, Tensor]) -> Iterator[Any]:
    """What a checksum of tensors on the host covers: each one's name, type, shape and values."""
    for name, tensor in sorted(tensors.items()):
        yield f"{name} {tensor.dtype} {list(tensor.shape)}".encode()
        yield tensor.detach().reshape(-1).view(torch.uint8).numpy()
