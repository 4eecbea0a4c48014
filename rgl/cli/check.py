"""`rgl check`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from rgl.cli import options
from rgl.cli.outputs import Outputs
from rgl.cli.text import as_text, check_lines, summary_lines
from rgl.core.errors import InputError
from rgl.core.files import check_writable
from rgl.core.processes import is_first

app = typer.Typer()


@app.command()
def check(
    captions: Annotated[
        Path,
        typer.Argument(help="A file of captions, or a folder with a .txt or subtitles beside each photo or video."),
    ],
    media: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder of the photos and videos, or their one file. By default, the captions' folder.",
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Take a caption's support from its claims alone, without SigLIP.")
    ] = False,
    grounder: options.GrounderFolder = None,
    as_json: options.Json = False,
    out: options.JobFile = None,
    resume: options.Reuse = True,
    report: options.Report = None,
    summary: Annotated[Path | None, typer.Option(metavar="FILE.json", help="Also write the summary as JSON.")] = None,
    overwrite: options.Overwrite = False,
    cache: options.Cache = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Check captions against their photos or videos, claim by claim, with no references.

    To resume a job that was stopped, run the same command again.
    """
    from rgl.inference import CheckResult, check_captions, summarize_checks

    outputs = Outputs(out=out, report=report, summary=summary, overwrite=overwrite)
    if cache is not None:
        check_writable(cache / "checks" / "job")
    networks: dict[str, Any] = {"grounder": grounder, "device": device, "precision": precision, "cache": cache}
    job = check_captions(captions, media, quick=quick, out=out, resume=resume, overwrite=overwrite, **networks)
    outputs.check([], *job.inputs, grounder)
    first_error = ""

    def printed() -> Iterator[CheckResult]:
        nonlocal first_error
        for result in job:
            print(json.dumps(result.to_dict()) if as_json else as_text(check_lines(result)), flush=True)
            first_error = first_error or result.error
            yield result

    totals = summarize_checks(printed())
    if not is_first():
        return
    print("\n" + as_text(summary_lines(totals)), file=sys.stderr if as_json else None, flush=True)
    outputs.write_checks(job.results(), totals)
    if totals.failed:  # The notes that named them may have scrolled away long ago.
        total = totals.captions + totals.failed
        raise InputError(f"{totals.failed:,} of {total:,} captions could not be checked, starting with {first_error}")
