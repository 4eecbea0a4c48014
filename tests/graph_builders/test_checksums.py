import numpy as np
import pytest

from graph_builders.checksums import checksum, fingerprint


@pytest.mark.parametrize(
    ("algorithm", "start"),
    [("crc32", "352441c2"), ("sha256", "ba7816bf8f01cfea"), ("blake2b-512", "ba80a53f981c4d0d")],
)
def test_bytes_arrays_and_files_give_the_published_values_of_abc(tmp_path, algorithm, start):
    (tmp_path / "c").write_bytes(b"c")
    assert checksum(b"a", np.array([98], np.uint8), tmp_path / "c", algorithm=algorithm).startswith(start)


def test_a_fingerprint_ignores_the_order_of_keys_only():
    assert fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": 1}) != fingerprint({"a": 2, "b": 1})
