"""Fetching and opening pretrained transformers models, given by name or by folder. No remote code is run."""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import torch
from huggingface_hub import constants, snapshot_download
from huggingface_hub.errors import GatedRepoError, HFValidationError, LocalEntryNotFoundError, RepositoryNotFoundError
from transformers import PreTrainedConfig
from transformers.utils import logging

from graph_builders.checksums import checksum
from graph_builders.errors import InputError
from graph_builders.terminal import note

CONFIG, WEIGHTS = "config.json", "model.safetensors"
_INDEX = "model.safetensors.index.json"
REVISIONS = {
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
"""The commits of the models that our weights and figures were made with. Any other model is taken at its latest."""
Loaded = TypeVar("Loaded")


def fetch(model: str, files: Sequence[str], role: str, others: Sequence[str] = ()) -> Path:
    """The folder of a model, with these files in it. A model that is already here, whole, is opened offline.

    Args:
        model: A folder, or a name on the Hugging Face Hub.
        files: The names or patterns of the files that it must have. `WEIGHTS` stands for the weights' shards too.
        role: What the model is, for messages, such as `detector`.
        others: Patterns of further files, to download with them where the model has any.
    """
    if Path(model).is_dir():
        return Path(model)
    patterns = [*files, *others, *((_INDEX, "model-*.safetensors") if WEIGHTS in files else ())]
    download: Any = partial(snapshot_download, model, revision=REVISIONS.get(model), allow_patterns=patterns)
    try:
        # The hub's client refuses a cached download that stopped early, by the list of files that it keeps with it.
        with suppress(LocalEntryNotFoundError):
            if not _missing(folder := Path(download(local_files_only=True)), files):
                return folder
        with _quiet():
            listed = download(dry_run=True)
        if WEIGHTS in files and (size := sum(file.file_size for file in listed if file.will_download)):
            note(f"Downloading the {role} {model} ({size / 1e6:,.0f} MB), once, to {constants.HF_HUB_CACHE}")
        with nullcontext() if WEIGHTS in files else _quiet():
            folder = Path(download())
    except HFValidationError as error:
        raise InputError(f"{model}: is neither a folder nor a model's name; check the name of the {role}") from error
    except Exception as error:  # The errors of the hub's HTTP client share no base, and change with its version.
        raise InputError(f"{model}: the {role} cannot be downloaded{_why_not(model, error)}") from error
    if missing := _missing(folder, files):
        raise InputError(f"{model}: has no {missing[0]}, which a {role} needs; give a model with {', '.join(files)}")
    return folder


def _why_not(model: str, error: BaseException) -> str:
    """The cause of a failed download, and its remedy."""
    causes = [error]
    while causes[-1].__cause__ is not None:
        causes.append(causes[-1].__cause__)
    pinned = f" --revision {REVISIONS[model]}" if model in REVISIONS else ""
    elsewhere = (
        f"run `hf download {model}{pinned}` on a connected machine and copy its "
        f"models--{model.replace('/', '--')} folder to {constants.HF_HUB_CACHE}"
    )
    if constants.HF_HUB_OFFLINE:
        return f", as HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set; unset it, or {elsewhere}"
    if any(isinstance(cause, GatedRepoError) for cause in causes):
        return f", as it is gated; accept its terms at {constants.ENDPOINT}/{model}, and log in with `hf auth login`"
    if any(isinstance(cause, RepositoryNotFoundError) for cause in causes):
        return ", as the hub has no such model or it is private; check the name, or log in with `hf auth login`"
    return f" ({_first_line(causes[-1])}); check the connection and the disk, or {elsewhere}"


def cache_name(model: str, folder: Path, *settings: object) -> str:
    """A name for an `OutputCache`. A hub's model goes by its name and commit, and a folder by its contents."""
    if Path(model).is_dir():
        weights = f"folder--{checksum(*sorted([*folder.glob('*.json'), *folder.glob('*.safetensors')]))}"
    else:
        weights = f"{model.replace('/', '--')}--{folder.name[:8]}"
    return "-".join([weights, *(str(setting).removeprefix("torch.") for setting in settings)])


def shared(load: Callable[..., Loaded]) -> Callable[..., Loaded]:
    """Let calls of `load(folder, ...)` with equal arguments share one result, for as long as any caller keeps it."""
    alive: WeakValueDictionary[Any, Any] = WeakValueDictionary()

    @wraps(load)
    def load_once(folder: Path, *settings: Hashable) -> Loaded:
        written = frozenset((path.name, path.stat().st_mtime_ns) for path in folder.glob("*.*") if path.is_file())
        if (loaded := alive.get(key := (folder.resolve(), written, settings))) is None:
            loaded = alive[key] = load(folder, *settings)
        return loaded

    return load_once


def model_type(model: str, role: str) -> str:
    """The architecture that a model's config declares. Only the config is downloaded, so it can be refused cheaply."""
    folder = fetch(model, [CONFIG], role)
    with opening(folder, role, [CONFIG]):
        return str(PreTrainedConfig.get_config_dict(folder)[0]["model_type"])


def load_network(architecture: Any, folder: Path, dtype: torch.dtype = torch.float32, **instead: Any) -> Any:
    """A network, frozen and in evaluation mode. Call it under `opening`.

    A `config`, with a `state_dict` or without, is loaded in the place of the folder's.
    """
    network, loaded = architecture.from_pretrained(
        None if "state_dict" in instead else folder,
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
    return [name for name in files if not any(path.is_file() for path in folder.glob(name))]


def _first_line(error: BaseException) -> str:
    return str(error).strip().split("\n")[0].split(". ")[0] or type(error).__name__
