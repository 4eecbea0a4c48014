"""`rgl parse`."""

import typer

app = typer.Typer()
