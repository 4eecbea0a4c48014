import pytest
import torch

from rgl.models import cpu


def test_products_in_blocks_are_the_plain_ones():
    torch.manual_seed(0)
    weight, inputs, grad = torch.randn(1024, 700), torch.randn(3, 700), torch.randn(3, 1024)
    assert cpu._in_blocks(inputs, weight)
    torch.testing.assert_close(cpu.linear(inputs, weight), inputs @ weight.T, atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(cpu.linear_backward(grad, weight), grad @ weight, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_dropout_drops_its_share_of_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    layer, ones = cpu.Dropout(rate), torch.ones(100_001, 7, requires_grad=True)
    dropped = layer(ones)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 7, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(torch.autograd.grad(dropped.sum(), ones)[0], dropped)
    assert torch.equal(layer.eval()(ones), ones)
