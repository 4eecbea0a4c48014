"""`train_relations`: all that `rgl train --stage relations` does."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from graph_builders import SceneGraph
from rgl.core.errors import InputError
from rgl.data import Store, read_image_graphs
from rgl.data.boxed_captions import read_store
from rgl.data.extractor import Networks
from rgl.models.relations.run import train_run
from rgl.training.relations.graphs import read_annotated

_TRAIN_FILE = "train.json"


def train_relations(
    data: str | Path | Sequence[str | Path] | Sequence[SceneGraph] | Mapping[str, SceneGraph],
    out: str | Path,
    *,
    images: str | Path | None = None,
    epochs: int | None = None,
    overrides: Sequence[str] = (),
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
) -> dict[str, float]:
    """Train a relation head, as `rgl train --stage relations` does.

    A head gives the videos that it was fitted on better graphs than new ones get. So for a store the run also has
    `folds/<k>`: heads that were each fitted without the videos that `folds.json` gives to them.

    Args:
        data: A store; or annotated graphs with boxes in pixels, of which every tenth is held out for validation. Those
            are files that `rgl.data.read_image_graphs` reads, a folder with a `train.json`, or `SceneGraph`s, in a list
            or by their images' names.
        out: The run's folder.
        images: The folder of the graphs' photos. With it, the head reads region features and names objects itself.
        epochs: In place of the setting of that name.
        overrides: `key=value` changes to `RelationsConfig`.
        resume: Keep the heads of `out` that are finished.
        overwrite: Replace a run in `out`.
        device: Where it trains. By default, the machine's accelerator or the CPU.

    Returns:
        The head's validation scores, beside those of the frequency priors (`prior_...`).

    Example:
        >>> from graph_builders import Relation, SceneGraph, SceneObject
        >>> from rgl.training import train_relations
        >>> cup, book = SceneObject("cup", box=(10, 0, 30, 20)), SceneObject("book", box=(0, 20, 50, 30))
        >>> graphs = [SceneGraph([cup, book], [Relation(0, "standing on", 1)])] * 20
        >>> train_relations(graphs, "head", epochs=1, overrides=["dim=8"])["predicate_recall"]
        100.0
    """
    out, folder = Path(out), None if images is None else Path(images)
    given = [data] if isinstance(data, str | Path) else data
    paths = [] if isinstance(given, Mapping) else [Path(item) for item in given if isinstance(item, str | Path)]
    for path in (path.resolve() for path in [*paths, *filter(None, [folder])]):
        if out.resolve() in (path, *path.parents):
            raise InputError(f"{out}: holds the training data; choose another folder for the run")
    files = [path / _TRAIN_FILE if (path / _TRAIN_FILE).is_file() else path for path in paths]
    if all(file.is_file() for file in files):
        graphs = read_image_graphs(*files) if files else _by_name(given, folder)
        source = ", ".join(map(str, paths)) or "the list of graphs"
        read = partial(read_annotated, graphs, source, folder, Networks(device=device))
    elif len(paths) > 1 or folder is not None:
        path = next(file for file in files if not file.is_file())
        raise InputError(f"{path}: is no file of annotated graphs; a store is given alone, and without images")
    else:
        read = partial(read_store, Store(paths[0]))
    overrides = [*overrides, *([] if epochs is None else [f"epochs={epochs}"])]
    return train_run(read, out, overrides=overrides, resume=resume, overwrite=overwrite, device=device)


def _by_name(graphs: Sequence[object] | Mapping[str, SceneGraph], images: Path | None) -> Mapping[str, SceneGraph]:
    if isinstance(graphs, Mapping):
        return graphs
    if images is not None:
        raise InputError("a list of graphs names no images; give a dictionary from each image's name to its graph")
    named = {f"graph {number}": graph for number, graph in enumerate(graphs, 1) if isinstance(graph, SceneGraph)}
    if len(named) < len(graphs):
        raise InputError("the list holds something that is no SceneGraph; give only graphs, or only files")
    return named
