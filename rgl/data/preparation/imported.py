"""Frame graphs that Scene-Graph-Benchmark made, tied to a store's own frames and regions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath

import numpy as np

from graph_builders.checksums import folder_fingerprint
from graph_builders.frames import GraphSettings, from_scene_graph_benchmark
from graph_builders.frames.boxes import box_iou
from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.core.files import read_json
from rgl.data.records import Segment, SegmentRegions, Video

_INFO, _PREDICTIONS = "custom_data_info.json", "custom_prediction.json"
_FRAME = re.compile(r"([^/]+)_segment_([^/_]+)[/_](\d{1,2})$")

# A video's id, a segment's key and a frame's place.
_FrameKey = tuple[str, str, int]


class ImportedGraphs:
    """Every pair of output files in or under a folder. A large set comes in many pairs, and two are held at once.

    A photo's file is named after its id. A frame's is `ID_segment_03/01.jpg` or `ID_segment_03_01.jpg`, from 1.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._places: dict[_FrameKey, tuple[Path, int]] = {}
        for path in sorted(folder.rglob(_INFO)):
            files = info.get("idx_to_files") if isinstance(info := read_json(path), dict) else None
            if not isinstance(files, list):
                raise InputError(f"{path}: has no list idx_to_files; give the file as it was written")
            self._places |= {_frame_of(str(file)): (path.parent, place) for place, file in enumerate(files)}
        if not self._places:
            raise InputError(f"{folder}: holds no {_INFO} that lists images; give Scene-Graph-Benchmark's output")
        self.fingerprint = folder_fingerprint(folder, "custom_*.json")
        self._read = lru_cache(maxsize=4)(read_json)

    def has(self, video: Video, segment: Segment, frame: int) -> bool:
        """Whether there is a graph for a frame."""
        return (video.id, _key(segment.key), frame) in self._places

    def over(
        self, built: list[list[SceneGraph]], video: Video, regions: Sequence[SegmentRegions], settings: GraphSettings
    ) -> list[list[SceneGraph]]:
        """A video's graphs, [segment][frame]: the imported one where there is one, and else the one that was built."""
        return [
            [
                self._graph(video, segment, frame, found, settings) if self.has(video, segment, frame) else graph
                for frame, graph in enumerate(graphs)
            ]
            for segment, found, graphs in zip(video.segments, regions, built, strict=True)
        ]

    def _graph(
        self, video: Video, segment: Segment, frame: int, regions: SegmentRegions, settings: GraphSettings
    ) -> SceneGraph:
        """A frame's graph, with boxes in 0-1, and each object tied to the proposal that overlaps it most."""
        folder, place = self._places[video.id, _key(segment.key), frame]
        predictions, info = self._read(folder / _PREDICTIONS), self._read(folder / _INFO)
        if not isinstance(predictions, dict) or str(place) not in predictions:
            raise InputError(f"{folder / _PREDICTIONS}: has no image {place}; give the two files of one run")
        one = {**info, "idx_to_files": info["idx_to_files"][place : place + 1]}
        size = (video.width, video.height)
        try:
            [graph] = from_scene_graph_benchmark({"0": predictions[str(place)]}, one, lambda _: size, settings).values()
        except InputError as error:
            raise InputError(f"{folder}: " + str(error).replace("image 0", f"image {place}", 1)) from error
        if not graph.objects or not regions.mask[frame].any():
            return SceneGraph()
        boxes = np.array([item.box for item in graph.objects]) / np.tile(size, 2)
        nearest = np.where(regions.mask[frame], box_iou(boxes, regions.boxes[frame]), -1).argmax(axis=1)
        objects = zip(graph.objects, boxes.round(4).tolist(), nearest.tolist(), strict=True)
        return replace(graph, objects=tuple(replace(item, box=box, region=region) for item, box, region in objects))


def _frame_of(file: str) -> _FrameKey:
    path = PureWindowsPath(file)  # which splits at both kinds of slash
    if match := _FRAME.search(f"{path.parent.name}/{path.stem}"):
        return match[1], _key(match[2]), int(match[3]) - 1
    return path.stem, _key("0"), 0


def _key(segment: str) -> str:
    return segment.lstrip("0")
