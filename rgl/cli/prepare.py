"""`rgl prepare`."""

import typer

app = typer.Typer()
