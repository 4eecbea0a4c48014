"""`rgl train-graph-encoder`."""

from pathlib import Path
from typing import Annotated

import typer

from rgl.cli.options import Cache, Device, Overwrite, Set
from rgl.core.progress import note

app = typer.Typer()

_SOURCES = "A Flickr30k Entities folder, a file of captions, or FACTUAL's CSV table. Only training splits are read."


@app.command("train-graph-encoder")
def train_graph_encoder(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help=_SOURCES)],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The folder to write the encoder in.")],
    text_model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The model that embeds labels, in place of MiniLM.")
    ] = None,
    overrides: Set = None,
    cache: Cache = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a scene graph encoder that takes any words, on captions."""
    from rgl import training
    from rgl.graphs import LabelEmbedder

    embedder = LabelEmbedder(text_model, device=device, cache=cache) if text_model else None
    training.train_graph_encoder(
        sources, out, embedder=embedder, overrides=overrides or [], cache=cache, device=device, overwrite=overwrite
    )
    note(f"Saved the encoder. Open it with SceneGraphEncoder.load({str(out)!r}).")
