"""A pretrained video-language model as a writer: SmolVLM2, or another of transformers' image-text-to-text models."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor, Idefics3Processor
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from graph_builders import hub
from graph_builders.devices import choose_device, choose_dtype
from rgl.core.config import Settings, with_overrides
from rgl.core.errors import InputError
from rgl.inference.shots import Shot
from rgl.inference.writers.drafts import whole_sentences
from rgl.models.config import SearchConfig

_ROLE = "writer"
_FILES = (hub.CONFIG, hub.WEIGHTS, "tokenizer_config.json")
_OTHER_FILES = ("*.json", "*.jinja", "*.model", "merges.txt")
_PROMPTS = {
    "short": "Describe this {} in one short sentence.",
    "long": "Describe what can be seen in this {} in three sentences.",
}
_SENTENCES = {"short": 1, "long": 3}
_TOKENS_A_WORD = 1.5


class _Settings(Settings):
    search: SearchConfig = SearchConfig(max_words=40)


class VideoLanguageWriter:
    """A `Writer` that shows the model a shot's frames in order, and asks it to describe them."""

    frames = 3

    def __init__(
        self,
        name: str,
        *,
        device: str | None = None,
        precision: str | None = None,
        overrides: Sequence[str] = (),
        detail: str = "short",
    ) -> None:
        self.name, self._detail = name, detail
        self._search = with_overrides(_Settings(), overrides).search
        self._device = choose_device(device)
        self._dtype = choose_dtype(precision, self._device)
        self._kind = hub.model_type(name, _ROLE)
        if self._kind not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            raise InputError(
                f"{name}: is a model of type {self._kind}, which is not supported as a writer; "
                "give a run, or an image-text-to-text model with a chat template"
            )

    def write(self, shots: Iterable[Shot]) -> Iterator[str]:
        """The text of each shot. A sentence that an earlier shot already has is left out."""
        said: set[str] = set()
        for shot in shots:
            draft = self._draft(list({id(image): image for image in shot.images}.values()))
            sentences = dict.fromkeys(whole_sentences(draft, self._search.max_words))
            new = [sentence for sentence in sentences if sentence not in said][: _SENTENCES[self._detail]]
            said.update(new)
            yield " ".join(new)

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        """The network and its processor. They load on first use, so that a wrong path is refused at once."""
        folder = hub.fetch(self.name, _FILES, _ROLE, _OTHER_FILES)
        with hub.opening(folder, _ROLE, _FILES):
            if self._kind == "smolvlm":
                # Its own processor needs torchvision for videos. Its parent's makes the same input from images.
                processor = Idefics3Processor.from_pretrained(folder)
                images = processor.image_processor
                images.do_image_splitting, images.size = False, dict(images.max_image_size)
            else:
                processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
            if not processor.chat_template:
                raise ValueError("it has no chat template")
            network = hub.load_network(AutoModelForImageTextToText, folder, self._dtype)
        return network.to(self._device), processor

    @torch.no_grad()
    def _draft(self, images: Sequence[Image.Image]) -> str:
        (network, processor), search = self._model, self._search
        request = _PROMPTS[self._detail].format("image" if len(images) == 1 else "video")
        content = [*({"type": "image"} for _ in images), {"type": "text", "text": request}]
        prompt = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        inputs = processor(text=prompt, images=[list(images)], return_tensors="pt").to(self._device, self._dtype)
        written = network.generate(
            **inputs,
            do_sample=False,
            num_beams=search.beam,
            no_repeat_ngram_size=search.block_repeats,
            max_new_tokens=round(_TOKENS_A_WORD * search.max_words * _SENTENCES[self._detail]),
            **({"length_penalty": search.length_penalty} if search.beam > 1 else {}),
        )
        start = 0 if network.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        return str(processor.decode(written[0, start:], skip_special_tokens=True))
