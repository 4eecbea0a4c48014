"""Frame features from the image half of SigLIP (Zhai et al. 2023) or CLIP (Radford et al. 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from graph_builders import hub
from graph_builders.cache import RECENT_FRAMES, OutputCache
from graph_builders.checksums import checksum
from graph_builders.devices import choose_device, choose_dtype
from graph_builders.errors import InputError
from graph_builders.frames.pixels import PREPROCESSOR, Preprocessor, autocast, cast_products, exact_gelu, images_at_once

_FILES = (hub.CONFIG, hub.WEIGHTS, PREPROCESSOR)
_TOWERS = {"siglip": "SiglipVisionModel", "clip": "CLIPVisionModel"}


@dataclass(frozen=True)
class _ImageHalf:
    """A loaded model and what it has encoded."""

    network: Any
    preprocess: Preprocessor
    fingerprint: str
    vectors: OutputCache


@hub.shared
def _load(
    folder: Path, name: str, tower: str, device: torch.device, dtype: torch.dtype, cache: Path | None
) -> _ImageHalf:
    with hub.opening(folder, "frame encoder", _FILES):
        network = hub.load_network(getattr(transformers, tower), folder)
        preprocess = Preprocessor.of(folder, network.config.image_size)
    *_, last = (weight for weight in network.parameters() if weight.dim() == 2)
    fingerprint = checksum(last.numpy().tobytes())
    cast_products(network, dtype)
    exact_gelu(network, dtype)
    vectors = OutputCache(cache, hub.cache_name(name, folder, preprocess.size, dtype) if cache else "", RECENT_FRAMES)
    return _ImageHalf(network.to(device), preprocess, fingerprint, vectors)


class VisionTower:
    """A `FrameEncoder` that gives the model's pooled vector. The text half is not loaded."""

    def __init__(
        self,
        name: str,
        *,
        cache: Path | None = None,
        device: str | torch.device | None = None,
        precision: str | None = None,
    ) -> None:
        self._device = choose_device(device)
        self._dtype = choose_dtype(precision, self._device)
        kind = hub.model_type(name, "frame encoder")
        if (tower := _TOWERS.get(kind.removesuffix("_vision_model"))) is None:
            raise InputError(
                f"{name}: is a model of type {kind}, which is not supported as a frame encoder; "
                f"give one of type {', '.join(_TOWERS)}"
            )
        self._model = _load(hub.fetch(name, _FILES, "frame encoder"), name, tower, self._device, self._dtype, cache)
        self.name, self.fingerprint = name, self._model.fingerprint

    def encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        """[images, Dt]. They are rounded to half precision, with a cache or without."""
        vectors = self._model.vectors.outputs(images, self._encode, images_at_once(self._device))
        return np.stack(vectors).astype(np.float32)

    @torch.no_grad()
    def _encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        with autocast(self._device, self._dtype):
            pooled = self._model.network(self._model.preprocess(images, self._device)).pooler_output
        return pooled.half().cpu().numpy()
