"""A pretrained video-language model as a writer: SmolVLM2, or another of transformers' image-text-to-text models."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor, Idefics3Processor, StoppingCriteriaList
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from graph_builders import hub
from graph_builders.devices import choose_device, choose_float_dtype
from rgl.core.errors import InputError
from rgl.inference.shots import Shot
from rgl.inference.writers.decoder import SHARE_FRAMES, Finished, answer_all, with_frames
from rgl.inference.writers.drafts import SENTENCES, is_finished, whole_sentences
from rgl.inference.writers.prompts import Question, message, questions_for
from rgl.inference.writers.writer import Writer, writer_search

_ROLE = "writer"
_FILES = (hub.CONFIG, hub.WEIGHTS, "tokenizer_config.json", "*processor_config.json")
_OTHER_FILES = ("*.json", "*.jinja", "*.model", "merges.txt")
_TOKENS_A_WORD = 1.5
_DRAFTS_AT_ONCE = 12  # More would take the default writer past 4 GB in float32.


class _Asked(NamedTuple):
    """What the processor made of a shot and its first question, and each question with its prompt's tokens."""

    inputs: Any
    questions: Sequence[Question]
    prompts: list[list[int]]


class VideoLanguageWriter(Writer):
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
        self.name, self._detail, self._sentences = name, detail, SENTENCES[detail]
        self._search = writer_search(overrides)
        self._device = choose_device(device)
        self._dtype = choose_float_dtype(precision, self._device)

    def write(self, shots: Iterable[Shot]) -> Iterator[list[str]]:
        """The drafts of each shot.

        Decoding is bound by memory, so shots are written together. The first comes alone, so that it is soon shown.
        """
        asked = map(self._ask, map(Shot.distinct_frames, shots))
        most = max(1, _DRAFTS_AT_ONCE // self._search.drafts)
        for round_, first in enumerate(asked):
            batch = [first, *islice(asked, min(2**round_, most) - 1 if self._shares_frames else 0)]
            for _, alike in groupby(batch, key=lambda shot: [value.shape for value in shot.inputs.values()]):
                for answers in self._answers(list(alike)):
                    yield list(map(self._draft, answers))

    def write_many(self, videos: Iterable[Iterable[Shot]]) -> Iterator[list[str]]:
        """The same, with the shots of several files in a batch."""
        return self.write(chain.from_iterable(videos))

    @cached_property
    def _kind(self) -> str:
        if (kind := hub.model_type(self.name, _ROLE)) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            raise InputError(
                f"{self.name}: is a model of type {kind}, which is not supported as a writer; "
                "give a run, or an image-text-to-text model with a chat template"
            )
        return kind

    @property
    def _shares_frames(self) -> bool:
        return self._kind in SHARE_FRAMES and self._search.beam == 1

    def _questions(self, shot: Shot) -> Sequence[Question]:
        return questions_for(shot, self._detail)[: self._search.drafts if self._shares_frames else 1]

    def _draft(self, answer: str) -> str:
        return " ".join(whole_sentences(answer, self._search.max_words, self._sentences))

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        """The network and its processor. They load on first use, so that a wrong path is refused at once."""
        kind, folder = self._kind, hub.fetch(self.name, _FILES, _ROLE, _OTHER_FILES)
        with hub.opening(folder, _ROLE, _FILES):
            if kind == "smolvlm":
                # Its own processor needs torchvision for videos. Its parent's makes the same input from images.
                processor = Idefics3Processor.from_pretrained(folder)
                images = processor.image_processor
                images.do_image_splitting, images.size = False, dict(images.max_image_size)
            else:
                processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
            if not processor.chat_template:
                raise ValueError("it has no chat template")
            network = hub.load_network(AutoModelForImageTextToText, folder, self._dtype)
        network.get_output_embeddings().register_forward_pre_hook(_compact)
        return network.to(self._device), processor

    def _ask(self, shot: Shot) -> _Asked:
        processor, questions = self._model[1], self._questions(shot)
        chats = (([{"role": "user", "content": message(shot, ask.text)}], ask.opening) for ask in questions)
        texts = [processor.apply_chat_template(chat, add_generation_prompt=True) + opening for chat, opening in chats]
        inputs = processor(text=texts[0], images=[list(shot.images)], return_tensors="pt")
        prompts = with_frames(inputs["input_ids"][0].tolist(), processor.tokenizer(texts)["input_ids"])
        return _Asked(inputs.to(self._device, self._dtype), questions, prompts)

    @torch.no_grad()
    def _answers(self, asked: Sequence[_Asked]) -> list[list[str]]:
        """The model's own words for each shot and question. The shots' inputs have the same shapes."""
        (network, processor), search = self._model, self._search
        settings = {
            "do_sample": False,
            "num_beams": search.beam,
            "no_repeat_ngram_size": search.block_repeats,
            "max_new_tokens": round(_TOKENS_A_WORD * search.max_words * self._sentences),
            **({"length_penalty": search.length_penalty} if search.beam > 1 else {}),
        }

        def is_enough(tokens: torch.Tensor) -> bool:
            return is_finished(processor.decode(tokens, skip_special_tokens=True), self._sentences)

        first = asked[0].inputs
        if self._shares_frames:
            pixels = {name: torch.cat([shot.inputs[name] for shot in asked]) for name in first if "pixel" in name}
            written = answer_all(network, pixels, [shot.prompts for shot in asked], is_enough, **settings)
        else:
            start = 0 if network.config.is_encoder_decoder else first["input_ids"].shape[1]
            stop = StoppingCriteriaList([Finished(start, is_enough)])
            written = network.generate(**first, stopping_criteria=stop, **settings)[None, :, start:]
        texts = (processor.batch_decode(tokens, skip_special_tokens=True) for tokens in written)
        return [
            [question.opening + text for question, text in zip(shot.questions, answers, strict=True)]
            for shot, answers in zip(asked, texts, strict=True)
        ]


def _compact(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
    """Given a slice of the prompts' states, PyTorch copies the output layer for each row, at 0.5 s a copy on a CPU."""
    return inputs[0].clone(memory_format=torch.contiguous_format)
