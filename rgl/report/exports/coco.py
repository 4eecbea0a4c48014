"""Boxes and tracks as a COCO data set."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from graph_builders.scene_graph import SceneGraph
from rgl.core.errors import InputError
from rgl.core.files import distinct_stems
from rgl.core.outputs import check_outputs, write_output_json, writing_output
from rgl.inference.description import Description
from rgl.inference.video_graph import VideoGraph
from rgl.media import Media, Source, open_media
from rgl.report.exports.boxes import Detection, Detections, Frame, Result, detections_of, frame_at, of_scene_graph


class _File(NamedTuple):
    name: str
    size: tuple[int, int]
    media: Media | None
    detections: Detections


def write_coco(
    results: Result | Iterable[Description | VideoGraph] | Mapping[str, Result],
    path: Path | str,
    *,
    images: Path | str | None = None,
    source: Source | None = None,
    time: float | None = None,
    overwrite: bool = False,
) -> None:
    """Write boxes as COCO JSON, with an image for each photo and for each video frame that was searched.

    Args:
        results: What `describe`, `ground` or `detect` returned: one result, a list of them, or a dict by file.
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
    files = list(_files(results, source, time))
    labels = sorted({box.label for file in files for box in file.detections.boxes})
    categories = {label: number for number, label in enumerate(labels, 1)}
    coco: dict[str, Any] = {
        "info": {"description": "Boxes found by RGL"},
        "licenses": [],
        "categories": [{"id": number, "name": label, "supercategory": ""} for label, number in categories.items()],
        "videos": [],
        "images": [],
        "annotations": [],
    }
    named = [
        (file, {frame: _image_name(file, stem, frame, images is not None) for frame in file.detections.frames})
        for file, stem in zip(files, _stems(files), strict=True)
    ]
    saved = [] if images is None else [Path(images) / name for _, names in named for name in names.values()]
    check_outputs([Path(path), *saved], (file.name for file in files), overwrite)
    for file, names in named:
        if images is not None:
            _save_images(file, names, Path(images), overwrite)
        _add(coco, file, names, categories)
    write_output_json(Path(path), coco, overwrite, indent=None)


def _files(results: Any, source: Source | None, time: float | None) -> Iterator[_File]:
    if isinstance(results, Mapping):
        pairs = list(results.items())
    else:
        is_list = isinstance(results, Iterable) and not isinstance(results, str)
        pairs = [(None, result) for result in results] if is_list else [(source, results)]
    for own_source, result in pairs:
        if not isinstance(result, SceneGraph):
            detections = detections_of(result)
            yield _File(str(result.file), (result.width, result.height), result.media, detections)
        elif own_source is None:
            raise InputError(
                "COCO needs the picture that a SceneGraph was found in; give it as `source`, or give {file: graph}"
            )
        else:
            media = open_media(own_source)
            detections = of_scene_graph(result, frame_at(media, time))
            yield _File(media.name, (media.info.width, media.info.height), media, detections)


def _stems(files: list[_File]) -> list[str]:
    """A name for each file's images. Files of one name, from several folders, are numbered."""
    return distinct_stems(PurePath(file.name).stem.strip("<>.") or "file" for file in files)


def _image_name(file: _File, stem: str, frame: Frame, is_saved: bool) -> str:
    if frame.time is None:
        return f"{stem}.jpg" if is_saved or file.name.startswith("<") else file.name
    # From 1, as MOTChallenge and `ffmpeg -i IN %06d.jpg` number them.
    return f"{stem}/{frame.time:.3f}s.jpg" if frame.number is None else f"{stem}/{frame.number + 1:06d}.jpg"


def _save_images(file: _File, names: dict[Frame, str], folder: Path, overwrite: bool) -> None:
    media = file.media or open_media(file.name)
    for name, image in zip(names.values(), media.frames_at(frame.time or 0 for frame in names), strict=True):
        with writing_output(folder / name, overwrite=overwrite) as temporary:
            (image if image.size == file.size else image.resize(file.size)).save(temporary, quality=95)


def _add(coco: dict[str, Any], file: _File, names: dict[Frame, str], categories: dict[str, int]) -> None:
    size = {"width": int(file.size[0]), "height": int(file.size[1])}
    if any(frame.time is not None for frame in names):
        coco["videos"].append({"id": len(coco["videos"]) + 1, "name": file.name, **size})
    ids = {frame: number for number, frame in enumerate(names, len(coco["images"]) + 1)}
    for frame, caption in file.detections.frames.items():
        image = {"id": ids[frame], "file_name": names[frame], **size}
        if frame.time is not None:
            image |= {"video_id": len(coco["videos"]), "time": round(float(frame.time), 3)}
        if frame.number is not None:
            image["frame_id"] = int(frame.number)
        coco["images"].append(image | ({"caption": caption} if caption else {}))
    for number, box in enumerate(file.detections.boxes, len(coco["annotations"]) + 1):
        keys = {"id": number, "image_id": ids[box.frame], "category_id": categories[box.label]}
        coco["annotations"].append(keys | _annotation(box))


def _annotation(detection: Detection) -> dict[str, Any]:
    x1, y1, x2, y2 = map(float, detection.box)
    return {
        "bbox": [round(value, 2) for value in (x1, y1, x2 - x1, y2 - y1)],
        "area": round((x2 - x1) * (y2 - y1), 2),
        "iscrowd": 0,
        "score": round(float(detection.score), 4),
        "phrase": detection.phrase,
        **({} if detection.id is None else {"track_id": int(detection.id)}),
    }
