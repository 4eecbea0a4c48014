"""A stored frame vocabulary gives the graphs that it gave in the release that wrote it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from graph_builders import InputError
from graph_builders.frames import FrameProposals, FrameVocabulary

FOLDER = Path(__file__).parents[2] / "fixtures" / "vocabulary-v1"
BOXES = {"man": (0.1, 0.1, 0.5, 0.9), "hat": (0.2, 0.1, 0.4, 0.25), "guitar": (0.2, 0.4, 0.7, 0.8)}


def frame_of(vocabulary):
    """Features that the class head takes for the names' vectors, in a frame that looks like a stage with singing."""
    arrays = {name: array.astype(float) for name, array in load_file(FOLDER / "vocabulary.safetensors").items()}
    words = vocabulary.words
    wanted = [[*10 * arrays["regions.names"][words.names.index(name)], -1.1, 10] for name in BOXES]
    features = (wanted - arrays["regions.bias"]) @ np.linalg.pinv(arrays["regions.weight"]).T
    seen = arrays["frames.nouns"][words.nouns.index("stage")] + arrays["frames.actions"][[*words.actions].index("sing")]
    seen -= 2 * arrays["frames.nouns"].mean(axis=0)
    frame = arrays["frames.usual"] / np.linalg.norm(arrays["frames.usual"]) + seen / 4
    return FrameProposals(np.array(list(BOXES.values())), np.zeros(3, int), np.ones(3), features, frame)


def test_its_graph_is_unchanged():
    [graph] = (vocabulary := FrameVocabulary.load(FOLDER)).build_graphs([frame_of(vocabulary)])
    assert graph.to_factual() == "( man , is , talk ) , ( man , sing on , stage )"
    assert [item.score for item in (*graph.objects, *graph.relations)] == pytest.approx(
        [0.6653, 0.619, 0.121], abs=2e-3
    )


def test_damage_and_other_features_are_refused(tmp_path):
    whole = (path := shutil.copytree(FOLDER, tmp_path / "copy") / "vocabulary.safetensors").read_bytes()
    for damaged in (b"", whole[:-9], whole[:-1] + b"\x07", whole.replace(b"kitchen", b"chicken")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="is damaged"):
            FrameVocabulary.load(path.parent)
    with pytest.raises(InputError, match="needs region features of size"):
        FrameVocabulary.load(FOLDER).build_graphs([FrameProposals(np.ones((1, 4)), [0], [1], np.ones((1, 3)))])
