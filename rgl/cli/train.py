"""`rgl pretrain-language-gcn` and `rgl train`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from rgl.cli.options import Device, Overwrite, Set
from rgl.cli.score import warnings_as_notes
from rgl.core.errors import InputError

app = typer.Typer()

Config = Annotated[
    str | None, typer.Option(metavar="NAME_OR_FILE", help="A preset, such as rgl-small, or a YAML file.")
]
Data = Annotated[
    list[Path], typer.Option(metavar="STORE", help="A store; may be repeated. For relations, also annotated graphs.")
]
Weights = Annotated[
    list[float] | None,
    typer.Option("--weight", metavar="W", help="Once for each --data: the passes over it in an epoch.  [default: 1]"),
]
Out = Annotated[Path, typer.Option(metavar="RUN", help="The folder to write.")]
Init = Annotated[str | None, typer.Option(metavar="RUN", help="The run to start from; its config is the default.")]
Epochs = Annotated[int | None, typer.Option(help="In place of the config's number of epochs.")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue from the run's last checkpoint.")]


class _Stage(StrEnum):
    RELATIONS = "relations"
    VISUAL_MAPPING = "visual-mapping"
    CAPTIONING = "captioning"
    SELF_CRITICAL = "self-critical"
    FINE_TUNING = "fine-tuning"


@app.command("pretrain-language-gcn")
def pretrain_language_gcn(
    data: Data,
    out: Out,
    config: Config = None,
    init: Init = None,
    epochs: Epochs = None,
    weights: Weights = None,
    overrides: Set = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    device: Device = None,
) -> None:
    """Stage 1: learn to rebuild sentences from their graphs."""
    options = {"epochs": epochs, "overrides": overrides or [], "resume": resume, "overwrite": overwrite}
    _train("language", config, _weighted(data, weights), out, init, options | {"device": device})


@app.command()
def train(
    stage: Annotated[_Stage, typer.Option(help="What to train.")],
    data: Data,
    out: Out,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For relations, the photos of the annotated graphs.")
    ] = None,
    config: Config = None,
    init: Init = None,
    epochs: Epochs = None,
    weights: Weights = None,
    overrides: Set = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    device: Device = None,
) -> None:
    """Train stage 2, a model with no language graph or a relation head; train on CIDEr; or fine-tune."""
    options: dict[str, Any] = {"epochs": epochs, "overrides": overrides or [], "resume": resume, "overwrite": overwrite}
    if images is not None:
        if stage != _Stage.RELATIONS:
            raise InputError("--images is for the relations stage; the other stages read a store")
        options["images"] = images
    _train(stage.value, config, _weighted(data, weights), out, init, options | {"device": device})


def _weighted(stores: list[Path], weights: list[float] | None) -> dict[Path, float]:
    if weights and len(weights) != len(stores):
        raise InputError(f"there are {len(stores)} --data and {len(weights)} --weight; give a weight for each, or none")
    if len(set(stores)) < len(stores):
        raise InputError("a store is given twice; give it once, with a larger weight")
    return dict(zip(stores, weights or [1.0] * len(stores), strict=True))


def _train(
    stage: str, config: str | None, data: dict[Path, float], out: Path, init: str | None, options: dict[str, Any]
) -> None:
    if stage == _Stage.RELATIONS:
        if config is not None or init is not None:
            raise InputError("the relations stage takes no --config or --init; change its settings with --set")
        if set(data.values()) != {1}:
            raise InputError("the relations stage takes no --weight; drop it")
        from rgl.training.relations.trainer import train_relations

        scores = train_relations(list(data), out, **options)
    else:
        from rgl.training import train as train_captioner
        from rgl.training.allocator import keep_freed_memory

        keep_freed_memory()
        with warnings_as_notes():
            scores = train_captioner(cast(Any, stage), config, data, out, init=init, **options)
    if scores:
        print(json.dumps(scores))
