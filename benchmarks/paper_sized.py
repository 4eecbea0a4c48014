"""A store of random videos at the papers' sizes, read in place as GVD's release is. Its videos share their files."""

import json
import pickle
from pathlib import Path

import h5py
import numpy as np

from rgl.data.datasets.anet_entities import read_anet
from rgl.data.preparation import writer

SEGMENTS, FRAMES, PROPOSALS, FEATURES, ROWS, CLASSES, LABELS = 4, 10, 100, 2048, 236, 431, 1600
_WORDS = "a tall man is holding the red ball and a young woman rides a horse near the old wooden fence"
_BOXED = {2: "man", 7: "ball", 11: "woman", 14: "horse"}


def write_store(store: Path, videos: int) -> None:
    """Write the release beside `store`, and prepare it."""
    release, chance = store.with_name("release"), np.random.default_rng(0)
    for folder in ("fc6_feat_100rois", "rgb_motion_1d", "detectron_weights"):
        (release / folder).mkdir(parents=True)
    shapes = {"regions": (FRAMES, PROPOSALS, FEATURES), "resnet": (ROWS, 2048), "bn": (ROWS, 1024)}
    for name, shape in shapes.items():
        np.save(release / f"{name}.npy", chance.random(shape, np.float32))
    shapes = {"fc7_w": (FEATURES,) * 2, "fc7_b": (FEATURES,), "cls_score_w": (LABELS + 1, FEATURES)}
    for name, shape in (shapes | {"cls_score_b": (LABELS + 1,)}).items():
        weights = chance.normal(0, 0.02, shape).astype(np.float32)
        (release / "detectron_weights" / f"{name}.pkl").write_bytes(pickle.dumps(weights))

    entries, proposals, annotations = [], [], {}
    for video in range(videos):
        segments = {}
        for key in range(SEGMENTS):
            name = f"v_{video}_segment_{key:02d}"
            entries.append({"id": name, "vid_id": f"v_{video}", "seg_id": str(key), "split": "training"})
            (release / "fc6_feat_100rois" / f"{name}.npy").hardlink_to(release / "regions.npy")
            proposals.append(_proposals(chance))
            segments[str(key)] = _segment(key, proposals[-1], chance)
        annotations[f"v_{video}"] = {"duration": 30.0 * SEGMENTS, "segments": segments}
        for kind in ("resnet", "bn"):
            (release / "rgb_motion_1d" / f"{video}_{kind}.npy").hardlink_to(release / f"{kind}.npy")
    with h5py.File(release / "anet_detection_vg_fc6_feat_100rois.h5", "w") as file:
        file["dets_labels"], file["dets_num"] = np.stack(proposals), np.full(len(entries), FRAMES * PROPOSALS)
    labels = [*_BOXED.values(), *(f"thing{number}" for number in range(LABELS - len(_BOXED)))]
    (release / "vg_object_vocab.txt").write_text("\n".join(labels))
    (release / "dic_anet.json").write_text(json.dumps({"videos": entries}))
    (release / "anet_entities_cleaned.json").write_text(json.dumps({"annotations": annotations}))
    writer.write_store(read_anet(release, classes=tuple(labels[:CLASSES])), store)


def _proposals(chance: np.random.Generator) -> np.ndarray:
    count = FRAMES * PROPOSALS
    corners = chance.uniform(0, 200, (count, 2))
    boxes = np.hstack([corners, corners + chance.uniform(40, 200, (count, 2))])
    rest = [np.arange(count) // PROPOSALS, chance.integers(1, LABELS + 1, count), chance.uniform(0.3, 1, count)]
    return np.column_stack([boxes, *rest]).astype(np.float32)


def _segment(key: int, proposals: np.ndarray, chance: np.random.Generator) -> dict[str, object]:
    tokens = _WORDS.split()[: chance.integers(7, 21)]
    positions = [position for position in _BOXED if position < len(tokens)]
    matched = proposals[chance.integers(len(proposals), size=len(positions))]
    return {
        "timestamps": [30.0 * key, 30.0 * key + 30],
        "tokens": tokens,
        "process_clss": [[_BOXED[position]] for position in positions],
        "process_idx": [[position] for position in positions],
        "process_bnd_box": matched[:, :4].round().tolist(),
        "frame_ind": matched[:, 4].astype(int).tolist(),
        "crowds": [0] * len(positions),
    }
