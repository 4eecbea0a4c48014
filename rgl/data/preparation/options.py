"""From the options of `prepare` to a data set with its recipe."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any

from graph_builders.frames import Detector, DetectorSettings, FrameEncoder
from graph_builders.language import lexicon
from graph_builders.language.lemmas import known_lemma
from graph_builders.language.noun_classes import is_a
from graph_builders.language.visibility import is_visible
from rgl.core.errors import InputError
from rgl.core.recipe import KeyFrameSettings, Recipe
from rgl.data.datasets.anet_entities import read_anet
from rgl.data.datasets.captions import read_captions
from rgl.data.datasets.dataset import Dataset, Selection, mention_counts, read_classes
from rgl.data.datasets.flickr30k_entities import read_flickr
from rgl.data.datasets.msr_vtt import read_msr_vtt
from rgl.data.datasets.samples import Sample
from rgl.data.datasets.videos import read_own_samples, read_own_videos
from rgl.data.preparation.defaults import FROM_DETECTOR


@dataclass(frozen=True)
class Layout:
    """A layout in which data sets are distributed.

    Attributes:
        read: Its reader, which takes the source and the selection, and then keywords.
        options: The options of its own that `prepare` takes, and the reader's keyword for each.
        relations: Whether a relation head is trained on it by default.
        key_frames: Its key frames by default; None to keep all sampled frames.
    """

    read: Any
    options: dict[str, str]
    relations: bool = False
    key_frames: KeyFrameSettings | None = None


_CLASSES_SHOWN = 20
_SPLIT_FILE = {"split_file": "split_file"}
LAYOUTS = {
    "flickr30k-entities": Layout(read_flickr, _SPLIT_FILE | {"split_ids": "split_files", "images": "images"}, True),
    "anet-entities": Layout(read_anet, _SPLIT_FILE | {"annotation": "annotation", "word_vectors": "vectors"}, True),
    "msr-vtt": Layout(read_msr_vtt, _SPLIT_FILE | {"videos": "folder"}, key_frames=KeyFrameSettings()),
    "videos": Layout(read_own_videos, _SPLIT_FILE | {"videos": "folder"}),
    "captions": Layout(read_captions, _SPLIT_FILE),
}
SAMPLES = Layout(read_own_samples, {})


def read_dataset(
    layout: Layout,
    source: Path | Iterable[Sample],
    selection: Selection,
    *,
    like: Path | None,
    detector: str | DetectorSettings | Detector | None,
    frame_encoder: str | FrameEncoder | None,
    classes: str | Path | Sequence[str] | None,
    min_count: int | None,
    add_classes: bool,
    paths: dict[str, Any],
) -> Dataset:
    """Read a data set. Its parts and classes are those of `like`, or else those that the other options name."""
    takes = signature(layout.read).parameters
    common = {"detector": detector, "classes": classes, "min_count": min_count}
    unused = [name for name, value in common.items() if value is not None and name not in takes]
    unused += ["frame_encoder"] * (frame_encoder is not None and "detector" not in takes)
    if unused := unused + [name for name in paths if name not in layout.options]:
        known = f"; its own options are {', '.join(layout.options)}" if layout.options else ""
        raise InputError(f"this kind of data set has no option {unused[0]!r}{known}")

    if add_classes and (like is None or "detector" not in takes):
        raise InputError("--add-classes adds to a run's classes, for photos or videos; give --like RUN too")

    theirs = Recipe.load(like) if like else None
    options = {layout.options[name]: _paths(value) for name, value in paths.items() if value}
    if "classes" in takes:
        options["classes"] = _classes(None if add_classes else theirs, detector, classes, min_count)
    if "detector" in takes:
        options |= {"detector": _settings(like, theirs, detector), "min_count": min_count}
    if "default_split" in takes and like and not add_classes:
        options["default_split"] = "test"
    dataset: Dataset = layout.read(source, selection, **options)
    if "detector" not in takes:
        return dataset
    if theirs and isinstance(frame_encoder, str):
        raise InputError(f"--like takes the frame encoder from {like}; drop either it or --frame-encoder")
    name = frame_encoder if isinstance(frame_encoder, str) else theirs.frame_encoder if theirs else None
    name = None if name == FROM_DETECTOR else name
    dataset = replace(dataset, recipe=dataset.recipe.model_copy(update={"frame_encoder": name}))
    return _with_classes_of(theirs, dataset, given=bool(options["classes"])) if theirs and add_classes else dataset


def _with_classes_of(run: Recipe, dataset: Dataset, given: bool) -> Dataset:
    """A data set with a run's classes, and then those of its own that are new. A parsed class must be a thing."""
    parsed = not (given or mention_counts(dataset.videos, boxed=False))
    new = [name for name in dataset.recipe.classes if name not in run.classes]
    new = _things(new, dataset) if parsed else new
    shown = ", ".join(new[:_CLASSES_SHOWN]) + (", ..." if len(new) > _CLASSES_SHOWN else "")
    recipe = dataset.recipe.model_copy(update={"classes": (*run.classes, *new)})
    return replace(dataset, recipe=recipe, summary=[*dataset.summary, f"new classes: {shown or 'none'}"])


def _things(names: Sequence[str], dataset: Dataset) -> list[str]:
    """The visible common nouns. A verb that mostly opens a sentence is a command that the parser took for a noun."""
    sentences = [s.tokens for video in dataset.videos for segment in video.segments for s in segment.sentences]
    used = Counter(token.lower() for tokens in sentences for token in tokens)
    opens = Counter(token.lower() for tokens in sentences for token in tokens[:1])

    def is_thing(name: str) -> bool:
        head = name.split()[-1]
        is_command = 2 * opens[head] > used[head] and known_lemma(head, "verb") and not lexicon.is_person(head)
        return is_visible(name) and bool(known_lemma(head, "noun")) and not (is_a(head, "proper") or is_command)

    return list(filter(is_thing, names))


def _settings(
    like: Path | None, theirs: Recipe | None, detector: str | DetectorSettings | Detector | None
) -> DetectorSettings:
    if detector is not None and not isinstance(detector, str | DetectorSettings):
        return detector.settings
    if theirs is None:
        return DetectorSettings(model=detector) if isinstance(detector, str) else detector or DetectorSettings()
    if detector is not None:
        raise InputError(f"--like takes the detector from {like}; drop either it or the detector's options")
    if theirs.detector is None:
        raise InputError(f"{like}: has no detector for pixels, as it is of released features or text; drop --like")
    return theirs.detector


def _classes(
    theirs: Recipe | None,
    detector: str | DetectorSettings | Detector | None,
    classes: str | Path | Sequence[str] | None,
    min_count: int | None,
) -> tuple[str, ...] | None:
    """The classes that the options name, or None to take them from the training split."""
    if sum(map(bool, (theirs, classes, min_count))) > 1:
        raise InputError("--like, --classes and --min-count each decide the classes; give only one")
    if detector is not None and not isinstance(detector, str | DetectorSettings):
        if classes or min_count:
            raise InputError("a detector that is already made has its own classes; drop `classes` and `min_count`")
        return tuple(detector.classes)
    if isinstance(classes, str | Path):
        return read_classes(Path(classes))
    return theirs.classes if theirs else tuple(dict.fromkeys(word.lower() for word in classes)) if classes else None


def _paths(value: Any) -> Any:
    """A layout's own options are all paths, alone, in a list or by name."""
    if isinstance(value, dict):
        return {name: Path(path) for name, path in value.items()}
    return Path(value) if isinstance(value, str | Path) else [Path(path) for path in value]
