"""The training stages, their loop, and the losses."""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names

if TYPE_CHECKING:
    from rgl.data.relations.stage import train_relations
    from rgl.training.encoder.trainer import train_graph_encoder
    from rgl.training.forward_pass import ForwardPass
    from rgl.training.grounder.trainer import train_grounder
    from rgl.training.losses import Loss
    from rgl.training.trainer import train

__all__ = ["ForwardPass", "Loss", "train", "train_graph_encoder", "train_grounder", "train_relations"]
__getattr__ = lazy_names(
    __name__,
    ForwardPass=".forward_pass",
    Loss=".losses",
    train=".trainer",
    train_graph_encoder=".encoder.trainer",
    train_grounder=".grounder.trainer",
    train_relations="rgl.data.relations.stage",
)
