import pytest
import torch

from rgl.models.gru import run_gru


@pytest.mark.parametrize("lengths", [[1], [4, 4], [2, 7, 1, 7, 3]])
def test_the_outputs_and_gradients_are_pytorchs(lengths):
    torch.manual_seed(0)
    gru = torch.nn.GRU(5, 3, 2, bidirectional=True).double()
    rows = torch.randn(sum(lengths), 5, dtype=torch.double, requires_grad=True)
    grad = torch.randn(sum(lengths), 6, dtype=torch.double)
    ours, theirs = run_gru(gru, rows, lengths), torch.cat([gru(own)[0] for own in rows.split(lengths)])
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(own, [rows, *gru.parameters()], grad) for own in (ours, theirs)))
