"""Finding the `coco` extra, which installs METEOR's tables and the official Java programs."""

from importlib.util import find_spec
from pathlib import Path

from rgl.core.errors import InputError


def coco_missing() -> str | None:
    """Check whether `coco=True` will work. Java is not needed for that: without it, only SPICE is left out.

    Returns:
        None if it will work, or else one line on what to install.

    Example:
        >>> from rgl.metrics import coco_missing
        >>> print(coco_missing() or "METEOR is available")
        METEOR ...
    """
    if _installed() is None:
        return "METEOR and SPICE need the coco extra: pip install 'rgl-scenegraph[coco]'"
    return None


def program_folder(name: str) -> Path:
    """The folder of "meteor" or "spice"."""
    if (folder := _installed()) is None:
        raise InputError(coco_missing())
    return folder / name


def _installed() -> Path | None:
    spec = find_spec("pycocoevalcap")
    return Path(next(iter(spec.submodule_search_locations))) if spec and spec.submodule_search_locations else None
