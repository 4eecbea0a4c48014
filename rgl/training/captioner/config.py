"""The settings of training, and the whole config that a preset or a run holds."""

import os
from typing import Literal

import torch
from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from graph_builders.devices import choose_dtype
from rgl.core.config import Settings
from rgl.core.errors import InputError
from rgl.core.schedule import Schedule
from rgl.inference.captioner import CaptionerConfig
from rgl.models.captioner.config import LossConfig

Stage = Literal["language", "visual-mapping", "captioning", "self-critical", "fine-tuning"]
STAGE_SECTIONS = {"self-critical": "self_critical", "fine-tuning": "fine_tuning"}
"""The stages that start from a finished captioner, and the section of the config that only each of them reads."""


class TrainConfig(Settings):
    """The optimiser (Adam) and the loop."""

    epochs: PositiveInt = 40
    pretrain_epochs: PositiveInt | None = Field(default=None, description="For stage 1, where it differs from `epochs`")
    batch_size: PositiveInt = Field(default=64, description="Sentences a step, over all processes")
    sentences: PositiveInt | None = Field(
        default=None, description="The most of a segment's sentences that an epoch reads; they take turns"
    )
    text: NonNegativeFloat = Field(
        default=0.0, description="With model.text_first, the share of each text source that a later stage's epoch reads"
    )
    consensus: float = Field(
        default=0.0, ge=0, le=10, description="Above 0, they are drawn by their CIDEr against the others ** this"
    )
    lr: PositiveFloat = 1.25e-4
    transferred_lr: NonNegativeFloat = Field(default=0.1, description="The share of `lr` for weights from the detector")
    context_lr: PositiveFloat = Field(
        default=1.0, description="The share of `lr` for the context LSTM, which saturates fast"
    )
    schedule: Literal["step", "cosine"] = "step"
    decay: PositiveFloat = Field(
        default=1.0, description="The step schedule's factor, applied every `decay_every` epochs"
    )
    decay_every: PositiveInt = 3
    warmup: NonNegativeFloat = Field(default=0.0, description="Epochs over which the rate rises from zero")
    weight_decay: NonNegativeFloat = Field(default=0.0, description="Decoupled, on matrices that are not transferred")
    clip: PositiveFloat = Field(default=5.0, description="The largest norm of the gradient")
    seed: int = Field(default=0, ge=0, lt=2**63)
    precision: Literal["fp32", "bf16", "fp16"] | None = Field(
        default=None, description="By default the launcher's, or fp32"
    )
    half_products: bool = Field(
        default=False, description="Train in bf16 on a CPU that has instructions for it, and nowhere else"
    )
    accumulate: PositiveInt = Field(default=1, description="Passes that a process's share of a batch is split into")
    compile: bool = Field(default=False, description="Run the region encoder through torch.compile")
    workers: NonNegativeInt = Field(default=0, description="Processes that read batches")
    keep_last: bool = Field(default=False, description="Keep the last epoch, not the best on val; not in fine-tuning")
    save_minutes: NonNegativeFloat = Field(default=5.0, description="The longest time between checkpoints")
    log_every: PositiveInt = Field(default=50, description="Steps to a line of the log")
    tensorboard: bool = False

    def precision_on(self, device: torch.device) -> str:
        """The precision of the matrix products on a device."""
        precision = self.precision or os.environ.get("ACCELERATE_MIXED_PRECISION")
        if precision == "fp16" and device.type == "cpu":
            raise InputError("train.precision is fp16, which needs a GPU; set it to bf16 or fp32")
        if precision in ("bf16", "fp16"):
            return precision
        halved = self.half_products and device.type == "cpu" and choose_dtype(None, device) == torch.bfloat16
        return "bf16" if halved else "fp32"


class SelfCriticalConfig(Settings):
    """Fine-tuning on CIDEr."""

    epochs: PositiveInt = 10
    lr: PositiveFloat = 5e-5
    samples: int = Field(
        default=5, ge=2, description="Sentences drawn for a segment; each one's baseline is the others' mean"
    )
    temperature: PositiveFloat = Field(
        default=1.0, description="Of the samples. After label smoothing take about 0.7, or they hold stray words"
    )
    sentence: NonNegativeFloat = Field(default=0.0, description="The λ of the references' cross-entropy")


class FineTuningConfig(Settings):
    """Training a finished captioner further on other data."""

    epochs: PositiveInt = 5
    lr: PositiveFloat = 5e-4
    batch_size: PositiveInt = Field(default=16, description="In place of `train.batch_size`")
    min_count: PositiveInt = Field(default=1, description="In place of `text.min_count`")
    frozen: list[str] = Field(default=[], description="The parts of the model that are not trained")


class Config(CaptionerConfig):
    """A preset. The defaults are the RGL paper's."""

    model_config = ConfigDict(extra="forbid")

    loss: LossConfig = LossConfig()
    train: TrainConfig = TrainConfig()
    self_critical: SelfCriticalConfig = SelfCriticalConfig()
    fine_tuning: FineTuningConfig = FineTuningConfig()

    def epochs(self, stage: Stage) -> int:
        """How long a stage trains."""
        if stage == "self-critical":
            return self.self_critical.epochs
        if stage == "fine-tuning":
            return self.fine_tuning.epochs
        return (self.train.pretrain_epochs if stage == "language" else None) or self.train.epochs

    def schedule(self, stage: Stage) -> Schedule:
        """How a stage's learning rate rises and falls."""
        train = self.train
        return Schedule(self.epochs(stage), train.schedule, train.warmup, train.decay, train.decay_every)

    def lr(self, stage: Stage) -> float:
        """A stage's peak learning rate."""
        return {"self-critical": self.self_critical.lr, "fine-tuning": self.fine_tuning.lr}.get(stage, self.train.lr)


def epochs_key(stage: Stage) -> str:
    """The setting that `--epochs` stands for in a stage."""
    if stage in STAGE_SECTIONS:
        return f"{STAGE_SECTIONS[stage]}.epochs"
    return "train.pretrain_epochs" if stage == "language" else "train.epochs"
