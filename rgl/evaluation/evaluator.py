"""`evaluate`: a run on a split of a store."""

from collections.abc import Sequence
from pathlib import Path

import torch

from graph_builders.devices import choose_device
from rgl.captions import read_caption_records
from rgl.core import processes
from rgl.core.devices import seeded
from rgl.core.errors import InputError
from rgl.core.outputs import check_outputs, write_output_json
from rgl.core.progress import note
from rgl.core.recipe import check_fit
from rgl.core.runs import open_run
from rgl.data.store.reader import Store
from rgl.evaluation.predictions import BoxesWanted, predict
from rgl.evaluation.results import SCORES, Results, SentenceProtocol, files_of_evaluation
from rgl.inference.captioner import Captioner
from rgl.models.captioner.config import SearchConfig


class OutputError(OSError):
    """An evaluation was finished, but its files could not be written. Its `scores` are kept here."""

    def __init__(self, cause: OSError, scores: dict[str, float]) -> None:
        super().__init__(cause.errno, cause.strerror, cause.filename)
        self.scores = scores


def evaluate(
    run: str | Path | None,
    data: str | Path,
    split: str,
    *,
    protocol: SentenceProtocol | None = None,
    references: Sequence[str | Path] = (),
    overrides: Sequence[str] = (),
    oracle: bool = False,
    coco: bool = False,
    out: str | Path | None = None,
    device: str | None = None,
    overwrite: bool = False,
) -> dict[str, float] | None:
    """Describe a split of a store with a trained model, and score the sentences and their boxes.

    The call leaves the process's random state as it was.

    Args:
        run: A run's folder; None for `bundled`.
        data: A store's folder.
        split: `train`, `val`, `test` or `hidden_test`.
        protocol: `captions`, `dense` or `paragraphs`; by default `dense` for videos of several segments, and
            otherwise `captions`.
        references: Reference files for that protocol, in place of the store's sentences.
        overrides: Search settings, such as `search.beam=3`.
        oracle: Allow a model that reads the references' graphs. Its scores then hold `oracle`.
        coco: Add METEOR and SPICE, which need the `coco` extra.
        out: A folder for the predictions, the submission files and the scores.
        device: Such as `cpu` or `cuda:1`; by default the machine's accelerator, or the CPU.
        overwrite: Whether to replace files in `out` that RGL did not write, or that have been edited since.

    Returns:
        Every score that the split has the annotation for, ×100. A launcher's processes but the first get None.

    Raises:
        InputError: An argument or a file is wrong, or `out` cannot be written. That is checked before the work.
        OSError: Writing to `out` failed after the work. The error's `scores` attribute holds the result.

    Example:
        >>> from rgl.data import prepare
        >>> from rgl.evaluation import evaluate
        >>> from rgl.training import train
        >>> _ = prepare("toy", out="store", limit=2)
        >>> _ = train("captioning", "rgl-toy", "store", "run", epochs=1, overrides=["model.graph.kind=none"])
        >>> scores = evaluate("run", "store", "val", overrides=["search.beam=3"], out="predictions")
        >>> {"BLEU-4", "CIDEr", "Attn", "Grd"} <= scores.keys()
        True
    """
    store, files, folder = Store(data), [Path(file) for file in references], None if out is None else Path(out)
    for file in files:
        read_caption_records(file)  # A wrong path or a broken file should not wait for the whole split.
    if protocol == "dense" and store.recipe.kind != "videos":
        raise InputError(f"{store.path}: holds {store.recipe.kind}, which have no times; choose --protocol captions")
    chosen = choose_device(processes.launched_device(device))
    with seeded(0):  # Making a model draws its starting weights.
        if folder is not None and processes.is_first():
            check_outputs(files_of_evaluation(folder), files, overwrite)
        captioner = load_for(run, store, chosen, oracle=oracle)
        results = describe_split(captioner, store, split, captioner.search_with(overrides))
        if not processes.is_first():
            return None
    if not (results.has_sentences or files):
        note(f"{split} has no sentences to score against" + ("" if out else "; --out keeps the predictions"))
    if folder is None:
        return _scores(results, protocol, files, coco)
    scores = None
    try:
        results.save(folder, overwrite)  # First, so that the predictions are kept if scoring fails.
        scores = _scores(results, protocol, files, coco)
        write_output_json(folder / SCORES, scores)
    except OSError as error:
        raise OutputError(error, _scores(results, protocol, files, coco) if scores is None else scores) from error
    return scores


def _scores(results: Results, protocol: SentenceProtocol | None, files: Sequence[Path], coco: bool) -> dict[str, float]:
    scores: dict[str, float] = {"oracle": True} if results.oracle else {}
    if results.has_sentences or files:
        scores |= results.text_scores(protocol, files, coco=coco)
    if results.has_boxes:
        scores |= results.grounding_scores()
    if results.has_sentences and (results.store.synonyms or results.store.recipe.classes):
        try:
            scores |= results.hallucination_scores()
        except InputError as error:
            note(f"CHAIR is left out: {error}")
    return scores


def load_for(run: str | Path | None, store: Store, device: torch.device, *, oracle: bool) -> Captioner:
    """A run's captioner, if it can be used on this store, and reads the answer only where that is asked for."""
    folder = open_run(run)
    captioner = Captioner.load(folder, device)
    model = captioner.model
    # A run that was fine-tuned, or trained on several stores, has more classes than a store that it came from.
    # A store that was made for fine-tuning it has its classes first, and then more.
    ours, theirs = captioner.recipe.classes, store.recipe.classes
    fits = set(theirs) <= set(ours) or theirs[: len(ours)] == ours
    check_fit(folder, store.path, graphs=model.frame_encoder is not None, classes=not fits)
    if model.region_encoder is not None and store.recipe.kind == "captions":
        raise InputError(f"{store.path}: holds captions alone, and {folder} needs pixels; give photos or videos")
    if model.reads_language and not oracle:
        raise InputError(
            f"{folder}: reads the graph of the reference sentence, which is the answer; "
            "pass --oracle to score it so, or give a run of the visual-mapping stage"
        )
    if oracle and not model.reads_language:
        raise InputError(f"{folder}: does not read language graphs; drop --oracle, or give a stage 1 or oracle run")
    return captioner


def describe_split(
    captioner: Captioner,
    store: Store,
    split: str,
    search: SearchConfig,
    *,
    grounding: BoxesWanted = "all",
) -> Results:
    """A captioner's predictions for a split."""
    if not (videos := list(store.videos(split))):
        raise InputError(f"{store.path}: has no video in {split}; choose another split")
    predictions = predict(captioner, store, split, search, grounding=grounding)
    return Results(store, videos, predictions, captioner.model.reads_language)
