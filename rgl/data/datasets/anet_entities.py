"""ActivityNet-Entities with GVD's released features, which stay where they are."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graph_builders.checksums import fingerprint
from rgl.captions.entities import BOX_WIDTH
from rgl.core.errors import InputError
from rgl.core.files import read_json, read_text
from rgl.core.progress import track
from rgl.core.recipe import BACKGROUND, Recipe
from rgl.data.datasets.annotation import annotated_classes, read_annotation
from rgl.data.datasets.class_transfer import class_transfer, nearest_rows
from rgl.data.datasets.dataset import EVERYTHING, Dataset, Selection, by_split
from rgl.data.datasets.repairs import Repairs
from rgl.data.datasets.splits import assign_splits, checked_split, read_splits
from rgl.data.records import FrameBox, Segment, Video
from rgl.data.store.paths import path_from
from rgl.data.store.released import FRAMES, Links, load_array, load_features, open_detections, read_proposals

_INDEX = "dic_anet.json"
_DETECTIONS = "anet_detection_vg_fc6_feat_100rois.h5"
_REGION_FEATURES = "fc6_feat_100rois"
_FRAME_FEATURES = "rgb_motion_1d"
_WEIGHTS = "detectron_weights"
_LABELS = "vg_object_vocab.txt"
_SPLITS = "split_ids_anet_entities.json"
_DEEPEST = 4


def read_anet(
    source: Path,
    selection: Selection = EVERYTHING,
    *,
    classes: tuple[str, ...] | None = None,
    annotation: Sequence[Path] = (),
    split_file: Path | None = None,
    vectors: Path | None = None,
) -> Dataset:
    """Read the annotation, and find each segment's features. Segments that lack any are listed and left out.

    Args:
        source: A folder in or under which the release's files lie.
        selection: Which videos to read.
        classes: If none are given, those annotated in the whole training split.
        annotation: The annotation files, if they are elsewhere.
        split_file: Another file of split ids. With none at all, the splits are those of `dic_anet.json`.
        vectors: Word vectors for the class transfer.

    Returns:
        The videos that have features, with links to their files.
    """
    release, repairs = _Release(source), Repairs()
    videos = _read_videos(annotation or release.annotation(), repairs)
    split_file = split_file or release.found.get(_SPLITS)
    splits = assign_splits(list(videos), read_splits(split_file) if split_file else release.splits(), repairs.add)
    placed = [replace(videos[name], split=split) for name, split in splits.items()]
    if not (classes := classes or annotated_classes(placed)):
        raise InputError(f"{source}: has no annotated training videos to take classes from; add them, or give --like")

    selection.check(splits.values(), source)
    chosen, links = [], {}
    with open_detections(release.need(_DETECTIONS)) as detections:
        release.check(detections)
        for split, members in by_split(placed).items():
            room = selection.limit or len(members)
            for video in track(members if selection.wants(split) else (), f"Finding {split}'s features", len(members)):
                if linked := release.link(video, detections):
                    chosen.append(linked[0])
                    links[video.id] = linked[1]
                    if (room := room - 1) == 0:
                        break
    if not chosen:
        reason = release.missing[0] if release.missing else "no annotated video is in a split"
        raise InputError(f"{source}: no segment has all its files ({reason}); give the whole release")

    region_dim, temporal_dim = release.sizes[_REGION_FEATURES], release.sizes["resnet"] + release.sizes["bn"]
    labels = (BACKGROUND, *(line.split(",")[0].strip() for line in release.labels))
    summary, transfer = repairs.lines(), {}
    if weights := release.found.get(_WEIGHTS):
        rows = nearest_rows(classes, release.labels, vectors)
        transfer = class_transfer(weights, rows, len(labels), region_dim)
        if unmatched := [word for word, row in zip(classes, rows, strict=True) if row is None]:
            summary.append(
                f"classes with no Visual Genome name near, started from the mean: {len(unmatched)} "
                f"(first: {unmatched[0]}); --word-vectors places them by meaning"
            )
    else:
        summary.append(f"there is no {_WEIGHTS} folder, so the region classifier will start from random weights")
    recipe = Recipe(
        kind="videos",
        class_head="fc7" if transfer else "linear",
        classes=classes,
        labels=labels,
        frames=FRAMES,
        region_dim=region_dim,
        temporal_dim=temporal_dim,
        detector_fingerprint=fingerprint(_DETECTIONS, labels),
    )
    found: dict[str, Any] = {"links": links, "transfer": transfer, "summary": summary, "missing": release.missing}
    return Dataset("anet-entities", source, chosen, recipe, **found)


class _Release:
    """The release's files, wherever under one folder they were unpacked."""

    def __init__(self, source: Path) -> None:
        if not source.is_dir():
            raise InputError(f"{source}: is not a folder; give the one that GVD's release was unpacked into")
        self.source = source
        self.found = _search(source)
        self.missing: list[str] = []
        self.sizes: dict[str, int] = {}
        path = self.need(_INDEX)
        try:
            self._entries = read_json(path)["videos"]
            self._rows = {(x["vid_id"], int(x["seg_id"])): (row, x["id"]) for row, x in enumerate(self._entries)}
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f'{path}: has no "videos" with id, vid_id and seg_id; give GVD\'s own file') from error
        self._heights_and_widths = [[0.0, 0.0]] * len(self._entries)
        self.labels = [line for line in read_text(self.need(_LABELS)).split("\n") if line.strip()]

    def need(self, name: str) -> Path:
        if name not in self.found:
            raise InputError(f"{self.source}: has no {name} in or under it; put it there, or a link to it")
        return self.found[name]

    def annotation(self) -> list[Path]:
        files = [path for name, path in self.found.items() if name.endswith((".json", ".jsonl")) and name != _INDEX]
        cleaned = [path for path in files if path.name.startswith("anet_entities_cleaned")]
        if not (files := cleaned or [path for path in files if '"process_idx"' in read_text(path)]):
            raise InputError(f"{self.source}: holds no ActivityNet-Entities annotation; give it with --annotation")
        return sorted(files)

    def splits(self) -> dict[str, str]:
        splits: dict[str, str] = {}
        for entry in self._entries:
            place = f"{self.found[_INDEX]}, {entry['id']}"
            split = checked_split(str(entry.get("split")), place)
            if splits.setdefault(entry["vid_id"], split) != split:
                raise InputError(f"{place}: its video is in both {splits[entry['vid_id']]} and {split}; keep it in one")
        return splits

    def check(self, detections: Any) -> None:
        whole = "dets_labels" in detections and "dets_num" in detections
        shape = list(detections["dets_labels"].shape) if whole else []
        if len(shape) != 3 or shape[0] != len(self._entries) or shape[1] < FRAMES or shape[2] != 7:
            raise InputError(
                f"{self.found[_DETECTIONS]}: its dets_labels has shape {shape}, and {_INDEX} lists "
                f"{len(self._entries):,} segments; give the two files of one release"
            )
        if "hw" in detections and detections["hw"].shape == (len(self._entries), 2):
            self._heights_and_widths = np.nan_to_num(detections["hw"][:], posinf=0).tolist()

    def link(self, video: Video, detections: Any) -> tuple[Video, Links] | None:
        """A video without the segments whose files are missing, and where the others' features are."""
        temporal = {k: self.need(_FRAME_FEATURES) / f"{video.id.removeprefix('v_')}_{k}.npy" for k in ("resnet", "bn")}
        segments: list[Segment] = []
        rows, files, bottom = [], [], 0.0
        for segment in video.segments:
            try:
                row, path = self._segment_file(video, segment)
                if not segments:
                    for kind, part in temporal.items():
                        self._check_size(kind, part, load_array(_present(part)).shape)
                proposals = read_proposals(detections, row)
                self._check_size(_REGION_FEATURES, path, load_features(_present(path), len(proposals)).shape)
            except InputError as error:
                self.missing.append(f"{video.id}, segment {segment.key}: {error}")
                continue
            if not all(0 <= label <= len(self.labels) for label in proposals[:, 5].tolist()):
                problem = f"has {len(self.labels):,} names, fewer than the classes of {video.id}'s proposals"
                raise InputError(f"{self.found[_LABELS]}: {problem}; give the list of 1,600")
            segments.append(segment)
            rows.append(row)
            files.append(self._name(path))
            bottom = max(bottom, float(proposals[:, 3].max(initial=0)))
        if not segments:
            return None
        # Boxes are annotated in a frame BOX_WIDTH wide, whatever the size at which the proposals were found.
        if size := self._frame_size(video):
            height = max(1, round(size[1] * BOX_WIDTH / size[0]))
        else:
            size = [BOX_WIDTH, height := _lowest_edge(video, bottom)]
        links = Links(
            detections=self._name(self.found[_DETECTIONS]),
            rows=rows,
            features=files,
            temporal=[self._name(path) for path in temporal.values()],
            frame_size=size,
            in_file_order=True,
        )
        return _with_height(replace(video, segments=tuple(segments)), height), links

    def _frame_size(self, video: Video) -> list[int] | None:
        """The width and height that `hw` states. Its row is zeros for a segment whose frames could not be read."""
        rows = (self._rows.get((video.id, int(s.key))) for s in video.segments if s.key.isdecimal())
        sizes = (self._heights_and_widths[found[0]] for found in rows if found)
        return next(([round(width), round(height)] for height, width in sizes if height >= 1 and width >= 1), None)

    def _segment_file(self, video: Video, segment: Segment) -> tuple[int, Path]:
        if not segment.key.isdecimal() or (video.id, int(segment.key)) not in self._rows:
            raise InputError(f"it is not in {_INDEX}")
        row, name = self._rows[video.id, int(segment.key)]
        return row, self.need(_REGION_FEATURES) / f"{name}.npy"

    def _check_size(self, kind: str, path: Path, shape: tuple[int, ...]) -> None:
        if len(shape) != 2 or 0 in shape or self.sizes.setdefault(kind, shape[1]) != shape[1]:
            raise InputError(f"{path}: has shape {shape}, unlike the others; download it again")

    def _name(self, path: Path) -> str:
        return path_from(self.source, path)


def _present(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path.parent.name}/{path.name} is missing")
    return path


def _search(source: Path) -> dict[str, Path]:
    """The shallowest file or folder of each name. GVD keeps the detector's files beside its `anet` folder."""
    found: dict[str, Path] = {}
    folders = [source]
    for _ in range(_DEEPEST):
        entries = [path for folder in folders for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
        found = {path.name: path for path in reversed(entries)} | found
        skipped = (_REGION_FEATURES, _FRAME_FEATURES, "frames_10frm")
        folders = [path for path in entries if path.name not in skipped and os.access(path, os.R_OK) and path.is_dir()]
    beside = (source.absolute().parent / name for name in (_WEIGHTS, _LABELS))
    return {path.name: path for path in beside if path.exists()} | found


def _read_videos(files: Sequence[Path], repairs: Repairs) -> Mapping[str, Video]:
    """Where a skeleton and a full file both have a video, the one that says more is taken."""

    def said(video: Video) -> tuple[int, int]:
        sentences = [sentence for segment in video.segments for sentence in segment.sentences]
        return sum(len(mention.boxes) for sentence in sentences for mention in sentence.mentions), len(sentences)

    videos: dict[str, Video] = {}
    for path in files:
        for video in read_annotation(path, repairs):
            if video.id in videos:
                repairs.add("videos in two annotation files, taken from the fuller", video.id)
            videos[video.id] = max(videos.get(video.id, video), video, key=said)
    return videos


def _lowest_edge(video: Video, lowest_proposal: float) -> int:
    """A frame's height where `hw` lacks it. Of a thousand proposals cut to the frame, some reach its bottom."""
    mentions = [m for segment in video.segments for sentence in segment.sentences for m in sentence.mentions]
    lowest_box = max((box.box[3] * video.height for mention in mentions for box in mention.boxes), default=0)
    return max(round(lowest_proposal) + 1, math.ceil(round(lowest_box, 6)))


def _with_height(video: Video, height: int) -> Video:
    """A video whose boxes were read in a frame of an assumed height, with its real one."""

    def scaled(box: FrameBox) -> FrameBox:
        x1, y1, x2, y2 = box.box
        return FrameBox(box.frame, (x1, min(y1 * video.height / height, 1.0), x2, min(y2 * video.height / height, 1.0)))

    def sentences(segment: Segment) -> Segment:
        rescaled = tuple(
            replace(s, mentions=tuple(replace(m, boxes=tuple(map(scaled, m.boxes))) for m in s.mentions))
            for s in segment.sentences
        )
        return replace(segment, sentences=rescaled)

    return replace(video, segments=tuple(map(sentences, video.segments)), width=BOX_WIDTH, height=height)
