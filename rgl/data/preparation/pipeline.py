"""`prepare`: all that the `rgl prepare` commands do."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from graph_builders.frames import Detector, DetectorSettings, FrameEncoder
from rgl.core import processes
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.core.recipe import Recipe
from rgl.data.datasets.dataset import Dataset, Selection, mention_counts
from rgl.data.datasets.samples import Sample
from rgl.data.datasets.toy import TOY_COUNTS
from rgl.data.extractor import Networks
from rgl.data.preparation import workers
from rgl.data.preparation.defaults import choose_box_threshold, with_default_encoder, with_key_frames
from rgl.data.preparation.folder import FinishedStoreError, check_free, open_model
from rgl.data.preparation.head import train_head, was_training
from rgl.data.preparation.options import LAYOUTS, SAMPLES, read_dataset
from rgl.data.preparation.toy import prepare_toy
from rgl.data.preparation.vocabulary import add_vocabulary, plan_vocabulary
from rgl.data.preparation.writer import write_store
from rgl.data.store import Store
from rgl.data.store.manifest import SKIPPED_FILE

_FAILURES_SHOWN = 20


class SkippedFilesError(InputError):
    """The store is finished, but without some files that could not be read."""


def prepare(
    dataset: str | Iterable[Sample],
    source: str | Path | None = None,
    out: str | Path | None = None,
    *,
    like: str | Path | None = None,
    limit: int | None = None,
    splits: str | Sequence[str] | None = None,
    detector: str | DetectorSettings | Detector | None = None,
    frame_encoder: str | FrameEncoder | None = None,
    key_frames: int | None = None,
    detector_frames: int | None = None,
    classes: str | Path | Sequence[str] | None = None,
    min_count: int | None = None,
    add_classes: bool = False,
    label_boxes: bool | None = None,
    box_threshold: float | None = None,
    relations: bool | None = None,
    vocabulary: bool | None = None,
    imported: str | Path | None = None,
    cache: str | Path | None = None,
    device: str | None = None,
    precision: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Store:
    """Turn a data set into a store, as `rgl prepare` does. The same call resumes a stopped one, or adds to a store.

    Args:
        dataset: `flickr30k-entities`, `anet-entities`, `msr-vtt`, `videos`, `captions` or `toy`; or your own `Sample`s.
        source: Where a named data set lies.
        out: The store's folder.
        like: A run, a store or a bundled run's name, whose detector, frame encoder, classes and relation head to use.
        limit: Take only the first so many videos of each split.
        splits: Take only these splits.
        detector: A model's name or folder, a registered name, its settings, or the detector itself.
        frame_encoder: The same for the frame features, or `detector` for the detector's own. By default, a new store
            of videos with the default detector gets SigLIP's, and any other the detector's.
        key_frames: Keep at most so many distinct frames of a segment's ten; 0 keeps all ten, repeats included. By
            default, 4 for MSR-VTT, and otherwise 0.
        detector_frames: The most key frames that the detector sees. By default, 1 for MSR-VTT, and otherwise all.
        classes: The object classes, or a file with one a line. By default, they come from the training split.
        min_count: How often a word must occur in the training split to be a class.
        add_classes: With `like`, make a store to fine-tune that run on: the training split's own objects join its
            classes, and data that has no splits is divided into train and val.
        label_boxes: Whether the detector boxes the training captions' objects, for the grounding losses. By default,
            it does in a new store whose training split has no annotated word.
        box_threshold: The least score of such a box, from 0 to 1.
        relations: Whether to train a relation head. By default, for the Entities data sets and samples with boxes.
        vocabulary: Whether frame graphs are to come from the pretrained generator. By default, for a new store
            of OWL-ViT's regions with no annotated boxes, unless `like`, `relations` or `imported` is given.
        imported: Scene-Graph-Benchmark's output, to be the frame graphs.
        cache: A folder that keeps the networks' output for each frame, so that a new pass is quick.
        device: Where the networks run. By default, the machine's accelerator or the CPU.
        precision: The networks': `float32`, `bfloat16` or `int8`. By default, bfloat16 where the hardware has it.
        overwrite: Replace a finished store. Without it, nothing that such a store holds may change.
        options: The paths that only some commands take: `split_file`, `images`, `videos`, `annotation` (a list),
            `word_vectors`, and `split_ids` (a file of ids for each split's name).

    Returns:
        The finished store.

    Raises:
        InputError: Also where the store was finished without files that could not be read, which it lists in its
            `skipped.txt`.

    Example:
        >>> from rgl.data import prepare
        >>> store = prepare("toy", out="store", limit=2)
        >>> store.splits, len(store.videos("train"))
        (('train', 'val', 'test'), 2)
    """
    if out is None:
        raise InputError("no folder is given for the store; pass `out`")
    if limit is not None and limit < 1:
        raise InputError(f"the limit is {limit}; give 1 or more")
    out, like, source = Path(out), open_model(like), None if source is None else Path(source)
    names = splits.replace(",", " ").split() if isinstance(splits, str) else splits
    selection = Selection(tuple(names) if names else None, limit)
    networks = Networks(
        None if isinstance(detector, str | DetectorSettings) else detector,
        None if isinstance(frame_encoder, str) else frame_encoder,
        None if cache is None else Path(cache),
        device,
        precision,
    )
    chosen: dict[str, Any] = {"detector": detector, "frame_encoder": frame_encoder, "classes": classes}
    if dataset == "toy":
        others = (key_frames, detector_frames, min_count, add_classes, label_boxes, box_threshold, relations, imported)
        if any((*chosen.values(), *others, vocabulary, splits, options)):
            raise InputError("the toy videos take only `source`, `like` and `limit`; prepare them again as `videos`")
        counts = {split: min(count, limit or count) for split, count in TOY_COUNTS.items()}
        return _opened(out, prepare_toy(out, counts, source=source, like=like, networks=networks, overwrite=overwrite))

    read: Callable[..., Dataset] = partial(
        read_dataset,
        selection=selection,
        like=like,
        min_count=min_count,
        add_classes=add_classes,
        paths=options,
        **chosen,
    )
    if isinstance(dataset, str) and dataset not in LAYOUTS:
        raise InputError(f"no data set is called {dataset!r}; choose from {', '.join([*LAYOUTS, 'toy'])}")
    if isinstance(dataset, str) and source is None:
        raise InputError(f"no source is given for {dataset}; pass its file or folder")
    layout = LAYOUTS[dataset] if isinstance(dataset, str) else SAMPLES
    found = read(layout, source if isinstance(dataset, str) else dataset)
    usually = bool(mention_counts(found.videos, boxed=True)) if layout is SAMPLES else layout.relations
    if vocabulary and (like or relations or imported):
        raise InputError("frame graphs have one source; give --vocabulary without --like, --relations and --import")
    head = (usually if relations is None else relations) and not (like or vocabulary)
    chosen_graphs = like or imported or relations is not None or vocabulary is not None
    worded = bool(vocabulary) or not (chosen_graphs or head or mention_counts(found.videos, boxed=True))
    worded &= found.recipe.detector is not None
    theirs = Recipe.load(like) if like else None
    usual_keys = theirs.key_frames if theirs and theirs.kind == "videos" else layout.key_frames

    check_free(out)
    with workers.writing(out):
        if frame_encoder is None and like is None and networks.detector is None:
            found, networks = with_default_encoder(found, out, networks, needed=layout.key_frames is not None)
        has_encoder = bool(found.recipe.frame_encoder or networks.frame_encoder)
        found = with_key_frames(found, usual_keys, key_frames, detector_frames, has_encoder)
        write = partial(
            write_store,
            found,
            out,
            like=like,
            imported=Path(imported) if imported else None,
            networks=networks,
            box_threshold=choose_box_threshold(found, out, label_boxes, box_threshold, overwrite),
        )
        plan_vocabulary(out, worded, overwrite)
        failures = _write(write, found, out, networks, head, overwrite)
        if worded:
            add_vocabulary(out, demanded=bool(vocabulary))
    return _opened(out, failures)


def _write(
    write: Callable[..., list[str]], dataset: Dataset, out: Path, networks: Networks, head: bool, fresh: bool
) -> list[str]:
    for line in dataset.summary if processes.is_first() else ():
        note(line)
    failures = None
    if fresh and was_training(out):
        # A command that was stopped in its last step has done its overwriting, if this is the same command.
        with suppress(FinishedStoreError):
            failures = write()
    if failures is None:
        failures = write(overwrite=fresh)
    if head and any(video.split == "train" for video in dataset.videos):
        train_head(out, networks.device or processes.launched_device())
    if dataset.missing and processes.is_first():
        count, first = len(dataset.missing), dataset.missing[0]
        note(f"segments with missing files, skipped: {count:,} (first: {first}); see {out / SKIPPED_FILE}")
    return failures


def _opened(out: Path, failures: Sequence[str]) -> Store:
    if failures and processes.is_first():
        for line in failures[:_FAILURES_SHOWN]:
            note(f"rgl: {line}")
        raise SkippedFilesError(
            f"files left out of the store: {len(failures):,}; "
            f"see {out / SKIPPED_FILE}, fix them and run the same command again"
        )
    return Store(out)
