"""Boxes and tracks as a COCO data set."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.core.files import distinct_stems
from rgl.core.outputs import check_outputs, writing_output
from rgl.inference.description import Description
from rgl.inference.jobs.results import DetectedFrame
from rgl.inference.video_graph import VideoGraph
from rgl.media import Media, Source, open_media
from rgl.report.exports.boxes import Exportable, ExportedBox, ExportedFrame, exported_boxes, frame_at, of_scene_graph
from rgl.report.names import relative_names


class _CocoFile(NamedTuple):
    """A photo or a video, with the name and the caption of each of its images."""

    path: str
    name: str
    size: tuple[int, int]
    media: Media | None
    images: dict[ExportedFrame, tuple[str, str]]
    boxes: list[ExportedBox]


def write_coco(
    results: Exportable | Iterable[Description | VideoGraph | DetectedFrame] | Mapping[str, Exportable],
    path: Path | str,
    *,
    images: Path | str | None = None,
    source: Source | None = None,
    time: float | None = None,
    overwrite: bool = False,
) -> None:
    """Write boxes and masks as COCO JSON, with an image for each photo and for each video frame that was searched.

    Only one file's boxes are in memory at once. Files that were given by absolute paths are named from the deepest
    folder that they share.

    Args:
        results: What `describe`, `ground` or `detect` returned: one result, a list of them, or a dict by file; or
            a job's `results()`.
        path: The JSON file to write.
        images: A folder to save the images in, as JPEG, under the names that the JSON file gives them.
        source: For a lone `SceneGraph`, which does not know its picture: the photo or video that it was found in.
        time: For a `SceneGraph` of a video's frame: the time that `detect` was given. By default, the middle.
        overwrite: Whether to replace a file that RGL did not write, or that has been edited since.

    Example:
        >>> import json
        >>> from rgl.inference import Description, Grounding, SegmentDescription
        >>> from rgl.report import write_coco
        >>> dog = Grounding("dog", index=1, time=0, box=(10, 20, 110, 90), score=0.9)
        >>> photo = Description("dog.jpg", 640, 360, (SegmentDescription(0, 0, "A dog.", groundings=(dog,)),))
        >>> write_coco(photo, "boxes.json")
        >>> json.load(open("boxes.json"))["annotations"][0]["bbox"]
        [10.0, 20.0, 100.0, 70.0]
    """
    if isinstance(results, Iterator):
        results = list(results)
    paths = [_path_of(file, result) for file, result in _with_sources(results, source)]
    names = relative_names(paths)
    stems = distinct_stems(PurePath(names[file]).stem.strip("<>.") or "file" for file in paths)

    def files() -> Iterator[_CocoFile]:
        for (file, result), file_path, stem in zip(_with_sources(results, source), paths, stems, strict=True):
            yield _coco_file(file, result, time, names[file_path], stem, is_saved=images is not None)

    saved = [Path(images) / name for file in files() for name, _ in file.images.values()] if images is not None else []
    check_outputs([Path(path), *saved], paths, overwrite)
    with (
        writing_output(Path(path), paths, overwrite) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace") as output,
    ):
        _write(files() if images is None else (_saved(file, Path(images), overwrite) for file in files()), output)


def _with_sources(results: Any, source: Source | None) -> Iterable[tuple[Source | None, Any]]:
    if isinstance(results, Mapping):
        return results.items()
    is_list = isinstance(results, Iterable) and not isinstance(results, str)
    return ((None, result) for result in results) if is_list else [(source, results)]


def _path_of(source: Source | None, result: Any) -> str:
    if isinstance(result, Description | VideoGraph | DetectedFrame):
        return str(result.file)
    if not isinstance(result, SceneGraph):
        raise InputError(f"a {type(result).__name__} cannot be exported; give results of describe, ground or detect")
    if source is None:
        raise InputError(
            "COCO needs the picture that a SceneGraph was found in; give it as `source`, or give {file: graph}"
        )
    return os.fspath(source) if isinstance(source, str | os.PathLike) else open_media(source).name


def _coco_file(source: Any, result: Any, time: float | None, name: str, stem: str, is_saved: bool) -> _CocoFile:
    def image_name(frame: ExportedFrame) -> str:
        if frame.time is None:
            return f"{stem}.jpg" if is_saved or name.startswith("<") else name
        # From 1, as MOTChallenge and `ffmpeg -i IN %06d.jpg` number them.
        return f"{stem}/{frame.time:.3f}s.jpg" if frame.number is None else f"{stem}/{frame.number + 1:06d}.jpg"

    media: Media | None
    if isinstance(result, DetectedFrame):
        source, time, result = result.file, result.time, result.graph
    if isinstance(result, SceneGraph):
        media = open_media(source)
        found = of_scene_graph(result, frame_at(media, time))
        path, size = media.name, (media.info.width, media.info.height)
    else:
        found = exported_boxes(result)
        path, size, media = str(result.file), (int(result.width), int(result.height)), result.media
    images = {frame: (image_name(frame), caption) for frame, caption in found.frames.items()}
    return _CocoFile(path, name, size, media, images, found.boxes)


def _saved(file: _CocoFile, folder: Path, overwrite: bool) -> _CocoFile:
    """Save a file's images, and pass it on."""
    frames = (file.media or open_media(file.path)).frames_at(frame.time or 0 for frame in file.images)
    for (name, _), image in zip(file.images.values(), frames, strict=True):
        with writing_output(folder / name, overwrite=overwrite) as temporary:
            (image if image.size == file.size else image.resize(file.size)).save(temporary, quality=95)
    return file


def _write(files: Iterable[_CocoFile], output: IO[str]) -> None:
    """Classes are numbered in alphabetical order, so the annotations wait on disk until all classes are known."""
    videos: list[dict[str, Any]] = []
    labels: set[str] = set()

    def images(waiting: IO[str]) -> Iterator[dict[str, Any]]:
        count = 0
        for file in files:
            size = {"width": file.size[0], "height": file.size[1]}
            if any(frame.time is not None for frame in file.images):
                videos.append({"id": len(videos) + 1, "name": file.name, **size})
            ids = {frame: number for number, frame in enumerate(file.images, count + 1)}
            count += len(ids)
            for frame, (name, caption) in file.images.items():
                image = {"id": ids[frame], "file_name": name, **size}
                if frame.time is not None:
                    image |= {"video_id": len(videos), "time": round(float(frame.time), 3)}
                if frame.number is not None:
                    image["frame_id"] = int(frame.number)
                yield image | ({"caption": caption} if caption else {})
            labels.update(box.label for box in file.boxes)
            waiting.writelines(json.dumps([ids[box.frame], box.label, _annotation(box)]) + "\n" for box in file.boxes)

    def write_list(key: str, items: Iterable[dict[str, Any]]) -> None:
        output.write(f', "{key}": [')
        for number, item in enumerate(items):
            output.write(", " * bool(number) + json.dumps(item, ensure_ascii=False, allow_nan=False))
        output.write("]")

    output.write('{"info": {"description": "Boxes found by RGL"}, "licenses": []')
    with TemporaryFile("w+") as waiting:
        write_list("images", images(waiting))
        classes = {label: number for number, label in enumerate(sorted(labels), 1)}
        write_list("categories", ({"id": classes[label], "name": label, "supercategory": ""} for label in classes))
        write_list("videos", videos)
        waiting.seek(0)
        annotations = (
            {"id": number, "image_id": image_id, "category_id": classes[label], **rest}
            for number, (image_id, label, rest) in enumerate(map(json.loads, waiting), 1)
        )
        write_list("annotations", annotations)
    output.write("}\n")


def _annotation(detection: ExportedBox) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, detection.box)
    return {
        "bbox": [round(value, 2) for value in (x1, y1, x2 - x1, y2 - y1)],
        **({} if detection.mask is None else {"segmentation": detection.mask.to_dict()}),
        "area": round((x2 - x1) * (y2 - y1), 2) if detection.mask is None else detection.mask.area,
        "iscrowd": 0,
        "score": round(float(detection.score), 4),
        "phrase": detection.phrase,
        **({} if detection.id is None else {"track_id": int(detection.id)}),
    }
