"""`rgl train`."""

import typer

app = typer.Typer()
