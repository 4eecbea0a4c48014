import numpy as np
import torch
from PIL import Image

from graph_builders.frames.cache import StateCache

IMAGE = Image.new("RGB", (4, 3), (10, 20, 30))
STATES = np.arange(1, 13, dtype=np.float16).reshape(3, 4)


def states(root):
    """The image's states from a new cache on this folder, and whether the network ran."""
    ran = []
    (found,) = StateCache(lambda images: ran.append(1) or STATES[None], 2, root, "some/model", 8, torch.float32).states(
        [IMAGE]
    )
    return found.tolist(), bool(ran)


def test_an_entry_with_any_damaged_byte_is_computed_again(tmp_path):
    assert states(tmp_path) == (STATES.tolist(), True)
    (entry,) = tmp_path.glob("*/*")
    whole = entry.read_bytes()
    flipped = [whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :] for place in range(len(whole))]
    for damaged in (*flipped, whole[:50], b""):
        entry.write_bytes(damaged)
        assert states(tmp_path) == (STATES.tolist(), True)
    assert states(tmp_path) == (STATES.tolist(), False)


def test_memory_holds_only_the_latest_frames():
    ran = []
    cache = StateCache(
        lambda images: ran.extend(images) or np.ones((len(images), 1, 2)), 16, None, "some/model", 8, torch.float32
    )
    frames = [Image.new("RGB", (1, 1), (level, 0, 0)) for level in range(100)]
    assert len(cache.states(frames)) == len(ran) == 100
    cache.states([frames[-1], frames[0]])
    assert ran[100:] == [frames[0]]
