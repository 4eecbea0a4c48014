"""Regions from DETR (Carion et al. 2020) and transformers' other object detectors, which predict a box a query."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.special import expit, softmax
from torch import Tensor, nn
from transformers import MODEL_FOR_OBJECT_DETECTION_MAPPING, AutoConfig, AutoImageProcessor

from graph_builders import hub
from graph_builders.cache import RECENT_FRAMES, OutputCache
from graph_builders.checksums import checksum
from graph_builders.devices import choose_device, choose_float_dtype
from graph_builders.errors import InputError
from graph_builders.frames.boxes import box_corners, nms
from graph_builders.frames.detectors.detector import Detector, DetectorSettings, is_name_of
from graph_builders.frames.detectors.resnet import without_timm
from graph_builders.frames.pixels import PREPROCESSOR, Preprocessor, autocast, cast_products
from graph_builders.frames.regions import Regions

_FILES = (hub.CONFIG, hub.WEIGHTS, PREPROCESSOR)


class DetrDetector(Detector):
    """A `Detector` with a closed vocabulary. Its regions carry the model's own labels, whatever the classes are.

    A region's feature is what the model's last class layer reads, so that this layer is the class head.
    Frames are resized as the model's own image processor does it, which for DETR keeps their aspect.
    """

    def __init__(
        self,
        settings: DetectorSettings,
        classes: Sequence[str],
        *,
        cache: Path | None = None,
        device: str | torch.device | None = None,
        precision: str | None = None,
    ) -> None:
        if settings.grid != 1:
            raise InputError(f"{settings.model}: gives no grid of frame features; leave the detector's grid at 1")
        self.settings, self.classes = settings, tuple(classes)
        self._device = choose_device(device)
        self._dtype = choose_float_dtype(precision, self._device)
        folder = hub.fetch(settings.model, _FILES, "detector")
        with hub.opening(folder, "detector", _FILES):
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            architecture = MODEL_FOR_OBJECT_DETECTION_MAPPING[type(config)]
            self._network = hub.load_network(architecture, folder, **without_timm(config, folder)).to(self._device)
            if settings.corrected:
                self._processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False, backend="pil")
                self.settings, self._sides = _with_size(settings, dict(self._processor.size))
            else:
                self._squash = Preprocessor.of(folder, settings.size)
        names = self._network.config.id2label
        self._labels = tuple(names[place].lower() for place in range(len(names)))
        self._class_layer = self._find_class_layer()
        self._weight, self._bias = (value.cpu().numpy().copy() for value in self._class_layer.parameters())
        geometry = ["corrected"] if settings.corrected else []
        self.fingerprint = "-".join([checksum(self._weight.tobytes()), *geometry])
        cast_products(self._network, self._dtype)
        name = hub.cache_name(settings.model, folder, self.settings.size, *geometry, self._dtype) if cache else ""
        self._cache = OutputCache(cache, name, RECENT_FRAMES)

    @property
    def labels(self) -> tuple[str, ...]:
        """The names that the model was trained on."""
        return self._labels

    def detect(self, images: Sequence[Image.Image]) -> list[Regions]:
        """The regions of each image."""
        return [self._regions(states.astype(np.float32)) for states in self._cache.outputs(images, self._encode, 1)]

    def class_transfer(self) -> dict[str, np.ndarray]:
        """Each class starts from the row of the label that it names, or from the mean of all labels' rows."""
        named = np.array([[is_name_of(word, label) for label in self.labels] for word in self.classes], np.float32)
        named[~named.any(axis=1)] = 1
        shares, count = named / named.sum(axis=1, keepdims=True), len(self.labels)
        return {"class_weight": shares @ self._weight[:count], "class_bias": shares @ self._bias[:count]}

    @torch.no_grad()
    def _find_class_layer(self) -> nn.Linear:
        """The layer whose output is the model's logits. Architectures name it in many ways, so a blank frame is run."""
        outputs: dict[nn.Linear, Tensor] = {}
        layers = [layer for layer in self._network.modules() if isinstance(layer, nn.Linear) and layer.bias is not None]
        hooks = [layer.register_forward_hook(lambda ran, _, out: outputs.update({ran: out})) for layer in layers]
        try:
            logits = self._network(self._pixels(Image.new("RGB", (4, 4)))).logits
        except (RuntimeError, ValueError) as error:
            message = f"{self.settings.model}: cannot read frames of {self.settings.size} pixels; give another size"
            raise InputError(message) from error
        finally:
            for hook in hooks:
                hook.remove()
        for layer, output in outputs.items():
            if torch.equal(output, logits):
                return layer
        raise InputError(f"{self.settings.model}: its logits come from no linear layer; give another detector")

    @torch.no_grad()
    def _encode(self, images: Sequence[Image.Image]) -> np.ndarray:
        """[images, queries, 4 + D]: each query's box, then its feature. Frames come one by one, so none is padded."""
        (image,) = images
        read: list[Tensor] = []
        with (
            self._class_layer.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0])),
            autocast(self._device, self._dtype),
        ):
            boxes = self._network(self._pixels(image)).pred_boxes
        return torch.cat([boxes.float(), read[-1].float()], dim=-1).half().cpu().numpy()

    def _pixels(self, image: Image.Image) -> Tensor:
        if not self.settings.corrected:
            return self._squash([image], self._device)
        inputs = self._processor(image.convert("RGB"), size=self._sides, do_pad=False, return_tensors="pt")
        return inputs["pixel_values"].to(self._device, torch.float32)

    def _regions(self, states: np.ndarray) -> Regions:
        boxes, features = box_corners(states[:, :4]), states[:, 4:]
        logits = features @ self._weight.T + self._bias
        # DETR takes a softmax with a last class for "no object". Its successors score each label by itself.
        chances = softmax(logits, axis=1)[:, :-1] if logits.shape[1] > len(self.labels) else expit(logits)
        kept = nms(boxes, chances.max(axis=1), self.settings.nms, self.settings.regions)
        frame = features.mean(axis=0, keepdims=True)
        labels = logits[kept, : len(self.labels)].argmax(axis=1)  # Probabilities can tie at 1.
        return Regions(boxes[kept], features[kept], labels, chances[kept].max(axis=1), frame)


def _with_size(settings: DetectorSettings, sides: dict[str, int]) -> tuple[DetectorSettings, dict[str, int]]:
    """The settings, with the model's own shorter side unless they name one; and the processor's sides to match."""
    usual = min(sides.values())
    size = settings.size if "size" in settings.model_fields_set else usual
    return settings.model_copy(update={"size": size}), {name: side * size // usual for name, side in sides.items()}
