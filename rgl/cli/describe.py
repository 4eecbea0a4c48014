"""`rgl describe`."""

import typer

app = typer.Typer()
