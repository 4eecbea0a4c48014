"""A store's records as the official reference files."""

from collections.abc import Container, Iterable
from itertools import accumulate
from typing import Any

import numpy as np

from rgl.data.records import Segment, Video


def segment_id(video: Video, segment: Segment) -> str:
    """A segment's id under the captions protocol. A photo's is its own."""
    return video.id if len(video.segments) == 1 else f"{video.id}/{segment.key}"


def captions(videos: Iterable[Video]) -> dict[str, list[str]]:
    """Each segment's sentences, where it has any."""
    return {
        segment_id(video, segment): [sentence.text for sentence in segment.sentences]
        for video in videos
        for segment in video.segments
        if segment.sentences
    }


def dense(videos: Iterable[Video]) -> list[dict[str, Any]]:
    """ActivityNet Captions files: the first holds each segment's first sentence, and so on."""
    files: list[dict[str, Any]] = []
    for video in videos:
        for segment in video.segments:
            files += [{} for _ in range(len(files), len(segment.sentences))]
            for file, sentence in zip(files, segment.sentences, strict=False):
                entry = file.setdefault(video.id, {"duration": video.duration, "timestamps": [], "sentences": []})
                entry["timestamps"].append([segment.start, segment.end])
                entry["sentences"].append(sentence.text)
    return files


def to_pixels(boxes: Any, video: Video) -> np.ndarray:
    """Boxes in 0-1 as pixels of the annotation."""
    return (np.asarray(boxes, dtype=np.float64) * ([video.width, video.height] * 2)).round(2)


def token_offsets(segment: Segment) -> list[int]:
    """The grounding protocol knows one sentence a segment, so a photo's captions are joined: where each one starts."""
    return [0, *accumulate(len(sentence.tokens) for sentence in segment.sentences)]


def annotation(video: Video, classes: Container[str]) -> dict[str, Any]:
    """A video's entry in an ActivityNet-Entities file, with the words of known classes."""
    segments = {}
    for segment in video.segments:
        boxes = [
            (mention.label, offset + mention.index, box)
            for sentence, offset in zip(segment.sentences, token_offsets(segment), strict=False)
            for mention in sentence.mentions
            if mention.label in classes
            for box in mention.boxes
        ]
        segments[segment.key] = {
            "timestamps": [segment.start, segment.end],
            "tokens": [token for sentence in segment.sentences for token in sentence.tokens],
            "process_clss": [[label] for label, _, _ in boxes],
            "process_idx": [[position] for _, position, _ in boxes],
            "process_bnd_box": [to_pixels(box.box, video).tolist() for _, _, box in boxes],
            "frame_ind": [box.frame for _, _, box in boxes],
            "crowds": [0] * len(boxes),
        }
    return {"duration": video.duration, "segments": segments}
