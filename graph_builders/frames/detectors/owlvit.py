"""Regions from OWL-ViT (Minderer et al. 2022), which predicts a box and a text-space embedding for every patch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from graph_builders.errors import InputError
from graph_builders.frames.boxes import nms
from graph_builders.frames.pretrained import load_owlvit
from graph_builders.frames.regions import ClassHeadKind, DetectorSettings, Regions
from graph_builders.frames.state_cache import StateCache

PROMPT = "a photo of a {}"
_PIXEL_MEAN = (0.48145466, 0.4578275, 0.40821073)
_PIXEL_STD = (0.26862954, 0.26130258, 0.27577711)
_WORDS_AT_ONCE = 64


class OwlVitDetector:
    """A `Detector` whose region features are OWL-ViT's patch states.

    A row of `Regions.frame` is the image's pooled vector, then the mean patch state of one cell of the grid.
    """

    class_head: ClassHeadKind = "cosine"

    def __init__(
        self,
        settings: DetectorSettings,
        classes: Sequence[str],
        *,
        cache: Path | None = None,
        device: str | torch.device | None = None,
    ) -> None:
        self.settings = settings
        self.classes = tuple(classes)
        self._device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        network, self._tokenizer = load_owlvit(settings.model)
        self._network = network.to(self._device)
        vision = network.config.vision_config
        self._side, rest = divmod(settings.size, vision.patch_size)
        if rest or settings.grid > self._side:
            raise InputError(
                f"the detector's size ({settings.size}) does not fit {settings.model}; give a multiple of "
                f"{vision.patch_size}, and at least {vision.patch_size * settings.grid}"
            )
        self._box_bias = network.compute_box_bias(self._side, self._side).to(self._device)
        shape = (1 + self._side**2, vision.hidden_size)
        self._cache = None if cache is None else StateCache(Path(cache), settings, shape)
        self._word_vectors: dict[str, Tensor] = {}
        self._class_vectors = self._embed_words(self.classes)

    @torch.no_grad()
    def detect(self, images: Sequence[Image.Image]) -> list[Regions]:
        """The regions of each image."""
        step = 2 if self._device.type == "cpu" else 16
        batches = (images[start : start + step] for start in range(0, len(images), step))
        return [self._regions(states) for batch in batches for states in self._states(batch)]

    @torch.no_grad()
    def score(self, features: np.ndarray, words: Sequence[str]) -> np.ndarray:
        """[N, words] logits of region features against any words, in the classes or not."""
        if len(words) == 0:
            return np.zeros((len(features), 0), dtype=np.float32)
        states = torch.tensor(features, dtype=torch.float32, device=self._device)
        return self._logits(states, self._embed_words(words)).cpu().numpy()

    @torch.no_grad()
    def find(self, images: Sequence[Image.Image], words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each word's best box among all patches, and not only among those that the classes would keep."""
        boxes, scores = [], []
        for image in images:
            patches = torch.from_numpy(self._states([image])[0][1:]).to(self._device).float()
            logits, best = self._logits(patches, self._embed_words(words)).max(dim=0)
            boxes.append(self._boxes(patches, best))
            scores.append(logits.sigmoid().cpu().numpy())
        return np.stack(boxes), np.stack(scores)

    def class_transfer(self) -> dict[str, np.ndarray]:
        """OWL-ViT's class head, with the classes' text embeddings as its weights."""
        head = self._network.class_head
        weights = {"class_weight": self._class_vectors, "class_bias": torch.zeros(len(self.classes))}
        for name, layer in (("embed", head.dense0), ("shift", head.logit_shift), ("scale", head.logit_scale)):
            weights |= {f"{name}_weight": layer.weight, f"{name}_bias": layer.bias}
        return {name: value.cpu().numpy().copy() for name, value in weights.items()}

    def _embed_words(self, words: Sequence[str]) -> Tensor:
        new = [word for word in dict.fromkeys(words) if word not in self._word_vectors]
        new.sort(key=lambda word: len(self._tokenizer.tokenize(word)))  # Alike in length, they need no padding.
        longest = self._network.config.text_config.max_position_embeddings
        for start in range(0, len(new), _WORDS_AT_ONCE):
            batch = new[start : start + _WORDS_AT_ONCE]
            prompts = [PROMPT.format(word) for word in batch]
            tokens = self._tokenizer(prompts, padding=True, truncation=True, max_length=longest, return_tensors="pt")
            tokens = tokens.to(self._device)
            model = self._network.owlvit
            pooled = model.text_model(tokens["input_ids"], tokens["attention_mask"]).pooler_output
            self._word_vectors.update(zip(batch, functional.normalize(model.text_projection(pooled)), strict=True))
        return torch.stack([self._word_vectors[word] for word in words])

    def _logits(self, states: Tensor, word_vectors: Tensor) -> Tensor:
        return self._network.class_head(states, word_vectors, None)[0]

    def _states(self, images: Sequence[Image.Image]) -> list[np.ndarray]:
        images = [image if image.mode == "RGB" else image.convert("RGB") for image in images]
        if self._cache is None:
            return list(self._encode(images))
        paths = [self._cache.path(image) for image in images]
        found = {path: states for path in paths if (states := self._cache.read(path)) is not None}
        if missing := {path: image for path, image in zip(paths, images, strict=True) if path not in found}:
            for path, states in zip(missing, self._encode(list(missing.values())), strict=True):
                self._cache.write(path, states)
                found[path] = states
        return [found[path] for path in paths]

    def _encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        """[images, 1 + patches, D]. Always in half precision, so that a cache changes no result."""
        size = (self.settings.size, self.settings.size)
        resized = np.stack([np.asarray(image.resize(size, Image.Resampling.BICUBIC)) for image in images])
        pixels = torch.from_numpy(resized).to(self._device) / 255
        pixels = (pixels - pixels.new_tensor(_PIXEL_MEAN)) / pixels.new_tensor(_PIXEL_STD)
        patches, output = self._network.image_embedder(
            pixels.permute(0, 3, 1, 2).contiguous(), interpolate_pos_encoding=True
        )
        return torch.cat([output.pooler_output[:, None], patches.flatten(1, 2)], dim=1).half().cpu().numpy()

    def _regions(self, half_states: np.ndarray) -> Regions:
        states = torch.from_numpy(half_states).to(self._device).float()
        pooled, patches = states[0], states[1:]
        logits, labels = self._logits(patches, self._class_vectors).max(dim=1)
        kept, boxes = self._best_boxes(patches, logits)
        cells = functional.adaptive_avg_pool2d(patches.T.unflatten(1, (self._side, self._side)), self.settings.grid)
        cells = cells.flatten(1).T
        return Regions(
            boxes=boxes,
            features=patches[kept].cpu().numpy(),
            labels=labels[kept].cpu().numpy(),
            scores=logits[kept].sigmoid().cpu().numpy(),
            frame=torch.cat([pooled.expand(len(cells), -1), cells], dim=1).cpu().numpy(),
        )

    def _boxes(self, patches: Tensor, chosen: Tensor) -> np.ndarray:
        centre, size = (self._network.box_head(patches[chosen]) + self._box_bias[chosen]).sigmoid().split(2, dim=1)
        return torch.cat([centre - size / 2, centre + size / 2], dim=1).clamp(0, 1).cpu().numpy()

    def _best_boxes(self, patches: Tensor, logits: Tensor) -> tuple[Tensor, np.ndarray]:
        """The patches that NMS keeps, and their boxes.

        NMS never looks past the last box that it keeps, so the box head runs on the best patches only, and on more
        only while too few are left.
        """
        wanted = self.settings.regions
        order = logits.argsort(descending=True, stable=True)
        boxes = np.zeros((0, 4), dtype=np.float32)
        for batch in order.split(2 * wanted):
            boxes = np.concatenate([boxes, self._boxes(patches, batch)])
            kept = nms(boxes, -np.arange(len(boxes)), self.settings.nms, wanted)
            if len(kept) == wanted:
                break
        return order[torch.from_numpy(kept).to(self._device)], boxes[kept]
