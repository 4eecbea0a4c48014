"""`rgl describe` and `rgl ground`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rgl.cli.options import Device, Precision
from rgl.cli.outputs import check_outputs, output_stems
from rgl.core.errors import InputError
from rgl.core.progress import note

if TYPE_CHECKING:
    from rgl.inference import Description

app = typer.Typer()

Model = Annotated[str | None, typer.Option(metavar="RUN", help="A run. By default, the bundled model.")]
Json = Annotated[bool, typer.Option("--json", help="Print a JSON object a file, with the boxes.")]
Report = Annotated[Path | None, typer.Option(metavar="PAGE.html", help="Write a page that shows the evidence.")]
Annotate = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Draw the boxes and sentences, as DIR/NAME.boxes.mp4 or .png.")
]


@app.command()
def describe(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Photos, videos, or folders of them.")],
    model: Annotated[
        str | None, typer.Option(help="A run, or an installed writer's name. By default, the bundled model.")
    ] = None,
    segments: Annotated[
        str | None, typer.Option(metavar="0-4.5,4.5-9", help="A video's segments. By default, its shots.")
    ] = None,
    as_json: Json = False,
    report: Report = None,
    subtitles: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each video's DIR/NAME.vtt.")] = None,
    annotate: Annotate = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A search setting, such as search.beam=5.")
    ] = None,
    device: Device = None,
    precision: Precision = None,
) -> None:
    """Describe photos and videos, with a box for each object word."""
    from rgl import load
    from rgl.data.annotation import parse_spans
    from rgl.data.media import files_in

    spans = None if segments is None else parse_spans(segments)
    check_outputs(report, subtitles, annotate)
    files = [file for path in files for file in files_in(path) or [path]]
    describer = load(model, overrides=overrides or [], device=device, precision=precision)
    described, failed = [], False
    for file, stem in zip(files, output_stems(files), strict=True):
        try:
            description = describer.describe_file(file, spans)
        except InputError as error:
            if str(file) not in str(error):  # The fault is not this file's, so the others would meet it too.
                raise
            note(f"rgl: {error}")
            failed = True
            continue
        named = f"{file}: " if len(files) > 1 else ""
        print(json.dumps(description.to_dict()) if as_json else named + description.paragraph, flush=True)
        _write_files(description, stem, subtitles, annotate)
        if report is not None:
            described.append(description)
    _write_report(described, report)
    if failed:
        raise typer.Exit(2)


@app.command()
def ground(
    file: Annotated[Path, typer.Argument(help="A photo or a video.")],
    sentence: Annotated[str, typer.Argument(help="A sentence about it, in English.")],
    model: Model = None,
    segment: Annotated[str | None, typer.Option(metavar="0-4.5", help="By default, the whole video.")] = None,
    as_json: Json = False,
    report: Report = None,
    annotate: Annotate = None,
    device: Device = None,
    precision: Precision = None,
) -> None:
    """Find the boxes of your own sentence's object words."""
    from rgl import load
    from rgl.data.annotation import parse_spans

    span, *others = [None] if segment is None else parse_spans(segment)
    if others:
        raise InputError(f"--segment {segment}: names several segments; give one")
    check_outputs(report, annotate)
    description = load(model, device=device, precision=precision).ground(file, sentence, span)
    print(json.dumps(description.to_dict()) if as_json else _as_lines(description))
    _write_files(description, file.stem, None, annotate)
    _write_report([description], report)


def _as_lines(description: Description) -> str:
    (segment,) = description.segments
    lines = [
        f"{found.score:.2f}  {found.word}  {[round(side) for side in found.box]}"
        + (f" at {found.time:.2f} s" if segment.end else "")
        for found in segment.groundings
    ]
    return "\n".join(lines or ["no object word found"])


def _write_files(description: Description, stem: str, subtitles: Path | None, annotate: Path | None) -> None:
    if subtitles is None and annotate is None:
        return
    from rgl.report import write_picture, write_subtitles, write_video

    is_video = description.segments[-1].end > 0
    if subtitles is not None and is_video:
        write_subtitles(description, path := subtitles / f"{stem}.vtt")
        note(f"Wrote {path}")
    if annotate is not None:
        write, suffix = (write_video, "mp4") if is_video else (write_picture, "png")
        write(description, path := annotate / f"{stem}.boxes.{suffix}")
        note(f"Wrote {path}")


def _write_report(descriptions: list[Description], report: Path | None) -> None:
    if report is not None and descriptions:
        from rgl.report import write_page

        write_page(descriptions, report)
        note(f"Wrote {report}")
