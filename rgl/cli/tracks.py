"""The options that `rgl describe`, `rgl ground` and `rgl detect` share: tracking, and exports of boxes."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rgl.core.errors import InputError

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


def spans_as_text(spans: Iterable[Span]) -> str:
    """Such as `0.00-1.50, 2.25-4.00 s`."""
    return ", ".join(f"{start:.2f}-{end:.2f}" for start, end in spans) + " s"
