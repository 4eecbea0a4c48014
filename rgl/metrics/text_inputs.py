"""Reading captions, dense captions and paragraphs."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, model_validator

from rgl.metrics.inputs import Document, Paragraph, Sentence, Source, is_path, load, name_of
from rgl.metrics.scores import warn

_CAPTIONS = 'captions are [{"image_id", "caption"}, ...], {id: caption} or a COCO annotation file'
_DENSE = 'dense predictions are {"results": {video: [{"sentence", "timestamp": [start, end]}, ...]}}'
_TIMELINES = 'dense references are {video: {"timestamps": [[start, end], ...], "sentences": [...]}}'
_PARAGRAPHS = 'paragraphs are {video: text}, {video: {"sentences": [...]}} or {"results": {video: [{"sentence"}, ...]}}'

Span = tuple[FiniteFloat, FiniteFloat]


class Event(BaseModel):
    sentence: Sentence
    timestamp: Span


class Timeline(BaseModel):
    timestamps: list[Span] = Field(max_length=10_000)
    sentences: list[Sentence]

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.timestamps) != len(self.sentences):
            raise ValueError(f"has {len(self.timestamps)} timestamps for {len(self.sentences)} sentences")
        return self


def _texts(field: str) -> BeforeValidator:
    """Take one text, a list of them, or a list of records that hold theirs under `field`."""

    def listed(value: Any) -> Any:
        if isinstance(value, Mapping) and f"{field}s" in value:
            value = value[f"{field}s"]
        if isinstance(value, list | tuple):
            return [entry.get(field, entry) if isinstance(entry, Mapping) else entry for entry in value]
        if not isinstance(value, str):
            raise ValueError("should be text")
        return [value]

    return BeforeValidator(listed)


_Captions = Annotated[list[Sentence], _texts("caption")]
_Sentences = Annotated[list[Paragraph], _texts("sentence")]


def _captions(document: Document) -> dict[str, list[str]]:
    value, *place = document.inner("annotations")
    if isinstance(value, Mapping) and "image_id" in value:  # JSON Lines with one line
        value = [value]
    records = isinstance(value, list | tuple) and any(isinstance(r, Mapping) and "caption" in r for r in value)
    if not records:
        return document.table(value, _Captions, *place)
    captions: dict[str, list[str]] = {}
    for row, record in enumerate(value):
        if not isinstance(record, Mapping) or not {"image_id", "caption"} <= record.keys():
            raise document.refuse('needs "image_id" and "caption"', *place, row)
        caption = document.check(Sentence, record["caption"], *place, row, "caption")
        captions.setdefault(document.id(record["image_id"], *place, row), []).append(caption)
    return captions


def read_caption_predictions(source: Source) -> dict[str, str]:
    document = load(source, "predictions", _CAPTIONS)
    captions = _captions(document)
    for key, sentences in captions.items():
        if len(sentences) != 1:
            raise document.refuse(f"id {key!r} has {len(sentences)} captions, and a prediction is exactly one")
    return {key: sentences[0] for key, sentences in captions.items()}


def read_caption_references(source: Source) -> dict[str, list[str]]:
    """The references of one file or value, or those of a list of files together."""
    several = isinstance(source, list | tuple) and all(map(is_path, source))
    references: dict[str, list[str]] = {}
    parts: Any = source if several else [source]
    for part in parts:
        for key, sentences in _captions(load(part, "references", _CAPTIONS)).items():
            references.setdefault(key, []).extend(sentences)
    if blank := sum(not sentence.strip() for sentences in references.values() for sentence in sentences):
        warn(f"{name_of(source, 'references')}: {blank} blank references are left out")
    return {key: kept for key, sentences in references.items() if (kept := list(filter(str.strip, sentences)))}


def read_events(source: Source) -> dict[str, list[Event]]:
    document = load(source, "predictions", _DENSE)
    value, *place = document.inner("results")
    return document.table(value, list[Event], *place)


def read_timelines(source: Source) -> dict[str, Timeline]:
    document = load(source, "references", _TIMELINES)
    return document.table(document.value, Timeline)


def read_paragraphs(source: Source, role: str = "references") -> dict[str, list[str]]:
    """Each video's sentences, in the file's order; or its whole text, as one."""
    document = load(source, role, _PARAGRAPHS)
    value, *place = document.inner("results")
    return document.table(value, _Sentences, *place)
