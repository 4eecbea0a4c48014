"""A page of a model's sentences for the first videos of a split, beside their references."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from graph_builders.devices import choose_device
from rgl.data.batch.loader import load_example
from rgl.data.records import Video
from rgl.data.store.reader import Store
from rgl.evaluation.evaluator import load_for
from rgl.inference.captioner import Captioner
from rgl.inference.description import Description, SegmentDescription
from rgl.inference.evidence import SegmentFrames, describe_written
from rgl.media import sample_times
from rgl.report.page import write_page

_SEGMENTS = 24
# Encoding video is the slow part of a page. Videos past this many seconds are shown as still frames.
_VIDEO_SECONDS = 60


def write_split_page(
    run: str | Path | None,
    data: str | Path,
    split: str,
    path: Path,
    *,
    scores: Mapping[str, float],
    overrides: Sequence[str] = (),
    oracle: bool = False,
    device: str | None = None,
    overwrite: bool = False,
) -> None:
    """Describe the split's first videos, up to some two dozen segments, and write their page."""
    store = Store(data)
    captioner = load_for(run, store, choose_device(device), oracle=oracle)
    descriptions: list[Description] = []
    for video in store.videos(split):
        segments = tuple(_segments(captioner, store, video, overrides))
        descriptions.append(Description(str(video.path or video.id), video.width, video.height, segments))
        if sum(len(description.segments) for description in descriptions) >= _SEGMENTS:
            break
    title = f"{store.path.name}, {split}" + (" (oracle: the model read the references' graphs)" if oracle else "")
    write_page(descriptions, path, title=title, scores=scores, video_seconds=_VIDEO_SECONDS, overwrite=overwrite)


def _segments(
    captioner: Captioner, store: Store, video: Video, overrides: Sequence[str]
) -> Iterator[SegmentDescription]:
    model = captioner.model
    sees = model.region_encoder is not None
    example = load_example(store, video, captioner.collator, language=model.reads_language, sees=sees)
    (paragraph,) = captioner.write([example], captioner.search_with(overrides))
    keys = example.features.key_frames if example.features else ()
    rows = zip(video.segments, paragraph, store.frame_graphs(video), strict=True)
    for rank, (segment, caption, graphs) in enumerate(rows):
        times = sample_times(segment.start, segment.end, store.recipe.frames)
        times = [times[sample] for sample in (keys[rank].samples if keys else range(len(graphs)))]
        described = describe_written(
            captioner, caption, SegmentFrames(segment, times, graphs, (video.width, video.height))
        )
        yield replace(described, references=tuple(sentence.text for sentence in segment.sentences))
