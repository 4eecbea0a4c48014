"""`rgl demo`."""

from pathlib import Path
from typing import Annotated

import typer

from rgl.cli.evaluate import headline, table_row
from rgl.cli.options import Device, Overwrite, Set
from rgl.cli.score import warnings_as_notes

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the videos, runs and page.")] = Path("demo"),
    overrides: Set = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Train both stages on drawn videos, score them, and write a page of grounded paragraphs."""
    import torch

    from graph_builders.devices import choose_device
    from rgl.core.outputs import check_outputs
    from rgl.data.datasets.toy import TOY_CHANCE
    from rgl.evaluation import evaluate
    from rgl.report.splits import write_split_page
    from rgl.training.captioner.demo import toy_scores, train_on_toy

    check_outputs([page := out / "report.html"], overwrite=overwrite)
    choose_device(device)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # So small a model gains nothing from more, and on a busy machine they stall it.
    try:
        with warnings_as_notes():
            store, run = train_on_toy(out, overrides or [], device)
            scores, words = evaluate(run, store, "test", device=device) or {}, toy_scores(run, store, "test", device)
    finally:
        torch.set_num_threads(threads)
    print(f"On unseen videos:\n{table_row(scores)}")
    for name, value in words.items():
        print(f"{name}: {value:.1f}% of the words right (chance: {TOY_CHANCE[name.partition(',')[0]]:.0f}%)")
    write_split_page(run, store, "test", page, scores=words | headline(scores), device=device, overwrite=overwrite)
    print(f"Grounded paragraphs: {page}")
