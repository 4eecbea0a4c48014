"""`rgl describe` and `rgl ground`."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graph_builders.terminal import printable
from rgl.cli.options import Device, Grounder, Overwrite, Precision
from rgl.cli.outputs import Outputs
from rgl.cli.tracks import (
    Coco,
    KeyInterval,
    Mot,
    Track,
    spans_as_text,
    tracking,
)
from rgl.core.errors import InputError
from rgl.core.progress import note

if TYPE_CHECKING:
    from rgl.inference import Description, SegmentDescription

app = typer.Typer()

Model = Annotated[
    str | None, typer.Option(metavar="RUN", help="A run, to use its own grounding. By default, the grounder's is used.")
]
Json = Annotated[bool, typer.Option("--json", help="Print a JSON object a file, with the boxes.")]
Report = Annotated[Path | None, typer.Option(metavar="PAGE.html", help="Write a page that shows the evidence.")]
Annotate = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Draw the boxes and sentences, as DIR/NAME.boxes.mp4 or .png.")
]


@app.command()
def describe(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Photos, videos, or folders of them.")],
    model: Annotated[
        str | None,
        typer.Option(
            help="A run, `bundled`, `bundled-video`, or a video-language model's name or folder. By default, SmolVLM2."
        ),
    ] = None,
    segments: Annotated[
        str | None, typer.Option(metavar="0-4.5,4.5-9", help="A video's segments. By default, its shots.")
    ] = None,
    detail: Annotated[
        str, typer.Option(metavar="short|long", help="A sentence a segment; or, from a video-language model, a few.")
    ] = "short",
    refine: Annotated[
        bool, typer.Option(help="Take out of a video-language model's text what the frames do not support.")
    ] = True,
    grounder: Grounder = None,
    track: Track = False,
    key_interval: KeyInterval = None,
    as_json: Json = False,
    report: Report = None,
    subtitles: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each video's DIR/NAME.vtt.")] = None,
    annotate: Annotate = None,
    coco: Coco = None,
    mot: Mot = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A search setting, such as search.beam=5.")
    ] = None,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Describe photos and videos, with a box for each object word."""
    from rgl import load
    from rgl.captions import parse_spans

    spans = None if segments is None else parse_spans(segments)
    options = tracking(track, key_interval)
    outputs = Outputs(report=report, coco=coco, subtitles=subtitles, annotate=annotate, mot=mot, overwrite=overwrite)
    files = outputs.inputs(files)
    stems = outputs.check(files)
    describer = load(
        model,
        overrides=overrides or [],
        detail=detail,
        refine=refine,
        device=device,
        precision=precision,
        grounder=grounder,
    )
    described, failed = [], False
    for file, stem in zip(files, stems, strict=True):
        try:
            with nullcontext() if as_json else _printing(f"{file}: " if len(files) > 1 else "") as show:
                description = describer.describe_file(file, spans, on_segment=show, **options)
            if as_json:
                print(json.dumps(description.to_dict()), flush=True)
            else:
                _note_removals(description)
            if track and not as_json:
                print(_as_lines(description, "  "), flush=True)
            outputs.write_description(description, stem)
        except InputError as error:
            if str(file) not in str(error):  # The fault is not this file's, so the others would meet it too.
                raise
            note(f"rgl: {error}")
            failed = True
            continue
        if report is not None or coco is not None:
            described.append(description)
    outputs.write_all(described)
    if failed:
        raise typer.Exit(2)


@app.command()
def ground(
    file: Annotated[Path, typer.Argument(help="A photo or a video.")],
    sentence: Annotated[str, typer.Argument(help="A sentence about it, in English.")],
    model: Model = None,
    grounder: Grounder = None,
    segment: Annotated[str | None, typer.Option(metavar="0-4.5", help="By default, the whole video.")] = None,
    track: Track = False,
    key_interval: KeyInterval = None,
    as_json: Json = False,
    report: Report = None,
    annotate: Annotate = None,
    coco: Coco = None,
    mot: Mot = None,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the boxes of your own sentence's object words, and say which objects are not there."""
    from rgl import load
    from rgl.captions import parse_spans

    span, *others = [None] if segment is None else parse_spans(segment)
    if others:
        raise InputError(f"--segment {segment}: names several segments; give one")
    options = tracking(track, key_interval)
    outputs = Outputs(report=report, coco=coco, annotate=annotate, mot=mot, overwrite=overwrite)
    (stem,) = outputs.check([file])
    description = load(model, device=device, precision=precision, grounder=grounder).ground(
        file, sentence, span, **options
    )
    print(json.dumps(description.to_dict()) if as_json else _as_lines(description))
    outputs.write_description(description, stem)
    outputs.write_all([description])


@contextmanager
def _printing(prefix: str) -> Iterator[Callable[[SegmentDescription], None]]:
    """Print a file's sentences as they come: on one line, or in a terminal, where the progress bar is, a line each."""
    pending, between, end = prefix, *(("", "\n") if sys.stdout.isatty() else (" ", ""))
    begun = False

    def show(segment: SegmentDescription) -> None:
        nonlocal pending, begun
        if segment.sentence:
            print(printable(pending + segment.sentence), end=end, flush=True)
            pending, begun = between, True

    try:
        yield show
        if not begun:
            print(printable(prefix), flush=True)
    finally:
        if begun and not end:
            print(flush=True)


def _note_removals(description: Description) -> None:
    """Say what refinement took out. It goes to stderr, so that stdout holds the description alone."""
    for segment in description.segments:
        when = f" from {segment.start:.1f}-{segment.end:.1f} s" if description.segments[1:] else ""
        for removal in segment.removed:
            note(
                f'Removed "{removal.text}"{when}: {" ".join(removal.labels)} has probability {removal.probability:.2f}'
            )


def _as_lines(description: Description, indent: str = "") -> str:
    spans = {item.id: item.spans for item in description.graph.objects} if description.graph else {}
    lines = []
    for segment in description.segments:
        by_index = {own.index: f"{own.score:.2f}  {own.word}  not found" for own in segment.absent}
        for found in segment.groundings:
            boxes = " ".join(str([round(side) for side in box]) for box in found.members or [found.box])
            by_index[found.index] = (
                f"{found.score:.2f}  {found.word}  {boxes}"
                + (f" at {found.time:.2f} s" if segment.end else "")
                + (f"  #{found.id}, visible {spans_as_text(spans[found.id])}" if found.id and segment.end else "")
            )
        lines += [line for _, line in sorted(by_index.items())]
    return "\n".join(indent + printable(line) for line in lines or ["no object word found"])
