"""The model that each stage starts from (RGL Algorithm 1)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from platformdirs import user_cache_path

from graph_builders.frames import load_detector
from graph_builders.frames.generator.knowledge import NOUN_PROMPT
from rgl.core.batch import END, UNKNOWN
from rgl.core.errors import InputError
from rgl.core.progress import note
from rgl.core.recipe import Recipe, check_fit
from rgl.core.runs import open_run
from rgl.data.batch.votes import generator_labels
from rgl.data.mixture import Mixture, TrainingSplit
from rgl.data.text import WordVocabulary, words_of
from rgl.graphs import GraphVocabulary
from rgl.graphs.vocabulary import KINDS
from rgl.inference.captioner import Captioner, shapes_for
from rgl.models.captioner.lexical import DetectorWords
from rgl.models.captioner.model import Model
from rgl.training.captioner.config import STAGE_SECTIONS, Config, Stage
from rgl.training.captioner.inheritance import inherit, start_new_words
from rgl.training.captioner.text_vectors import start_from_text

_SAMPLE, _ROWS_A_VIDEO = 300, 16
_WORDS_FOR_SCALE = slice(UNKNOWN + 1, UNKNOWN + 33)


def start(stage: Stage, config: Config, data: Mixture, init: str | Path | None) -> Captioner:
    """A stage's captioner before its first step. Vocabularies come from the training splits, and from `init`."""
    _check_stage(stage, config, data, init)
    earlier = None if init is None else _load_earlier(stage, open_run(init), data)
    text_first = config.model.text_first
    recipe = Recipe(kind="captions") if text_first and stage == "language" else _recipe(stage, data, earlier)
    vocabulary = _words(stage, config, data, recipe, earlier)
    transfer = data.class_transfer(recipe.classes) if recipe.classes else {}
    head = {name: list(array.shape) for name, array in transfer.items()}
    if recipe.classes and recipe.region_dim and not head:
        head = {"class_weight": [len(recipe.classes), recipe.region_dim], "class_bias": [len(recipe.classes)]}
    labels = _graph_labels(stage, config, data, earlier)

    torch.default_generator.manual_seed(config.train.seed)  # The model is made on the CPU.
    captioner = Captioner(config, recipe, vocabulary, shapes_for(recipe, vocabulary, head, *labels))
    model = captioner.model
    if transfer and model.region_encoder is not None and model.region_encoder.classifier is not None:
        model.region_encoder.classifier.head.load_state_dict({k: torch.tensor(v) for k, v in transfer.items()})
    _fit_statistics(captioner, data, earlier)
    if earlier is not None:
        inherit(captioner, earlier, whole=stage == "self-critical", source=str(init))
    if text_first and stage != "self-critical":
        start_from_text(captioner, earlier)
    elif stage == "fine-tuning" and earlier is not None:
        start_new_words(captioner, earlier)
    if stage == "fine-tuning":
        _freeze(model, config.fine_tuning.frozen)
    if stage != "language" and model.language_encoder is not None:
        model.freeze_language()
    return captioner


def stage_sources(stage: Stage, config: Config, data: Mixture) -> list[TrainingSplit]:
    """What a stage reads. A model that learns from text first sees nothing in stage 1, and goes on reading text."""
    if not config.model.text_first:
        return data.sources if stage == "language" else data.with_pixels
    sources = []
    for source in data.with_pixels if stage == "self-critical" else data.sources:
        # Fine-tuning teaches the styles in which photos and videos are described, whatever its stores are called.
        style = "" if stage == "fine-tuning" else source.store.path.resolve().name
        share = 1 if stage == "language" or source.has_pixels else config.train.text
        sources.append(replace(source, weight=share * source.weight, as_text=stage == "language", style=style))
    return [source for source in sources if source.weight]


def _recipe(stage: Stage, data: Mixture, earlier: Captioner | None) -> Recipe:
    """The main store's recipe, with the classes of `earlier` and of all stores. With any videos, it is for videos."""
    recipe, recipes = data.main.recipe, [source.store.recipe for source in data.with_pixels]
    if recipe.kind == "captions":
        return recipe
    recipes += [earlier.recipe] if earlier and (stage in STAGE_SECTIONS or len(data.stores) > 1) else []
    videos = next((other for other in recipes if other.kind == "videos"), recipe)
    classes = tuple(dict.fromkeys((*(earlier.recipe.classes if earlier else ()), *data.classes)))
    sampling = {name: getattr(videos, name) for name in ("kind", "frames", "key_frames")}
    return recipe.model_copy(update={"classes": classes, **sampling})


def _freeze(model: Model, parts: Sequence[str]) -> None:
    modules = dict(model.named_modules())
    for part in parts:
        if part not in modules:
            known = ", ".join(name for name, _ in model.named_children())
            raise InputError(f"fine_tuning.frozen names {part!r}, which the model lacks; choose from {known}")
        modules[part].requires_grad_(False)
    if not any(
        weight.requires_grad for name, weight in model.named_parameters() if not name.startswith("language_encoder")
    ):
        raise InputError("fine_tuning.frozen leaves nothing to train; remove a part from it")


@torch.no_grad()
def _fit_statistics(captioner: Captioner, data: Mixture, earlier: Captioner | None) -> None:
    """Start from the words' frequencies and the features' statistics, so that no step is spent on learning them."""
    model, counts = captioner.model, np.ones(len(captioner.vocabulary.words))
    for sentence in chain.from_iterable(source.sentences() for source in data.sources):
        np.add.at(counts, [*captioner.vocabulary.encode(words_of(sentence.tokens).values()), END], 1)
    model.decoder.output.bias.data.copy_(torch.from_numpy(np.log(counts / counts.sum())))
    if model.region_encoder is None or model.global_encoder is None:
        return
    if model.concept_head is not None:
        model.concept_head.fit(torch.from_numpy(counts / counts.sum()))
    regions, frames = [], []
    for store in (source.store for source in data.with_pixels):
        videos = store.videos("train")
        for place in np.linspace(0, len(videos) - 1, min(len(videos), _SAMPLE)).astype(int).tolist():
            features = store.features(videos[place], graphs=False)
            regions.append(_some(features.regions[0].features[features.regions[0].mask]))
            frames.append(_some(features.temporal))
    model.region_encoder.standardize.fit(torch.from_numpy(np.concatenate(regions)))
    model.global_encoder.standardize.fit(torch.from_numpy(np.concatenate(frames)))
    if (scorer := model.decoder.detector_words) is not None:
        assert model.region_encoder.classifier is not None
        seen = model.region_encoder.classifier.embed(torch.from_numpy(np.concatenate(regions)).float())
        _fit_word_scores(scorer, "detector_words", _detector_vectors, seen, captioner, earlier)
    if (scorer := model.decoder.frame_words) is not None:
        seen = torch.from_numpy(np.concatenate(frames))
        _fit_word_scores(scorer, "frame_words", _frame_encoder_vectors, seen, captioner, earlier)


def _fit_word_scores(
    scorer: DetectorWords,
    name: str,
    embed: Callable[[Recipe, Sequence[str]], np.ndarray],
    seen: torch.Tensor,
    captioner: Captioner,
    earlier: Captioner | None,
) -> None:
    """Ask a text encoder for the embeddings of the words that the earlier stage lacks."""
    words, recipe = captioner.vocabulary.words, captioner.recipe
    if earlier is None or (theirs := getattr(earlier.model.decoder, name)) is None:
        scorer.fit(torch.from_numpy(embed(recipe, words)), seen)
    elif new := words[len(earlier.vocabulary.words) :]:
        vectors = embed(recipe, [*earlier.vocabulary.words[_WORDS_FOR_SCALE], *new])
        scorer.extend(theirs, _WORDS_FOR_SCALE, torch.from_numpy(vectors))


def _detector_vectors(recipe: Recipe, words: Sequence[str]) -> np.ndarray:
    assert recipe.detector is not None
    return load_detector(recipe.detector, words).class_transfer()["class_weight"]


def _frame_encoder_vectors(recipe: Recipe, words: Sequence[str]) -> np.ndarray:
    """A vocabulary takes a CPU minutes to embed, so the vectors are kept in the user's cache."""
    from graph_builders.frames.encoders.text_tower import TextTower, has_text_tower

    if recipe.frame_encoder is None or not has_text_tower(recipe.frame_encoder):
        raise InputError(
            "model.frame_words needs a store of SigLIP's frame features; add --set model.frame_words=false"
        )
    prompts = [NOUN_PROMPT.format(word) for word in words]
    note(f"Embedding {len(prompts):,} words, but for those in the cache")
    return TextTower(recipe.frame_encoder, cache=user_cache_path("rgl")).embed(prompts)


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _ROWS_A_VIDEO + 1].copy()


def _check_stage(stage: Stage, config: Config, data: Mixture, init: str | Path | None) -> None:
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
    if stage in STAGE_SECTIONS and graph.kind == "oracle":
        raise InputError(f"the oracle reads the answer, and has no {stage} stage; choose another config")
    if stage in ("visual-mapping", *STAGE_SECTIONS) and init is None:
        source = "`rgl pretrain-language-gcn`" if stage == "visual-mapping" else "a trained captioner"
        raise InputError(f"the {stage} stage starts from a run; give --init the folder of {source}")
    for store, _ in data.stores:
        reads_text = config.model.text_first and config.train.text and stage != "self-critical" and data.with_pixels
        if stage != "language" and store.recipe.kind == "captions" and not reads_text:
            raise InputError(f"{store.path}: holds captions alone, which serve only stage 1; give photos or videos")
        if stage == "fine-tuning" and "train" not in store.splits:
            raise InputError(f"{store.path}: has no train split; prepare it with --like {init} --add-classes")
        if not any(segment.sentences for video in store.videos("train") for segment in video.segments):
            raise InputError(f"{store.path}: has no training sentence; prepare it from annotation that has some")
    if not (stage == "language" and config.model.text_first):
        data.check_fit(graphs=graph.kind in ("refined", "visual"))


def _load_earlier(stage: Stage, run: Path, data: Mixture) -> Captioner:
    earlier = Captioner.load(run)
    # The self-critical stage keeps its run's vocabulary, so only it cannot take new classes.
    new_classes = stage == "self-critical" and not set(data.classes) <= set(earlier.recipe.classes)
    for store, _ in data.stores:
        check_fit(run, store.path, graphs=earlier.model.frame_encoder is not None, classes=new_classes)
    if stage == "visual-mapping" and earlier.model.language_encoder is None:
        raise InputError(f"{run}: has no language GCN; give --init the folder of `rgl pretrain-language-gcn`")
    if stage in STAGE_SECTIONS and earlier.model.reads_language:
        raise InputError(f"{run}: reads language graphs; give --init a run of the visual-mapping or captioning stage")
    return earlier


def _words(stage: Stage, config: Config, data: Mixture, recipe: Recipe, earlier: Captioner | None) -> WordVocabulary:
    if stage == "self-critical" and earlier is not None:
        return earlier.vocabulary
    labelled = [source for source in data.sources if any(sentence.mentions for sentence in source.sentences())]
    sentences, others = (
        chain.from_iterable(source.sentences() for source in sources)
        for sources in (labelled, [source for source in data.sources if source not in labelled])
    )
    least = config.fine_tuning.min_count if stage == "fine-tuning" else config.text.min_count
    vocabulary = WordVocabulary.from_sentences(sentences, recipe.classes, least, others)
    if earlier is not None:
        return vocabulary.after(earlier.vocabulary)
    if vocabulary.empty:
        raise InputError(f"{data.main.path}: no training word occurs {least} times; add --set text.min_count=1")
    return vocabulary


def _graph_labels(
    stage: Stage, config: Config, data: Mixture, earlier: Captioner | None
) -> tuple[GraphVocabulary | None, GraphVocabulary | None]:
    graph, known = config.model.graph, earlier.model.shapes if earlier else None

    def count(sources: Sequence[TrainingSplit], side: str) -> GraphVocabulary:
        graphs = (
            item
            for source in sources
            for video in source.store.videos(source.split)
            for segment in (source.store.language_graphs if side == "language" else source.store.frame_graphs)(video)
            for item in segment
        )
        return GraphVocabulary.from_graphs(graphs, min_count=graph.min_count)

    def joined(*parts: GraphVocabulary) -> GraphVocabulary:
        return GraphVocabulary(*(tuple(dict.fromkeys(chain(*(getattr(p, k) for p in parts)))) for k in KINDS))

    language, frames, voted = None, None, generator_labels() if config.model.text_first else GraphVocabulary()
    if graph.needs_language:
        language = (known and known.language_labels) or joined(voted, count(data.sources, "language"))
    if stage != "language" and graph.kind in ("refined", "visual"):
        frames = (known and known.frame_labels) or joined(voted, count(data.with_pixels, "frames"))
        if stage == "fine-tuning":
            frames = joined(frames, count(data.with_pixels, "frames"))
    return language, frames
