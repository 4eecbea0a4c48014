"""`rgl describe` and `rgl ground`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graph_builders.terminal import printable
from rgl.cli import options
from rgl.cli.outputs import Outputs
from rgl.cli.text import as_text, grounding_lines, removal_lines
from rgl.core.errors import InputError
from rgl.core.processes import launched_device
from rgl.core.progress import note

if TYPE_CHECKING:
    from rgl.inference import Description, SegmentDescription

app = typer.Typer()


@app.command()
def describe(
    paths: options.Files,
    model: Annotated[
        str | None,
        typer.Option(
            help="A run, `bundled`, `bundled-video`, or a video-language model's name or folder. By default, SmolVLM2."
        ),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Send the frames to this OpenAI-compatible server, whose --model writes. "
            "Its key, if any, is read from OPENAI_API_KEY.",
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
    grounder: options.GrounderFolder = None,
    track: options.Track = False,
    masks: options.Masks = False,
    key_interval: options.KeyInterval = None,
    as_json: options.Json = False,
    out: options.JobFile = None,
    resume: options.Reuse = True,
    report: options.Report = None,
    subtitles: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each video's DIR/NAME.vtt.")] = None,
    annotate: options.Annotate = None,
    coco: options.Coco = None,
    mot: options.Mot = None,
    overwrite: options.Overwrite = False,
    overrides: options.Set = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Describe photos and videos, with a box for each object word."""
    from rgl import load
    from rgl.captions import parse_spans
    from rgl.inference import describe_job

    device = launched_device(device)
    asked = options.tracking(track, masks, key_interval)
    asked["segments"] = None if segments is None else parse_spans(segments)
    outputs = Outputs(
        out=out, report=report, coco=coco, subtitles=subtitles, annotate=annotate, mot=mot, overwrite=overwrite
    )
    stems = outputs.check(files := outputs.inputs(paths), model, grounder)
    describer = load(
        model,
        server=server,
        overrides=overrides or [],
        detail=detail,
        refine=refine,
        device=device,
        precision=precision,
        grounder=grounder,
    )
    live = _LiveSentences() if len(files) == 1 and not (as_json or out) else None

    def take(description: Description, stem: str) -> None:
        if as_json:
            print(json.dumps(description.to_dict()), flush=True)
        else:
            if not (live and live.end()):
                print(printable((f"{description.file}: " if files[1:] else "") + description.paragraph), flush=True)
            for line in removal_lines(description):  # On stderr, so that stdout holds the description alone.
                note(line)
            if description.graph is not None:
                print(as_text(grounding_lines(description), "  "), flush=True)
        outputs.write_description(description, stem)

    job = describe_job(describer, files, out=out, resume=resume, overwrite=overwrite, on_segment=live, **asked)
    try:
        outputs.finish(job, stems, take)
    finally:
        if live:
            live.end()


@app.command()
def ground(
    file: Annotated[Path, typer.Argument(help="A photo or a video.")],
    sentence: Annotated[str, typer.Argument(help="A sentence about it, in English.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="A run, to ground as its descriptions are. By default, the grounder does it."),
    ] = None,
    grounder: options.GrounderFolder = None,
    segment: Annotated[str | None, typer.Option(metavar="0-4.5", help="By default, the whole video.")] = None,
    track: options.Track = False,
    masks: options.Masks = False,
    key_interval: options.KeyInterval = None,
    as_json: options.Json = False,
    report: options.Report = None,
    annotate: options.Annotate = None,
    coco: options.Coco = None,
    mot: options.Mot = None,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Find the boxes of your own sentence's object words, and say which objects are not there."""
    from rgl import load
    from rgl.captions import parse_spans

    span, *others = [None] if segment is None else parse_spans(segment)
    if others:
        raise InputError(f"--segment {segment}: names several segments; give one")
    asked = options.tracking(track, masks, key_interval)
    outputs = Outputs(report=report, coco=coco, annotate=annotate, mot=mot, overwrite=overwrite)
    (stem,) = outputs.check([file], model, grounder)
    describer = load(model, device=device, precision=precision, grounder=grounder)
    description = describer.ground(file, sentence, span, **asked)
    print(json.dumps(description.to_dict()) if as_json else as_text(grounding_lines(description)))
    outputs.write_description(description, stem)
    outputs.write_all([description])


class _LiveSentences:
    """Prints one file's sentences as they come: on one line, or a line each above a terminal's progress bar."""

    def __init__(self) -> None:
        self._is_begun, self._is_terminal = False, sys.stdout.isatty()

    def __call__(self, segment: SegmentDescription) -> None:
        if segment.sentence:
            space = " " if self._is_begun and not self._is_terminal else ""
            print(space + printable(segment.sentence), end="\n" if self._is_terminal else "", flush=True)
            self._is_begun = True

    def end(self) -> bool:
        """End the line, and say whether anything was printed."""
        was_begun, self._is_begun = self._is_begun, False
        if was_begun and not self._is_terminal:
            print(flush=True)
        return was_begun
