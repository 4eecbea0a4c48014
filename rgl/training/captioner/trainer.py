"""`train`: one stage, from its inputs to a finished run folder."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import get_args

from graph_builders.checksums import fingerprint, folder_fingerprint
from graph_builders.devices import choose_device
from rgl.core import processes
from rgl.core.config import build, flatten, load_config, with_overrides
from rgl.core.devices import seeded
from rgl.core.errors import InputError
from rgl.core.outputs import check_apart
from rgl.core.progress import note
from rgl.core.recipe import copy_recipe
from rgl.core.runs import (
    CHECKPOINT,
    CONFIG,
    WEIGHTS,
    RunManifest,
    StoreRecord,
    open_run,
    read_manifest,
    write_config,
    write_manifest,
    writing_run,
)
from rgl.data.mixture import Data, Mixture
from rgl.data.store.manifest import TEXT_SPLIT
from rgl.data.store.reader import Store
from rgl.inference.captioner import Captioner
from rgl.training.captioner.checkpoint import read_checkpoint
from rgl.training.captioner.config import STAGE_SECTIONS, Config, Stage, epochs_key
from rgl.training.captioner.logs import check_tensorboard
from rgl.training.captioner.losses import Loss, loss_table
from rgl.training.captioner.stages import start
from rgl.training.captioner.task import CaptionerTask

_FEW_SENTENCES = 2000
_FREE_ON_RESUME = {
    f"train.{name}" for name in ("accumulate", "compile", "workers", "save_minutes", "log_every", "tensorboard")
}


def train(
    stage: Stage,
    config: str | Path | None,
    data: Data,
    out: str | Path,
    *,
    init: str | Path | None = None,
    epochs: int | None = None,
    overrides: Sequence[str] = (),
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    losses: Mapping[str, Loss] | None = None,
) -> dict[str, float]:
    """Train one stage of a captioning model, and write it to a run folder.

    By default the run keeps the epoch with the best validation CIDEr. The call leaves the process's random state
    as it was.

    Args:
        stage: `language` (stage 1), `visual-mapping` (stage 2), `captioning`, `self-critical` or `fine-tuning`.
        config: A preset's name or a YAML file; None for the config of `init`.
        data: A store's folder, a list of several, or `{folder: weight}`. An epoch passes over each store `weight`
            times. The first store with pixels is the one whose validation split chooses the epoch.
        out: The run's folder.
        init: The run to start from.
        epochs: The number of epochs, in place of the config's.
        overrides: Settings as `dotted.key=value`.
        resume: Continue the run in `out` from its checkpoint, if there is one.
        overwrite: Replace the run in `out`.
        device: Such as `cpu` or `cuda:1`; by default the machine's accelerator, or the CPU.
        losses: Losses of your own to add, by the names that they get in the log. The run records their λ in
            `loss.custom`. It needs them again to resume, but not to describe, be evaluated, or serve as `init`.

    Returns:
        The validation scores of the weights kept, ×100. They are empty if there is no validation sentence, and on every
        process of a launcher but the first.

    Raises:
        InputError: An argument, a setting or a file is wrong.
        TrainingError: A loss or a gradient is not finite.

    Example:
        >>> from rgl.data import prepare
        >>> from rgl.training import train
        >>> _ = prepare("toy", out="store", limit=2)
        >>> scores = train("language", "rgl-toy", "store", "run", epochs=1, overrides=["train.lr=0.01"])
        >>> sorted(scores)
        ['Attn', 'BLEU-4', 'CIDEr', 'Grd', 'oracle']
    """
    if stage not in get_args(Stage):
        raise InputError(f"no stage is called {stage!r}; choose from {', '.join(get_args(Stage))}")
    if config is None and init is None:
        raise InputError("no config is given; name a preset or a YAML file, such as --config rgl-small")
    overrides = [*overrides, *([] if epochs is None else [f"{epochs_key(stage)}={epochs}"])]
    settings = load_config(Config, open_run(init) / CONFIG if config is None else config)
    settings = with_overrides(_with_losses(settings, losses or {}, inherited=config is None), overrides)
    loss_table(settings, losses or {})
    mixture, folder = Mixture(data), Path(out)
    if init is not None and open_run(init).resolve() == folder.resolve():
        raise InputError(f"{folder}: is both --init and --out; choose another folder for the new run")
    if overwrite and isinstance(config, str | Path):
        check_apart([folder / CONFIG], [config])
    if settings.train.tensorboard:
        check_tensorboard()

    chosen = choose_device(processes.launched_device(device))
    precision = settings.train.precision_on(chosen)

    with seeded(settings.train.seed, chosen), ExitStack() as stack:
        captioner = start(stage, settings, mixture, init)
        manifest = _manifest(stage, mixture, None if init is None else open_run(init))
        if processes.is_first():
            if before := stack.enter_context(writing_run(folder, resume=resume, overwrite=overwrite)):
                _check_resume(folder, before, manifest, settings, stage)
            _lay_out(folder, manifest, settings, captioner, mixture.main)
            weights = sum(weight.numel() for weight in captioner.model.parameters() if weight.requires_grad)
            where = f"{processes.process_count()} × {chosen.type}"
            note(f"Training {weights / 1e6:.1f}M weights on {where}, in {precision}")
            _advise_on_little_text(stage, mixture)
            names = [store.path.resolve().name for store, _ in mixture.stores]
            for style in settings.model.styles if stage == "language" else ():
                if not any(name.startswith(style) for name in names):
                    note(f"model.styles has {style!r}, and no store's folder has a name that starts so")
        processes.wait_for_all()
        progress = CaptionerTask(stage, settings, captioner, mixture, folder, chosen, losses or {}).run()
        if processes.is_first():
            outcome = {"finished": True, "scores": progress.best, "epoch": progress.best_epoch}
            write_manifest(folder, manifest.model_copy(update=outcome))
        processes.wait_for_all()
        return progress.best if processes.is_first() else {}


def _advise_on_little_text(stage: Stage, data: Mixture) -> None:
    if stage not in ("language", "captioning") or data.main.dataset == "toy":
        return
    sentences = chain.from_iterable(source.sentences() for source in data.sources)
    if (count := sum(1 for _ in islice(sentences, _FEW_SENTENCES))) < _FEW_SENTENCES:
        note(
            f"{count:,} sentences are too few to learn English from. Fine-tune a trained run instead: prepare with "
            "--like bundled-video --add-classes, then rgl train --stage fine-tuning --init bundled-video"
        )


def _with_losses(settings: Config, losses: Mapping[str, Loss], *, inherited: bool) -> Config:
    """The settings with the λ of each added loss. A config `inherited` from a run drops those not given."""
    values = settings.model_dump()
    weights = values["loss"]["custom"]
    for name in [name for name in weights if inherited and name not in losses]:
        if weights.pop(name):
            note(f"The run that this one starts from was also trained with the custom loss {name}, which is left out")
    values["loss"]["custom"] = {name: loss.weight for name, loss in losses.items()} | weights
    return build(Config, values, "losses")


def _manifest(stage: Stage, data: Mixture, init: Path | None) -> RunManifest:
    stores = tuple(
        StoreRecord(
            dataset=store.dataset,
            fingerprint=store.fingerprint_of(*(name for name in ("train", "val", TEXT_SPLIT) if name in store.splits)),
            videos=len(store.videos("train")),
            weight=weight,
            box_labeller=store.box_labels.labeller if store.box_labels else None,
        )
        for store, weight in data.stores
    )
    # One store of weight 1 is named as in format 1, so that a run begun then still resumes.
    parts = (store.fingerprint if store.weight == 1 else [store.fingerprint, store.weight] for store in stores)
    videos = (video for store, _ in data.stores for video in store.videos("train"))
    paragraphs = (sum(bool(segment.sentences) for segment in video.segments) > 1 for video in videos)
    # A context LSTM that only stage 1 trained no longer matches the decoder after stage 2.
    inherited = init is not None and read_manifest(init).learnt_context and read_manifest(init).stage != "language"
    return RunManifest(
        stage=stage,
        data=fingerprint(*parts, init and folder_fingerprint(init, WEIGHTS)),
        stores=stores,
        learnt_context=inherited or any(paragraphs),
    )


def _check_resume(folder: Path, before: RunManifest, now: RunManifest, settings: Config, stage: Stage) -> None:
    fix = "repeat the command that began it, or start again in another folder or with --overwrite"
    if before.stage != now.stage:
        raise InputError(f"{folder}: is a run of the {before.stage} stage; {fix}")
    if before.data != now.data:
        raise InputError(f"{folder}: was begun on other data or weights, or from another --init; {fix}")
    if before.finished and not (folder / CHECKPOINT).is_file():
        raise InputError(f"{folder}: is finished and has no {CHECKPOINT}; give it as --init to a new run")
    if (folder / CONFIG).is_file():
        earlier = load_config(Config, folder / CONFIG)
        old, new = flatten(earlier.model_dump()), flatten(settings.model_dump())
        if before.finished and settings.epochs(stage) < earlier.epochs(stage):
            raise InputError(f"{folder}: has trained for {earlier.epochs(stage)} epochs already; {fix}")
        sections = tuple(f"{section}." for other, section in STAGE_SECTIONS.items() if other != stage)
        unused = {key for key in new if key.startswith(sections)}
        for key in sorted((old.keys() | new.keys()) - _FREE_ON_RESUME - unused - {epochs_key(stage)}):
            if (was := old.get(key, 0)) != (wanted := new.get(key, 0)):  # Only a custom loss can be absent.
                raise InputError(f"{folder}: was begun with {key}={was}, not {wanted}; {fix}")
    if (folder / CHECKPOINT).is_file():
        read_checkpoint(folder)  # Damage is found before the run is marked as unfinished.


def _lay_out(folder: Path, manifest: RunManifest, settings: Config, captioner: Captioner, store: Store) -> None:
    write_manifest(folder, manifest)
    write_config(folder, settings)
    captioner.save_vocabularies(folder)
    copy_recipe(store.path, folder, captioner.recipe)
