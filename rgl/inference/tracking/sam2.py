"""SAM 2 (Ravi et al. 2024), a step at a time. Boxes are in 0-1.

transformers' own loop attends from all of a frame to all of its memories, for each object. Here its layers run on a
search region alone, and each memory is cut to the same size around the object. That is several times quicker, lines
the memories up with where the object is expected, and keeps far-off look-alikes out of sight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import interpolate, pad
from transformers import Sam2VideoModel
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from graph_builders import hub
from graph_builders.devices import choose_device, choose_float_dtype
from graph_builders.frames.boxes import box_centre, box_iou

MODEL = "facebook/sam2.1-hiera-tiny"
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as in the model's processor.
_SPECK = 0.1  # A piece of a mask with less than this share of the largest piece's area is dropped.
_CONTEXT = 2  # The cells, of 16 pixels, that a search region adds on each side.

Encoding = list[Tensor]
"""A frame's feature maps [1, channels, height, width] at strides 4, 8 and 16, and the last one's positions."""


@dataclass(frozen=True)
class Segmentation:
    """An object on a frame: its box, its mask's logits at stride 4, and what SAM 2 remembers of it."""

    box: np.ndarray
    logits: np.ndarray
    memory: Tensor
    memory_positions: Tensor
    pointer: Tensor


class Sam2:
    """The pretrained network. It takes frames of any size whose sides are multiples of 32."""

    def __init__(self, device: str | None = None, precision: str | None = None) -> None:
        place, files = choose_device(device), [hub.CONFIG, hub.WEIGHTS]
        folder = hub.fetch(MODEL, files, "tracker")
        with hub.opening(folder, "tracker", files):
            self.model = hub.load_network(Sam2VideoModel, folder, choose_float_dtype(precision, place)).to(place)

    def encode(self, image: Image.Image) -> Encoding:
        """The features of a frame, which serve all its objects."""
        pixels = self._tensor((np.asarray(image, np.float32) / 255 - _MEAN) / _DEVIATION).permute(2, 0, 1)
        output = self.model.get_image_features(pixels[None])
        maps = zip([*output.fpn_hidden_states, output.fpn_position_encoding[-1]], (4, 8, 16, 16), strict=True)
        return [tokens.permute(1, 2, 0).unflatten(2, (image.height // stride, -1)) for tokens, stride in maps]

    def segment(self, frame: Encoding, box: np.ndarray) -> Segmentation:
        """The object that a box holds. Where SAM 2 sees none, it is the whole box."""
        corners = torch.tensor(box * self.model.image_size, dtype=torch.float32, device=self.model.device)
        prompt, _ = self.model.prompt_encoder(None, None, corners[None, None], None)
        features = frame[2] + self.model.no_memory_embedding.view(1, -1, 1, 1)
        logits, pointer, _ = self._decode(frame, features, np.array([0, 0, *_cells(frame)]), prompt, box, trust=0)
        if not _box(logits).any():
            _crop(logits, (box * (logits.shape[::-1] * 2) - [1, 1, -1, -1]).clip(min=0).astype(int))[:] = 32
        return self._remember(frame, logits, pointer, prompted=True)

    def find(self, frame: Encoding, past: Sequence[Segmentation], box: np.ndarray, reach: float) -> Segmentation | None:
        """An object within `reach` of its expected box. `past` is its prompted frame, and then any latest one."""
        model, cells = self.model, _cells(frame)
        size = np.minimum(np.ceil((box[2:] - box[:2] + 2 * reach) * cells).astype(int) + 2 * _CONTEXT, cells)
        region, ages = _region(box, size, cells), range(len(past), 0, -1)
        times = model.memory_temporal_positional_encoding[[-1, *(age - 1 for age in ages[1:])]]
        keys = [_tokens(seen.memory, _region(seen.box, size, cells)) for seen in past]
        places = [_tokens(past[0].memory_positions, region) + time for time in times]
        # A pointer is split into tokens of a memory's width, which are placed in time alone.
        pointers = torch.cat([seen.pointer for seen in past]).view(1, 1, -1, model.mem_dim)
        elapsed = torch.tensor(ages, device=model.device) / (model.config.max_object_pointers_in_encoder - 1)
        stamps = model.temporal_positional_encoding_projection_layer(
            get_1d_sine_pe(elapsed, model.hidden_dim).to(model.dtype)
        ).repeat_interleave(model.hidden_dim // model.mem_dim, dim=0)
        memory, positions = torch.cat([*keys, pointers], dim=2), torch.cat([*places, stamps[None, None]], dim=2)
        tokens, attention = _tokens(frame[2], region) + 0.1 * _tokens(frame[3], region), model.memory_attention
        rotation = attention.rotary_emb(tokens, torch.tensor(_grid(size).reshape(-1, 2), device=model.device))
        for layer in attention.layers:
            tokens = layer(tokens, memory, positions, rotation, pointers.shape[2])
        features = attention.layer_norm(tokens)[0].mT.unflatten(2, size[::-1].tolist())
        no_prompt = model.prompt_encoder.not_a_point_embed.weight.expand(1, 1, 2, -1)
        logits, pointer, present = self._decode(frame, features, region, no_prompt, box, trust=1)
        return self._remember(frame, logits, pointer, prompted=False) if present and _box(logits).any() else None

    def alone(self, frame: Encoding, found: Segmentation, body: np.ndarray) -> Segmentation:
        """An object without any piece of its size that has left its `body`, as a look-alike does after they cross."""
        pieces, count = ndimage.label(found.logits > 0, np.ones((3, 3)))
        inside = _crop(pieces, (body.clip(0, 1) * (pieces.shape[::-1] * 2)).round().astype(int))
        areas, held = (np.bincount(part.ravel(), minlength=count + 1)[1:] for part in (pieces, inside))
        strays = (2 * held / areas < (held / areas).max()) & (2 * areas > areas[held.argmax()])
        logits = np.where(np.isin(pieces, np.flatnonzero(strays) + 1), -found.logits, found.logits)
        return self._remember(frame, logits, found.pointer, prompted=False) if strays.any() else found

    def _decode(
        self, frame: Encoding, features: Tensor, region: np.ndarray, prompt: Tensor, box: np.ndarray, trust: float
    ) -> tuple[np.ndarray, Tensor, bool]:
        """Of the decoder's three masks, take the best by its fit to `box` plus `trust` times its estimated IoU."""
        model, cells = self.model, _cells(frame)
        positions = model.shared_image_embedding(self._tensor((_grid(cells) + 0.5) / cells)).permute(2, 0, 1)[None]
        no_mask = model.prompt_encoder.no_mask_embed.weight.view(1, -1, 1, 1)
        details = [_crop(frame[0], 4 * region), _crop(frame[1], 2 * region)]
        masks, qualities, tokens, presence = (
            output[0, 0]
            for output in model.mask_decoder(features, _crop(positions, region), prompt, no_mask, True, details)
        )
        left, top, right, bottom = (4 * np.abs(region - [0, 0, *cells])).tolist()
        candidates = [_whole(mask) for mask in pad(masks.float(), (left, right, top, bottom), value=-32).cpu().numpy()]
        boxes = np.array([_box(logits) for logits in candidates])
        best = int(np.argmax(box_iou(boxes, box[None])[:, 0] + trust * qualities.float().cpu().numpy()))
        return candidates[best], model.object_pointer_proj(tokens[best]), bool(presence > 0)

    def _remember(self, frame: Encoding, logits: np.ndarray, pointer: Tensor, prompted: bool) -> Segmentation:
        model = self.model
        full = interpolate(self._tensor(logits)[None, None], scale_factor=4, mode="bilinear")
        mask = (full > 0).to(full) if prompted else full.sigmoid()
        scaled = mask * model.config.sigmoid_scale_for_mem_enc + model.config.sigmoid_bias_for_mem_enc
        memory, positions = model.memory_encoder(frame[2], scaled)
        return Segmentation(_box(logits), logits, memory, positions, pointer)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=self.model.dtype).to(self.model.device)


def _cells(frame: Encoding) -> np.ndarray:
    return np.array(frame[2].shape[:1:-1])


def _grid(size: np.ndarray) -> np.ndarray:
    """[height, width, 2], each cell's x and y."""
    return np.stack(np.meshgrid(*map(np.arange, size)), axis=-1)


def _region(box: np.ndarray, size: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The corners, in cells, of a region of the frame that is as near as it can be to centred on a box."""
    corner = (box_centre(box) * cells - size / 2).round().astype(int).clip(0, cells - size)
    return np.concatenate([corner, corner + size])


def _crop(features: Any, region: np.ndarray) -> Any:
    return features[..., region[1] : region[3], region[0] : region[2]]


def _tokens(features: Tensor, region: np.ndarray) -> Tensor:
    return _crop(features, region).flatten(2).mT[None]


def _whole(logits: np.ndarray) -> np.ndarray:
    """A mask without its specks, one of which would stretch its box."""
    pieces, _ = ndimage.label(logits > 0, np.ones((3, 3)))
    areas = np.bincount(pieces.ravel())
    return np.where(areas[pieces] < _SPECK * areas[1:].max(initial=0), -np.abs(logits), logits)


def _box(logits: np.ndarray) -> np.ndarray:
    """A mask's box, to a fraction of a cell. It is all zeros if the mask is empty."""
    edges = []
    for profile in (logits.max(axis=0), logits.max(axis=1)):
        fine = np.linspace(0, 1, 8 * len(profile) + 1)
        inside = fine[np.interp(fine * len(profile) - 0.5, np.arange(len(profile)), profile) > 0]
        edges.append(inside[[0, -1]] if len(inside) else np.zeros(2))
    return np.transpose(edges).ravel()
