"""The training stages and their loop."""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names

if TYPE_CHECKING:
    from rgl.training.relations import train_relations
    from rgl.training.running import train

__all__ = ["train", "train_relations"]
__getattr__ = lazy_names(__name__, train="running", train_relations="relations")
