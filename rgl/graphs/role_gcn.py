"""The role-aware graph convolution: Eq. 1-3."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import OptTensor
from torch_geometric.utils import degree

from rgl.graphs.pooling import RowSum


class RoleGCN(MessagePassing):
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

    A relation's message is :math:`[G_s, G_o, G_r]`, so an explainer's edge mask covers all that the relation adds.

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
        super().__init__(aggr=RowSum())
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
        count = (objects if object_label is None else object_label).size(0)
        # propagate_type: (objects: Tensor, relations: Tensor, object_label: OptTensor, relation_label: OptTensor)
        u_o, u_r = self.propagate(
            edge_index,
            objects=objects,
            relations=relations,
            object_label=object_label,
            relation_label=relation_label,
            size=(count, count),
        )
        is_alone = (degree(edge_index.flatten(), count) == 0).unsqueeze(1).to(u_o.dtype)
        u_o = u_o.addcmul(_mapped(self.alone, objects, object_label).relu_(), is_alone)

        pairs = _mapped(self.from_owner, objects, object_label, attribute_owner)
        pairs += _mapped(self.from_attribute, attributes, attribute_label)
        return u_o, self._mean(pairs.relu_(), attribute_owner, count), u_r  # Eq. 2

    def message(
        self,
        objects: Tensor,
        relations: Tensor,
        object_label: OptTensor,
        relation_label: OptTensor,
        edge_index_j: Tensor,
        edge_index_i: Tensor,
    ) -> Tensor:
        triplets = _mapped(self.from_subject, objects, object_label, edge_index_j)
        triplets += _mapped(self.from_predicate, relations, relation_label)
        triplets += _mapped(self.from_object, objects, object_label, edge_index_i)
        return triplets.relu_()

    def aggregate(
        self, inputs: Tensor, edge_index_j: Tensor, edge_index_i: Tensor, dim_size: int
    ) -> tuple[Tensor, Tensor]:
        """G_s goes to the subject and G_o to the object (Eq. 1), and G_r stays with the relation (Eq. 3)."""
        roles, g_r = inputs.split([2 * self.out_dim, self.out_dim], dim=1)
        ends = torch.stack([edge_index_j, edge_index_i], dim=1).flatten()
        return self._mean(roles.reshape(-1, self.out_dim), ends, dim_size), g_r.contiguous()

    def _mean(self, rows: Tensor, objects: Tensor, count: int) -> Tensor:
        wide = torch.promote_types(rows.dtype, torch.float32)  # bfloat16 cannot count past 256.
        sizes = degree(objects, count, wide).clamp(min=1).unsqueeze(1)
        return (self.aggr_module(rows.to(wide), objects, dim_size=count) / sizes).to(rows.dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_dim}, {self.out_dim})"


def _mapped(linear: nn.Linear, table: Tensor, labels: Tensor | None, nodes: Tensor | None = None) -> Tensor:
    """`linear(table[labels][nodes])`. The map runs before the rows are picked, if that gives it fewer to work on."""
    rows = labels if nodes is None else nodes if labels is None else labels[nodes]
    if rows is None:
        return linear(table)
    if not torch.compiler.is_exporting() and table.size(0) < rows.size(0):  # An export must hold for all sizes.
        return linear(table).index_select(0, rows)
    return linear(table.index_select(0, rows))
