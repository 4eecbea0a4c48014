"""Frame features from the image half of SigLIP (Zhai et al. 2023) or CLIP (Radford et al. 2021)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

from graph_builders import hub
from graph_builders.checksums import checksum
from graph_builders.devices import choose_device, choose_dtype
from graph_builders.errors import InputError
from graph_builders.frames.cache import StateCache
from graph_builders.frames.pixels import PREPROCESSOR, Preprocessor, autocast, cast_products, exact_gelu, images_at_once

_FILES = (hub.CONFIG, hub.WEIGHTS, PREPROCESSOR)
_TOWERS = {"siglip": "SiglipVisionModel", "clip": "CLIPVisionModel"}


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
        self.name = name
        self._device = choose_device(device)
        self._dtype = choose_dtype(precision, self._device)
        kind = hub.model_type(name, "frame encoder")
        if (tower := _TOWERS.get(kind.removesuffix("_vision_model"))) is None:
            raise InputError(
                f"{name}: is a model of type {kind}, which is not supported as a frame encoder; "
                f"give one of type {', '.join(_TOWERS)}"
            )
        folder = hub.fetch(name, _FILES, "frame encoder")
        with hub.opening(folder, "frame encoder", _FILES):
            network = hub.load_network(getattr(transformers, tower), folder)
            self._preprocess = Preprocessor.of(folder, network.config.image_size)
        *_, last = (weight for weight in network.parameters() if weight.dim() == 2)
        self.fingerprint = checksum(last.numpy().tobytes())
        cast_products(network, self._dtype)
        exact_gelu(network, self._dtype)
        self._network = network.to(self._device)
        self._cache = StateCache(
            self._encode, images_at_once(self._device), cache, name, self._preprocess.size, self._dtype
        )

    def encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        """[images, Dt]."""
        return np.concatenate(self._cache.states(images)).astype(np.float32)

    @torch.no_grad()
    def _encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        with autocast(self._device, self._dtype):
            pooled = self._network(self._preprocess(images, self._device)).pooler_output
        return pooled[:, None].float().cpu().numpy()
