import pytest
import torch

from rgl.models import cpu, strassen


@pytest.mark.parametrize("outputs", [1024, 1005])
def test_products_in_blocks_are_the_plain_ones(outputs):
    torch.manual_seed(0)
    weight, inputs, grad = torch.randn(outputs, 700), torch.randn(3, 700), torch.randn(3, outputs)
    assert cpu._in_blocks(inputs, weight)
    torch.testing.assert_close(cpu.linear(inputs, weight), inputs @ weight.T, atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(cpu.linear_backward(grad, weight), grad @ weight, atol=1e-3, rtol=1e-4)


def test_a_layer_in_blocks_adds_its_bias():
    torch.manual_seed(0)
    layer, inputs = cpu.Linear(700, 1005), torch.randn(3, 700)
    torch.testing.assert_close(layer(inputs), torch.nn.functional.linear(inputs, layer.weight, layer.bias))


@pytest.mark.parametrize("rows", [8, 9])
def test_strassens_layer_has_the_plain_outputs_and_gradients(monkeypatch, rows):
    monkeypatch.setattr(strassen, "LEAST_SIDE", 2)
    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in [(rows, 6), (10, 6), (10,)]]
    layers, grad = (strassen.linear, torch.nn.functional.linear), torch.randn(rows, 10, dtype=torch.double)
    ours, plain = (layer(*inputs) for layer in layers)
    assert type(ours.grad_fn) is not type(plain.grad_fn)
    torch.testing.assert_close(*((own, torch.autograd.grad(own, inputs, grad)) for own in (ours, plain)))


def test_dropout_follows_pytorchs_seed_in_place_too():
    def dropped(seed, inplace):
        torch.manual_seed(seed)
        return cpu.Dropout(0.5, inplace)(torch.ones(100_000))

    assert torch.equal(dropped(0, False), dropped(0, True))
    assert not torch.equal(dropped(0, False), dropped(1, False))


@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_dropout_drops_its_share_of_every_column_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    layer, ones = cpu.Dropout(rate), torch.ones(100_001, 7, requires_grad=True)
    dropped = layer(ones)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 7, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(torch.autograd.grad(dropped.sum(), ones)[0], dropped)
    assert torch.equal(layer.eval()(ones), ones)
