"""The options that `rgl describe`, `rgl ground` and `rgl detect` share: tracking, and exports of boxes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rgl.cli.outputs import check_folder
from rgl.core.errors import InputError
from rgl.core.files import check_writable
from rgl.core.progress import note

if TYPE_CHECKING:
    from rgl.media import Span

Track = Annotated[bool, typer.Option("--track", help="Follow each object through a video, with a box on every frame.")]
KeyInterval = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="With --track, the time between the detector's frames. By default, 0.6."),
]
Coco = Annotated[Path | None, typer.Option(metavar="FILE.json", help="Write all the boxes as one COCO file.")]
Mot = Annotated[Path | None, typer.Option(metavar="DIR", help="Write each file's boxes as MOT text, in DIR/NAME.txt.")]


def tracking(track: bool, key_interval: float | None) -> dict[str, Any]:
    """The keyword arguments that the two flags stand for."""
    from rgl.inference.shots import check_interval

    if key_interval is None:
        return {"track": track}
    if not track:
        raise InputError("--key-interval is a setting of tracking; give --track with it")
    check_interval(key_interval)
    return {"track": track, "key_interval": key_interval}


def check_exports(coco: Path | None, mot: Path | None) -> None:
    """Refuse, before any work, exports that cannot be written. COCO's name must end in .json, to replace no input."""
    if coco is not None:
        if os.path.isdir(coco) or coco.suffix.lower() != ".json":  # noqa: PTH112 (Path.is_dir raises for too long a name)
            raise InputError(f"{coco}: is no name for a COCO file; give --coco a file that ends in .json")
        check_writable(coco)
    check_folder(mot)


def export_mot(result: Any, folder: Path | None, stem: str) -> None:
    """Write one file's boxes, if a folder was given."""
    if folder is not None:
        from rgl.report import write_mot

        write_mot(result, path := folder / f"{stem}.txt")
        note(f"Wrote {path}")


def export_coco(results: Any, path: Path | None, time: float | None = None) -> None:
    """Write all the files' boxes, if a path was given and a file was read."""
    if path is not None and results:
        from rgl.report import write_coco

        write_coco(results, path, time=time)
        note(f"Wrote {path}")


def spans_as_text(spans: Iterable[Span]) -> str:
    """Such as `0.00-1.50, 2.25-4.00 s`."""
    return ", ".join(f"{start:.2f}-{end:.2f}" for start, end in spans) + " s"
