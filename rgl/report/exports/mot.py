"""Tracks in MOTChallenge's text format."""

from pathlib import Path

from rgl.core.errors import InputError
from rgl.core.outputs import write_output_text
from rgl.report.exports.boxes import Exportable, exported_boxes


def write_mot(result: Exportable, path: Path | str, *, overwrite: bool = False) -> None:
    """Write one video's boxes as MOT text: `frame,id,left,top,width,height,score,-1,-1,-1`, a line for each box.

    Frames and pixels count from 1, as in MOTChallenge, so the top left corner is (1, 1). A photo or a `SceneGraph` is
    frame 1. A box that belongs to no track has the id -1.

    Args:
        result: What `describe`, `ground` or `detect` returned for one file.
        path: The text file to write.
        overwrite: Whether to replace a file that RGL did not write, or that has been edited since.

    Example:
        >>> from rgl.inference import TrackedObject, TrackPoint, VideoGraph
        >>> from rgl.report import write_mot
        >>> dog = TrackedObject(1, "dog", 0.9, (TrackPoint(0.04, (10, 20, 110, 90), frame=1),))
        >>> write_mot(VideoGraph("clip.mp4", 640, 360, (dog,)), "clip.txt")
        >>> print(open("clip.txt").read(), end="")
        2,1,11.00,21.00,100.00,70.00,0.9000,-1,-1,-1
    """
    lines = []
    for box in exported_boxes(result).boxes:
        (time, number), (x1, y1, x2, y2) = box.frame, box.box
        if time is not None and number is None:
            raise InputError(
                f"{getattr(result, 'file', '')}: is gone, and MOT needs the numbers of its frames; "
                "put the video back, or write COCO, which gives their times"
            )
        place = ",".join(f"{value:.2f}" for value in (x1 + 1, y1 + 1, x2 - x1, y2 - y1))
        lines.append(f"{(number or 0) + 1},{-1 if box.id is None else box.id},{place},{box.score:.4f},-1,-1,-1\n")
    write_output_text(Path(path), "".join(lines), [getattr(result, "file", None)], overwrite)
