"""A folder for each thing that is trained. All use the loop in `rgl.core.loop`."""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names

if TYPE_CHECKING:
    from rgl.training.captioner.forward_pass import ForwardPass
    from rgl.training.captioner.losses import Loss
    from rgl.training.captioner.trainer import train
    from rgl.training.encoder.trainer import train_graph_encoder
    from rgl.training.grounder.trainer import train_grounder
    from rgl.training.relations.trainer import train_relations

__all__ = ["ForwardPass", "Loss", "train", "train_graph_encoder", "train_grounder", "train_relations"]
__getattr__ = lazy_names(
    __name__,
    ForwardPass=".captioner.forward_pass",
    Loss=".captioner.losses",
    train=".captioner.trainer",
    train_graph_encoder=".encoder.trainer",
    train_grounder=".grounder.trainer",
    train_relations="rgl.training.relations.trainer",
)
