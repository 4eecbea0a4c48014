"""Pretrained models' folders, with tiny random weights."""

import json

import tokenizers
import torch
import transformers

SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
LABELS = {"id2label": {0: "Dog", 1: "bus", 2: "tennis racket"}}
MEAN, STD = 0.4, 0.25


def _detr(config, network):
    backbone = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1], out_features=["stage1"])
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    return network(config(backbone_config=backbone, num_queries=9, init_std=0.5, **sizes, **LABELS))


_MAKERS = {
    "detr": lambda: _detr(transformers.DetrConfig, transformers.DetrForObjectDetection),
    "conditional_detr": lambda: _detr(
        transformers.ConditionalDetrConfig, transformers.ConditionalDetrForObjectDetection
    ),
    "yolos": lambda: transformers.YolosForObjectDetection(
        transformers.YolosConfig(image_size=[32, 32], num_detection_tokens=9, initializer_range=0.5, **SMALL, **LABELS)
    ),
    "siglip": lambda: transformers.SiglipModel(
        transformers.SiglipConfig(text_config=SMALL, vision_config=SMALL | {"image_size": 32})
    ),
    "clip": lambda: transformers.CLIPModel(
        transformers.CLIPConfig(text_config=SMALL, vision_config=SMALL | {"image_size": 32, "patch_size": 16})
    ),
}


def write(folder, kind, seed=0):
    torch.manual_seed(seed)
    network = _MAKERS[kind]().eval()
    network.save_pretrained(folder)
    processor = {"image_mean": [MEAN] * 3, "image_std": [STD] * 3, "size": {"shortest_edge": 40, "longest_edge": 80}}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    letters = {"</s>": 1} | {chr(code): code for code in range(32, 127)}
    tokenizers.Tokenizer(tokenizers.models.BPE(letters, [])).save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "</s>"}))
    return network


def picture():
    """A random image of 32 × 32 pixels, and the tensor that a network should get for it."""
    from PIL import Image

    levels = torch.randint(256, (32, 32, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    return Image.fromarray(levels.numpy()), ((levels / 255 - MEAN) / STD).permute(2, 0, 1)[None]
