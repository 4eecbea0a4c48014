"""`rgl evaluate`."""

import json
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from rgl.cli.options import Device, Json, Overwrite, Report, Set
from rgl.cli.outputs import check_page_name
from rgl.cli.score import warnings_as_notes
from rgl.core.progress import note

app = typer.Typer()

_ROWS = (
    ("BLEU-1", "BLEU-4", "METEOR", "ROUGE-L", "CIDEr", "SPICE", "RE@4"),
    ("Attn", "Grd", "F1_all", "F1_loc", "Cls"),
    ("CHAIR_i", "CHAIR_s", "Recall_o"),
)


class _Protocol(StrEnum):
    CAPTIONS = "captions"
    DENSE = "dense"
    PARAGRAPHS = "paragraphs"


@app.command()
def evaluate(
    data: Annotated[Path, typer.Option(metavar="STORE", help="The store.")],
    split: Annotated[str, typer.Option(help="train, val, test or hidden_test.")],
    run: Annotated[str | None, typer.Argument(help="A run, `bundled` (the default) or `bundled-video`.")] = None,
    protocol: Annotated[_Protocol | None, typer.Option(help="By default dense for videos, else captions.")] = None,
    references: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Score sentences against these files, not the store's.")
    ] = None,
    overrides: Set = None,
    oracle: Annotated[bool, typer.Option("--oracle", help="Let the model read the references' graphs.")] = False,
    coco: Annotated[bool, typer.Option(help="METEOR and SPICE, where the coco extra is installed.")] = True,
    as_json: Json = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write predictions and submission files.")] = None,
    report: Report = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Describe a split with a model, and print the papers' row of scores."""
    from rgl.core.outputs import check_outputs
    from rgl.evaluation.evaluator import OutputError
    from rgl.evaluation.evaluator import evaluate as evaluate_run
    from rgl.metrics import coco_missing
    from rgl.training.allocator import keep_freed_memory

    check_page_name(report)
    check_outputs([report], references or [], overwrite)
    if coco and (missing := coco_missing()):
        note(missing)
        coco = False
    keep_freed_memory()
    show = json.dumps if as_json else table_row
    try:
        with warnings_as_notes():
            scores = evaluate_run(
                run,
                data,
                split,
                protocol=cast(Any, protocol and protocol.value),
                references=references or [],
                overrides=overrides or [],
                oracle=oracle,
                coco=coco,
                out=out,
                device=device,
                overwrite=overwrite,
            )
    except OutputError as error:
        print(show(error.scores), flush=True)
        raise
    if scores is None:
        return
    print(show(scores), flush=True)
    if report is not None:
        from rgl.report.splits import write_split_page

        write_split_page(
            run,
            data,
            split,
            report,
            scores=headline(scores),
            overrides=overrides or [],
            oracle=oracle,
            device=device,
            overwrite=overwrite,
        )


def headline(scores: Mapping[str, float]) -> dict[str, float]:
    """The scores that the papers' tables have, in their order."""
    return {name: scores[name] for row in _ROWS for name in row if name in scores}


def table_row(scores: Mapping[str, float]) -> str:
    """The headline scores under their names."""
    cells = [(name, f"{value:.2f}") for name, value in headline(scores).items()]
    lines = ["  ".join(cell[line].rjust(max(map(len, cell))) for cell in cells) for line in (0, 1)]
    return "\n".join(["ORACLE: the model read the references' scene graphs", *lines] if scores.get("oracle") else lines)
