"""Finding, fetching and opening an OWL-ViT model."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.constants import HF_HUB_CACHE
from huggingface_hub.errors import HFValidationError
from transformers import AutoConfig, CLIPTokenizer, OwlViTForObjectDetection
from transformers.utils import logging

from graph_builders.errors import InputError

_FILES = ("config.json", "model.safetensors", "vocab.json", "merges.txt")


def load_owlvit(model: str) -> tuple[Any, Any]:
    """The network and the tokenizer of a model's name or folder. A model that is already here is opened offline."""
    folder = Path(model) if Path(model).is_dir() else _fetch(model)
    mend = f"give a folder with an OWL-ViT model's {', '.join(_FILES)}"
    if not any((folder / name).is_file() for name in ("vocab.json", "tokenizer.json")):
        raise InputError(f"{folder}: has no tokenizer; {mend}")
    try:
        with _quiet():
            kind = AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type
            if kind != "owlvit":
                raise ValueError(f"its type is {kind}")
            network, loaded = OwlViTForObjectDetection.from_pretrained(
                folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True
            )
            tokenizer = CLIPTokenizer.from_pretrained(folder)
    except Exception as error:  # The tokenizers library raises nothing narrower for a damaged file.
        raise InputError(f"{folder}: cannot be loaded as OWL-ViT ({_first_line(error)}); {mend}") from error
    if loaded["missing_keys"]:
        raise InputError(f"{folder}: its weights lack {min(loaded['missing_keys'])}; {mend}")
    return network.eval().requires_grad_(False), tokenizer


def _fetch(model: str) -> Path:
    try:
        found = [try_to_load_from_cache(model, name) for name in _FILES]
    except HFValidationError as error:
        raise InputError(f"{model}: is neither a folder nor a model's name; check the detector's `model`") from error
    if all(isinstance(path, str) for path in found):
        return Path(str(found[0])).parent
    print(f"Downloading the detector {model}, once, to {HF_HUB_CACHE}", file=sys.stderr, flush=True)
    try:
        folder = Path(snapshot_download(model, allow_patterns=list(_FILES)))
        for name in _FILES:  # Offline, the hub's client gives back what it has, whole or not.
            (folder / name).stat()
    except Exception as error:  # The errors of the hub's HTTP client share no base, and change with its version.
        raise InputError(
            f"{model}: the detector cannot be downloaded ({_first_line(error)}); check its name, or run "
            f"`hf download {model} {' '.join(_FILES)}` on a connected machine and copy its "
            f"models--{model.replace('/', '--')} folder to {HF_HUB_CACHE}"
        ) from error
    return folder


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0].split(". ")[0] or type(error).__name__


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the loading bar and report of transformers, and leave the caller's own settings as they were."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
