"""The training loop."""

import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from graph_builders.devices import choose_dtype
from rgl.core.batch import Batch
from rgl.core.devices import seed_device
from rgl.core.errors import TrainingError
from rgl.core.progress import note, track
from rgl.data.batch.loader import Share, load_steps
from rgl.data.batch.schedule import MixedSchedule, Step
from rgl.data.mixture import Mixture
from rgl.evaluation.evaluator import describe_split
from rgl.evaluation.predictions import Grounding
from rgl.inference.captioner import Captioner
from rgl.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from rgl.training.config import Config, Stage
from rgl.training.consensus import sentence_chances
from rgl.training.logs import Log
from rgl.training.losses import Loss
from rgl.training.objectives import Likelihood, SelfCritical
from rgl.training.optimizer import Updater, make_optimizer
from rgl.training.speedups.switch import HALF_PRODUCTS, SPEEDUPS

_LOGGED = ("BLEU-4", "CIDEr")
# On a handful of validation videos, the best CIDEr is luck, and may fall on an epoch that has learnt nothing new.
_FEWEST_TO_CHOOSE_BY = 30


class Loop:
    """Trains a captioner in a run folder, from its checkpoint if it has one. Only the first process writes."""

    def __init__(
        self,
        stage: Stage,
        config: Config,
        captioner: Captioner,
        data: Mixture,
        folder: Path,
        accelerator: Accelerator,
        losses: Mapping[str, Loss],
    ) -> None:
        self._config, self._captioner, self._store = config, captioner, data.main
        self._folder, self._accelerator, self._epochs = folder, accelerator, config.epochs(stage)
        train, model = config.train, captioner.model.to(accelerator.device)
        sources, fine_tuning = data.sources if stage == "language" else data.with_pixels, stage == "fine-tuning"
        self._objective = (SelfCritical if stage == "self-critical" else Likelihood)(captioner, config, sources, losses)
        self._lr = config.lr(stage)
        self._optimizer = make_optimizer(model, train, self._lr, transferred=bool(data.main.class_transfer()))
        val = data.main.videos("val") if "val" in data.main.splits else ()
        self._keeps_last = config.train.keep_last or (fine_tuning and len(val) < _FEWEST_TO_CHOOSE_BY)
        self.progress = load_checkpoint(folder, model, self._optimizer)
        if accelerator.scaler is not None and self.progress.scaler:
            accelerator.scaler.load_state_dict(self.progress.scaler)
        if train.compile and model.region_encoder is not None:
            model.region_encoder.compile(dynamic=True)
        halved = train.half_products and accelerator.mixed_precision == "no"
        halved = halved and choose_dtype(None, accelerator.device) == torch.bfloat16
        speedups = (*SPEEDUPS, HALF_PRODUCTS) if halved else SPEEDUPS
        self._updater = Updater(accelerator, self._objective, self._optimizer, train.clip, speedups)
        batch_size = config.fine_tuning.batch_size if fine_tuning else train.batch_size
        chances = partial(sentence_chances, power=train.consensus) if train.consensus else None
        self._schedule = MixedSchedule(sources, batch_size, train.seed, train.sentences, chances)
        self._log = None
        if accelerator.is_main_process:
            self._log = Log(folder, self.progress.step, self.progress.epoch, train.tensorboard)
        self._saved = time.monotonic()

    def run(self) -> Progress:
        """Train to the last epoch. Ctrl-C and SIGTERM save the state at the end of the step, and then stop."""
        with _deferring_signals() as signals, closing(self._log) if self._log else nullcontext():
            while self.progress.epoch < self._epochs:
                self._train_epoch(signals)
                self._end_epoch(self._validate())
        return self.progress

    def _train_epoch(self, signals: Sequence[int]) -> None:
        train, progress, accelerator = self._config.train, self.progress, self._accelerator
        batches = self._schedule.epoch(progress.epoch)
        share = Share(accelerator.process_index, accelerator.num_processes, train.accumulate)
        left = batches[progress.batch :]
        steps = load_steps(left, self._captioner.collator, self._objective.max_words, share, train.workers)
        with closing(steps):
            title = f"Epoch {progress.epoch + 1} of {self._epochs}"
            self._take(track(steps, title, len(left)) if accelerator.is_main_process else steps, batches, signals)

    def _take(self, steps: Iterator[list[Batch]], batches: Sequence[Step], signals: Sequence[int]) -> None:
        train, progress = self._config.train, self.progress
        recent: list[dict[str, float]] = []
        for pieces in steps:
            seeds = np.random.SeedSequence([train.seed, progress.step, self._accelerator.process_index])
            seed_device(int(seeds.generate_state(1)[0]), self._accelerator.device)
            rate = train.rate(progress.epoch + (progress.batch + 0.5) / len(batches), self._epochs)
            try:
                recent.append(self._updater.step(pieces, rate))
            except TrainingError as error:
                raise self._failure(error, batches[progress.batch]) from error
            progress.batch, progress.step = progress.batch + 1, progress.step + 1
            if progress.step % train.log_every == 0 or progress.batch == len(batches):
                self._log_losses(recent, progress.epoch + progress.batch / len(batches), rate)
                recent = []
            (stopping,) = self._updater.total([float(bool(signals))])
            if stopping or time.monotonic() - self._saved >= 60 * train.save_minutes:
                self._save()
            if stopping:
                note(f"{self._folder}: saved at step {progress.step}; add --resume to the same command to continue")
                raise SystemExit(128 + (signals[0] if signals else signal.SIGTERM))

    def _failure(self, error: TrainingError, step: Step) -> TrainingError:
        videos, progress = step.source.store.videos(step.source.split), self.progress
        return TrainingError(
            f"{self._folder}: stopped at epoch {progress.epoch + 1}, batch {progress.batch + 1} ({error}), which holds "
            f"{', '.join(videos[place].id for place in step.places)}; check their features, or lower train.lr"
        )

    def _log_losses(self, recent: Sequence[dict[str, float]], epoch: float, rate: float) -> None:
        if self._log is not None:
            means: Counter[str] = Counter()
            for losses in recent:
                means.update({name: value / len(recent) for name, value in losses.items()})
            self._log.add("train", self.progress.step, epoch, {**means, "lr": self._lr * rate})

    def _validate(self) -> dict[str, float]:
        """Scores of greedy sentences on val; none if there is nothing to score against."""
        store = self._store
        if "val" not in store.splits:
            return {}
        greedy = self._config.search.model_copy(update={"beam": 1})
        sentences = [own for video in store.videos("val") for segment in video.segments for own in segment.sentences]
        if not sentences:
            return {}
        grounding: Grounding = "references" if any(m.boxes for own in sentences for m in own.mentions) else "none"
        results = describe_split(self._captioner, store, "val", self._accelerator, greedy, grounding=grounding)
        if not self._accelerator.is_main_process:
            return {}
        scores: dict[str, float] = {"oracle": True} if results.oracle else {}
        scores |= {name: value for name, value in results.text_scores(None).items() if name in _LOGGED}
        if results.has_boxes:
            scores |= {name: results.localization(name)["accuracy"] for name in ("Attn", "Grd")}
        return scores

    def _end_epoch(self, scores: dict[str, float]) -> None:
        progress = self.progress
        progress.epoch, progress.batch = progress.epoch + 1, 0
        if self._log is None:
            return
        # With no scores, the last epoch is kept too.
        if self._keeps_last or scores.get("CIDEr", 0) >= progress.best.get("CIDEr", 0):
            progress.best, progress.best_epoch = scores, progress.epoch
            self._captioner.save_weights(self._folder)
        if scores:
            self._log.add("val", progress.step, progress.epoch, scores)
        self._save()
        self._log.plot()
        shown = ", ".join(f"{name} {value:.1f}" for name, value in scores.items() if name != "oracle")
        label = "val, from the references' graphs" if scores.get("oracle") else "val"
        note(f"Epoch {progress.epoch} of {self._epochs}: " + (f"{label}: {shown}" if scores else "no val sentences"))

    def _save(self) -> None:
        if self._accelerator.is_main_process:
            if self._accelerator.scaler is not None:
                self.progress.scaler = self._accelerator.scaler.state_dict()
            save_checkpoint(self._folder, self._captioner.model, self._optimizer, self.progress)
        self._saved = time.monotonic()


@contextmanager
def _deferring_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in place of acting on them. A second Ctrl-C acts at once."""
    caught: list[int] = []

    def catch(number: int, _: Any) -> None:
        if number == signal.SIGINT and number in caught:
            raise KeyboardInterrupt
        caught.append(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, catch) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
