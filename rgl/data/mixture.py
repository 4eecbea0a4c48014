"""The data of one training: one store or several, each with a weight."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rgl.core.errors import InputError
from rgl.core.recipe import detector_differences, graph_differences
from rgl.data.box_labels import with_mentions
from rgl.data.records import Sentence, Video
from rgl.data.store.manifest import TEXT_SPLIT
from rgl.data.store.reader import Store

Data = str | Path | Sequence[str | Path] | Mapping[str, float] | Mapping[Path, float]
"""A store's folder, several, or several with their weights."""
_HEAVIEST = 1000


@dataclass(frozen=True)
class TrainingSplit:
    """A split to train on. An epoch passes over it `weight` times, which may be a fraction.

    One that is read `as_text` gives only its sentences. `style` is the name by which `model.styles` knows it.
    """

    store: Store
    split: str = "train"
    weight: float = 1.0
    as_text: bool = False
    style: str = ""

    @property
    def has_pixels(self) -> bool:
        """Whether its videos have features, and not only sentences."""
        return not self.as_text and self.split != TEXT_SPLIT and self.store.recipe.kind != "captions"

    def video(self, place: int) -> Video:
        """A video to train on. Unlike the store's record, it has its model-labelled boxes."""
        video = self.store.videos(self.split)[place]
        return with_mentions(video, self.store.model_mentions(video))

    def videos(self) -> Iterator[Video]:
        """All its videos, as `video` gives them."""
        return map(self.video, range(len(self.store.videos(self.split))))

    def sentences(self) -> Iterator[Sentence]:
        """All its sentences."""
        return (sentence for video in self.videos() for segment in video.segments for sentence in segment.sentences)


class Mixture:
    """Stores that are trained on together.

    Attributes:
        stores: Each store, with its weight.
        main: The first store that has pixels, or else the first. It gives the run its recipe and its validation split.
        sources: Every store's training videos, and its captions that have no video.
    """

    def __init__(self, data: Data) -> None:
        paths = [data] if isinstance(data, str | Path) else list(data)
        weights = list(data.values()) if isinstance(data, Mapping) else [1.0] * len(paths)
        if not paths:
            raise InputError("no store is given to train on; pass its folder as `data`")
        if len({Path(path).resolve() for path in paths}) < len(paths):
            raise InputError("a store is given twice; give it once, with a larger weight")
        for path, weight in zip(paths, weights, strict=True):
            if not (isinstance(weight, int | float) and math.isfinite(weight) and 0 < weight <= _HEAVIEST):
                raise InputError(f"{path}: has the weight {weight!r}; give a number above 0, and up to {_HEAVIEST}")
        self.stores = [(Store(path), float(weight)) for path, weight in zip(paths, weights, strict=True)]
        self.main = next((store for store, _ in self.stores if store.recipe.kind != "captions"), self.stores[0][0])
        self.sources = [
            TrainingSplit(store, split, weight)
            for store, weight in self.stores
            for split in ("train", TEXT_SPLIT)
            if split == "train" or split in store.splits
        ]

    @property
    def with_pixels(self) -> list[TrainingSplit]:
        """The sources that the stages after the first train on."""
        return [source for source in self.sources if source.has_pixels]

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The classes of all stores, the main one's first."""
        recipes = (self.main.recipe, *(store.recipe for store, _ in self.stores))
        return tuple(dict.fromkeys(name for recipe in recipes for name in recipe.classes))

    def check_fit(self, *, graphs: bool) -> None:
        """Refuse stores whose features were made in different ways, or with `graphs` their frame graphs."""
        main = self.main
        for store in (source.store for source in self.with_pixels):
            found, advice = detector_differences(main.recipe, store.recipe, classes=False), "prepare it with"
            if graphs and not found:
                found, advice = graph_differences(main.recipe, store.recipe), f"run rgl prepare graphs {store.path}"
            if found:
                raise InputError(
                    f"{store.path}: cannot be mixed with {main.path}, as they differ in {', '.join(found)}; "
                    f"{advice} --like {main.path}"
                )

    def class_transfer(self, classes: Sequence[str]) -> dict[str, np.ndarray]:
        """The detector's class head for these classes. One that no store has weights for gets zeros."""
        if not (head := self.main.class_transfer()):
            return {}
        heads = [(source.store.recipe.classes, source.store.class_transfer()) for source in reversed(self.with_pixels)]
        for name in ("class_weight", "class_bias"):
            rows = {key: row for keys, theirs in heads for key, row in zip(keys, theirs.get(name, ()), strict=False)}
            head[name] = np.stack([rows.get(key, np.zeros_like(head[name][0])) for key in classes])
        return head
