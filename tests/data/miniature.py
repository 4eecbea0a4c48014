"""A miniature of GVD's release of ActivityNet-Entities, with the oddities of the real one.

- Segment keys come unordered, and one video has more than ten. Segments overlap, and one ends after its video.
- Tokens keep their case, some are empty, and one sentence has 91.
- One box carries two words, and one word has boxes on two frames.
- `testing` is a skeleton with classes but no boxes, and `hidden_test` has no tokens either.
- One video is upright. One has more than 480 rows of frame features, and a segment that lies beyond them.
- A frame's proposals are in order of their best object class's probability. Their class and score are those of the
  most probable class, so the last ones are background, with the highest scores. Some score 0.2 or less, and on one
  frame all do.
- `hw` has each frame's height and width, but zeros for one segment, and for all of one video (`UNSIZED`), which is the
  only one whose proposals reach the bottom of the frame.
- One segment's features are missing, and one video's frame features (`MISSING`).

Each annotated box has a proposal on it, whose feature points the way of its class, so a model can learn here.
"""

import json
import pickle
from pathlib import Path

import h5py
import numpy as np

FRAMES, PROPOSALS, REGION_DIM, RESNET_DIM, BN_DIM = 10, 8, 16, 6, 4
LABELS = ["table", "man", "dog,puppy", "woman", "balls", "tennis net", "tree", "horse"]
LABEL_OF = {"man": 2, "he": 2, "dog": 3, "woman": 4, "ball": 5, "net": 6, "horse": 8, "kayak": 7}
SPLITS = {
    "training": [f"v_train{number}" for number in range(8)],
    "validation": ["v_val0", "v_val1", "v_val2"],
    "testing": ["v_test0", "v_test1"],
    "hidden_test": ["v_hidden0", "v_hidden1"],
}
MANY_SEGMENTS, UPRIGHT, LONG, UNSIZED = "v_train0", "v_val0", "v_val1", "v_test1"
MISSING = [("v_train1", "1"), ("v_train7", "0"), ("v_train7", "1"), ("v_train7", "2")]
_ACTIONS = [
    ("man", "throws", "ball"),
    ("woman", "rides", "horse"),
    ("dog", "chases", "ball"),
    ("man", "holds", "net"),
    ("woman", "carries", "kayak"),
]


def write_release(folder):
    """Write the release under `folder`, in GVD's layout, and return `folder`, which is the SOURCE to prepare."""
    folder, chance = Path(folder), np.random.default_rng(0)
    anet = folder / "anet"
    for name in ("fc6_feat_100rois", "rgb_motion_1d", "../detectron_weights"):
        (anet / name).mkdir(parents=True, exist_ok=True)
    entries, proposals, sizes, annotations = [], [], [], {split: {} for split in SPLITS}
    for split, names in SPLITS.items():
        for name in names:
            segments = _segments(name, chance)
            for key, segment in sorted(segments.items(), key=lambda item: int(item[0])):
                entries.append({"id": f"{name}_segment_{int(key):02d}", "vid_id": name, "seg_id": key, "split": split})
                proposals.append(_proposals(segment, name, chance))
                sizes.append((0, 0) if name == UNSIZED or (name, key) == (UPRIGHT, "0") else (frame_height(name), 720))
                features = np.eye(REGION_DIM)[proposals[-1][..., 5].astype(int)] * 4
                features = (features + chance.random(features.shape)).astype(np.float32)
                if (name, key) != MISSING[0]:
                    np.save(anet / "fc6_feat_100rois" / f"{entries[-1]['id']}.npy", features)
            duration = 5.0 * len(segments)
            annotations[split][name] = {"duration": duration, "segments": _as_released(segments, split)}
            rows = 900 if name == LONG else round(2 * duration)
            for kind, size in (("resnet", RESNET_DIM), ("bn", BN_DIM)):
                if (name, kind) != (MISSING[1][0], "bn"):
                    np.save(anet / "rgb_motion_1d" / f"{name[2:]}_{kind}.npy", chance.random((rows, size), np.float32))

    with h5py.File(anet / "anet_detection_vg_fc6_feat_100rois.h5", "w") as file:
        file["dets_labels"] = np.stack(proposals).reshape(len(entries), -1, 7)
        file["hw"] = np.array(sizes, float)
        file["dets_num"] = np.full(len(entries), float(FRAMES * PROPOSALS))
    classes = list(LABEL_OF)
    words = {"ix_to_word": dict(enumerate(classes, 1)), "wtol": {word: word for word in classes}}
    _dump(anet / "dic_anet.json", {"videos": entries, "wtod": {c: k for k, c in enumerate(classes)}, **words})
    _dump(anet / "split_ids_anet_entities.json", SPLITS)
    for name, videos in (
        ("trainval", annotations["training"] | annotations["validation"]),
        ("test_skeleton", annotations["testing"]),
        ("hidden_test_skeleton", annotations["hidden_test"]),
    ):
        _dump(anet / f"anet_entities_cleaned_class_thresh50_{name}.json", {"vocab": classes, "annotations": videos})
    (folder / "vg_object_vocab.txt").write_text("\n".join(LABELS) + "\n")
    for name, values in detector_weights().items():
        (folder / "detectron_weights" / f"{name}.pkl").write_bytes(pickle.dumps(values, protocol=2))
    return folder


def frame_height(video):
    return 1280 if video == UPRIGHT else 405


def detector_weights():
    chance = np.random.default_rng(1)
    arrays = {
        "fc7_w": np.eye(REGION_DIM) + 0.01 * chance.random((REGION_DIM, REGION_DIM)),
        "fc7_b": 0.01 * chance.random(REGION_DIM),
        "cls_score_w": np.eye(REGION_DIM)[: len(LABELS) + 1],
        "cls_score_b": 0.01 * chance.random(len(LABELS) + 1),
    }
    return {name: values.astype(np.float32) for name, values in arrays.items()}


def _dump(path, value):
    path.write_text(json.dumps(value))


def _box(height, chance):
    x, y = int(chance.integers(0, 500)), int(chance.integers(0, height - 180))
    return [x, y, x + int(chance.integers(80, 200)), y + int(chance.integers(80, 170))]


def _segments(name, chance):
    count, height = 12 if name == MANY_SEGMENTS else 3, frame_height(name)
    segments = {}
    for number in reversed(range(count)):
        subject, verb, target = _ACTIONS[(number + int(name[-1])) % len(_ACTIONS)]
        tokens = ["A", subject, "", verb, "a", target]
        frame = int(chance.integers(FRAMES - 1))
        boxes = [([subject], [1], frame), ([target], [5], frame)]
        if subject == "man":
            tokens += ["and", "He", "smiles"]
            boxes[0] = (["man", "he"], [1, 7], frame)
        if number == 1:
            boxes.append(([target], [5], (frame + 3) % (FRAMES - 1)))
        if number == 2 and name in (MANY_SEGMENTS, UPRIGHT):
            tokens = (tokens + ["again", "and"] * 45)[:91]
        segments[str(number)] = {
            "timestamps": [5.0 * number, 5.0 * number + 6.0],
            "tokens": tokens,
            "process_clss": [classes for classes, _, _ in boxes],
            "process_idx": [places for _, places, _ in boxes],
            "frame_ind": [frame for _, _, frame in boxes],
            "process_bnd_box": [_box(height, chance) for _ in boxes],
            "crowds": [0] * len(boxes),
        }
    return segments


def _proposals(segment, video, chance):
    height, frames = frame_height(video), []
    boxed = list(zip(segment["process_bnd_box"], segment["frame_ind"], segment["process_clss"], strict=True))
    for frame in range(FRAMES):
        # Each has a box, its best object class, that class's probability, and the background's.
        found = [
            ([side + 2 for side in box], LABEL_OF[classes[0]], 0.8, 0.1) for box, at, classes in boxed if at == frame
        ]
        found += [(_box(height, chance), label, chance.uniform(0.25, 0.6), 0.2) for label in (1, 7)]
        found += [([0, 0, 719, height - 1] if video == UNSIZED else _box(height, chance), 1, 0.1, 0.2)]
        found += [(_box(height, chance), 7, chance.uniform(0, 0.05), 0.9) for _ in range(PROPOSALS - len(found))]
        if frame == FRAMES - 1:
            found = [(box, label, best / 10, background / 10) for box, label, best, background in found]
        found.sort(key=lambda proposal: -proposal[2])
        frames.append([[*box, frame, label * (best > rest), max(best, rest)] for box, label, best, rest in found])
    return np.array(frames, np.float32)


def _as_released(segments, split):
    dropped = ["process_bnd_box", "frame_ind", "crowds"] if split in ("testing", "hidden_test") else []
    dropped += ["tokens", "process_clss", "process_idx"] if split == "hidden_test" else []
    return {key: segment | {name: [] for name in dropped} for key, segment in segments.items()}
