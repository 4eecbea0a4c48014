"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Device = Annotated[
    str | None,
    typer.Option(help="Where the networks run, such as cpu or cuda:1. By default, a GPU if there is one."),
]
Precision = Annotated[
    str | None,
    typer.Option(
        metavar="float32|bfloat16|int8",
        help="The pretrained networks' precision. By default, bfloat16 where the hardware has it.",
    ),
]
Grounder = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="A grounder that `rgl train-grounder` wrote. By default, the bundled one."),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace outputs that RGL did not write, or that have been edited since.")
]
