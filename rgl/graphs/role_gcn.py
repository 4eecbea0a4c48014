"""The role-aware graph convolution: Eq. 1-3."""

import torch
from torch import Tensor, nn


class RoleGCN(nn.Module):
    r"""The scene graph convolution of "Relational Graph Learning for Grounded Video Description Generation"
    (Zhang et al. 2020).

    .. math::
        u_{o_j} &= \frac{1}{N_j} \Big[ \sum_{(j, r, k)} G_s(e_{o_j}, e_r, e_{o_k})
            + \sum_{(i, r, j)} G_o(e_{o_i}, e_r, e_{o_j}) \Big] \quad &(1) \\
        u_{a_i} &= \frac{1}{T_i} \sum_{a \text{ of } i} G_a(e_{o_i}, e_a) \quad &(2) \\
        u_{r_{ij}} &= G_r(e_{o_i}, e_{r_{ij}}, e_{o_j}) \quad &(3)

    Object :math:`j` has :math:`N_j` roles in relations, and object :math:`i` has :math:`T_i` attributes. Each
    :math:`G` is a linear map of its concatenated arguments and a ReLU, with weights of its own. Eq. 1 is undefined
    for an object in no relation, which gets :math:`G_{alone}(e_o)`.

    Args:
        in_dim: The size of each input row.
        out_dim: The size of each output row; `in_dim` if none is given.

    Example:
        >>> import torch
        >>> from rgl.graphs import RoleGCN
        >>> objects, attributes, relations = torch.randn(2, 8), torch.randn(1, 8), torch.randn(1, 8)
        >>> edge_index, attribute_owner = torch.tensor([[0], [1]]), torch.tensor([1])
        >>> [list(rows.shape) for rows in RoleGCN(8, 16)(objects, attributes, relations, edge_index, attribute_owner)]
        [[2, 16], [2, 16], [1, 16]]
    """

    def __init__(self, in_dim: int, out_dim: int | None = None) -> None:
        super().__init__()
        self.in_dim, self.out_dim = in_dim, out_dim or in_dim
        # G_s, G_o and G_r read the same triplet, so each of its three parts has one matrix that serves them all.
        self.from_subject = nn.Linear(in_dim, 3 * self.out_dim, bias=False)
        self.from_predicate = nn.Linear(in_dim, 3 * self.out_dim)
        self.from_object = nn.Linear(in_dim, 3 * self.out_dim, bias=False)
        self.from_owner = nn.Linear(in_dim, self.out_dim, bias=False)
        self.from_attribute = nn.Linear(in_dim, self.out_dim)
        self.alone = nn.Linear(in_dim, self.out_dim)

    def reset_parameters(self) -> None:
        """Draw new weights."""
        for linear in self.children():
            assert isinstance(linear, nn.Linear)
            linear.reset_parameters()

    def forward(
        self,
        objects: Tensor,
        attributes: Tensor,
        relations: Tensor,
        edge_index: Tensor,
        attribute_owner: Tensor,
        *,
        object_label: Tensor | None = None,
        attribute_label: Tensor | None = None,
        relation_label: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Compute Eq. 1-3.

        Args:
            objects: [O, in_dim].
            attributes: [A, in_dim].
            relations: [R, in_dim].
            edge_index: [2, R], the rows of the subjects, then of the objects.
            attribute_owner: [A], the row of each attribute's object.
            object_label: [O]. With it, `objects` is a table [labels, in_dim] from which it picks rows. The linear
                maps then run once for each label, which is faster when labels repeat.
            attribute_label: [A], the same for `attributes`.
            relation_label: [R], the same for `relations`.

        Returns:
            The objects [O, out_dim], each object's attributes [O, out_dim] (zero where it has none), and the
            relations [R, out_dim].
        """

        def of_objects(linear: nn.Linear, rows: Tensor) -> Tensor:
            return _mapped_rows(linear, objects, rows if object_label is None else object_label[rows])

        count = (objects if object_label is None else object_label).size(0)
        triplets = of_objects(self.from_subject, edge_index[0])
        triplets += _mapped_rows(self.from_predicate, relations, relation_label)
        triplets += of_objects(self.from_object, edge_index[1])
        as_roles, u_r = triplets.relu_().split([2 * self.out_dim, self.out_dim], dim=1)  # (G_s, G_o), and Eq. 3

        u_o, roles = _mean(as_roles.reshape(-1, self.out_dim), edge_index.t().flatten(), count)  # Eq. 1
        u_o = u_o.addcmul(_mapped_rows(self.alone, objects, object_label).relu_(), (roles == 0).to(u_o.dtype))

        pairs = of_objects(self.from_owner, attribute_owner)
        pairs += _mapped_rows(self.from_attribute, attributes, attribute_label)
        u_a, _ = _mean(pairs.relu_(), attribute_owner, count)  # Eq. 2
        return u_o, u_a, u_r.contiguous()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_dim}, {self.out_dim})"


def _mapped_rows(linear: nn.Linear, table: Tensor, rows: Tensor | None) -> Tensor:
    """`linear(table[rows])`. The map runs before the rows are picked, if that gives it fewer to work on."""
    if rows is None:
        return linear(table)
    if table.size(0) < rows.size(0):
        return linear(table).index_select(0, rows)
    return linear(table.index_select(0, rows))


def _mean(values: Tensor, group: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """Each group's mean (zero if it is empty) and its size [groups, 1].

    It adds in single precision at least: bfloat16 cannot count past 256. On the CPU `index_add` and its gradient are
    deterministic, and quicker than the `scatter_add` behind PyG's `scatter`.
    """
    wide = values.to(torch.promote_types(values.dtype, torch.float32))
    sizes = wide.new_zeros(groups).index_add_(0, group, wide.new_ones(group.size(0))).unsqueeze(1)
    sums = wide.new_zeros(groups, values.size(1)).index_add_(0, group, wide)
    return (sums / sizes.clamp(min=1)).to(values.dtype), sizes
