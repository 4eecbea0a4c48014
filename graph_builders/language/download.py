"""Finding spaCy's English model, and fetching it on first use. It is not on PyPI, so pip cannot bring it."""

import asyncio
import importlib.metadata
import io
import sys
import tempfile
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from platformdirs import user_cache_path
from rich.console import Console

from graph_builders.checksums import checksum
from graph_builders.errors import InputError

MODEL = "en_core_web_sm"
VERSION = "3.8.0"
FOLDER = f"{MODEL}-{VERSION}"
WHEEL = f"{FOLDER}/{FOLDER}-py3-none-any.whl"
WHEEL_SHA256 = "1932429db727d4bff3deed6b34cfc05df17794f4a52eeb26cf8928f7c1a0fb85"
CHANNEL = "conda-forge"
SILENCE_SECONDS = 5
CHANNEL_SECONDS = 300


def installed_version() -> str | None:
    """The version of the model installed as a package, if it is of the series that our spaCy reads."""
    try:
        version = importlib.metadata.version(MODEL)
    except importlib.metadata.PackageNotFoundError:
        return None
    return version if version.split(".")[:2] == VERSION.split(".")[:2] else None


def find_model() -> str | Path:
    """What `spacy.load` needs: the installed package's name, or else a folder in the user's cache."""
    if installed_version():
        return MODEL
    folder = user_cache_path("rgl") / FOLDER
    if not folder.exists():
        _fetch(folder)
    return folder


def _fetch(folder: Path) -> None:
    failures = []
    for name, source in (("spaCy's releases", _from_spacy), (CHANNEL, _from_conda)):
        message = f"Fetching spaCy's {MODEL} (12 MB, once) from {name}"
        print(message, file=sys.stderr, flush=True)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as staging, Console(stderr=True).status(message):
                source(Path(staging))
                _move_in(Path(staging), folder)
            return
        except Exception as error:  # rattler's errors share no narrower base
            failures.append(f"{name}: {' '.join(str(error).split())[:100] or type(error).__name__}")
    raise InputError(
        f"spaCy's model {MODEL} is missing and cannot be fetched ({'; '.join(failures)}); run `python -m spacy "
        f"download {MODEL}` on a machine that is online, and copy the package's folder {FOLDER} to {folder}"
    )


def _move_in(staging: Path, folder: Path) -> None:
    """One rename, so that the folder is whole or absent, however many processes fetch it at once."""
    config = next(staging.rglob(f"{FOLDER}/config.cfg"), None)
    if config is None:
        raise ValueError("the package holds no model")
    try:
        config.parent.rename(folder)
    except OSError:
        if not folder.exists():
            raise


def _from_spacy(staging: Path) -> None:
    """The wheel that `spacy download` installs. That command has no timeout, and would run pip in the caller's venv."""
    from spacy import about

    with urllib.request.urlopen(f"{about.__download_url__}/{WHEEL}", timeout=SILENCE_SECONDS) as response:
        wheel = response.read()
    if checksum(wheel, algorithm="sha256") != WHEEL_SHA256:
        raise ValueError("the download is damaged")
    zipfile.ZipFile(io.BytesIO(wheel)).extractall(staging)


def _from_conda(staging: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    async def fetch() -> None:
        gateway = Gateway(cache_dir=staging / "index")
        found = await gateway.query([CHANNEL], ["noarch"], [f"spacy-model-{MODEL} =={VERSION}"], recursive=False)
        records = [record for source in found for record in source]
        if not records:
            raise ValueError(f"it lists no version {VERSION}")
        record = max(records, key=lambda record: record.build_number)
        digest, _ = await download_and_extract(Client(), record.url, staging / "package", record.sha256)
        if digest != record.sha256:  # rattler is given the digest, but accepts a package that differs
            raise ValueError("the download is damaged")

    # A notebook's own thread already runs an event loop.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, asyncio.wait_for(fetch(), CHANNEL_SECONDS)).result()
