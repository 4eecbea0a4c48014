"""A captioner's stage as a task of the loop: its batches, its log, its validation and its checkpoints."""

import signal
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from rgl.core import processes
from rgl.core.devices import autocast
from rgl.core.loop import Progress, Task, fit
from rgl.core.progress import note
from rgl.data.batch.loader import Share, load_steps
from rgl.data.batch.schedule import MixedBatcher, Step
from rgl.data.mixture import Mixture
from rgl.evaluation.evaluator import describe_split
from rgl.evaluation.predictions import BoxesWanted
from rgl.inference.captioner import Captioner
from rgl.training.captioner.checkpoint import RunProgress, load_checkpoint, save_checkpoint
from rgl.training.captioner.config import Config, Stage
from rgl.training.captioner.consensus import sentence_chances
from rgl.training.captioner.logs import Log
from rgl.training.captioner.losses import Loss
from rgl.training.captioner.objectives import BatchPiece, Likelihood, SelfCritical, make_optimizer
from rgl.training.captioner.stages import stage_sources

_LOGGED = ("BLEU-4", "CIDEr")
# On a handful of validation videos, the best CIDEr is luck, and may fall on an epoch that has learnt nothing new.
# So a later epoch is kept there unless it is worse by this share.
_FEWEST_TO_CHOOSE_BY, _FEW_VIDEOS_SLACK = 30, 0.1


class CaptionerTask(Task):
    """Trains a captioner in a run folder, from its checkpoint if it has one. Only the first process writes."""

    def __init__(
        self,
        stage: Stage,
        config: Config,
        captioner: Captioner,
        data: Mixture,
        folder: Path,
        device: torch.device,
        losses: Mapping[str, Loss],
    ) -> None:
        super().__init__()
        self._config, self._captioner, self._store, self._folder = config, captioner, data.main, folder
        self._device, self._precision = device, config.train.precision_on(device)
        self._lr, self._schedule = config.lr(stage), config.schedule(stage)
        train, model, fine_tuning = config.train, captioner.model, stage == "fine-tuning"
        sources = stage_sources(stage, config, data)
        self.objective = (SelfCritical if stage == "self-critical" else Likelihood)(captioner, config, sources, losses)
        self.to(device)
        if train.compile and model.region_encoder is not None:
            model.region_encoder.compile(dynamic=True)
        self._optimizer = make_optimizer(model, train, self._lr, transferred=bool(data.main.class_transfer()))
        self.progress = load_checkpoint(folder, model, self._optimizer)

        batch_size = config.fine_tuning.batch_size if fine_tuning else train.batch_size
        chances = partial(sentence_chances, power=train.consensus) if train.consensus else None
        self._order = MixedBatcher(sources, batch_size, train.seed, train.sentences, chances, config.model.text_first)
        self._val = data.main.videos("val") if "val" in data.main.splits else ()
        self._slack = _FEW_VIDEOS_SLACK if fine_tuning and len(self._val) < _FEWEST_TO_CHOOSE_BY else 0.0
        self._keeps_last = train.keep_last and not fine_tuning
        self._log: Log | None = None
        self._unlogged: list[dict[str, float]] = []
        self._signals: list[int] = []
        self._saved = time.monotonic()

    def run(self) -> RunProgress:
        """Train to the last epoch. Ctrl-C and SIGTERM save the state at the end of the step, and then stop."""
        train, progress = self._config.train, self.progress
        if processes.is_first():
            self._log = Log(self._folder, progress.step, progress.epoch, train.tensorboard)
        options: dict[str, Any] = {"seed": train.seed, "clip": train.clip, "precision": self._precision}
        try:
            with _deferring_signals(self._signals):
                fit(self, self._optimizer, self._schedule, progress=progress, shared=True, **options)
        finally:
            if self._log is not None:
                self._log.close()
        return progress

    def batches(self, epoch: int) -> list[Step]:
        """The same whole batches on every process."""
        return self._order.epoch(epoch)

    def load(self, batches: Sequence[Step]) -> Generator[list[BatchPiece], None, None]:
        """This process's pieces of each batch."""
        train = self._config.train
        share = Share(processes.process_index(), processes.process_count(), train.accumulate)
        steps = load_steps(batches, self._captioner.collator, self.objective.max_words, share, train.workers)
        with closing(steps):
            yield from map(BatchPiece.of, steps)

    def forward(self, piece: BatchPiece) -> dict[str, Tensor]:
        """A piece's part in each loss's mean over its batch."""
        return self.objective.means(piece)

    def advice(self, batch: Step) -> str:
        """Names the batch's videos."""
        ids = ", ".join(batch.source.video(place).id for place in batch.places)
        return f"check the features of {ids}, or lower train.lr"

    def after_step(self, progress: Progress, losses: dict[str, float], epoch: float, rate: float) -> None:
        """Log now and then, and save when it is time or when any process has been told to stop."""
        train = self._config.train
        self._unlogged.append(losses)
        if progress.step % train.log_every == 0 or epoch == progress.epoch + 1:
            names = dict.fromkeys(name for step in self._unlogged for name in step)
            means = {name: fmean(step[name] for step in self._unlogged if name in step) for name in names}
            self._unlogged.clear()
            if self._log is not None:
                self._log.add("train", progress.step, epoch, {**means, "lr": self._lr * rate})
        signals = [number for caught in processes.gather(list(self._signals)) for number in caught]
        if signals or time.monotonic() - self._saved >= 60 * train.save_minutes:
            self._save()
        if signals:
            note(f"{self._folder}: saved at step {progress.step}; add --resume to the same command to continue")
            raise SystemExit(128 + signals[0])

    def after_epoch(self, progress: Progress) -> None:
        """Validate, keep the weights if they are the best so far, and save."""
        scores = self._validate()
        if self._log is None:
            return
        # With no scores, the last epoch is kept too.
        cider = scores.get("CIDEr", 0)
        self.progress.highest = max(self.progress.highest, self.progress.best.get("CIDEr", 0), cider)
        if self._keeps_last or cider >= (1 - self._slack) * self.progress.highest:
            self.progress.best, self.progress.best_epoch = scores, progress.epoch
            self._captioner.save_weights(self._folder)
        if scores:
            self._log.add("val", progress.step, progress.epoch, scores)
        self._save()
        self._log.plot()
        shown = ", ".join(f"{name} {value:.1f}" for name, value in scores.items() if name != "oracle")
        label = "val, from the references' graphs" if scores.get("oracle") else "val"
        outcome = f"{label}: {shown}" if scores else "no val sentences"
        note(f"Epoch {progress.epoch} of {self._schedule.epochs}: {outcome}")

    def _validate(self) -> dict[str, float]:
        """Scores of greedy sentences on val; none if there is nothing to score against."""
        sentences = [sentence for video in self._val for segment in video.segments for sentence in segment.sentences]
        if not sentences:
            return {}
        greedy = self._config.search.model_copy(update={"beam": 1})
        boxed = any(mention.boxes for sentence in sentences for mention in sentence.mentions)
        grounding: BoxesWanted = "references" if boxed else "none"
        with autocast(self._device, self._precision):
            results = describe_split(self._captioner, self._store, "val", greedy, grounding=grounding)
        if not processes.is_first():
            return {}
        scores: dict[str, float] = {"oracle": True} if results.oracle else {}
        scores |= {name: value for name, value in results.text_scores(None).items() if name in _LOGGED}
        if results.has_boxes:
            scores |= {name: results.localization(name)["accuracy"] for name in ("Attn", "Grd")}
        return scores

    def _save(self) -> None:
        if processes.is_first():
            save_checkpoint(self._folder, self._captioner.model, self._optimizer, self.progress)
        self._saved = time.monotonic()


@contextmanager
def _deferring_signals(caught: list[int]) -> Iterator[None]:
    """Collect Ctrl-C and SIGTERM in place of acting on them. A second Ctrl-C acts at once."""

    def catch(number: int, _: Any) -> None:
        if number == signal.SIGINT and number in caught:
            raise KeyboardInterrupt
        caught.append(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, catch) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
