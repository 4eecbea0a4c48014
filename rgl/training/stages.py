"""The model that each stage starts from (RGL Algorithm 1)."""

from pathlib import Path

import numpy as np
import torch

from graph_builders.frames import load_detector
from rgl.core.batch import END
from rgl.core.config import flatten
from rgl.core.errors import InputError
from rgl.core.recipe import check_fit
from rgl.core.runs import open_run
from rgl.data.store.reader import Store
from rgl.data.text import WordVocabulary, words_of
from rgl.graphs import GraphVocabulary
from rgl.inference.captioner import Captioner, shapes_for
from rgl.training.config import Config, Stage

_SAMPLE, _ROWS_A_VIDEO = 300, 16
_BY_WORD = (
    *("decoder.embed.weight", "decoder.output.weight", "decoder.output.bias"),
    *("decoder.detector_words.trust", "decoder.detector_words.vectors"),
    *("concept_head.output.weight", "concept_head.output.bias", "concept_head.counted"),
)


def start(stage: Stage, config: Config, store: Store, init: str | Path | None) -> Captioner:
    """A stage's captioner before its first step. Vocabularies come from the training split, and from `init`."""
    _check_stage(stage, config, store, init)
    earlier = None if init is None else _load_earlier(stage, open_run(init), store)
    vocabulary = _words(stage, config, store, earlier)
    transfer, recipe = store.class_transfer(), store.recipe
    head = {name: list(array.shape) for name, array in transfer.items()}
    if recipe.classes and recipe.region_dim and not head:
        head = {"class_weight": [len(recipe.classes), recipe.region_dim], "class_bias": [len(recipe.classes)]}
    labels = _graph_labels(stage, config, store, earlier)

    torch.default_generator.manual_seed(config.train.seed)  # The model is made on the CPU.
    captioner = Captioner(config, recipe, vocabulary, shapes_for(recipe, vocabulary, head, *labels))
    model = captioner.model
    if transfer and model.region_encoder is not None and model.region_encoder.classifier is not None:
        model.region_encoder.classifier.head.load_state_dict({k: torch.tensor(v) for k, v in transfer.items()})
    _fit_statistics(captioner, store, earlier)
    if earlier is not None:
        _inherit(captioner, earlier, whole=stage == "self-critical", source=str(init))
    if stage != "language" and model.language_encoder is not None:
        model.freeze_language()
    return captioner


def _fit_statistics(captioner: Captioner, store: Store, earlier: Captioner | None) -> None:
    """Start from the words' frequencies and the features' statistics, so that no step is spent on learning them."""
    model, videos = captioner.model, store.videos("train")
    counts = np.ones(len(captioner.vocabulary.words))
    for sentence in (s for video in videos for segment in video.segments for s in segment.sentences):
        np.add.at(counts, [*captioner.vocabulary.encode(words_of(sentence.tokens).values()), END], 1)
    model.decoder.output.bias.data.copy_(torch.from_numpy(np.log(counts / counts.sum())))
    if model.region_encoder is None or model.global_encoder is None:
        return
    if model.concept_head is not None:
        model.concept_head.fit(torch.from_numpy(counts / counts.sum()))
    regions, frames = [], []
    for place in np.linspace(0, len(videos) - 1, min(len(videos), _SAMPLE)).astype(int).tolist():
        features = store.features(videos[place], graphs=False)
        regions.append(_some(features.regions[0].features[features.regions[0].mask]))
        frames.append(_some(features.temporal))
    model.region_encoder.standardize.fit(torch.from_numpy(np.concatenate(regions)))
    model.global_encoder.standardize.fit(torch.from_numpy(np.concatenate(frames)))
    _fit_detector_words(captioner, torch.from_numpy(np.concatenate(regions)), earlier)


@torch.no_grad()
def _fit_detector_words(captioner: Captioner, regions: torch.Tensor, earlier: Captioner | None) -> None:
    """Ask the detector's text encoder for the words' embeddings, unless the earlier stage has them all."""
    model, words, recipe = captioner.model, captioner.vocabulary.words, captioner.recipe
    known = earlier and earlier.model.decoder.detector_words is not None and earlier.vocabulary.words == words
    if model.decoder.detector_words is None or known:
        return
    assert recipe.detector is not None and model.region_encoder and model.region_encoder.classifier
    vectors = load_detector(recipe.detector, words).class_transfer()["class_weight"]
    model.decoder.detector_words.fit(torch.from_numpy(vectors), model.region_encoder.classifier.embed(regions.float()))


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _ROWS_A_VIDEO + 1].copy()


def _check_stage(stage: Stage, config: Config, store: Store, init: str | Path | None) -> None:
    graph = config.model.graph
    if stage in ("language", "visual-mapping") and not graph.needs_language:
        raise InputError(
            f"the config's model has no language graph (model.graph.kind is {graph.kind}); "
            "train it with `rgl train --stage captioning`"
        )
    if stage == "captioning" and graph.needs_language:
        raise InputError(
            f"the config's model has a language graph (model.graph.kind is {graph.kind}); "
            "train it with `rgl pretrain-language-gcn`, then `rgl train --stage visual-mapping`"
        )
    if stage == "self-critical" and graph.kind == "oracle":
        raise InputError("the oracle reads the answer, and cannot be tuned on CIDEr; choose another config")
    if stage in ("visual-mapping", "self-critical") and init is None:
        source = "`rgl pretrain-language-gcn`" if stage == "visual-mapping" else "a trained captioner"
        raise InputError(f"the {stage} stage starts from a run; give --init the folder of {source}")
    if stage != "language" and store.recipe.kind == "captions":
        raise InputError(f"{store.path}: holds captions alone, which serve only stage 1; give photos or videos")
    if not any(segment.sentences for video in store.videos("train") for segment in video.segments):
        raise InputError(f"{store.path}: has no training sentence; prepare it from annotation that has some")


def _load_earlier(stage: Stage, run: Path, store: Store) -> Captioner:
    earlier = Captioner.load(run)
    check_fit(run, store.path, graphs=earlier.model.frame_encoder is not None)
    if stage == "visual-mapping" and earlier.model.language_encoder is None:
        raise InputError(f"{run}: has no language GCN; give --init the folder of `rgl pretrain-language-gcn`")
    if stage == "self-critical" and earlier.model.reads_language:
        raise InputError(f"{run}: reads language graphs; give --init a run of the visual-mapping or captioning stage")
    return earlier


def _words(stage: Stage, config: Config, store: Store, earlier: Captioner | None) -> WordVocabulary:
    if stage == "self-critical" and earlier is not None:
        return earlier.vocabulary
    sentences = (s for video in store.videos("train") for segment in video.segments for s in segment.sentences)
    own = WordVocabulary.from_sentences(sentences, store.recipe.classes, config.text.min_count)
    if earlier is not None:
        return own.after(earlier.vocabulary)
    if own.empty:
        raise InputError(
            f"{store.path}: no training word occurs {config.text.min_count} times; add --set text.min_count=1"
        )
    return own


def _graph_labels(
    stage: Stage, config: Config, store: Store, earlier: Captioner | None
) -> tuple[GraphVocabulary | None, GraphVocabulary | None]:
    graph, known = config.model.graph, earlier.model.shapes if earlier else None

    def count(side: str) -> GraphVocabulary:
        read = store.language_graphs if side == "language" else store.frame_graphs
        graphs = (item for video in store.videos("train") for segment in read(video) for item in segment)
        return GraphVocabulary.from_graphs(graphs, min_count=graph.min_count)

    language = frames = None
    if graph.needs_language:
        language = known.language_labels if known and known.language_labels is not None else count("language")
    if stage != "language" and graph.kind in ("refined", "visual"):
        frames = known.frame_labels if known and known.frame_labels is not None else count("frames")
    return language, frames


def _inherit(captioner: Captioner, earlier: Captioner, *, whole: bool, source: str) -> None:
    """Copy the weights that both models have. New words, and parts that an earlier stage lacked, keep their start."""
    own, theirs = captioner.model.state_dict(), earlier.model.state_dict()
    shared = {name: own[name][: len(theirs[name])] if name in _BY_WORD else own[name] for name in own if name in theirs}
    unshared = own.keys() ^ theirs.keys()
    misfits = [name for name, weight in shared.items() if weight.shape != theirs[name].shape]
    if misfits := misfits + sorted(name for name in unshared if whole or name.startswith("language_encoder.")):
        new, old = (flatten(model.config.model.model_dump(), "model.") for model in (captioner, earlier))
        changes = [f"{key} is {old[key]} there and {new[key]} here" for key in new if new[key] != old[key]]
        raise InputError(f"{source}: does not fit the config ({', '.join(changes) or misfits[0]}); use the run's own")
    for name, weight in shared.items():
        weight.copy_(theirs[name])
