"""DETR checkpoints whose ResNet is timm's, loaded on transformers' own ResNet, since timm needs torchvision."""

import re
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from transformers import ResNetConfig

from graph_builders import hub

_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_PARTS = {"conv": "convolution", "bn": "normalization", "downsample.0": "convolution", "downsample.1": "normalization"}
_STEM = re.compile(r"(?<=\.model\.)(conv|bn)1\.")
_BLOCK = re.compile(r"(?<=\.model\.)layer(\d)\.(\d+)\.(?:(conv|bn)(\d)|(downsample\.\d))\.")


def without_timm(config: Any, folder: Path) -> dict[str, Any]:
    """The `config` and the `state_dict` to load in the folder's place; nothing for any other kind of backbone."""
    backbone = getattr(config, "backbone_config", None)
    if getattr(backbone, "backbone", None) not in _DEPTHS or getattr(config, "dilation", False):
        return {}
    assert backbone is not None
    config.backbone_config = ResNetConfig(depths=_DEPTHS[backbone.backbone], out_indices=list(backbone.out_indices))
    weights = load_file(folder / hub.WEIGHTS)
    return {"config": config, "state_dict": {_renamed(name): value for name, value in weights.items()}}


def _renamed(name: str) -> str:
    def block(found: re.Match[str]) -> str:
        stage, layer, part, number, shortcut = found.groups()
        place = "shortcut" if shortcut else f"layer.{int(number) - 1}"
        return f"encoder.stages.{int(stage) - 1}.layers.{layer}.{place}.{_PARTS[part or shortcut]}."

    return _BLOCK.sub(block, _STEM.sub(lambda found: f"embedder.embedder.{_PARTS[found[1]]}.", name))
