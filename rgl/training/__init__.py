"""The training stages and their loop."""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names

if TYPE_CHECKING:
    from rgl.data.relations.stage import train_relations
    from rgl.training.trainer import train

__all__ = ["train", "train_relations"]
__getattr__ = lazy_names(__name__, train=".trainer", train_relations="rgl.data.relations.stage")
