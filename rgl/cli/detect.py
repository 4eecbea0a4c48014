"""`rgl detect`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from rgl.cli import options
from rgl.cli.outputs import Outputs
from rgl.cli.text import as_text, frame_lines, video_lines
from rgl.core.errors import InputError
from rgl.core.processes import launched_device

app = typer.Typer()


@app.command()
def detect(
    paths: options.Files,
    model: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="A run, `bundled` or `bundled-video`. By default, the pretrained generator."),
    ] = None,
    classes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The only names that objects may get, one a line.")
    ] = None,
    predicates: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The only predicates that relations may get, one a line.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="K", min=1, help="Give the K best triplets, with no threshold.")
    ] = None,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The frame of a video. By default, the middle.")
    ] = None,
    track: options.Track = False,
    masks: options.Masks = False,
    key_interval: options.KeyInterval = None,
    as_json: options.Json = False,
    out: options.JobFile = None,
    resume: options.Reuse = True,
    picture: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each graph over its frame, as DIR/NAME.graph.png.")
    ] = None,
    coco: options.Coco = None,
    mot: options.Mot = None,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Find the objects, attributes and relations in photos or video frames, or with --track in whole videos."""
    from rgl.inference import DetectedFrame, SceneGraphDetector, VideoGraph, detect_job

    device = launched_device(device)
    asked = options.tracking(track, masks, key_interval)
    if not asked["track"]:
        asked |= {"time": time, "top": top}
    elif top is not None:
        raise InputError("--top ranks the triplets of one frame, and --track covers the whole video; give only one")
    elif time is not None and picture is None:
        raise InputError("--time names one frame, and --track covers the whole video; with both, give --picture")
    outputs = Outputs(out=out, coco=coco, picture=picture, mot=mot, overwrite=overwrite)
    stems = outputs.check(files := outputs.inputs(paths), model, classes, predicates)
    detector = SceneGraphDetector(model, device, classes=classes, predicates=predicates, precision=precision)

    def take(result: DetectedFrame | VideoGraph, stem: str) -> None:
        lines = video_lines(result) if isinstance(result, VideoGraph) else frame_lines(result)
        print(json.dumps(result.to_dict()) if as_json else as_text(lines), flush=True)
        outputs.write_graph(result, stem, time)

    outputs.finish(detect_job(detector, files, out=out, resume=resume, overwrite=overwrite, **asked), stems, take)
