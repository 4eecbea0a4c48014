import numpy as np
import pytest
from PIL import Image

from graph_builders.cache import OutputCache

STATES = np.arange(1, 13, dtype=np.float16).reshape(3, 4)


def output(root, item):
    """The output from a new cache on this folder, and whether the network ran."""
    ran = []
    (found,) = OutputCache(root, "network").outputs([item], lambda _: ran.append(1) or STATES[None])
    return found.tolist(), bool(ran)


@pytest.mark.parametrize("item", [Image.new("RGB", (4, 3), (10, 20, 30)), "犬/\ud800"])
def test_an_entry_that_is_damaged_or_half_written_is_computed_again(tmp_path, item):
    assert output(tmp_path, item) == (STATES.tolist(), True)
    (entry,) = tmp_path.glob("*/*")
    whole = entry.read_bytes()
    flipped = [whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :] for place in range(len(whole))]
    for damaged in (*flipped, whole[:50], b""):
        entry.write_bytes(damaged)
        assert output(tmp_path, item) == (STATES.tolist(), True)
    assert output(tmp_path, item) == (STATES.tolist(), False)


def test_each_input_is_computed_once_in_batches_and_memory_holds_the_latest():
    batches, cache = [], OutputCache(recent=2)

    def lengths(texts):
        batches.append(texts)
        return np.array([[len(text)] for text in texts])

    assert np.concatenate(cache.outputs(["a", "bb", "a", "ccc"], lengths, 2)).tolist() == [1, 2, 1, 3]
    cache.outputs(["ccc", "a"], lengths)
    assert batches == [["a", "bb"], ["ccc"], ["a"]]
