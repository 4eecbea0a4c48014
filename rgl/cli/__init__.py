"""The `rgl` command. Each command imports its work when it runs, so that `--help` is quick."""

import sys

import typer

from rgl.cli import demo, describe, detect, evaluate, parse, prepare, score, train
from rgl.core.errors import InputError, TrainingError

__all__ = ["main"]

app = typer.Typer(
    help="Describe videos and photos in sentences whose object words are tied to boxes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in (demo, describe, detect, parse, prepare, train, evaluate, score):
    app.add_typer(_module.app)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits 2, and a failure of the machine or of training 1, each with one line."""
    try:
        app(arguments, prog_name="rgl")
    except (InputError, TrainingError, OSError) as error:
        print("rgl: " + " ".join(str(error).splitlines()), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
