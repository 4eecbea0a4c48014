"""Reading ActivityNet-Entities annotation, grounding predictions, splits and lemmas."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, NonNegativeInt, model_validator

from rgl.metrics.inputs import Document, JsonSource, composed, load

_REFERENCES = (
    'grounding references are {"annotations": {video: {"segments": {segment: '
    '{"tokens", "process_bnd_box", "frame_ind", "process_clss", "process_idx"}}}}}'
)
_PREDICTIONS = (
    'grounding predictions are {"eval_mode": "GT" or "gen", "results": {video: {segment: '
    '{"clss", "idx_in_sent", "bbox_for_all_frames"}}}}'
)

# Like the official script, take the first four numbers: some systems add a frame and a score.
PixelBox = Annotated[list[FiniteFloat], Field(min_length=4), AfterValidator(lambda numbers: numbers[:4])]
ClassName = Annotated[str, AfterValidator(lambda label: composed(label).strip().lower())]


class AnnotatedSegment(BaseModel):
    """A reference segment. The last four lists have an entry a box; skeleton files have no boxes."""

    tokens: list[str] = []
    process_bnd_box: list[PixelBox] = []
    frame_ind: list[NonNegativeInt] = []
    process_clss: list[list[ClassName]] = []
    process_idx: list[list[NonNegativeInt]] = []

    @model_validator(mode="before")
    @classmethod
    def _without_skeleton(cls, value: Any) -> Any:
        boxless = isinstance(value, Mapping) and not (value.get("process_bnd_box") or value.get("frame_ind"))
        return {} if boxless else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({len(self.process_bnd_box), len(self.frame_ind), len(self.process_clss), len(self.process_idx)}) > 1:
            raise ValueError("process_bnd_box, frame_ind, process_clss and process_idx differ in length")
        if list(map(len, self.process_clss)) != list(map(len, self.process_idx)):
            raise ValueError("process_clss and process_idx do not give a box as many classes as positions")
        last = max((position for positions in self.process_idx for position in positions), default=-1)
        if last >= len(self.tokens):
            raise ValueError(f"position {last} is past the sentence's {len(self.tokens)} tokens")
        return self

    def mentions(self) -> list[tuple[int, str]]:
        """Each (position, class) that a box carries, in the file's order."""
        boxes = zip(self.process_idx, self.process_clss, strict=True)
        return [pair for positions, labels in boxes for pair in zip(positions, labels, strict=True)]

    def classes(self) -> set[str]:
        return {label for labels in self.process_clss for label in labels}

    def labels(self) -> dict[int, str]:
        """The class of each annotated position: that which its first box gives it."""
        return dict(sorted(dict(reversed(self.mentions())).items()))

    def boxes(self, position: int) -> list[tuple[int, list[float]]]:
        """Each (frame, box) of a word."""
        rows = zip(self.process_idx, self.frame_ind, self.process_bnd_box, strict=True)
        return [(frame, box) for positions, frame, box in rows if position in positions]


class PredictedSegment(BaseModel):
    """A predicted segment: for each word, its class, its position and a box on every frame."""

    clss: list[ClassName] | None = None
    idx_in_sent: list[int] | None = None
    bbox_for_all_frames: list[list[PixelBox]]


class _Video(BaseModel):
    segments: dict[Any, Any]


def read_segments(document: Document, video: Any, *place: Any) -> dict[str, AnnotatedSegment]:
    """The segments that have boxes, of one video's annotation."""
    segments = document.table(document.check(_Video, video, *place).segments, AnnotatedSegment, *place, "segments")
    return {key: segment for key, segment in segments.items() if segment.mentions()}


def load_references(source: Any) -> Document:
    return load(source, "references", _REFERENCES)


def read_annotation(source: JsonSource) -> dict[str, dict[str, AnnotatedSegment]]:
    document = load_references(source)
    value, *place = document.inner("annotations")
    return {key: read_segments(document, v, *place, key) for key, v in document.table(value, Any, *place).items()}


def read_groundings(source: JsonSource) -> tuple[str, dict[str, dict[str, PredictedSegment]]]:
    """The `eval_mode`, and each video's predicted segments."""
    document = load(source, "predictions", _PREDICTIONS)
    value = document.value if isinstance(document.value, Mapping) else {}
    mode = {"gt": "GT", "gen": "gen"}.get(str(value.get("eval_mode")).strip().lower())
    if mode is None or "results" not in value:
        raise document.refuse('needs "results", and an "eval_mode" of "GT" or "gen"')
    needed = "idx_in_sent" if mode == "GT" else "clss"
    videos = {}
    for video, segments in document.table(value["results"], dict, "results").items():
        videos[video] = document.table(segments, PredictedSegment, "results", video)
        for key, segment in videos[video].items():
            words = getattr(segment, needed)
            if words is None or len(words) != len(segment.bbox_for_all_frames):
                raise document.refuse(f"needs as many {needed} as bbox_for_all_frames", "results", video, key)
    return mode, videos


def read_lemmas(source: JsonSource) -> dict[str, str]:
    document = load(source, "lemmas", "lemmas are {word: lemma}")
    lemmas = document.table(document.value, str)
    if not lemmas:
        raise document.refuse("is empty")
    return {word: lemma.strip() for word, lemma in lemmas.items()}


def read_split(source: JsonSource, split: str) -> list[str]:
    """The videos of a split, from a file laid out as `split_ids_anet_entities.json` is."""
    document = load(source, "splits", "splits are {name: [video, ...]}")
    splits = document.table(document.value, list)
    if split not in splits:
        raise document.refuse(f"has no split {split!r}, only {', '.join(list(splits)[:10])}")
    return [document.id(video, split) for video in splits[split]]
