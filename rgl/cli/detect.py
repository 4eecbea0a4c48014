"""`rgl detect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError

app = typer.Typer()


@app.command()
def detect(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Photos or videos.")],
    model: Annotated[str | None, typer.Option(metavar="RUN", help="A run. By default, the bundled model.")] = None,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The frame of a video. By default, the middle.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object a file.")] = False,
    picture: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each graph over its frame, as DIR/NAME.graph.png.")
    ] = None,
) -> None:
    """Find the objects, attributes and relations in photos or video frames."""
    from graph_builders.frames import draw_frame_graph
    from rgl.core.files import replacing
    from rgl.core.progress import note
    from rgl.inference.detection import SceneGraphDetector, read_frame

    if picture is not None and picture.exists() and not picture.is_dir():
        raise InputError(f"{picture}: is a file; give --picture a folder")
    detector, failed = SceneGraphDetector(model), False
    for file, name in zip(files, _picture_names(files), strict=True):
        try:
            image, at = read_frame(file, time)
        except InputError as error:
            note(f"rgl: {error}")
            failed = True
            continue
        graph = detector(image)
        print(_as_json(file, at, graph) if as_json else _as_text(file, at, graph), flush=True)
        if picture is not None:
            with replacing(picture / name) as temporary:
                draw_frame_graph(image, graph).save(temporary)
            note(f"Drew {picture / name}")
    if failed:
        raise typer.Exit(2)


def _picture_names(files: list[Path]) -> list[str]:
    """A name for each file's picture. Files of one name, from several folders, are numbered."""
    names: dict[str, str] = {}
    for file in files:
        name, number = f"{file.stem}.graph.png", 1
        while name.casefold() in names:
            number += 1
            name = f"{file.stem}-{number}.graph.png"
        names[name.casefold()] = name
    return list(names.values())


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
    return "\n  ".join([f"{file}" if time is None else f"{file} at {time:.2f} s", *(lines or ["no object found"])])
