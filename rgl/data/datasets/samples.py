"""A data set of one's own, given in Python as a sample for each sentence."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rgl.captions import MAX_SEGMENTS, MAX_TOKENS, placed_tokens
from rgl.core.errors import InputError
from rgl.data.datasets.repairs import Repairs, unit_box
from rgl.data.records import FRAMES, FrameBox, Mention, Segment, Sentence, Video
from rgl.data.store.manifest import SPLITS, split_name
from rgl.media import MediaInfo, probe


@dataclass(frozen=True)
class Sample:
    """A sentence about a photo or a stretch of a video, with the boxes of any of its words.

    Samples of the same file and stretch are that segment's references.

    Attributes:
        file: The photo or the video.
        sentence: In English.
        split: `train`, `val` or `test`. All samples of a file must agree.
        boxes: (x1, y1, x2, y2) in the file's pixels as it is displayed, by the word's place in `sentence.split()`.
        start: In a video, when the stretch starts, in seconds.
        end: When it ends. By default, with the video.
        time: In a video, when the boxes are seen. They go with the nearest of the ten frames that are sampled.
            By default, the middle of the stretch.

    Example:
        >>> from rgl.data import Sample
        >>> Sample("photos/1.jpg", "A dog chases a ball.", boxes={1: (40, 60, 200, 180), 4: (260, 150, 290, 180)}).split
        'train'
    """

    file: str | Path
    sentence: str
    split: str = "train"
    boxes: Mapping[int, Sequence[float]] = field(default_factory=dict)
    start: float = 0.0
    end: float | None = None
    time: float | None = None


def read_samples(samples: Iterable[Sample], repairs: Repairs) -> tuple[Path, list[Video], list[str]]:
    """The folder that holds all the files, their records, and a line for each file that cannot be read."""
    by_file: dict[Path, list[Sample]] = {}
    for sample in samples:
        if not isinstance(sample, Sample):
            raise InputError(f"the data set holds a {type(sample).__name__}; give `rgl.data.Sample`s")
        by_file.setdefault(Path(os.path.abspath(sample.file)), []).append(sample)  # noqa: PTH100 (links stay links)
    if not by_file:
        raise InputError("the data set holds no sample; check the function that lists them")
    root = Path(os.path.commonpath([file.parent for file in by_file]))
    stems = Counter(file.with_suffix("") for file in by_file)
    videos, failures = [], []
    for file, of_file in by_file.items():
        try:
            info = probe(file)
        except InputError as error:
            failures.append(str(error))
            continue
        name = (file if stems[file.with_suffix("")] > 1 else file.with_suffix("")).relative_to(root).as_posix()
        segments = _segments(file, info, of_file, repairs)
        videos.append(Video(name, _split(file, of_file), segments, info.duration, info.width, info.height, file))
    return root, videos, failures


def _split(file: Path, samples: Sequence[Sample]) -> str:
    first, *others = splits = sorted({split_name(sample.split) for sample in samples})
    if others or first not in SPLITS:
        raise InputError(f"{file}: is in {' and '.join(splits)}; put all its samples in one of {', '.join(SPLITS)}")
    return first


def _segments(file: Path, info: MediaInfo, samples: Sequence[Sample], repairs: Repairs) -> tuple[Segment, ...]:
    spans: dict[tuple[float, float], list[Sentence]] = {}
    for sample in samples:
        start, end, frame = 0.0, 0.0, 0
        if not info.is_photo:
            start, end = float(sample.start), float(min(math.inf if sample.end is None else sample.end, info.duration))
            time = (start + end) / 2 if sample.time is None else sample.time
            if not (0 <= start < end and start <= time <= end):
                raise InputError(
                    f"{file}: has a sample from {start:g} to {end:g} s with its boxes at {time:g}; "
                    f"give a start, a time and an end in that order, from 0 to {info.duration:g}"
                )
            frame = min(int((time - start) / (end - start) * FRAMES), FRAMES - 1)
        spans.setdefault((start, end), []).append(_sentence(file, info, sample, frame, repairs))
    if len(spans) > MAX_SEGMENTS:
        raise InputError(f"{file}: has {len(spans):,} segments; divide it into videos of at most {MAX_SEGMENTS:,}")
    return tuple(Segment(str(key), *span, tuple(spans[span])) for key, span in enumerate(sorted(spans)))


def _sentence(file: Path, info: MediaInfo, sample: Sample, frame: int, repairs: Repairs) -> Sentence:
    split = placed_tokens(sample.sentence)
    if not 0 < len(split) <= MAX_TOKENS:
        raise InputError(f"{file}: has a sentence of {len(split)} tokens; give 1 to {MAX_TOKENS}")
    # A word's first token with a letter in it: "dog" of '"dog's,'.
    positions = {place: at for at, (place, token) in reversed(list(enumerate(split))) if any(map(str.isalpha, token))}
    mentions = []
    for place, box in sorted(sample.boxes.items()):
        if place not in positions:
            raise InputError(f"{file}: {sample.sentence!r} has no word {place!r}; count in `sentence.split()`, from 0")
        if len(box) != 4 or not all(map(math.isfinite, box)):
            raise InputError(f"{file}: has the box {box}; give four numbers, x1, y1, x2 and y2")
        if max(box) <= 1 < min(info.width, info.height):
            raise InputError(f"{file}: has the box {box}, which looks like shares of the frame; give it in pixels")
        x1, y1, x2, y2 = map(float, box)
        if unit := unit_box((x1, y1, x2, y2), (info.width, info.height), str(file), repairs):
            mentions.append(Mention(positions[place], split[positions[place]][1].lower(), (FrameBox(frame, unit),)))
    return Sentence(sample.sentence, tuple(token for _, token in split), tuple(mentions))
