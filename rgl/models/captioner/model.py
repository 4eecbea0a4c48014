"""The whole model: the encoders and the decoder (RGL Figure 2)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.utils import to_dense_batch

from graph_builders.frames.regions import ClassHeadKind
from rgl.core.batch import END, PLACE_DIM, Batch, Order, Visual, to_device
from rgl.core.errors import InputError
from rgl.core.ragged import Ragged
from rgl.graphs import GraphEncoding, GraphVocabulary, SceneGraphEncoder
from rgl.models.captioner import search
from rgl.models.captioner.attention import Memory
from rgl.models.captioner.bag import BagEncoder
from rgl.models.captioner.config import ModelConfig, SearchConfig
from rgl.models.captioner.context import ContextGenerator, ContextState
from rgl.models.captioner.decoder import FRAMES, GRAPH, REGIONS, Decoder, Evidence
from rgl.models.captioner.lexical import ConceptHead
from rgl.models.captioner.regions import RegionEncoder, normalize
from rgl.models.captioner.search import Trace
from rgl.models.captioner.temporal import GlobalEncoder, TemporalEncoder

_MFB_FACTORS = 2
_WHOLE_FRAME = (0, 0, 1, 1, 0.5)


@dataclass(frozen=True)
class Shapes:
    """What the data decides about a model.

    Attributes:
        region_dim: 0 for a model of text alone.
        class_head: The shapes of the detector's class head; empty with no classes.
        recurrent: Whether the frame features are a sequence in time.
        language_labels: The language graphs' labels, for a model with a language side.
        frame_labels: The frame graphs' labels, for a model that reads them. Without them, it reads language graphs.
        class_head_kind: The equation that the class head's tensors belong to.
    """

    words: int
    region_dim: int = 0
    temporal_dim: int = 0
    class_head: Mapping[str, list[int]] = field(default_factory=dict)
    recurrent: bool = False
    language_labels: GraphVocabulary | None = None
    frame_labels: GraphVocabulary | None = None
    class_head_kind: ClassHeadKind = "linear"


@dataclass(frozen=True)
class Encoded:
    """A batch's inputs, encoded once for all of its sentences and words.

    Attributes:
        summary: [S, hidden], v̄ᵍ.
        memories: The regions' and the frames' memory, a group a segment.
        class_logits: [N, K].
        graph: The graphs that the decoder reads: one a segment, or one a sentence.
        embeddings: [S, R, E], the regions in a text space, for `detector_words`; or the frames, for `frame_words`.
        by_sentence: Whether there is a graph for each sentence.
        styles: [S].
    """

    summary: Tensor | None
    memories: Mapping[str, Memory]
    class_logits: Tensor | None
    graph: GraphEncoding | None
    embeddings: Tensor | None = None
    by_sentence: bool = False
    styles: Tensor | None = None

    def graph_rows(self, order: Order) -> Tensor:
        """[B], each sentence's graph."""
        return torch.arange(len(order.keys), device=order.segments.device) if self.by_sentence else order.segments


class Model(nn.Module):
    """RGL, and with other settings GVD, the baselines and the ablations."""

    def __init__(self, config: ModelConfig, shapes: Shapes) -> None:
        super().__init__()
        self.config, self.shapes = config, shapes
        sees, graph = shapes.region_dim > 0, config.graph
        self.region_encoder = None
        if sees:
            self.region_encoder = RegionEncoder(config, shapes.region_dim, shapes.class_head, shapes.class_head_kind)
        self.global_encoder = GlobalEncoder(config, shapes.temporal_dim) if sees else None
        self.temporal_encoder = None
        if sees and config.temporal.enabled:
            self.temporal_encoder = TemporalEncoder(config, shapes.temporal_dim, shapes.recurrent and config.ordered)
        self.language_encoder = self._graph_encoder(shapes.language_labels)
        self.frame_encoder = self._graph_encoder(
            shapes.frame_labels, feature_dim=shapes.region_dim, position_dim=PLACE_DIM, mapping=graph.kind == "refined"
        )
        sources = {
            REGIONS: config.hidden if sees else 0,
            FRAMES: config.hidden if self.temporal_encoder else 0,
            GRAPH: graph.dim if graph.kind != "none" else 0,
        }
        self.context = ContextGenerator(config)
        text_dim = _text_dim(shapes) if sees and config.detector_words else 0
        text_dim = shapes.temporal_dim if sees and config.frame_words else text_dim
        self.decoder = Decoder(config, shapes.words, {name: dim for name, dim in sources.items() if dim}, text_dim)
        self.concept_head = ConceptHead(config.hidden, shapes.words) if sees and config.concepts else None
        self._language_frozen = False

    def _graph_encoder(self, labels: GraphVocabulary | None, **options: Any) -> SceneGraphEncoder | None:
        if labels is None:
            return None
        graph = self.config.graph  # Dropped labels are what teaches the unknown label's embedding.
        encoder = (BagEncoder if graph.bag else SceneGraphEncoder)(
            labels,
            graph.dim,
            depth=graph.depth,
            factors=_MFB_FACTORS,
            dropout=graph.dropout,
            label_dropout=graph.dropout / 2,
            scores=self.config.text_first,
            residual=self.config.text_first,
            **options,
        )
        if self.config.text_first:  # Both encoders keep the text vectors, so a label that no picture had still fits.
            for table in (encoder.object_labels, encoder.attribute_labels, encoder.predicate_labels):
                table.requires_grad_(False)
        return encoder

    @property
    def reads_language(self) -> bool:
        """Whether the decoder reads the reference sentence's graph: in stage 1, and as the oracle."""
        return self.language_encoder is not None and self.frame_encoder is None

    def freeze_language(self) -> None:
        """Fix the label embeddings, the GCN and the pooling of the language side (Algorithm 1, line 11)."""
        assert self.language_encoder is not None
        self.language_encoder.requires_grad_(False).eval()
        self._language_frozen = True

    def train(self, mode: bool = True) -> Self:
        """A frozen language side is a fixed target, so it takes no dropout."""
        super().train(mode)
        if self._language_frozen and self.language_encoder is not None:
            self.language_encoder.eval()
        return self

    def forward(self, batch: Batch) -> tuple[Encoded, Trace]:
        """Encode a batch, and feed its sentences to the decoder."""
        encoded = self.encode(batch)
        return encoded, self.read(encoded, batch)

    def encode(self, batch: Batch) -> Encoded:
        """Run every encoder. In stage 1, a model that sees may be given a batch of text alone."""
        if batch.visual is not None and not self.config.ordered:
            batch = replace(batch, visual=_without_times(batch.visual))
        graph = None
        if batch.voted is not None:
            graph = self._encode_voted(batch.voted)
        elif self.frame_encoder is not None:
            assert self.region_encoder is not None and batch.visual is not None and batch.visual.graphs is not None
            frames = batch.visual.graphs
            features = self.region_encoder.noise(self.region_encoder.standardize(frames.features))
            graph = self.frame_encoder(frames.graphs, features, frames.places.to(features.dtype))
        elif self.language_encoder is not None:
            graph = self.language_encoder(batch.language)
        if batch.visual is None:
            return Encoded(None, {}, None, graph, by_sentence=True, styles=batch.styles)
        seen, embeddings = self._encode_visual(batch.visual), self._in_text_space(batch.visual)
        return Encoded(*seen, graph, embeddings, self.reads_language, batch.styles)

    def _encode_voted(self, graphs: Any) -> GraphEncoding:
        """For the frame encoder, their objects fill the frame, and have the mean region's features."""
        if self.frame_encoder is None:
            assert self.language_encoder is not None
            return self.language_encoder(graphs)
        features = self.context.bias.new_zeros(graphs.num_nodes, self.shapes.region_dim)
        return self.frame_encoder(graphs, features, features.new_tensor(_WHOLE_FRAME).expand(len(features), -1))

    @torch.no_grad()
    def _in_text_space(self, visual: Visual) -> Tensor | None:
        if self.decoder.frame_words is not None:
            return visual.spans.pad(self.decoder.frame_words.embed(visual.temporal.index_select(0, visual.span_rows)))
        if self.decoder.detector_words is None:
            return None
        assert self.region_encoder is not None and self.region_encoder.classifier is not None
        features = visual.features.to(self.region_encoder.standardize.mean.dtype)
        return visual.regions.pad(self.region_encoder.classifier.embed(features))

    def _encode_visual(self, visual: Visual) -> tuple[Tensor, dict[str, Memory], Tensor]:
        assert self.region_encoder is not None and self.global_encoder is not None
        regions, logits = self.region_encoder(visual.features, visual.places, visual.regions)
        if self.config.text_first:  # The selection weighs them against the graph's nodes, which are normalised.
            regions = normalize(regions)
        memories = {REGIONS: self.decoder.attention(REGIONS).remember(regions, visual.regions)}
        if self.temporal_encoder is not None:
            rows = self.temporal_encoder(self.global_encoder.standardize(visual.temporal), visual.sequences)
            memories[FRAMES] = self.decoder.attention(FRAMES).remember(
                rows.index_select(0, visual.span_rows), visual.spans
            )
        return self.global_encoder(visual.summary, visual.position), memories, logits

    def _graph_memory(self, graph: GraphEncoding) -> Memory:
        """ũ: the three pooled vectors first, and then, as an option, the nodes."""
        count, settings = len(graph.pooled), self.config.graph
        values, mask = [graph.pooled], [torch.ones_like(graph.present)]
        if settings.attend == "nodes":
            for nodes, owners in (
                (graph.objects, graph.object_graph),
                (graph.attributes, graph.attribute_graph),
                (graph.relations, graph.relation_graph),
            ):
                if len(nodes):
                    dense, real = to_dense_batch(normalize(nodes), owners, batch_size=count)
                    values.append(dense.to(graph.pooled.dtype))
                    mask.append(real)
        vectors = torch.cat(values, dim=1)
        if self.training and self.reads_language and not self._language_frozen:
            # A decoder that is fed perfect graphs learns to copy them, and to ignore the regions.
            shown = torch.rand(count, 1, 1, device=vectors.device) >= settings.hide
            vectors = (vectors + settings.noise * torch.randn_like(vectors)) * shown
            mask[1:] = [real & shown[:, 0] for real in mask[1:]]
        return Memory(self.decoder.attention(GRAPH).key(vectors), vectors, torch.cat(mask, dim=1))

    def _paragraphs(self, encoded: Encoded, order: Order, run: Callable[[Evidence, slice], Trace]) -> list[Trace]:
        """Run each round of sentences, and carry each paragraph's context into the next round."""
        traces, first = list[Trace](), 0
        taken = {name: memory.take(order.segments, order.rounds) for name, memory in encoded.memories.items()}
        if encoded.graph is not None:
            taken[GRAPH] = self._graph_memory(encoded.graph).take(encoded.graph_rows(order), order.rounds)
        context: ContextState | None = None
        for number, count in enumerate(order.rounds):
            rows = slice(first, first := first + count)
            segments, previous = order.segments[rows], order.previous[rows]
            if traces and self.config.context:
                before = None if context is None else (context[0][previous], context[1][previous])
                context = self.context.advance(self.decoder.h2(traces[-1].last)[previous], before)
            memories = {name: rounds[number] for name, rounds in taken.items()}
            start = self.context(count, context, memories[GRAPH].values[:, :3] if GRAPH in memories else None)
            summary, embeddings, styles = (
                None if part is None else part.index_select(0, segments)
                for part in (encoded.summary, encoded.embeddings, encoded.styles)
            )
            traces.append(run(Evidence(start, summary, memories, embeddings, styles), rows))
        return traces

    def read(self, encoded: Encoded, batch: Batch) -> Trace:
        """Feed the batch's sentences to the decoder."""
        words = batch.words
        assert words is not None

        def run(evidence: Evidence, rows: slice) -> Trace:
            return search.force(self.decoder, evidence, words.ids[rows], words.steps[rows])

        return _join(self._paragraphs(encoded, batch.order, run))

    @torch.no_grad()
    def write(
        self,
        encoded: Encoded,
        order: Order,
        config: SearchConfig,
        dangling: Tensor,
        *,
        temperature: float = 0.0,
        bonus: Tensor | None = None,
        doubts: Tensor | None = None,
    ) -> Trace:
        """Write a sentence for each place in `order`. Each one's context is the model's own earlier sentences.

        At a `temperature` above 0, the words are drawn and not searched for. `bonus` is added to their logits, and
        `doubts` [S, words] are taken from each segment's log-probabilities.
        """
        history: Tensor | None = None

        def run(evidence: Evidence, rows: slice) -> Trace:
            nonlocal history
            previous = order.previous[rows]
            afresh = config.repeat_scope == "sentence"
            earlier = previous.new_zeros(len(previous), 0) if afresh or history is None else history[previous]
            doubted = None if doubts is None else doubts[order.segments[rows]]
            rules = search.Rules(config, dangling, earlier, bonus, doubted)
            if config.beam > 1 and not temperature:
                trace = search.beam(self.decoder, evidence, rules)
            else:
                trace = search.greedy(self.decoder, evidence, rules, temperature=temperature)
            history = torch.cat([earlier, trace.ids], dim=1)
            return trace

        return _join(self._paragraphs(encoded, order, run))

    def word_losses(
        self, trace: Trace, steps: Sequence[int], *, rules: search.Rules | None = None, temperature: float = 1.0
    ) -> Tensor:
        """−log p of each word of the sentences read, [B, T], and 0 after their ends.

        With the `rules` and `temperature` that sentences were drawn under, p is the probability of drawing the word.
        """
        live = to_device(Ragged.of(steps), trace.ids.device)
        logits = self.decoder.logits(live.unpad(trace.outputs)).float()
        if rules is not None:
            previous = functional.pad(trace.ids, (1, -1), value=END)
            logits = rules.restrict(logits, live.unpad(previous), live.slots % live.mask.shape[1])
        return live.pad(functional.cross_entropy(logits / temperature, live.unpad(trace.ids), reduction="none"))


def _without_times(visual: Visual) -> Visual:
    """Every frame at the middle of its segment, and every segment at one place.

    All that the model then does with frames is to average them or to attend to them, so it cannot count them.
    """

    def centred(places: Tensor) -> Tensor:
        return functional.pad(places[:, :-1], (0, 1), value=0.5)

    graphs = visual.graphs and replace(visual.graphs, places=centred(visual.graphs.places))
    return replace(visual, places=centred(visual.places), position=torch.zeros_like(visual.position), graphs=graphs)


def _text_dim(shapes: Shapes) -> int:
    if shapes.class_head_kind != "cosine":
        raise InputError(
            "model.detector_words needs a store of OWL-ViT's regions; add --set model.detector_words=false"
        )
    return shapes.class_head["embed_weight"][0]


def _join(traces: Sequence[Trace]) -> Trace:
    if len(traces) == 1:
        return traces[0]
    steps = max(trace.ids.shape[1] for trace in traces)

    def padded(trace: Trace, name: str) -> Tensor:
        tensor = getattr(trace, name)
        missing = (0, 0) * (tensor.dim() - 2) + (0, steps - tensor.shape[1])
        return tensor if name == "last" else functional.pad(tensor, missing, value=END)

    return Trace(*(torch.cat([padded(trace, item.name) for trace in traces]) for item in fields(Trace)))
