"""Regions from OWL-ViT (Minderer et al. 2022), which predicts a box and a text-space embedding for every patch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy.special import expit
from torch import Tensor
from torch.nn import functional
from transformers import CLIPTokenizer, OwlViTForObjectDetection

from graph_builders import hub
from graph_builders.cache import RECENT_FRAMES, OutputCache
from graph_builders.devices import choose_device, choose_dtype
from graph_builders.errors import InputError
from graph_builders.frames.boxes import box_corners, nms
from graph_builders.frames.detectors.detector import Detector, DetectorSettings
from graph_builders.frames.pixels import Preprocessor, autocast, cast_products, images_at_once
from graph_builders.frames.regions import ClassHeadKind, Regions

PROMPT = "a photo of a {}"
_FILES = (hub.CONFIG, hub.WEIGHTS, "vocab.json", "merges.txt")
_PIXEL_MEAN = (0.48145466, 0.4578275, 0.40821073)
_PIXEL_STD = (0.26862954, 0.26130258, 0.27577711)
_WORDS_AT_ONCE = 64


@dataclass(frozen=True)
class _OwlVit:
    """A loaded model and what it has encoded. Detectors that differ only in classes or in choosing boxes share it."""

    network: Any
    tokenizer: Any
    states: OutputCache
    word_vectors: OutputCache


@hub.shared
def _load(folder: Path, name: str, size: int, device: torch.device, dtype: torch.dtype, cache: Path | None) -> _OwlVit:
    with hub.opening(folder, "detector", _FILES):
        if not any((folder / file).is_file() for file in ("vocab.json", "tokenizer.json")):
            raise ValueError("it has no tokenizer")
        network = hub.load_network(OwlViTForObjectDetection, folder)
        tokenizer = CLIPTokenizer.from_pretrained(folder)
    cast_products(network.owlvit.vision_model, dtype)  # The heads stay in float32, as they start the captioner's.
    states = OutputCache(cache, hub.cache_name(name, folder, size, dtype) if cache else "", RECENT_FRAMES)
    return _OwlVit(network.to(device), tokenizer, states, OutputCache())


class OwlVitDetector(Detector):
    """A `Detector` whose region features are OWL-ViT's patch states.

    A row of `Regions.frame` is the image's pooled vector, then the mean patch state of one cell of the grid.
    Boxes are corrected for the input's size. A run that was trained without that gets both kinds from `detect`.
    """

    class_head: ClassHeadKind = "cosine"

    def __init__(
        self,
        settings: DetectorSettings,
        classes: Sequence[str],
        *,
        cache: Path | None = None,
        device: str | torch.device | None = None,
        precision: str | None = None,
    ) -> None:
        self.settings = settings
        self.classes = tuple(classes)
        self._device = choose_device(device)
        self._dtype = choose_dtype(precision, self._device)
        folder = hub.fetch(settings.model, _FILES, "detector")
        self._model = _load(folder, settings.model, settings.size, self._device, self._dtype, cache)
        self._network = network = self._model.network
        vision = network.config.vision_config
        self._side, rest = divmod(settings.size, vision.patch_size)
        if rest or settings.grid > self._side:
            raise InputError(
                f"the detector's size ({settings.size}) does not fit {settings.model}; give a multiple of "
                f"{vision.patch_size}, and at least {vision.patch_size * settings.grid}"
            )
        prior = network.compute_box_bias(self._side, self._side).to(self._device)
        self._prior = prior + prior_shift(self._side, vision.image_size // vision.patch_size).to(self._device)
        self._regions_prior = self._prior if settings.corrected else prior
        self.fingerprint = "corrected" if settings.corrected else ""
        self._preprocess = Preprocessor(settings.size, _PIXEL_MEAN, _PIXEL_STD)

    @torch.no_grad()
    def detect(self, images: Sequence[Image.Image]) -> list[Regions]:
        """The regions of each image."""
        return [self._regions(states) for states in self._states(images)]

    @torch.no_grad()
    def score(self, features: np.ndarray, words: Sequence[str]) -> np.ndarray:
        """[N, words] logits of region features against any words, in the classes or not."""
        if len(words) == 0:
            return np.zeros((len(features), 0), dtype=np.float32)
        states = torch.tensor(features, dtype=torch.float32, device=self._device)
        return self._logits(states, self.embed(words)).cpu().numpy()

    @torch.no_grad()
    def patches(self, images: Sequence[Image.Image]) -> list[tuple[Tensor, Tensor]]:
        """Each image's patch states [patches, D], and their corrected boxes [patches, 4]. No class plays a part."""
        found = []
        for states in self._states(images):
            patches = torch.from_numpy(states[1:]).to(self._device).float()
            boxes = self._boxes(patches, torch.arange(len(patches)), self._prior)
            found.append((patches, torch.from_numpy(boxes).to(self._device)))
        return found

    @torch.no_grad()
    def text_space(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Weights [N, E] and biases [N], with which a text vector t has the logits weights @ t + biases."""
        head = self._network.class_head
        scale = head.elu(head.logit_scale(features)) + 1
        return functional.normalize(head.dense0(features)) * scale, (head.logit_shift(features) * scale)[:, 0]

    def match(self, regions: Regions, phrases: Sequence[str]) -> np.ndarray:
        """[regions, phrases] scores in 0-1, for any phrases."""
        return expit(self.score(regions.features, phrases))

    def class_transfer(self) -> dict[str, np.ndarray]:
        """OWL-ViT's class head, with the classes' text embeddings as its weights."""
        head = self._network.class_head
        weights = {"class_weight": self._class_vectors, "class_bias": torch.zeros(len(self.classes))}
        for name, layer in (("embed", head.dense0), ("shift", head.logit_shift), ("scale", head.logit_scale)):
            weights |= {f"{name}_weight": layer.weight, f"{name}_bias": layer.bias}
        return {name: value.cpu().numpy().copy() for name, value in weights.items()}

    @torch.no_grad()
    def embed(self, words: Sequence[str]) -> Tensor:
        """[words, E] text vectors of length 1, for at least one word or phrase. Each is computed once."""
        vectors = self._model.word_vectors.outputs(words, self._encode_words)
        return torch.from_numpy(np.stack(vectors)).to(self._device)

    @cached_property
    def _class_vectors(self) -> Tensor:
        return self.embed(self.classes)

    def _logits(self, states: Tensor, word_vectors: Tensor) -> Tensor:
        return self._network.class_head(states, word_vectors, None)[0]

    def _encode_words(self, words: list[str]) -> np.ndarray:
        model, tokenizer = self._network.owlvit, self._model.tokenizer
        longest = model.config.text_config.max_position_embeddings
        vectors = np.empty((len(words), model.config.projection_dim), dtype=np.float32)
        # Words that are alike in length need no padding.
        by_length = np.argsort([len(tokenizer.tokenize(word)) for word in words], kind="stable")
        for rows in np.split(by_length, range(_WORDS_AT_ONCE, len(words), _WORDS_AT_ONCE)):
            prompts = [PROMPT.format(words[row]) for row in rows]
            tokens = tokenizer(prompts, padding=True, truncation=True, max_length=longest, return_tensors="pt")
            tokens = tokens.to(self._device)
            pooled = model.text_model(tokens["input_ids"], tokens["attention_mask"]).pooler_output
            vectors[rows] = functional.normalize(model.text_projection(pooled)).float().cpu().numpy()
        return vectors

    def _states(self, images: Sequence[Image.Image]) -> list[np.ndarray]:
        return self._model.states.outputs(images, self._encode, images_at_once(self._device))

    def _encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        """[images, 1 + patches, D]: the pooled vector, then the patch states, always in half precision."""
        pixels = self._preprocess(images, self._device)
        with autocast(self._device, self._dtype):
            patches, output = self._network.image_embedder(pixels, interpolate_pos_encoding=True)
        return torch.cat([output.pooler_output[:, None], patches.flatten(1, 2)], dim=1).half().cpu().numpy()

    def _regions(self, half_states: np.ndarray) -> Regions:
        states = torch.from_numpy(half_states).to(self._device).float()
        pooled, patches = states[0], states[1:]
        logits, labels = self._logits(patches, self._class_vectors).max(dim=1)
        kept, boxes = self._best_boxes(patches, logits)
        # On the CPU, because Apple's GPUs cannot pool to a grid that does not divide the patches.
        picture = patches.cpu().T.unflatten(1, (self._side, self._side))
        cells = functional.adaptive_avg_pool2d(picture, self.settings.grid).flatten(1).T
        return Regions(
            boxes=boxes,
            features=patches[kept].cpu().numpy(),
            labels=labels[kept].cpu().numpy(),
            scores=logits[kept].sigmoid().cpu().numpy(),
            frame=torch.cat([pooled.cpu().expand(len(cells), -1), cells], dim=1).numpy(),
            corrected_boxes=None if self.settings.corrected else self._boxes(patches, kept, self._prior),
        )

    def _boxes(self, patches: Tensor, chosen: Tensor, prior: Tensor) -> np.ndarray:
        logits = self._network.box_head(patches[chosen]) + prior[chosen]
        return box_corners(logits.sigmoid().cpu().numpy())

    def _best_boxes(self, patches: Tensor, logits: Tensor) -> tuple[Tensor, np.ndarray]:
        """The patches that NMS keeps, and their boxes.

        NMS never looks past the last box that it keeps, so the box head runs on the best patches only, and on more
        only while too few are left.
        """
        wanted = self.settings.regions
        order = logits.argsort(descending=True, stable=True)
        boxes = np.zeros((0, 4), dtype=np.float32)
        for batch in order.split(2 * wanted):
            boxes = np.concatenate([boxes, self._boxes(patches, batch, self._regions_prior)])
            kept = nms(boxes, -np.arange(len(boxes)), self.settings.nms, wanted)
            if len(kept) == wanted:
                break
        return order[torch.from_numpy(kept).to(self._device)], boxes[kept]


def prior_shift(side: int, trained_side: int) -> Tensor:
    """What to add to the logits of (centre x, centre y, width, height) on a grid other than the one of training.

    The box head predicts an offset from a prior box, which is one patch in size and centred on the patch's lower right
    corner. With larger patches, boxes therefore come out too large and too far down and right. The centre moves back by
    the change in half a patch, at the sigmoid's slope of 1/4. A patch can judge an object's size in patches, which asks
    for this grid's prior, or as a share of the image, which asks for the prior of training. The size's prior is the
    geometric mean of the two. `benchmarks/detector_boxes.py` measures the error that is left.
    """
    centre, size = 2 * (1 / trained_side - 1 / side), math.log(side / trained_side) / 2
    return torch.tensor([centre, centre, size, size])
