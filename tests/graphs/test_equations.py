"""Each module against plain loops written from its paper."""

import pytest
import torch
from torch.testing import assert_close

from graph_builders import InputError
from rgl.graphs import MFB, AttentionPooling, RoleGCN, VisualLanguageMapping, mapping_loss


def paper_layer(layer, e_o, e_a, e_r, pairs, owners):
    triplet = torch.cat([layer.from_subject.weight, layer.from_predicate.weight, layer.from_object.weight], dim=1)
    pair = torch.cat([layer.from_owner.weight, layer.from_attribute.weight], dim=1)

    def convolution(weight, bias):
        return lambda *parts: torch.relu(weight @ torch.cat(parts) + bias)

    g_s, g_o, g_r = map(convolution, triplet.chunk(3), layer.from_predicate.bias.chunk(3))
    g_a, g_alone = convolution(pair, layer.from_attribute.bias), convolution(layer.alone.weight, layer.alone.bias)
    u_o, u_a = [], []
    for j in range(len(e_o)):
        roles = [g_s(e_o[j], e_r[r], e_o[k]) for r, (i, k) in enumerate(pairs) if i == j]
        roles += [g_o(e_o[i], e_r[r], e_o[j]) for r, (i, k) in enumerate(pairs) if k == j]
        u_o.append(sum(roles) / len(roles) if roles else g_alone(e_o[j]))
        members = [g_a(e_o[j], e_a[a]) for a, owner in enumerate(owners) if owner == j]
        u_a.append(sum(members) / len(members) if members else torch.zeros(layer.out_dim))
    u_r = [g_r(e_o[i], e_r[r], e_o[j]) for r, (i, j) in enumerate(pairs)]
    return torch.stack(u_o), torch.stack(u_a), torch.stack(u_r)


@pytest.mark.parametrize("by_label", [False, True])
@pytest.mark.parametrize(
    ("pairs", "owners"),
    [
        pytest.param([(0, 1), (2, 0)], [2, 0, 2], id="fewer relations than objects"),
        pytest.param([(0, 1), (0, 1), (1, 0), (2, 2), (0, 2), (2, 1)], [3, 0, 1, 0, 0], id="more"),
    ],
)
def test_role_gcn_is_eq_1_to_3_in_values_and_gradients(pairs, owners, by_label):
    layer = RoleGCN(5, 7)
    counts = {"object_label": 4, "attribute_label": len(owners), "relation_label": len(pairs)}
    labels = {name: torch.randint(3, (count,)) for name, count in counts.items()}
    tables = [torch.randn(3, 5, requires_grad=True) for _ in labels]
    nodes = [torch.stack([table[i] for i in ids]) for table, ids in zip(tables, labels.values(), strict=True)]
    structure = torch.tensor(pairs).t(), torch.tensor(owners)
    got = layer(*tables, *structure, **labels) if by_label else layer(*nodes, *structure)
    expected = paper_layer(layer, *nodes, pairs, owners)
    assert_close(got, expected)
    slopes, leaves = [torch.randn_like(rows) for rows in got], [*tables, *layer.parameters()]
    assert_close(
        torch.autograd.grad(got, leaves, slopes, retain_graph=True), torch.autograd.grad(expected, leaves, slopes)
    )


def test_a_mean_over_many_relations_holds_in_bfloat16():
    layer, objects, none = RoleGCN(4), torch.randn(2, 4), torch.zeros(0, dtype=torch.long)
    inputs = objects, torch.zeros(0, 4), torch.ones(1000, 4), torch.tensor([[0], [1]]).expand(2, 1000), none
    with torch.autocast("cpu", torch.bfloat16):
        low = layer(*inputs)[0]
    assert_close(low.float(), layer(*inputs)[0], atol=0.02, rtol=0.02)


def test_mfb_is_a_normalised_low_rank_bilinear_form():
    mfb, x, y = MFB(3, 4, 5, factors=2), 4 * torch.randn(6, 3), 4 * torch.randn(6, 4)
    u = torch.cat([mfb.from_x.weight, mfb.from_x.bias[:, None]], dim=1).view(2, 5, 4)
    v = torch.cat([mfb.from_y.weight, mfb.from_y.bias[:, None]], dim=1).view(2, 5, 5)
    for row, got in enumerate(mfb(x, y)):
        left, right = torch.cat([x[row], torch.ones(1)]), torch.cat([y[row], torch.ones(1)])
        z = torch.stack([left @ (u[:, i].t() @ v[:, i]) @ right for i in range(5)])
        z = z.sign() * z.abs().sqrt()
        assert_close(got, z / z.norm(), atol=1e-3, rtol=0)


def test_mfb_has_finite_gradients_at_zero():
    mfb, x = MFB(3, 3, 4), torch.zeros(2, 3, requires_grad=True)
    torch.nn.init.zeros_(mfb.from_x.bias)
    mfb(x, torch.randn(2, 3)).sum().backward()
    assert x.grad.isfinite().all()


def test_mfb_does_not_overflow_half_precision():
    large = torch.full((2, 3), 3000.0)
    with torch.autocast("cpu", torch.float16):
        assert_close(MFB(3, 3, 4)(large, large).norm(dim=1), torch.ones(2))


def test_pooling_is_a_softmax_within_each_graph():
    pooling, nodes, graph = AttentionPooling(4), torch.randn(5, 4), torch.tensor([2, 0, 2, 0, 2])
    pooled, weights, present = pooling(nodes, graph, 4)
    assert present.tolist() == [True, False, True, False]
    for number in (0, 2):
        members = nodes[graph == number]
        alpha = torch.softmax(members @ pooling.score.weight[0], dim=0)
        assert_close(weights[graph == number], alpha)
        assert_close(pooled[number], alpha @ members)
    assert_close(pooled[~present], pooling.null.expand(2, 4))


def test_pooling_takes_scores_far_from_zero():
    nodes = torch.tensor([[1e6], [1e6], [-1e6], [-1e6]])
    assert AttentionPooling(1)(nodes, torch.tensor([0, 0, 1, 1]), 2)[1].tolist() == [0.5] * 4


def test_the_mapping_is_a_perceptron():
    mapping, u = VisualLanguageMapping(3, hidden_dim=8), torch.randn(3)
    w1, b1, w2, b2 = mapping.parameters()
    assert_close(mapping(u), w2 @ torch.relu(w1 @ u + b1) + b2)


def test_mapping_loss_is_eq_4_over_the_present_types():
    mapped, language = torch.randn(2, 3, 4, requires_grad=True), torch.randn(2, 3, 4, requires_grad=True)
    present = torch.tensor([[True, False, True], [True, False, False]])
    errors = torch.zeros(2, 3)
    for graph, kind in present.nonzero():
        errors[graph, kind] = sum((mapped[graph, kind, i] - language[graph, kind, i]) ** 2 for i in range(4)) / 4
    assert_close(mapping_loss(mapped, language, present, "none"), errors)
    loss = mapping_loss(mapped, language, present)
    assert_close(loss, errors.sum() / 3)
    loss.backward()
    assert language.grad is None
    assert torch.equal(mapped.grad.ne(0).any(dim=-1), present)


def test_mapping_loss_is_zero_when_nothing_is_present():
    assert mapping_loss(torch.randn(2, 3, 4), torch.randn(2, 3, 4), torch.zeros(2, 3, dtype=torch.bool)) == 0


def test_mapping_loss_refuses_to_broadcast_or_to_guess_a_reduction():
    vectors, present = torch.zeros(2, 3, 4), torch.ones(2, 3, dtype=torch.bool)
    with pytest.raises(InputError, match="shapes"):
        mapping_loss(vectors, vectors[:1], present)
    with pytest.raises(InputError, match="'sum'"):
        mapping_loss(vectors, vectors, present, "sum")


@pytest.mark.parametrize(
    "make", [lambda: RoleGCN(3), lambda: MFB(3, 3, 3), lambda: AttentionPooling(3), lambda: VisualLanguageMapping(3)]
)
def test_reset_parameters_draws_every_weight_again(make):
    module = make()
    before = [parameter.clone() for parameter in module.parameters()]
    module.reset_parameters()
    assert not any(map(torch.equal, before, module.parameters()))
