"""Writing a store, in steps that can be stopped, shared among processes and redone alone."""

from rgl.data.preparation.updates import prepare_graphs, relocate
from rgl.data.preparation.writer import write_store

__all__ = ["prepare_graphs", "relocate", "write_store"]
