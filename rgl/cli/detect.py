"""`rgl detect`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graph_builders.scene_graph import SceneGraph
from graph_builders.terminal import printable
from rgl.cli.options import Device, Overwrite, Precision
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

if TYPE_CHECKING:
    from rgl.inference import VideoGraph

app = typer.Typer()


@app.command()
def detect(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Photos, videos, or folders of them.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="A run, `bundled` or `bundled-video`. By default, the pretrained vocabulary."),
    ] = None,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The frame of a video. By default, the middle.")
    ] = None,
    track: Track = False,
    key_interval: KeyInterval = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object a file.")] = False,
    picture: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each graph over its frame, as DIR/NAME.graph.png.")
    ] = None,
    coco: Coco = None,
    mot: Mot = None,
    device: Device = None,
    precision: Precision = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the objects, attributes and relations in photos or video frames, or with --track in whole videos."""
    from rgl.core.progress import note
    from rgl.inference.detection import SceneGraphDetector, read_frame

    options = tracking(track, key_interval)
    if options.pop("track") and time is not None and picture is None:
        raise InputError("--time names one frame, and --track covers the whole video; with both, give --picture")
    outputs = Outputs(coco=coco, picture=picture, mot=mot, overwrite=overwrite)
    files = outputs.inputs(files)
    stems = outputs.check(files)
    detector, failed = SceneGraphDetector(model, device, precision=precision), False
    graphs: dict[str, SceneGraph | VideoGraph] = {}
    for file, stem in zip(files, stems, strict=True):
        try:
            image, at = read_frame(file, time)
            video = detector.track(file, **options) if track else None
        except InputError as error:
            if str(file) not in str(error):  # The fault is not this file's, so the others would meet it too.
                raise
            note(f"rgl: {error}")
            failed = True
            continue
        if video is None:
            graph = detector(image)
            print(_as_json(file, at, graph) if as_json else _as_text(file, at, graph), flush=True)
        else:
            graph = video.to_scene_graph(at or 0.0)
            print(json.dumps(video.to_dict()) if as_json else _video_as_text(video), flush=True)
        outputs.write_graph(video or graph, stem)
        if coco is not None:
            graphs[str(file)] = video or graph
        if picture is not None:
            outputs.draw_graph(image, graph, stem)
    outputs.write_all(graphs, time=time)
    if failed:
        raise typer.Exit(2)


def _as_json(file: Path, time: float | None, graph: SceneGraph) -> str:
    values = graph.to_dict()
    objects = values["objects"]
    for item in objects:
        if item.pop("region", None) is None:
            item["whole_frame"] = True
    when = {} if time is None else {"time": round(time, 3)}
    return json.dumps({"file": str(file), **when, "objects": objects, "relations": values["relations"]})


def _as_text(file: Path, time: float | None, graph: SceneGraph) -> str:
    names = [f"{item.label} #{place}" for place, item in enumerate(graph.objects)]
    lines = [
        f"{item.score:.2f}  {' '.join([*item.attributes, name])}  "
        + ("whole frame" if item.region is None else str([round(side) for side in item.box or ()]))
        for name, item in zip(names, graph.objects, strict=True)
    ]
    lines += [f"{r.score:.2f}  {names[r.subject]} - {r.predicate} -> {names[r.object]}" for r in graph.relations]
    title = f"{file}" if time is None else f"{file} at {time:.2f} s"
    return "\n  ".join(map(printable, [title, *(lines or ["no object found"])]))


def _video_as_text(graph: VideoGraph) -> str:
    names, lines = {item.id: f"{item.label} #{item.id}" for item in graph.objects}, []
    for item in graph.objects:
        lines.append(f"{item.score:.2f}  {names[item.id]}  {spans_as_text(item.spans)}")
        lines += [f"        {own.label}  {spans_as_text(own.spans)}" for own in (*item.attributes, *item.motion)]
        lines += [
            f"        {own.predicate} -> {names[own.object]}  {spans_as_text(own.spans)}"
            for own in graph.relations
            if own.subject == item.id
        ]
    return "\n  ".join(map(printable, [graph.file, *(lines or ["no object found"])]))
