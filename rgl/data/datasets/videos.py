"""One's own video files, and the toy videos, as data sets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from graph_builders import parse_tokens
from graph_builders.frames import DetectorSettings
from graph_builders.frames.detectors.shapes import SHAPES
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.data.annotation import read_splits, read_videos
from rgl.data.datasets.dataset import EVERYTHING, Dataset, Selection, frequent, mention_counts
from rgl.data.datasets.toy import TOY_COUNTS, TOY_DETECTOR, write_toy
from rgl.data.preparation import prepare, workers
from rgl.data.preparation.folder import FinishedStoreError, check_free
from rgl.data.records import Video
from rgl.data.store.manifest import SHARDS_FOLDER, Manifest, is_finished

FRAMES = 10
MOST_PARSED_CLASSES = 500
# The parser makes objects of pronouns, but a detector cannot look for one.
_PRONOUNS = {"he", "him", "she", "her", "it", "they", "them", "we", "us", "i", "me", "you", "this", "that", "one"}
_TOY = Recipe(kind="videos", detector=TOY_DETECTOR, classes=tuple(sorted(SHAPES)))


def read_own_videos(
    source: Path,
    selection: Selection = EVERYTHING,
    *,
    detector: DetectorSettings | None = None,
    classes: tuple[str, ...] | None = None,
    min_count: int | None = None,
    folder: Path | None = None,
    split_file: Path | None = None,
    default_split: str | None = None,
) -> Dataset:
    """Read annotated video files.

    Args:
        source: The annotation, or a folder that holds it.
        selection: Which videos to read.
        detector: What will find their regions.
        classes: If none are given, the annotated words of train, or else the objects that its sentences name.
        min_count: How often such a word must occur.
        folder: Where the videos lie, if not beside the annotation.
        split_file: A JSON file of `{split: [ids]}`.
        default_split: The split of all videos where none is given. Without it, val is held out.
    """
    found = read_videos(source, folder, split_file, limit=selection.limit, split=default_split)
    summary = list(found.summary)
    if classes is None:
        train = [video for video in found.videos if video.split == "train"]
        if not (counts := mention_counts(train, boxed=False)):
            counts = Counter(dict(_named_objects(train).most_common(MOST_PARSED_CLASSES)))
            summary.append("no word is annotated: the classes are the objects that the training sentences name")
        if not (classes := frequent(counts, min_count or 1)):
            raise InputError(f"{source}: has no training sentences to take classes from; give --classes or --like RUN")
    photos = all(video.duration == 0 for video in found.videos)
    recipe = Recipe(
        kind="photos" if photos else "videos",
        detector=detector or DetectorSettings(),
        classes=classes,
        frames=1 if photos else FRAMES,
    )
    root = folder or (source if source.is_dir() else source.parent)
    videos = selection.apply(found.videos, source)
    return Dataset("videos", root, videos, recipe, summary=summary, failures=found.failures)


def prepare_toy(
    out: str | Path,
    counts: Mapping[str, int] = TOY_COUNTS,
    *,
    source: Path | None = None,
    like: Path | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Draw `counts[split]` toy videos into `source`, by default inside the store, and prepare them."""
    store = Path(out)
    source = source or store / "source"
    check_free(store)
    with workers.writing(store):
        if is_finished(store) and not overwrite and (name := Manifest.load(store).dataset) != "toy":
            raise FinishedStoreError.of(store, f"of other data ({name})")
        (store / SHARDS_FOLDER).mkdir(exist_ok=True)
        if workers.is_first() and (not _is_drawn(source, counts) or overwrite):
            write_toy(source, counts)
        workers.wait_for_all()
        model = Recipe.load(like) if like else _TOY
        dataset = read_own_videos(
            source, detector=model.detector or TOY_DETECTOR, classes=model.classes or _TOY.classes
        )
        chosen = [v for split, count in counts.items() for v in [v for v in dataset.videos if v.split == split][:count]]
        return prepare(replace(dataset, name="toy", videos=chosen), store, like=like, overwrite=overwrite)


def _is_drawn(source: Path, counts: Mapping[str, int]) -> bool:
    """A toy video depends only on its name, so a folder that has enough of them will do."""
    if any(source.glob("*.json")) and not any(source.glob("videos/v_*_0000.mp4")):
        raise InputError(f"{source}: holds other annotation, which could be lost; choose a new folder for toy videos")
    drawn = Counter(read_splits(path).values() if (path := source / "split_ids.json").is_file() else ())
    return all(drawn[split] >= count for split, count in counts.items())


def _named_objects(videos: Sequence[Video]) -> Counter[str]:
    sentences = [sentence.tokens for video in videos for segment in video.segments for sentence in segment.sentences]
    labels = (item.label for graph in parse_tokens(sentences) for item in graph.objects)
    return Counter(label for label in labels if label not in _PRONOUNS)
