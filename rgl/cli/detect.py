"""`rgl detect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from graph_builders.scene_graph import SceneGraph
from graph_builders.terminal import printable
from rgl.cli.options import Device, Precision
from rgl.cli.outputs import check_folder, output_stems
from rgl.core.errors import InputError

app = typer.Typer()


@app.command()
def detect(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Photos, videos, or folders of them.")],
    model: Annotated[str | None, typer.Option(metavar="RUN", help="A run. By default, the bundled model.")] = None,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The frame of a video. By default, the middle.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object a file.")] = False,
    picture: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each graph over its frame, as DIR/NAME.graph.png.")
    ] = None,
    device: Device = None,
    precision: Precision = None,
) -> None:
    """Find the objects, attributes and relations in photos or video frames."""
    from graph_builders.frames import draw_frame_graph
    from rgl.core.files import replacing
    from rgl.core.progress import note
    from rgl.data.media import files_in
    from rgl.inference.detection import SceneGraphDetector, read_frame

    check_folder(picture)
    files = [file for path in files for file in files_in(path) or [path]]
    detector, failed = SceneGraphDetector(model, device, precision=precision), False
    for file, stem in zip(files, output_stems(files), strict=True):
        try:
            image, at = read_frame(file, time)
        except InputError as error:
            note(f"rgl: {error}")
            failed = True
            continue
        graph = detector(image)
        print(_as_json(file, at, graph) if as_json else _as_text(file, at, graph), flush=True)
        if picture is not None:
            with replacing(drawing := picture / f"{stem}.graph.png") as temporary:
                draw_frame_graph(image, graph).save(temporary)
            note(f"Drew {drawing}")
    if failed:
        raise typer.Exit(2)


def _as_json(file: Path, time: float | None, graph: SceneGraph) -> str:
    values = graph.to_dict()
    objects = [{key: value for key, value in item.items() if key != "region"} for item in values["objects"]]
    when = {} if time is None else {"time": round(time, 3)}
    return json.dumps({"file": str(file), **when, "objects": objects, "relations": values["relations"]})


def _as_text(file: Path, time: float | None, graph: SceneGraph) -> str:
    names = [f"{item.label} #{place}" for place, item in enumerate(graph.objects)]
    lines = [
        f"{item.score:.2f}  {' '.join([*item.attributes, name])}  {[round(side) for side in item.box or ()]}"
        for name, item in zip(names, graph.objects, strict=True)
    ]
    lines += [f"{r.score:.2f}  {names[r.subject]} - {r.predicate} -> {names[r.object]}" for r in graph.relations]
    title = f"{file}" if time is None else f"{file} at {time:.2f} s"
    return "\n  ".join(map(printable, [title, *(lines or ["no object found"])]))
