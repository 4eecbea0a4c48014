"""Fetching and opening pretrained transformers models, given by name or by folder. No remote code is run."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.constants import HF_HUB_CACHE
from huggingface_hub.errors import HFValidationError
from transformers import PreTrainedConfig
from transformers.utils import logging

from graph_builders.errors import InputError
from graph_builders.terminal import note

CONFIG, WEIGHTS = "config.json", "model.safetensors"
_INDEX = "model.safetensors.index.json"
REVISIONS = {
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
"""The commits of the models that our weights and figures were made with. Any other model is taken at its latest."""


def fetch(model: str, files: Sequence[str], role: str, others: Sequence[str] = ()) -> Path:
    """The folder of a model, with these files in it. A model that is already here is opened offline.

    Args:
        model: A folder, or a name on the Hugging Face Hub.
        files: The files that it must have. `WEIGHTS` stands for the weights' shards too.
        role: What the model is, for messages, such as `detector`.
        others: Patterns of further files, to download with them where the model has any.
    """
    if Path(model).is_dir():
        return Path(model)
    revision = REVISIONS.get(model)
    try:
        config = try_to_load_from_cache(model, CONFIG, revision=revision)
    except HFValidationError as error:
        raise InputError(f"{model}: is neither a folder nor a model's name; check the name of the {role}") from error
    if isinstance(config, str) and not _missing(Path(config).parent, files):
        return Path(config).parent
    patterns = [*files, *others, *((_INDEX, "model-*.safetensors") if WEIGHTS in files else ())]
    download: Any = partial(snapshot_download, model, revision=revision, allow_patterns=patterns)
    try:
        if WEIGHTS in files:
            with _quiet():
                size = sum(file.file_size for file in download(dry_run=True) if file.will_download)
            note(f"Downloading the {role} {model} ({size / 1e6:,.0f} MB), once, to {HF_HUB_CACHE}")
        with nullcontext() if WEIGHTS in files else _quiet():
            folder = Path(download())
        if missing := _missing(folder, files):  # Offline, the hub's client gives back what it has, whole or not.
            raise FileNotFoundError(f"it has no {missing[0]}")
    except Exception as error:  # The errors of the hub's HTTP client share no base, and change with its version.
        pinned = f" --revision {revision}" if revision else ""
        raise InputError(
            f"{model}: the {role} cannot be downloaded ({_first_line(error)}); check the connection and the name, "
            f"or run `hf download {model}{pinned}` on a connected machine and copy its "
            f"models--{model.replace('/', '--')} folder to {HF_HUB_CACHE}"
        ) from error
    return folder


def model_type(model: str, role: str) -> str:
    """The architecture that a model's config declares. Only the config is downloaded, so it can be refused cheaply."""
    folder = fetch(model, [CONFIG], role)
    with opening(folder, role, [CONFIG]):
        return str(PreTrainedConfig.get_config_dict(folder)[0]["model_type"])


def load_network(architecture: Any, folder: Path, dtype: torch.dtype = torch.float32, **instead: Any) -> Any:
    """A network, frozen and in evaluation mode. Call it under `opening`.

    With a `config` and a `state_dict` in `instead`, those are loaded in the place of the folder's.
    """
    network, loaded = architecture.from_pretrained(
        None if instead else folder,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=dtype,
        output_loading_info=True,
        **instead,
    )
    if loaded["missing_keys"]:
        raise ValueError(f"its weights lack {min(loaded['missing_keys'])}")
    return network.eval().requires_grad_(False)


@contextmanager
def opening(folder: Path, role: str, files: Sequence[str]) -> Iterator[None]:
    """Load from a model's folder quietly, and refuse a damaged one. The caller's logging and random state are kept."""
    try:
        with _quiet(), torch.random.fork_rng(devices=[]):
            yield
    except Exception as error:  # The tokenizers library raises nothing narrower for a damaged file.
        raise InputError(
            f"{folder}: cannot be loaded as a {role} ({_first_line(error)}); "
            f"give a folder with the model's {', '.join(files)}"
        ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _missing(folder: Path, files: Sequence[str]) -> list[str]:
    if WEIGHTS in files and (folder / _INDEX).is_file():
        files = [*({*files} - {WEIGHTS}), *json.loads((folder / _INDEX).read_bytes())["weight_map"].values()]
    return [name for name in files if not (folder / name).is_file()]


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0].split(". ")[0] or type(error).__name__
