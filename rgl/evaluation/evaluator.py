"""`evaluate`: a run on a split of a store."""

from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate import Accelerator

from rgl.core.devices import start_accelerator
from rgl.core.errors import InputError
from rgl.core.files import read_json, write_json
from rgl.core.progress import note
from rgl.core.recipe import check_fit
from rgl.core.runs import open_run
from rgl.data.store.reader import Store
from rgl.evaluation.predictions import predict
from rgl.evaluation.results import SCORES, Protocol, Results, check_free
from rgl.inference.captioner import Captioner
from rgl.models.config import SearchConfig


def evaluate(
    run: str | Path | None,
    data: str | Path,
    split: str,
    *,
    protocol: Protocol | None = None,
    references: Sequence[str | Path] = (),
    overrides: Sequence[str] = (),
    oracle: bool = False,
    coco: bool = False,
    out: str | Path | None = None,
) -> dict[str, float] | None:
    """Describe a split and score the result, ×100. Under `torchrun`, every process but the first gets None.

    Args:
        run: A run's folder; None for the bundled model.
        data: A store's folder.
        protocol: By default `dense` for videos, and else `captions`.
        references: Reference files for that protocol, in place of the store's sentences.
        overrides: Search settings, such as `search.beam=3`.
        oracle: Allow a model that reads the references' graphs. Its scores then hold `oracle`.
        coco: Add METEOR and SPICE, which need the `coco` extra and Java.
        out: A folder for the predictions, the submission files and the scores.
    """
    accelerator, store, files = start_accelerator(), Store(data), [Path(file) for file in references]
    for file in files:
        read_json(file)  # A wrong path or a broken file should not wait for the whole split.
    if out is not None and accelerator.is_main_process:
        check_free(Path(out))
    if protocol == "dense" and store.recipe.kind != "videos":
        raise InputError(f"{store.path}: holds {store.recipe.kind}, which have no times; choose --protocol captions")
    captioner = load_for(run, store, accelerator.device, oracle=oracle)
    results = describe_split(captioner, store, split, accelerator, captioner.search_with(overrides))
    if not accelerator.is_main_process:
        return None
    if out is not None:
        results.save(Path(out))
    scores: dict[str, float] = {"oracle": True} if results.oracle else {}
    if results.has_sentences or files:
        scores |= results.text_scores(protocol, files, coco=coco)
    else:
        note(f"{split} has no sentences to score against" + ("" if out else "; --out keeps the predictions"))
    if results.has_boxes:
        scores |= results.grounding_scores()
    if results.has_sentences and (store.synonyms or store.recipe.classes):
        try:
            scores |= results.hallucination_scores()
        except InputError as error:
            note(f"CHAIR is left out: {error}")
    if out is not None:
        write_json(Path(out) / SCORES, scores)
    return scores


def load_for(run: str | Path | None, store: Store, device: torch.device, *, oracle: bool) -> Captioner:
    """A run's captioner, if it can be used on this store, and reads the answer only where that is asked for."""
    folder = open_run(run)
    captioner = Captioner.load(folder, device)
    model = captioner.model
    check_fit(folder, store.path, graphs=model.frame_encoder is not None)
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
    accelerator: Accelerator,
    search: SearchConfig,
    *,
    grounding: bool = True,
) -> Results:
    """A captioner's predictions for a split."""
    if not (videos := list(store.videos(split))):
        raise InputError(f"{store.path}: has no video in {split}; choose another split")
    predictions = predict(captioner, store, split, accelerator, search, grounding=grounding)
    return Results(store, videos, predictions, captioner.model.reads_language)
