"""One's own photos and videos, from an annotation file or from samples, as a data set."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from graph_builders import parse_tokens
from graph_builders.frames import DetectorSettings
from graph_builders.language.visibility import is_visible
from rgl.core.errors import InputError
from rgl.core.recipe import Recipe
from rgl.data.datasets.annotation import read_videos
from rgl.data.datasets.dataset import EVERYTHING, Dataset, Selection, frequent, mention_counts
from rgl.data.datasets.repairs import Repairs
from rgl.data.datasets.samples import Sample, read_samples
from rgl.data.records import FRAMES, Video

MOST_PARSED_CLASSES = 500
# The parser makes objects of pronouns, but a detector cannot look for one.
_PRONOUNS = {"he", "him", "she", "her", "it", "they", "them", "we", "us", "i", "me", "you", "this", "that", "one"}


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
    recipe, notes = _recipe(source, found.videos, detector, classes, min_count)
    root = folder or (source if source.is_dir() else source.parent)
    videos = selection.apply(found.videos, source)
    return Dataset("videos", root, videos, recipe, summary=[*found.summary, *notes], failures=found.failures)


def read_own_samples(
    samples: Iterable[Sample],
    selection: Selection = EVERYTHING,
    *,
    detector: DetectorSettings | None = None,
    classes: tuple[str, ...] | None = None,
    min_count: int | None = None,
) -> Dataset:
    """The same for samples that a program lists."""
    root, videos, failures = read_samples(samples, repairs := Repairs())
    if not videos:
        raise InputError(failures[0])
    recipe, notes = _recipe(root, videos, detector, classes, min_count)
    chosen = selection.apply(videos, root)
    return Dataset("samples", root, chosen, recipe, summary=[*repairs.lines(), *notes], failures=failures)


def _recipe(
    source: Path,
    videos: Sequence[Video],
    detector: DetectorSettings | None,
    classes: tuple[str, ...] | None,
    min_count: int | None,
) -> tuple[Recipe, list[str]]:
    """The recipe, and what to tell the user of its classes."""
    notes = []
    if classes is None:
        train = [video for video in videos if video.split == "train"]
        if not (counts := mention_counts(train, boxed=False)):
            counts = Counter(dict(named_objects(_tokens(train)).most_common(MOST_PARSED_CLASSES)))
            notes.append("no word is annotated: the classes are the objects that the training sentences name")
        if not (classes := frequent(counts, min_count or 1)):
            raise InputError(f"{source}: has no training sentences to take classes from; give --classes or --like RUN")
    detector = detector or DetectorSettings()
    if all(video.duration == 0 for video in videos):
        return Recipe(kind="photos", detector=detector, classes=classes, frames=1), notes
    return Recipe(kind="videos", detector=detector, classes=classes, frames=FRAMES), notes


def _tokens(videos: Iterable[Video]) -> list[tuple[str, ...]]:
    return [sentence.tokens for video in videos for segment in video.segments for sentence in segment.sentences]


def named_objects(sentences: Sequence[Sequence[str]], *, visible: bool = False) -> Counter[str]:
    """How often these sentences' tokens name each object. With `visible`, only things that a box could hold count."""
    counts = Counter(item.label for graph in parse_tokens(sentences) for item in graph.objects)
    kept = (label for label in counts if label not in _PRONOUNS and (not visible or is_visible(label)))
    return Counter({label: counts[label] for label in kept})


def parsed_classes(counts: Counter[str], least: int) -> tuple[str, ...]:
    """The commonest of the objects that are named `least` times or more, in alphabetical order."""
    return frequent(dict(counts.most_common(MOST_PARSED_CLASSES)), least)
