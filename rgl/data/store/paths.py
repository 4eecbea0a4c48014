"""How a store names the files of its data set."""

import os
from pathlib import Path


def path_from(source: Path, path: Path) -> str:
    """A name with forward slashes such that `source / name` is `path`.

    It is relative, so that the data set can move. Only a file on another Windows drive keeps its whole path.
    """
    try:
        name = os.path.relpath(path, source)
    except ValueError:
        name = os.path.abspath(path)  # noqa: PTH100 (links stay links)
    return name.replace(os.path.sep, "/")
