"""A pretrained text model that gives one vector for each text. Importing this module loads transformers."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby

import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from graph_builders import hub

_ROLE = "text model"
_FILES = (hub.CONFIG, hub.WEIGHTS, "tokenizer.json", "tokenizer_config.json")
_TOKENS_PER_BATCH = 2048
_MAX_TOKENS = 256


class TextModel:
    """The mean of a transformers encoder's token states, as in Sentence-BERT (Reimers and Gurevych 2019)."""

    def __init__(self, model: str, device: torch.device) -> None:
        folder = hub.fetch(model, _FILES, _ROLE)
        with hub.opening(folder, _ROLE, _FILES):
            (folder / "tokenizer.json").stat()  # Without it, transformers makes a tokenizer that knows no word.
            self._network = hub.load_network(AutoModel, folder).to(device)
            self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._device = device

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """The vectors [texts, dim], on the CPU. Texts of one length run together, so none needs padding."""
        encodable = [text.encode(errors="replace").decode() for text in texts]  # JSON can hold lone surrogates.
        tokens = self._tokenizer(encodable, truncation=True, max_length=_MAX_TOKENS)["input_ids"]
        vectors = torch.empty(len(tokens), self._network.config.hidden_size, dtype=torch.float32, device="cpu")
        by_length = sorted(range(len(tokens)), key=lambda row: len(tokens[row]))
        with torch.no_grad(), torch.autocast(self._device.type, enabled=False):
            for length, group in groupby(by_length, key=lambda row: len(tokens[row])):
                for rows in torch.tensor(list(group)).split(_TOKENS_PER_BATCH // length):
                    ids = torch.tensor([tokens[row] for row in rows.tolist()], device=self._device)
                    vectors[rows] = self._network(input_ids=ids).last_hidden_state.mean(dim=1).cpu()
        return vectors


@cache
def open_text_model(model: str, device: torch.device) -> TextModel:
    """The process's one copy of a model."""
    return TextModel(model, device)
