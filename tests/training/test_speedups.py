import pytest
import torch
from torch.nn.utils.rnn import pack_sequence

from rgl.models.captioner import search
from rgl.training.speedups import chunks
from rgl.training.speedups.dropout import dropout
from rgl.training.speedups.gru import run_gru
from rgl.training.speedups.operand import SharedKeys, SharedMatrices
from rgl.training.speedups.products import HalfMatrix
from tests import synthetic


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
def test_shared_matrices_have_the_right_first_and_second_derivatives(transposed):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in [(3, 4, 4), (3, 2, 4)]]

    def loop(matrices, rows):
        product = SharedMatrices(matrices.mT if transposed else matrices)
        return tuple(rows := product(rows[:count]).tanh() for count in (3, 2, 2))

    assert torch.autograd.gradcheck(loop, inputs) and torch.autograd.gradgradcheck(loop, inputs)


def test_half_products_are_close_to_the_exact_ones_and_so_are_their_gradients():
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in [(8, 8), (300, 8)]]

    def loop(product, rows):
        with torch.no_grad():
            product(rows)
        total = sum((rows := (product(rows[:count]) / 3).tanh()).square().sum() for count in (300, 17, 1, 0))
        return total, *torch.autograd.grad(total, inputs)

    weight, rows = inputs
    for ours, exact in zip(loop(HalfMatrix(weight), rows), loop(lambda own: own @ weight.T, rows), strict=True):
        assert 0 < (ours - exact).norm() < 0.02 * exact.norm()


def test_many_words_are_drawn_by_their_probabilities_and_never_a_banned_one():
    torch.manual_seed(0)
    scores = torch.tensor([-1e9, 0.0, 1.0, -torch.inf]).expand(50_000, -1)
    shares = search._draw(scores, 0.5).bincount(minlength=4) / len(scores)
    assert shares.tolist() == pytest.approx([0, 0.119, 0.881, 0], rel=0.03)


def test_shared_keys_give_the_plain_scores_and_the_right_derivatives():
    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in [(3, 4, 5), (5,), (3, 1, 5)]]

    def loop(keys, vector, queries):
        scores = SharedKeys(keys, vector)
        return tuple(scores(step * queries[:count]) for step, count in enumerate((3, 2, 2), 1))

    keys, vector, queries = inputs
    torch.testing.assert_close(loop(*inputs)[1][:, 0], (keys[:2] + 2 * queries[:2]).tanh() @ vector)
    assert torch.autograd.gradcheck(loop, inputs) and torch.autograd.gradgradcheck(loop, inputs)


@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_dropout_follows_the_seed_drops_its_share_of_every_column_and_keeps_the_mean(rate):
    layer, ones = torch.nn.Dropout(rate), torch.ones(100_001, 7, requires_grad=True)

    def seeded(seed):
        torch.manual_seed(seed)
        return dropout(layer, ones)

    dropped = seeded(0)
    assert torch.equal(dropped, seeded(0)) and not torch.equal(dropped, seeded(1))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 7, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(torch.autograd.grad(dropped.sum(), ones)[0], dropped)
    assert torch.equal(dropout(layer.eval(), ones), ones)


def test_chunks_of_segments_give_the_whole_batchs_encodings(monkeypatch):
    captioner, calls = synthetic.captioner(), []
    encoder, visual = captioner.model.region_encoder, captioner.collator.for_writing(synthetic.examples()).visual
    expected = encoder(visual.features, visual.places, visual.regions)
    monkeypatch.setattr(chunks, "MOST_ROWS", 22)
    encoder.project.register_forward_hook(lambda *_: calls.append(1))
    found = chunks.encode_in_chunks(encoder, visual.features, visual.places, visual.regions)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert 1 < len(calls) < len(visual.regions.sizes)
