"""The files that the ActivityNet challenges take."""

import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rgl.core.outputs import write_output_json, writing_output
from rgl.metrics.grounding_inputs import read_groundings
from rgl.metrics.text_inputs import read_events

# Detectors and frame encoders come trained on other data.
_EXTERNAL_DATA = {"used": True, "details": "Pretrained visual features."}


def write_dense_submission(
    path: str | os.PathLike[str], predictions: Mapping[str, Any], *, overwrite: bool = False
) -> None:
    """Check dense predictions and write them as JSON, adding `version` and `external_data` where they are missing.

    Args:
        path: The JSON file to write.
        predictions: `{"results": {video: [{"sentence", "timestamp"}]}}`.
        overwrite: Whether to replace a file that RGL did not write, or that has been edited since.

    Example:
        >>> from pathlib import Path
        >>> from rgl.metrics import write_dense_submission
        >>> write_dense_submission("dense.json", {"results": {"v": [{"sentence": "A dog.", "timestamp": [0, 5]}]}})
        >>> Path("dense.json").read_text()
        '{"version": "VERSION 1.0", "results": {"v": [{"sentence": "A dog.", ...'
    """
    said = read_events(predictions, "predictions")
    results = {video: [event._asdict() for event in events] for video, events in said.items()}
    version, external = predictions.get("version", "VERSION 1.0"), predictions.get("external_data", _EXTERNAL_DATA)
    write_output_json(
        Path(path), {"version": version, "results": results, "external_data": external}, overwrite, indent=None
    )


def write_grounding_submission(
    path: str | os.PathLike[str], predictions: Mapping[str, Any], *, overwrite: bool = False
) -> None:
    """Check grounding predictions and write a zip that holds `submission_gt.json` or `submission_gen.json`.

    Args:
        path: The zip file to write.
        predictions: `{"eval_mode": "GT" or "gen", "results": {video: {segment: {...}}}}`, as for `score_grounding`.
        overwrite: Whether to replace a file that RGL did not write, or that has been edited since.

    Example:
        >>> from zipfile import ZipFile
        >>> from rgl.metrics import write_grounding_submission
        >>> found = {"clss": ["dog"], "idx_in_sent": [1], "bbox_for_all_frames": [[[0, 0, 9, 8]]]}
        >>> write_grounding_submission("submission.zip", {"eval_mode": "GT", "results": {"v": {"0": found}}})
        >>> ZipFile("submission.zip").namelist()
        ['submission_gt.json']
    """
    mode, videos = read_groundings(predictions)
    results = {
        video: {key: segment.model_dump(exclude_none=True) for key, segment in segments.items()}
        for video, segments in videos.items()
    }
    value = {"results": results, "eval_mode": mode, "external_data": predictions.get("external_data", _EXTERNAL_DATA)}
    with (
        writing_output(Path(path), overwrite=overwrite) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr(f"submission_{mode.lower()}.json", json.dumps(value))
