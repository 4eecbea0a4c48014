import numpy as np
import pytest
import torch

from graph_builders.frames import load_frame_encoder
from tests.graph_builders.frames import tiny_networks


@pytest.mark.parametrize("kind", ["siglip", "clip"])
def test_a_frames_feature_is_the_whole_models_pooled_vector(tmp_path, kind):
    network, (image, pixels) = tiny_networks.write(tmp_path, kind), tiny_networks.picture()
    with torch.no_grad():
        expected = network.vision_model(pixels).pooler_output.numpy()
    exact, quick = (load_frame_encoder(str(tmp_path), device="cpu", precision=name) for name in ("float32", "bfloat16"))
    assert exact.encode([image, image]) == pytest.approx(np.tile(expected, (2, 1)), abs=3e-3)
    assert quick.encode([image]) == pytest.approx(expected, abs=0.1) and quick.fingerprint == exact.fingerprint
