"""The model's settings. The defaults are the RGL paper's."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from rgl.core.config import Settings


class RegionConfig(Settings):
    """The region encoder (GVD Eq. 4-5)."""

    per_frame: PositiveInt | None = Field(default=None, description="Keep only a frame's best proposals")
    grounding_aware: bool = Field(
        default=True, description="Add the class similarities and the location to each region"
    )
    location_dim: PositiveInt = 300
    layers: NonNegativeInt = Field(default=2, description="Self-attention layers; 0 turns self-attention off")
    heads: PositiveInt = 8
    feedforward: PositiveInt = 512
    dropout: float = Field(default=0.2, ge=0, lt=1, description="Inside the self-attention layers")


class TemporalConfig(Settings):
    """The Bi-GRU and the attention over frame features (GVD §4.2)."""

    enabled: bool = True
    layers: PositiveInt = 2
    scope: Literal["video", "segment"] = Field(default="video", description="What the Bi-GRU reads as one sequence")


class GraphConfig(Settings):
    """The relational graph encoder (RGL §3.2)."""

    kind: Literal["refined", "visual", "oracle", "none"] = Field(
        default="refined",
        description="What the decoder reads: the mapped frame graph, the unmapped one, the sentence's own",
    )
    dim: PositiveInt = Field(default=1000, description="Label embeddings and graph vectors")
    depth: PositiveInt = Field(default=1, description="GCN layers")
    attend: Literal["pooled", "nodes"] = Field(
        default="pooled", description="The three pooled vectors, or the nodes as well"
    )
    bag: bool = Field(default=False, description="A control: pool the graph's concepts with no structure")
    blank: bool = Field(default=False, description="A control: every graph that the decoder reads is empty")
    min_count: PositiveInt = Field(default=2, description="Rarer labels are unknown")
    dropout: float = Field(default=0.1, ge=0, lt=1, description="In the GCNs; labels are dropped at half this rate")
    hide: float = Field(default=0.3, ge=0, lt=1, description="Stage 1: the share of sentences whose graph is hidden")
    noise: NonNegativeFloat = Field(
        default=0.5, description="Stage 1: the deviation of the noise on the normalised graph"
    )

    @property
    def needs_language(self) -> bool:
        """Whether the model has a language side, and so a first stage."""
        return self.kind in ("refined", "oracle")


class ModelConfig(Settings):
    """One model, of which RGL, GVD, the baselines and the ablations are settings."""

    word_dim: PositiveInt = 512
    hidden: PositiveInt = Field(default=1024, description="The LSTMs, and the region and frame encodings")
    attention_dim: PositiveInt = 512
    dropout: float = Field(default=0.5, ge=0, lt=1, description="After embedding layers, and before the output")
    feature_noise: NonNegativeFloat = Field(
        default=0.0, description="In training, the deviation of noise on the normalised region and frame features"
    )
    context: bool = Field(default=True, description="The context LSTM (RGL Eq. 8)")
    ordered: bool = Field(default=True, description="False makes the frames a set: no Bi-GRU, and no times")
    concepts: bool = Field(default=False, description="A head that names a segment's words from its global feature")
    detector_words: bool = Field(
        default=False, description="Add the detector's score of the attended regions to each word's logit"
    )
    frame_words: bool = Field(
        default=False, description="Add SigLIP's score of the attended frames to each word's logit"
    )
    text_first: bool = Field(
        default=False,
        description="Learn to write from text alone, through graphs that other captions vote for. Words and labels "
        "share one space, nodes reach the output layer, and all that is seen starts as a correction of zero",
    )
    styles: tuple[str, ...] = Field(
        default=(),
        description="With text_first, stores whose folders' names start with one of these teach a style of their own, "
        "and not those in which photos and videos are described",
    )
    regions: RegionConfig = RegionConfig()
    temporal: TemporalConfig = TemporalConfig()
    graph: GraphConfig = GraphConfig()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.hidden % 2 or (self.regions.layers and self.hidden % self.regions.heads):
            raise ValueError(f"hidden ({self.hidden}) must be even, and a multiple of regions.heads")
        if self.frame_words and (self.detector_words or not self.temporal.enabled):
            raise ValueError("frame_words needs temporal.enabled=true and detector_words=false")
        if self.text_first and not (self.graph.kind == "refined" and self.graph.attend == "nodes"):
            raise ValueError("text_first needs graph.kind=refined and graph.attend=nodes")
        return self


class LossConfig(Settings):
    """The λ of each loss, beside the sentence's cross-entropy."""

    attention: NonNegativeFloat = Field(default=0.1, description="RGL Eq. 10")
    grounding: NonNegativeFloat = Field(default=0.1, description="RGL Eq. 12")
    classification: NonNegativeFloat = Field(default=0.1, description="GVD Eq. 7")
    mapping: NonNegativeFloat = Field(default=1.0, description="RGL Eq. 4")
    concepts: NonNegativeFloat = Field(default=1.0, description="For a model that has the concept head")
    balance: float = Field(
        default=0.0, ge=0, le=1, description="A boxed word counts as its class's frequency ** -this in Eq. 10 and 12"
    )
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    positives: Literal["each", "any"] = Field(
        default="each", description="The papers' −Σ γ log a, which asks for each matching region, or −log Σ γ a"
    )
    custom: dict[str, float] = Field(default={}, description="The λ of each loss that is passed to `train`")


class SearchConfig(Settings):
    """How sentences are written."""

    beam: PositiveInt = Field(default=1, description="1 is greedy search")
    max_words: PositiveInt = 20
    length_penalty: NonNegativeFloat = Field(
        default=0.0, description="Beams are ranked by log-probability / length ** this"
    )
    block_repeats: NonNegativeInt = Field(
        default=0, description="No run of this many words twice in a paragraph; 0 is off"
    )
    repeat_scope: Literal["paragraph", "sentence"] = Field(default="paragraph", description="Of `block_repeats`")
    support: NonNegativeFloat = Field(
        default=0.0, description="What an object word loses in log-probability where no frame graph has its object"
    )
    checked: bool = Field(
        default=False, description="In `describe` and `ground`, the graph grounder gives the boxes, and not Eq. 11"
    )
    specificity: NonNegativeFloat = Field(
        default=0.0, description="A word's logit gains this much of its rarity, so that sentences are less generic"
    )
    avoid: tuple[str, ...] = Field(default=(), description="Words that are never written")
