"""Text vectors from SigLIP (Zhai et al. 2023), to compare with the frame features of its image half."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn import functional

from graph_builders import hub
from graph_builders.cache import OutputCache
from graph_builders.devices import choose_device, choose_dtype
from graph_builders.frames.pixels import autocast, cast_products

_TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
_FILES = (hub.CONFIG, hub.WEIGHTS, *_TOKENIZER)
_TEXTS_AT_ONCE = 16


def has_text_tower(name: str) -> bool:
    """Whether a frame encoder's name or folder is that of a whole SigLIP model. Its tokenizer is fetched if so."""
    if ("/" not in name and not Path(name).is_dir()) or hub.model_type(name, "frame encoder") != "siglip":
        return False
    folder = hub.fetch(name, [hub.CONFIG, *_TOKENIZER], "frame encoder's tokenizer")
    return all((folder / file).is_file() for file in _TOKENIZER)


@dataclass(frozen=True)
class _TextHalf:
    """A loaded model and what it has embedded."""

    network: Any
    tokenizer: Any
    vectors: OutputCache


@hub.shared
def _load(folder: Path, name: str, device: torch.device, dtype: torch.dtype, cache: Path | None) -> _TextHalf:
    with hub.opening(folder, "frame encoder", _FILES):
        network = hub.load_network(transformers.SiglipTextModel, folder).to(device)
        # The class that SigLIP's own settings name would need sentencepiece, for the same tokens.
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
        if tokenizer.pad_token is None:
            raise ValueError("its tokenizer's settings name no padding token")
    cast_products(network, dtype)
    return _TextHalf(
        network, tokenizer, OutputCache(cache, hub.cache_name(name, folder, "text", dtype) if cache else "")
    )


class TextTower:
    """The text half of a SigLIP or SigLIP 2 model, with its own tokenizer settings. `cache` keeps the vectors."""

    def __init__(
        self,
        name: str,
        device: str | torch.device | None = None,
        precision: str | None = None,
        cache: Path | None = None,
    ) -> None:
        self._device = choose_device(device)
        self._dtype = choose_dtype(precision, self._device)
        self._model = _load(hub.fetch(name, _FILES, "frame encoder"), name, self._device, self._dtype, cache)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, Dt] unit vectors."""
        return np.stack(self._model.vectors.outputs(texts, self._encode, _TEXTS_AT_ONCE))

    @torch.no_grad()
    def _encode(self, texts: list[str]) -> np.ndarray:
        """SigLIP was trained on texts that are padded to its full length, and needs that."""
        network, tokenizer = self._model.network, self._model.tokenizer
        if tokenizer.init_kwargs.get("do_lower_case"):  # SigLIP 2 states this, and leaves it to the caller.
            texts = [text.lower() for text in texts]
        length = network.config.max_position_embeddings
        tokens = tokenizer(texts, padding="max_length", truncation=True, max_length=length, return_tensors="pt")
        with autocast(self._device, self._dtype):
            pooled = network(tokens["input_ids"].to(self._device)).pooler_output
        return functional.normalize(pooled.float()).cpu().numpy()
