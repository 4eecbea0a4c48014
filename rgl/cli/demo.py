"""`rgl demo`."""

import typer

app = typer.Typer()
