import numpy as np
import pytest
import torch
from torch import nn

from graph_builders.frames import load_frame_encoder
from graph_builders.frames.int8 import Int8Linear
from tests.graph_builders.frames import tiny_networks

pytestmark = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2", False), reason="int8 needs an x86 CPU")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def error(found, expected):
    return float((found - expected).detach().norm() / expected.detach().norm())


@pytest.mark.parametrize(("width", "bias"), [(256, True), (48, False), (7, True)])
def test_a_layer_gives_nearly_the_product_of_floats(width, bias):
    linear, inputs = nn.Linear(width, 20, bias), torch.randn(3, 5, width)
    assert 0 < error(Int8Linear(linear)(inputs), linear(inputs)) < 0.03


def test_one_large_channel_does_not_drown_the_others():
    linear, inputs = nn.Linear(256, 64), torch.randn(50, 256)
    linear.weight.data[:, 9], inputs[:, 9] = 0, 30
    assert error(Int8Linear(linear)(inputs), linear(inputs)) < 0.04


def test_the_largest_products_do_not_overflow():
    linear, inputs = nn.Linear(64, 16, bias=False), torch.eye(32)[:1].repeat(16, 2)
    linear.weight.data = inputs.clone()  # The rotation makes every value of both the largest of its range.
    assert Int8Linear(linear)(inputs).numpy() == pytest.approx(2, abs=1e-4)


def test_a_token_does_not_depend_on_its_batch_and_zeros_give_the_bias():
    linear, token = nn.Linear(64, 8), torch.randn(1, 64)
    layer = Int8Linear(linear)
    together = layer(torch.cat([token, 1000 * token, 0 * token]))
    assert torch.allclose(together[:1], layer(token), atol=1e-6) and torch.equal(together[2], linear.bias)


@pytest.mark.parametrize("kind", ["siglip", "clip"])
def test_a_frame_encoder_gives_nearly_the_same_vector(tmp_path, kind):
    tiny_networks.write(tmp_path, kind)
    image, _ = tiny_networks.picture()
    exact, quick = (load_frame_encoder(str(tmp_path), device="cpu", precision=name) for name in ("float32", "int8"))
    expected = exact.encode([image])
    assert 0 < np.linalg.norm(quick.encode([image]) - expected) < 0.05 * np.linalg.norm(expected)
    assert quick.fingerprint == exact.fingerprint
