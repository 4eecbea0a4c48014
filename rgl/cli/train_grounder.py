"""`rgl train-grounder`."""

from pathlib import Path
from typing import Annotated

import typer

from rgl.cli.options import Cache, Device, Overwrite, Precision, Set
from rgl.core.progress import note

app = typer.Typer()


@app.command("train-grounder")
def train_grounder(
    source: Annotated[Path, typer.Argument(help="A folder in the layout of Flickr30k Entities, with train and val.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The folder to write the grounder in.")],
    limit: Annotated[int | None, typer.Option(min=1, help="Use only the first so many photos of each split.")] = None,
    detector: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Another OWL-ViT model's name or folder.")
    ] = None,
    size: Annotated[int | None, typer.Option(min=1, help="The side of the detector's input. By default, 512.")] = None,
    overrides: Set = None,
    cache: Cache = None,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Train the grounder that `rgl ground` and `rgl check` use, on captions with boxes."""
    from graph_builders.frames import DetectorSettings
    from rgl import training

    usual = DetectorSettings()
    training.train_grounder(
        source,
        out,
        limit=limit,
        detector=DetectorSettings(model=detector or usual.model, size=size or usual.size),
        overrides=overrides or [],
        cache=cache,
        device=device,
        precision=precision,
        overwrite=overwrite,
    )
    note(f"Saved the grounder. Use it with `--grounder {out}`.")
