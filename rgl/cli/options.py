"""The options that several commands share. Each is declared here, once."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rgl.core.errors import InputError


def _path(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Photos, videos, or folders of them.")]

# How the networks run.
Device = Annotated[
    str | None,
    typer.Option(help="Where the networks run, such as cpu or cuda:1. By default, a GPU if there is one."),
]
Precision = Annotated[
    str | None,
    typer.Option(
        metavar="float32|bfloat16|int8",
        help="The pretrained networks' precision. By default, bfloat16 where the hardware has it.",
    ),
]
GrounderFolder = Annotated[
    Path | None, _path("FOLDER", "A grounder that `rgl train-grounder` wrote. By default, the bundled one.")
]
Cache = Annotated[Path | None, _path("DIR", "Keep what the networks compute here, for later runs.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; may be repeated.")]

# Tracking.
Track = Annotated[bool, typer.Option("--track", help="Follow each object through a video, with a box on every frame.")]
Masks = Annotated[bool, typer.Option("--masks", help="Give each object its mask, in photos too. It implies --track.")]
KeyInterval = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="With --track, the time between key frames. By default, 0.6."),
]

# Outputs.
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
JobFile = Annotated[
    Path | None, _path("FILE.jsonl", "Keep the lines of --json here as they are done. The same command resumes.")
]
Reuse = Annotated[bool, typer.Option(help="Reuse an earlier run's results where nothing has changed.")]
Report = Annotated[Path | None, _path("PAGE.html", "Write a page that shows the evidence.")]
Annotate = Annotated[Path | None, _path("DIR", "Draw the boxes and sentences, as DIR/NAME.boxes.mp4 or .png.")]
Coco = Annotated[Path | None, _path("FILE.json", "Write all the boxes as one COCO file.")]
Mot = Annotated[Path | None, _path("DIR", "Write each file's boxes as MOT text, in DIR/NAME.txt.")]
Overwrite = Annotated[
    bool,
    typer.Option(
        "--overwrite", help="Replace what is there: a finished store or run, or a file that is not as RGL wrote it."
    ),
]


def tracking(track: bool, masks: bool, key_interval: float | None) -> dict[str, Any]:
    """The keyword arguments that the options of tracking stand for."""
    from rgl.inference.shots import check_interval

    asked = {"track": True, "masks": True} if masks else {"track": track}
    if key_interval is None:
        return asked
    if not asked["track"]:
        raise InputError("--key-interval is a setting of tracking; give --track with it")
    check_interval(key_interval)
    return asked | {"key_interval": key_interval}
