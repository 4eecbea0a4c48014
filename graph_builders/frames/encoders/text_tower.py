"""Text vectors from SigLIP (Zhai et al. 2023), to compare with the frame features of its image half."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from torch.nn import functional

from graph_builders import hub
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


class TextTower:
    """The text half of a SigLIP or SigLIP 2 model, with its own tokenizer settings."""

    def __init__(self, name: str, device: str | torch.device | None = None, precision: str | None = None) -> None:
        self._device = choose_device(device)
        self._dtype = choose_dtype(precision, self._device)
        folder = hub.fetch(name, _FILES, "frame encoder")
        with hub.opening(folder, "frame encoder", _FILES):
            self._network = hub.load_network(transformers.SiglipTextModel, folder).to(self._device)
            # The class that SigLIP's own settings name would need sentencepiece, for the same tokens.
            self._tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
            if self._tokenizer.pad_token is None:
                raise ValueError("its tokenizer's settings name no padding token")
        cast_products(self._network, self._dtype)

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, Dt] unit vectors. SigLIP was trained on texts that are padded to its full length, and needs that."""
        length = self._network.config.max_position_embeddings
        if self._tokenizer.init_kwargs.get("do_lower_case"):  # SigLIP 2 states this, and leaves it to the caller.
            texts = [text.lower() for text in texts]
        tokens = self._tokenizer(
            list(texts), padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        with autocast(self._device, self._dtype):
            batches = tokens["input_ids"].to(self._device).split(_TEXTS_AT_ONCE)
            pooled = [self._network(ids).pooler_output for ids in batches]
        return functional.normalize(torch.cat(pooled).float()).cpu().numpy()
