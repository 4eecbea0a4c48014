"""Writing a store, in steps that can be stopped, shared among processes and redone alone."""

from rgl.data.prepare.adding import prepare
from rgl.data.prepare.updating import prepare_graphs, relocate

__all__ = ["prepare", "prepare_graphs", "relocate"]
