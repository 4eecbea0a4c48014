"""`rgl prepare`: data sets to stores."""

from collections.abc import Iterator
from contextlib import contextmanager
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
SplitFile = Annotated[Path | None, _path("A JSON file of {split: [ids]}.", metavar="FILE")]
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
Folder = Annotated[Path | None, _path("Where the videos lie, if not beside the annotation.", "--videos", metavar="DIR")]
Size = Annotated[int | None, typer.Option(min=1, help="The detector's input side. By default, 512; DETR's is 800.")]
Regions = Annotated[int | None, typer.Option(min=1, help="The most regions a frame.  [default: 36]")]
Nms = Annotated[float | None, typer.Option(help="The IoU above which the worse box is dropped.  [default: 0.7]")]
Grid = Annotated[int | None, typer.Option(min=1, help="The side of a photo's grid of frame features.  [default: 1]")]
Import = Annotated[Path | None, _path("Frame graphs from Scene-Graph-Benchmark's output.", "--import", metavar="DIR")]
Vocabulary = Annotated[
    bool | None,
    typer.Option(
        "--vocabulary/--no-vocabulary",
        help="Name what frames show with the training captions' words. By default, where no boxes are annotated.",
    ),
]
Learn = Annotated[
    bool | None,
    typer.Option("--relations/--no-relations", help="Learn a relation head from train, or keep to geometry."),
]


@commands.command("flickr30k-entities")
def flickr30k_entities(
    source: Annotated[Path, typer.Argument(help="The folder with Sentences, Annotations and flickr30k-images.")],
    out: Out,
    like: Like = None,
    limit: Limit = None,
    splits: Splits = None,
    split_file: Annotated[
        Path | None, _path("Karpathy's dataset_flickr30k.json, or a JSON file of {split: [ids]}.", metavar="FILE")
    ] = None,
    train_ids: Ids = None,
    val_ids: Ids = None,
    test_ids: Ids = None,
    images: Annotated[Path | None, _path("The photos' folder, if it is elsewhere.", metavar="DIR")] = None,
    classes: Classes = None,
    min_count: Annotated[
        int | None, typer.Option(min=1, help="How often a class is boxed in train, at least.  [default: 30]")
    ] = None,
    model: Model = None,
    size: Size = None,
    regions: Regions = None,
    nms: Nms = None,
    grid: Grid = None,
    frame_encoder: FrameEncoder = None,
    add_classes: AddClasses = False,
    cache: Cache = None,
    device: Device = None,
    precision: Precision = None,
    relations: Learn = True,
    imported: Import = None,
    overwrite: Overwrite = False,
) -> None:
    """Photos whose captions' phrases are linked to boxes."""
    ids = {split: path for split, path in (("train", train_ids), ("val", val_ids), ("test", test_ids)) if path}
    _prepare(
        "flickr30k-entities",
        source,
        out,
        like=like,
        limit=limit,
        splits=splits,
        split_file=split_file,
        split_ids=ids,
        images=images,
        detector=_detector(model=model, size=size, regions=regions, nms=nms, grid=grid),
        frame_encoder=frame_encoder,
        add_classes=add_classes,
        classes=classes,
        min_count=min_count,
        relations=relations,
        imported=imported,
        cache=cache,
        device=device,
        precision=precision,
        overwrite=overwrite,
    )


@commands.command("anet-entities")
def anet_entities(
    source: Annotated[Path, typer.Argument(help="The folder in or under which GVD's release lies.")],
    out: Out,
    like: Like = None,
    limit: Limit = None,
    splits: Splits = None,
    split_file: SplitFile = None,
    annotation: Annotated[
        list[Path] | None, _path("An annotation file that lies elsewhere. May be repeated.", metavar="FILE")
    ] = None,
    classes: Classes = None,
    word_vectors: Annotated[
        Path | None, _path("GloVe's text file, to match classes with the detector's by meaning.", metavar="FILE")
    ] = None,
    device: Device = None,
    relations: Learn = True,
    imported: Import = None,
    overwrite: Overwrite = False,
) -> None:
    """GVD's release of ActivityNet-Entities, read in place."""
    _prepare(
        "anet-entities",
        source,
        out,
        like=like,
        limit=limit,
        splits=splits,
        split_file=split_file,
        annotation=annotation,
        classes=classes,
        word_vectors=word_vectors,
        relations=relations,
        imported=imported,
        device=device,
        overwrite=overwrite,
    )


@commands.command("msr-vtt")
def msr_vtt(
    source: Annotated[Path, typer.Argument(help="The folder in or under which the annotation and the videos lie.")],
    out: Out,
    like: Like = None,
    limit: Limit = None,
    splits: Splits = None,
    split_file: SplitFile = None,
    folder: Folder = None,
    classes: Classes = None,
    min_count: Annotated[
        int | None, typer.Option(min=1, help="How often the captions name a class, at least.  [default: 3]")
    ] = None,
    model: Model = None,
    size: Size = None,
    regions: Regions = None,
    nms: Nms = None,
    frame_encoder: FrameEncoder = None,
    key_frames: KeyFrames = None,
    detector_frames: DetectorFrames = None,
    add_classes: AddClasses = False,
    label_boxes: LabelBoxes = None,
    box_threshold: BoxThreshold = None,
    cache: Cache = None,
    device: Device = None,
    precision: Precision = None,
    vocabulary: Vocabulary = None,
    overwrite: Overwrite = False,
) -> None:
    """MSR-VTT's clips and captions. By default, SigLIP sees four key frames of a clip, and the detector one."""
    _prepare(
        "msr-vtt",
        source,
        out,
        like=like,
        limit=limit,
        splits=splits,
        split_file=split_file,
        videos=folder,
        detector=_detector(model=model, size=size, regions=regions, nms=nms),
        frame_encoder=frame_encoder,
        key_frames=key_frames,
        detector_frames=detector_frames,
        add_classes=add_classes,
        label_boxes=label_boxes,
        box_threshold=box_threshold,
        classes=classes,
        min_count=min_count,
        vocabulary=vocabulary,
        cache=cache,
        device=device,
        precision=precision,
        overwrite=overwrite,
    )


@commands.command()
def videos(
    source: Annotated[Path, typer.Argument(help="ActivityNet-style JSON or a table, or the folder that holds it.")],
    out: Out,
    like: Like = None,
    limit: Limit = None,
    splits: Splits = None,
    split_file: SplitFile = None,
    folder: Folder = None,
    classes: Classes = None,
    min_count: Annotated[
        int | None, typer.Option(min=1, help="How often a class occurs in train, at least.  [default: 1]")
    ] = None,
    model: Model = None,
    size: Size = None,
    regions: Regions = None,
    nms: Nms = None,
    grid: Grid = None,
    frame_encoder: FrameEncoder = None,
    key_frames: KeyFrames = None,
    detector_frames: DetectorFrames = None,
    add_classes: AddClasses = False,
    label_boxes: LabelBoxes = None,
    box_threshold: BoxThreshold = None,
    cache: Cache = None,
    device: Device = None,
    precision: Precision = None,
    relations: Learn = None,
    vocabulary: Vocabulary = None,
    imported: Import = None,
    overwrite: Overwrite = False,
) -> None:
    """Your own video files, with or without boxes."""
    _prepare(
        "videos",
        source,
        out,
        like=like,
        limit=limit,
        splits=splits,
        split_file=split_file,
        videos=folder,
        detector=_detector(model=model, size=size, regions=regions, nms=nms, grid=grid),
        frame_encoder=frame_encoder,
        key_frames=key_frames,
        detector_frames=detector_frames,
        add_classes=add_classes,
        label_boxes=label_boxes,
        box_threshold=box_threshold,
        classes=classes,
        min_count=min_count,
        relations=relations,
        vocabulary=vocabulary,
        imported=imported,
        cache=cache,
        device=device,
        precision=precision,
        overwrite=overwrite,
    )


@commands.command()
def captions(
    source: Annotated[Path, typer.Argument(help="A sentence or a paragraph a line, JSON, a table, or a folder.")],
    out: Out,
    like: Annotated[Path | None, _path("Text with no split is then all test, for this run.", metavar="RUN")] = None,
    limit: Limit = None,
    splits: Splits = None,
    split_file: SplitFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Sentences or paragraphs alone, for the first stage."""
    _prepare("captions", source, out, like=like, limit=limit, splits=splits, split_file=split_file, overwrite=overwrite)


@commands.command()
def toy(
    out: Out,
    source: Annotated[Path | None, typer.Argument(help="Where to draw the videos; by default in the store.")] = None,
    like: Like = None,
    limit: Limit = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Drawn videos of moving shapes, which need no download."""
    _prepare("toy", source, out, like=like, limit=limit, device=device, overwrite=overwrite)


@commands.command()
def graphs(
    store: StoreArgument,
    relations: Annotated[Path | None, _path("Use the relation head of this run.", metavar="RUN")] = None,
    like: Annotated[Path | None, _path("Use this run's graph settings and head, to fit it.", metavar="RUN")] = None,
    imported: Import = None,
    vocabulary: Annotated[
        bool, typer.Option("--vocabulary", help="Name what frames show with the training captions' words.")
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


def _detector(**options: Any) -> Any:
    """The detector's settings, if any of their options was given."""
    from graph_builders.frames import DetectorSettings
    from rgl.core.config import build

    given = {name: value for name, value in options.items() if value is not None}
    return build(DetectorSettings, given, "the detector's options") if given else None


def _prepare(dataset: str, source: Path | None, out: Path, **options: Any) -> None:
    from rgl.data.preparation.pipeline import SkippedFilesError, prepare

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
    from graph_builders.frames.vocabulary.vocabulary import VOCABULARY_FILE
    from rgl.core import processes
    from rgl.core.commit import current
    from rgl.core.recipe import HEAD_FOLDER
    from rgl.data import Store

    if processes.is_first():
        store = Store(out)
        recipe = store.recipe
        counts = ", ".join(f"{len(store.videos(split)):,} {split}" for split in store.splits)
        graphs = "learnt" if recipe.head_fingerprint else "imported" if recipe.import_fingerprint else "geometric"
        graphs = "zero-shot" if (current(out, HEAD_FOLDER) / VOCABULARY_FILE).exists() else graphs
        visual = "" if recipe.kind == "captions" else f"; {len(recipe.classes):,} classes; {graphs} frame graphs"
        visual += "; model-labelled boxes" if store.box_labels else ""
        print(f"{printable(out)}: {recipe.kind}: {counts}{visual}")
