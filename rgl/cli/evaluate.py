"""`rgl evaluate`."""

import typer

app = typer.Typer()
