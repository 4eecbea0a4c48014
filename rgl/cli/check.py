"""`rgl check`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graph_builders.terminal import printable
from rgl.cli.options import Device, Grounder, Overwrite, Precision
from rgl.cli.outputs import check_page_name
from rgl.core.errors import InputError
from rgl.core.files import check_writable
from rgl.core.outputs import check_outputs, write_output_json
from rgl.core.progress import note

if TYPE_CHECKING:
    from rgl.inference import CheckResult, CheckSummary

app = typer.Typer()


@app.command()
def check(
    captions: Annotated[
        Path, typer.Argument(help='Predictions as `rgl score` reads them, or a list of {"file", "caption"}.')
    ],
    media: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder of the photos and videos, or the one file of all captions.")
    ],
    as_json: Annotated[
        bool,
        typer.Option("--json", help="Print a JSON object a caption, with every claim. The summary goes to stderr."),
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Write a page that marks the doubted words.")
    ] = None,
    summary: Annotated[Path | None, typer.Option(metavar="FILE.json", help="Also write the summary as JSON.")] = None,
    resume: Annotated[
        bool, typer.Option(help="Reuse an earlier run's results where the caption, file and weights are unchanged.")
    ] = True,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the encoded frames and the results here, for later jobs.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Take a caption's support from its claims alone, without SigLIP.")
    ] = False,
    grounder: Grounder = None,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Check captions against their photos or videos, claim by claim, with no references.

    To resume a job that was stopped, run the same command again.
    """
    from rgl.inference import check_captions, summarize_checks
    from rgl.media import media_files

    check_page_name(report)
    if cache is not None:
        check_writable(cache / "checks" / "job")
    if report or summary:
        check_outputs([report, summary], [captions, *(media_files(media) if media.is_dir() else [media])], overwrite)
    checked = check_captions(
        captions, media, grounder=grounder, quick=quick, device=device, precision=precision, cache=cache, resume=resume
    )
    errors: list[str] = []
    printed = _printed(checked, as_json, errors)
    results = printed if report is None else list(printed)
    totals = summarize_checks(results)
    print("", *map(printable, _summary_lines(totals)), sep="\n", file=sys.stderr if as_json else None, flush=True)
    if summary is not None:
        write_output_json(summary, totals.to_dict(), overwrite)
        note(f"Wrote {summary}")
    if report is not None:
        from rgl.report import write_check_page

        write_check_page(results, report, overwrite=overwrite)
        note(f"Wrote {report}")
    if errors:  # The notes that named them may have scrolled away long ago.
        total = totals.captions + totals.failed
        raise InputError(f"{len(errors):,} of {total:,} captions could not be checked, starting with {errors[0]}")


def _printed(results: Iterable[CheckResult], as_json: bool, errors: list[str]) -> Iterator[CheckResult]:
    for result in results:
        print(json.dumps(result.to_dict()) if as_json else "\n".join(map(printable, _lines(result))), flush=True)
        if result.error:
            errors.append(result.error)
        yield result


def _lines(result: CheckResult) -> Iterator[str]:
    """A caption after its support and its file, and below it what is wrong with it."""
    from rgl.inference.check_job.results import claim_text

    checked = result.checked
    span = f" {result.start or 0:g}-{result.end:g} s" if result.end else ""
    support = "-" if checked is None else f"{checked.support:.2f}"
    yield f"{support:>4}  {result.file}{span}: {' '.join(result.caption.split())}"
    if checked is None:
        yield f"      not checked: {result.error}"
    elif not checked.claims:
        yield "      no claims"
    elif doubted := checked.unsupported:
        yield "      unsupported: " + ", ".join(f"{claim_text(own.labels)} ({own.probability:.2f})" for own in doubted)


def _summary_lines(summary: CheckSummary) -> Iterator[str]:
    from rgl.inference.check_job.results import KINDS, claim_text

    others = ((summary.without_claims, "with no claims"), (summary.failed, "more could not be checked"))
    remarks = "; ".join(f"{count:,} {what}" for count, what in others if count)
    yield f"Captions checked: {summary.captions:,}" + (f" ({remarks})" if remarks else "")
    rows = [("Captions with an unsupported claim", summary.with_unsupported, summary.captions)]
    rows += [("Unsupported claims", *summary.counts()), *((f"  {kind}s", *summary.counts(kind)) for kind in KINDS)]
    for name, part, whole in rows:
        if whole:
            yield f"{name:<35}{part / whole:>7.1%}  {part:,} of {whole:,}"
    if summary.commonest:
        yield "Most often unsupported, of the captions that claim it:"
    for labels, unsupported, claimed in summary.commonest:
        yield f"  {claim_text(labels):<41} {unsupported:,} of {claimed:,}"
