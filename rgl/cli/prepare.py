"""`rgl prepare`: data sets to stores."""

from pathlib import Path
from typing import Annotated

import typer

from rgl.cli import preparing

app = typer.Typer()
commands = typer.Typer(
    help="Turn a data set into a store of features and graphs. If it is stopped, the same command goes on.",
    no_args_is_help=True,
)
app.add_typer(commands, name="prepare")


def _path(help: str, *names: str, metavar: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=help, metavar=metavar)


Out = Annotated[Path, _path("The store's folder.", metavar="STORE")]
StoreArgument = Annotated[Path, typer.Argument(help="A finished store.", metavar="STORE")]
Like = Annotated[
    Path | None, _path("Use this run's or store's detector, classes and relation head; or `bundled`.", metavar="RUN")
]
Limit = Annotated[int | None, typer.Option(min=1, help="Take only the first N of each split.", metavar="N")]
Splits = Annotated[str | None, typer.Option(help="Only these splits, as train,val. Others can be added later.")]
SplitFile = Annotated[Path | None, _path("A JSON file of {split: [ids]}.", metavar="FILE")]
Ids = Annotated[Path | None, _path("Another list of this split's ids, one a line.", metavar="FILE")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a finished store.")]
Classes = Annotated[Path | None, _path("The object classes, one a line.", metavar="FILE")]
Cache = Annotated[Path | None, _path("Keep the detector's patch states, so that a new pass is quick.", metavar="DIR")]
Device = Annotated[str | None, typer.Option(help="Where the detector runs, such as cpu or cuda:1.")]
Model = Annotated[str | None, typer.Option("--detector", help="An OWL-ViT model's name or folder.", metavar="MODEL")]
Size = Annotated[int | None, typer.Option(min=1, help="The side that frames are resized to.  [default: 512]")]
Regions = Annotated[int | None, typer.Option(min=1, help="The most regions a frame.  [default: 36]")]
Nms = Annotated[float | None, typer.Option(help="The IoU above which the worse box is dropped.  [default: 0.7]")]
Grid = Annotated[int | None, typer.Option(min=1, help="The side of a photo's grid of frame features.  [default: 1]")]
Import = Annotated[Path | None, _path("Frame graphs from Scene-Graph-Benchmark's output.", "--import", metavar="DIR")]
Learn = Annotated[
    bool, typer.Option("--relations/--no-relations", help="Learn a relation head from train, or keep to geometry.")
]


@commands.command("flickr30k-entities")
def flickr30k_entities(
    source: Annotated[Path, typer.Argument(help="The folder with Sentences, Annotations and flickr30k-images.")],
    out: Out,
    like: Like = None,
    limit: Limit = None,
    splits: Splits = None,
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
    cache: Cache = None,
    device: Device = None,
    relations: Learn = True,
    imported: Import = None,
    overwrite: Overwrite = False,
) -> None:
    """Photos whose captions' phrases are linked to boxes."""
    from rgl.data.datasets.flickr30k_entities import read_flickr

    like = preparing.open_model(like)
    options = {"model": model, "size": size, "regions": regions, "nms": nms, "grid": grid}
    dataset = read_flickr(
        source,
        preparing.selection(splits, limit),
        detector=preparing.detector(like, options),
        classes=preparing.classes(like, classes, min_count),
        min_count=min_count,
        split_files={split: ids for split, ids in (("train", train_ids), ("val", val_ids), ("test", test_ids)) if ids},
        images=images,
    )
    preparing.write(
        dataset, out, learn=relations, like=like, imported=imported, cache=cache, device=device, overwrite=overwrite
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
    relations: Learn = True,
    imported: Import = None,
    overwrite: Overwrite = False,
) -> None:
    """GVD's release of ActivityNet-Entities, read in place."""
    from rgl.data.datasets.anet_entities import read_anet

    like = preparing.open_model(like)
    dataset = read_anet(
        source,
        preparing.selection(splits, limit),
        classes=preparing.classes(like, classes),
        annotation=annotation or (),
        split_file=split_file,
        vectors=word_vectors,
    )
    preparing.write(dataset, out, learn=relations, like=like, imported=imported, overwrite=overwrite)


@commands.command()
def videos(
    source: Annotated[Path, typer.Argument(help="ActivityNet-style JSON or a table, or the folder that holds it.")],
    out: Out,
    like: Like = None,
    limit: Limit = None,
    splits: Splits = None,
    split_file: SplitFile = None,
    folder: Annotated[
        Path | None, _path("Where the videos lie, if not beside the annotation.", "--videos", metavar="DIR")
    ] = None,
    classes: Classes = None,
    min_count: Annotated[
        int | None, typer.Option(min=1, help="How often a class occurs in train, at least.  [default: 1]")
    ] = None,
    model: Model = None,
    size: Size = None,
    regions: Regions = None,
    nms: Nms = None,
    grid: Grid = None,
    cache: Cache = None,
    device: Device = None,
    relations: Learn = False,
    imported: Import = None,
    overwrite: Overwrite = False,
) -> None:
    """Your own video files, with or without boxes."""
    from rgl.data.datasets.videos import read_own_videos

    like = preparing.open_model(like)
    options = {"model": model, "size": size, "regions": regions, "nms": nms, "grid": grid}
    dataset = read_own_videos(
        source,
        preparing.selection(splits, limit),
        detector=preparing.detector(like, options),
        classes=preparing.classes(like, classes, min_count),
        min_count=min_count,
        folder=folder,
        split_file=split_file,
        default_split="test" if like else None,
    )
    preparing.write(
        dataset, out, learn=relations, like=like, imported=imported, cache=cache, device=device, overwrite=overwrite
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
    from rgl.data.datasets.captions import read_captions

    default = "test" if preparing.open_model(like) else None
    dataset = read_captions(source, preparing.selection(splits, limit), split_file=split_file, default_split=default)
    preparing.write(dataset, out, learn=False, overwrite=overwrite)


@commands.command()
def toy(
    out: Out,
    source: Annotated[Path | None, typer.Argument(help="Where to draw the videos; by default in the store.")] = None,
    like: Like = None,
    limit: Limit = None,
    overwrite: Overwrite = False,
) -> None:
    """Drawn videos of moving shapes, which need no download."""
    from rgl.data.datasets.toy import TOY_COUNTS
    from rgl.data.datasets.videos import prepare_toy

    counts = {split: min(count, limit or count) for split, count in TOY_COUNTS.items()}
    with preparing.resumable():
        failures = prepare_toy(out, counts, source=source, like=preparing.open_model(like), overwrite=overwrite)
    preparing.report(out, failures)


@commands.command()
def graphs(
    store: StoreArgument,
    relations: Annotated[Path | None, _path("Use the relation head of this run.", metavar="RUN")] = None,
    like: Annotated[Path | None, _path("Use this run's graph settings and head, to fit it.", metavar="RUN")] = None,
    imported: Import = None,
    geometric: Annotated[bool, typer.Option("--geometric", help="Go back to geometric predicates.")] = False,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="A graph setting, such as objects=8.", metavar="KEY=VALUE")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Redo all graphs, stale or not.")] = False,
) -> None:
    """Redo a store's stale graphs, without the detector."""
    from rgl.core.progress import note
    from rgl.data.preparation import prepare_graphs

    with preparing.resumable():
        changed = prepare_graphs(
            store,
            relations=preparing.open_model(relations),
            like=preparing.open_model(like),
            imported=imported,
            geometric=geometric,
            settings=settings or (),
            force=force,
        )
    if not changed:
        note("The graphs are up to date.")
    preparing.report(store)


@commands.command()
def relocate(store: StoreArgument, source: Annotated[Path, typer.Argument(help="The data set's new folder.")]) -> None:
    """Tell a store that its data set has moved."""
    from rgl.data import preparation

    preparation.relocate(store, source)
    preparing.report(store)
