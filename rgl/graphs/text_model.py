"""A pretrained text model that gives one vector for each text."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import torch
from torch import Tensor

from rgl.core.errors import InputError

_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
_TOKENS_PER_BATCH = 2048
_MAX_TOKENS = 256


class TextModel:
    """The mean of a transformers encoder's token states, as in Sentence-BERT (Reimers and Gurevych 2019)."""

    def __init__(self, model: str, revision: str | None, device: torch.device) -> None:
        from transformers import AutoModel, AutoTokenizer
        from transformers.utils import logging

        folder = Path(model) if Path(model).is_dir() else _fetch(model, revision)
        bars = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
                options = {"trust_remote_code": False, "use_safetensors": True, "dtype": torch.float32}
                self._network = AutoModel.from_pretrained(folder, **options).eval().to(device)
            self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except Exception as error:  # The tokenizers library raises nothing narrower for a damaged file.
            reason = str(error).strip().split("\n")[0]
            raise InputError(f"{model}: cannot be loaded as a text model ({reason})") from error
        finally:
            if bars:
                logging.enable_progress_bar()
        self._device = device

    def __call__(self, texts: Sequence[str]) -> Tensor:
        """The vectors [texts, dim], on the CPU. Texts of one length run together, so no work goes on padding."""
        tokens = self._tokenizer(list(texts), truncation=True, max_length=_MAX_TOKENS)["input_ids"]
        vectors = torch.empty(len(tokens), self._network.config.hidden_size, dtype=torch.float32, device="cpu")
        by_length = sorted(range(len(tokens)), key=lambda row: len(tokens[row]))
        with torch.no_grad(), torch.autocast(self._device.type, enabled=False):
            for length, group in groupby(by_length, key=lambda row: len(tokens[row])):
                for rows in torch.tensor(list(group)).split(_TOKENS_PER_BATCH // length):
                    ids = torch.tensor([tokens[row] for row in rows.tolist()], device=self._device)
                    vectors[rows] = self._network(input_ids=ids).last_hidden_state.mean(dim=1).cpu()
        return vectors


@cache
def open_text_model(model: str, revision: str | None, device: torch.device) -> TextModel:
    """The process's one copy of a model."""
    return TextModel(model, revision, device)


def _fetch(model: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        found = [try_to_load_from_cache(model, name, revision=revision) for name in _FILES]
        if all(isinstance(path, str) for path in found):
            return Path(str(found[0])).parent
        return Path(snapshot_download(model, revision=revision, allow_patterns=_FILES))
    except Exception as error:  # The errors of the hub's HTTP client share no base.
        reason = str(error).strip().split("\n")[0]
        raise InputError(f"{model}: the text model cannot be downloaded ({reason}); check its name") from error
