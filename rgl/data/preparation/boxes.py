"""The step that boxes the training captions' objects with the detector. It needs only the stored regions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from graph_builders.checksums import fingerprint
from rgl.core.recipe import Recipe
from rgl.data.box_labels import Matcher, label_video
from rgl.data.preparation.repair import discard_damaged
from rgl.data.preparation.workers import make_missing
from rgl.data.store.lines import decode_graphs, decode_video, encode_mentions, write_lines
from rgl.data.store.manifest import SHARDS_FOLDER, BoxLabels, Manifest, Shard
from rgl.data.store.reader import open_regions, read_shard, reading


def make_boxes(store: Path, manifest: Manifest, recipe: Recipe, labels: BoxLabels | None, match: Matcher) -> Manifest:
    """Write train's files of model-labelled boxes that are missing, and name them, or none, in the manifest."""
    if "train" not in manifest.splits:
        return manifest
    train = manifest.splits["train"]

    def named(shard: Shard) -> Shard:
        made_by = labels and fingerprint(labels.model_dump(), recipe.classes, shard.regions, shard.language)
        return shard.model_copy(update={"boxes": made_by and f"boxes-{made_by}.jsonl"})

    shards = {shard.boxes or shard.records: shard for shard in map(named, train.shards)}
    if labels is not None:
        files = {store / SHARDS_FOLDER / name: shard.ids for name, shard in shards.items()}
        label = partial(_label, classes=set(recipe.classes), match=match, threshold=labels.threshold)
        discard_damaged(files)
        make_missing(files, lambda path, _: label(store, shards[path.name]), "Boxing the captions' objects")
    splits = manifest.splits | {"train": train.model_copy(update={"shards": tuple(shards.values())})}
    return manifest.model_copy(update={"splits": splits, "box_labels": labels})


def _label(store: Path, shard: Shard, *, classes: set[str], match: Matcher, threshold: float) -> Iterator[None]:
    lines = []
    rows = zip(*(read_shard(store, shard, str(name)) for name in (shard.records, shard.language)), strict=True)
    for row, (record, graphs) in enumerate(rows):
        video = decode_video(record, "train", store)
        with reading(store, str(shard.regions)):
            features = open_regions(store, shard, store).read(row, video)
        labelled = label_video(video, decode_graphs(graphs), features, classes, match, threshold)
        lines.append([[encode_mentions(sentence) for sentence in segment] for segment in labelled])
        yield
    write_lines(store / SHARDS_FOLDER / str(shard.boxes), lines)
