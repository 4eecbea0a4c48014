"""The `rgl` command. Each command imports its work when it runs, so that `--help` is quick."""

import io
import sys
from typing import Any

import typer

from graph_builders.terminal import bounded, note
from rgl.cli import check, demo, describe, detect, evaluate, parse, prepare, score, train, train_encoder, train_grounder
from rgl.core.errors import InputError, TrainingError

__all__ = ["main"]

# Typer exports no name for the base of its usage errors.
_CommandLineError: Any = typer.BadParameter.__mro__[2]

app = typer.Typer(
    help="Describe videos and photos in sentences whose object words are tied to boxes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in (demo, describe, check, detect, parse, prepare, train, train_encoder, train_grounder, evaluate, score):
    app.add_typer(_module.app)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits 2, and a failure of the machine or of training 1, each with one line.

    Args:
        arguments: The words after `rgl`. By default, those of this process.

    Example:
        >>> from rgl.cli import main
        >>> try:
        ...     main(["describe", "--no-such-option"])
        ... except SystemExit as stop:
        ...     print(stop.code)
        2
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # A character that a narrow encoding lacks is written as its escape.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(arguments, prog_name="rgl", standalone_mode=False))
    except (InputError, TrainingError, OSError) as error:
        note(f"rgl: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except typer.Abort:
        sys.exit("rgl: the input ended early")
    except _CommandLineError as error:
        if type(error).__name__ != "NoArgsIsHelpError":  # The others quote the user's arguments.
            error.message = bounded(error.message)
        error.show()
        sys.exit(error.exit_code)
