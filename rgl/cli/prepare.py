"""`rgl prepare`: data sets to stores."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any

import typer

from graph_builders.terminal import printable
from rgl.cli.options import Cache, Device, Overwrite, Precision
from rgl.core.errors import InputError
from rgl.core.progress import note

app = typer.Typer()
commands = typer.Typer(
    help="Turn a data set into a store of features and graphs. If it is stopped, the same command resumes it.",
    no_args_is_help=True,
)
app.add_typer(commands, name="prepare")


def _path(help: str, *names: str, metavar: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=help, metavar=metavar)


Out = Annotated[Path, _path("The store's folder.", metavar="STORE")]
StoreArgument = Annotated[Path, typer.Argument(help="A finished store.", metavar="STORE")]
Like = Annotated[
    Path | None,
    _path("Use this run's or store's networks, classes and relation head; or a bundled run's.", metavar="RUN"),
]
Limit = Annotated[int | None, typer.Option(min=1, help="Take only the first N of each split.", metavar="N")]
Splits = Annotated[str | None, typer.Option(help="Only these splits, as train,val. Others can be added later.")]
SplitFile = Annotated[
    Path | None, _path("A JSON file of {split: [ids]}, or Karpathy's dataset_flickr30k.json.", metavar="FILE")
]
Images = Annotated[Path | None, _path("The photos' folder, if it is elsewhere.", metavar="DIR")]
Annotation = Annotated[list[Path] | None, _path("An annotation file elsewhere. May be repeated.", metavar="FILE")]
Vectors = Annotated[
    Path | None, _path("GloVe's text file, to match classes with the detector's by meaning.", metavar="FILE")
]
MinCount = Annotated[
    int | None,
    typer.Option(min=1, help="How often train has a class, at least.  [default: Flickr 30, MSR-VTT 3, otherwise 1]"),
]
Ids = Annotated[Path | None, _path("Another list of this split's ids, one a line.", metavar="FILE")]
Classes = Annotated[Path | None, _path("The object classes, one a line.", metavar="FILE")]
Model = Annotated[
    str | None,
    typer.Option("--detector", help="OWL-ViT or a transformers object detector, by name or folder.", metavar="MODEL"),
]
FrameEncoder = Annotated[
    str | None,
    typer.Option(
        help="SigLIP or CLIP for the frame features, or `detector`. By default SigLIP, but for photos the detector.",
        metavar="MODEL",
    ),
]
KeyFrames = Annotated[
    int | None, typer.Option(min=0, help="Keep at most N distinct frames of a segment; 0 keeps all ten.", metavar="N")
]
DetectorFrames = Annotated[int | None, typer.Option(min=1, help="Run the detector on only N key frames.", metavar="N")]
AddClasses = Annotated[
    bool, typer.Option("--add-classes", help="With --like, add this data's objects to the classes, for fine-tuning.")
]
LabelBoxes = Annotated[
    bool | None,
    typer.Option(
        "--label-boxes/--no-label-boxes",
        help="Have the detector box the training captions' objects. By default it does, unless they are annotated.",
    ),
]
BoxThreshold = Annotated[float | None, typer.Option(help="The least score of such a box.  [default: 0.2]")]
Folder = Annotated[Path | None, _path("Where the videos lie, if not beside the annotation.", metavar="DIR")]
Size = Annotated[int | None, typer.Option(min=1, help="The detector's input side. By default, 512; DETR's is 800.")]
Regions = Annotated[int | None, typer.Option(min=1, help="The most regions a frame.  [default: 36]")]
Nms = Annotated[float | None, typer.Option(help="The IoU above which the worse box is dropped.  [default: 0.7]")]
Grid = Annotated[int | None, typer.Option(min=1, help="The side of a photo's grid of frame features.  [default: 1]")]
Import = Annotated[Path | None, _path("Frame graphs from Scene-Graph-Benchmark's output.", "--import", metavar="DIR")]
Vocabulary = Annotated[
    bool | None,
    typer.Option(
        "--vocabulary/--no-vocabulary",
        help="Make frame graphs with the pretrained generator. By default, where no boxes are annotated.",
    ),
]
Learn = Annotated[
    bool | None,
    typer.Option("--relations/--no-relations", help="Learn a relation head from train, or keep to geometry."),
]

# Groups of options, by the names of `prepare`'s arguments.
_SELECTION = {"like": Like, "limit": Limit, "splits": Splits, "split_file": SplitFile}
_DETECTOR = {"model": Model, "size": Size, "regions": Regions, "nms": Nms, "grid": Grid}
_PIXELS = {"classes": Classes, "min_count": MinCount, "add_classes": AddClasses, **_DETECTOR}
_PIXELS |= {"frame_encoder": FrameEncoder, "cache": Cache, "device": Device, "precision": Precision}
_CLIPS = {"videos": Folder, "key_frames": KeyFrames, "detector_frames": DetectorFrames, "vocabulary": Vocabulary}
_CLIPS |= {"label_boxes": LabelBoxes, "box_threshold": BoxThreshold}
_GRAPHS = {"relations": Learn, "imported": Import}


def _add_data_set(name: str, summary: str, source: str, options: dict[str, Any]) -> None:
    """Add the command `rgl prepare NAME SOURCE --out STORE`. Only the toy videos need no source."""

    def command(**given: Any) -> None:
        _prepare(name, **given)

    declared = {"source": Annotated[Path | None, typer.Argument(help=source)], "out": Out}
    declared |= options | {"overwrite": Overwrite}
    defaults = {"out": ..., "source": None if name == "toy" else ..., "add_classes": False, "overwrite": False}
    parameters = [
        Parameter(key, Parameter.KEYWORD_ONLY, default=defaults.get(key), annotation=kind)
        for key, kind in declared.items()
    ]
    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    commands.command(name, help=summary)(command)


_add_data_set(
    "flickr30k-entities",
    "Photos whose captions' phrases are linked to boxes.",
    "The folder with Sentences, Annotations and flickr30k-images.",
    _SELECTION | {"train_ids": Ids, "val_ids": Ids, "test_ids": Ids, "images": Images} | _PIXELS | _GRAPHS,
)
_add_data_set(
    "anet-entities",
    "GVD's release of ActivityNet-Entities, read in place.",
    "The folder in or under which GVD's release lies.",
    _SELECTION | {"annotation": Annotation, "classes": Classes, "word_vectors": Vectors, "device": Device} | _GRAPHS,
)
_add_data_set(
    "msr-vtt",
    "MSR-VTT's clips and captions. By default, SigLIP sees four key frames of a clip, and the detector one.",
    "The folder in or under which the annotation and the videos lie.",
    {name: kind for name, kind in (_SELECTION | _PIXELS | _CLIPS).items() if name != "grid"},
)
_add_data_set(
    "videos",
    "Your own videos or photos, with or without boxes.",
    "ActivityNet-style JSON or a table, or the folder that holds it.",
    _SELECTION | _PIXELS | _CLIPS | _GRAPHS,
)
_add_data_set(
    "captions",
    "Sentences or paragraphs alone, for the first stage. With --like, text that has no split is all test.",
    "A sentence or a paragraph a line, JSON, a table, or a folder.",
    _SELECTION,
)
_add_data_set(
    "toy",
    "Drawn videos of moving shapes, which need no download.",
    "Where to draw the videos; by default in the store.",
    {"like": Like, "limit": Limit, "device": Device},
)


@commands.command()
def graphs(
    store: StoreArgument,
    relations: Annotated[Path | None, _path("Use the relation head of this run.", metavar="RUN")] = None,
    like: Annotated[Path | None, _path("Use this run's graph settings and head, to fit it.", metavar="RUN")] = None,
    imported: Import = None,
    vocabulary: Annotated[
        bool, typer.Option("--vocabulary", help="Make frame graphs with the pretrained generator.")
    ] = False,
    geometric: Annotated[bool, typer.Option("--geometric", help="Go back to geometric predicates.")] = False,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="A graph setting, such as objects=8.", metavar="KEY=VALUE")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Redo all graphs, stale or not.")] = False,
) -> None:
    """Redo a store's stale graphs, without the detector."""
    from rgl.data import prepare_graphs, prepare_vocabulary

    if vocabulary and (relations or like or imported or geometric):
        raise InputError("frame graphs have one source; give --vocabulary without the options for another")
    with _resumable():
        if vocabulary:
            prepare_vocabulary(store)
        changed = prepare_graphs(
            store,
            relations=relations,
            like=like,
            imported=imported,
            geometric=geometric,
            settings=settings or (),
            force=force,
        )
    if not (changed or vocabulary):
        note("The graphs are up to date.")
    _report(store)


@commands.command()
def relocate(store: StoreArgument, source: Annotated[Path, typer.Argument(help="The data set's new folder.")]) -> None:
    """Tell a store that its data set has moved."""
    from rgl import data

    data.relocate(store, source)
    _report(store)


def _prepare(dataset: str, source: Path | None, out: Path, **options: Any) -> None:
    from graph_builders.frames import DetectorSettings
    from rgl.core.config import build
    from rgl.data.preparation.pipeline import SkippedFilesError, prepare

    options = {name: value for name, value in options.items() if value is not None}
    if detector := {name: options.pop(name) for name in _DETECTOR if name in options}:
        options["detector"] = build(DetectorSettings, detector, "the detector's options")
    if ids := {name.removesuffix("_ids"): options.pop(name) for name in list(options) if name.endswith("_ids")}:
        options["split_ids"] = ids
    try:
        with _resumable():
            prepare(dataset, source, out, **options)
    except SkippedFilesError:
        _report(out)
        raise
    _report(out)


@contextmanager
def _resumable() -> Iterator[None]:
    """Say, when the user or the machine stops the work, that it is not lost."""
    try:
        yield
    except KeyboardInterrupt:
        note("Stopped. The same command resumes from here.")
        raise
    except OSError as error:
        raise OSError(f"{error}; once that is fixed, the same command resumes from here") from error


def _report(out: Path) -> None:
    """Print what a store holds."""
    from rgl.core import processes
    from rgl.core.recipe import has_words
    from rgl.data import Store

    if processes.is_first():
        store = Store(out)
        recipe = store.recipe
        counts = ", ".join(f"{len(store.videos(split)):,} {split}" for split in store.splits)
        graphs = "learnt" if recipe.head_fingerprint else "imported" if recipe.import_fingerprint else "geometric"
        graphs = "open-vocabulary" if has_words(out) else graphs
        visual = "" if recipe.kind == "captions" else f"; {len(recipe.classes):,} classes; {graphs} frame graphs"
        visual += "; model-labelled boxes" if store.box_labels else ""
        print(f"{printable(out)}: {recipe.kind}: {counts}{visual}")
