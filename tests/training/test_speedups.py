import pytest
import torch
from torch.nn.utils.rnn import pack_sequence

from rgl.training.speedups.gru import run_gru
from rgl.training.speedups.operand import SharedOperand


@pytest.mark.parametrize("lengths", [[1], [4, 4], [2, 7, 1, 7, 3]])
def test_the_grus_outputs_and_gradients_are_pytorchs(lengths):
    torch.manual_seed(0)
    gru = torch.nn.GRU(5, 3, 2, bidirectional=True).double()
    rows = torch.randn(sum(lengths), 5, dtype=torch.double, requires_grad=True)
    grad = torch.randn(sum(lengths), 6, dtype=torch.double)
    ours, theirs = (
        run(gru, pack_sequence(rows.split(lengths), enforce_sorted=False))[0].data
        for run in (run_gru, type(gru).forward)
    )
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(own, [rows, *gru.parameters()], grad) for own in (ours, theirs)))


@pytest.mark.parametrize("transposed", [False, True])
def test_a_shared_operand_has_the_right_first_and_second_derivatives(transposed):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in [(3, 4, 4), (3, 2, 4)]]

    def loop(matrices, rows):
        product = SharedOperand(matrices.mT if transposed else matrices)
        return tuple(rows := product(rows[:count]).tanh() for count in (3, 2, 2))

    assert torch.autograd.gradcheck(loop, inputs) and torch.autograd.gradgradcheck(loop, inputs)
