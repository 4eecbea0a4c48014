"""Data set readers, the store, and batches."""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names

if TYPE_CHECKING:
    from rgl.data.datasets.samples import Sample
    from rgl.data.image_graphs import read_image_graphs
    from rgl.data.preparation.pipeline import prepare
    from rgl.data.preparation.updates import prepare_graphs, relocate
    from rgl.data.preparation.vocabulary import prepare_vocabulary
    from rgl.data.store import Store

__all__ = ["Sample", "Store", "prepare", "prepare_graphs", "prepare_vocabulary", "read_image_graphs", "relocate"]
__getattr__ = lazy_names(
    __name__,
    Sample=".datasets.samples",
    Store=".store",
    prepare=".preparation.pipeline",
    prepare_graphs=".preparation.updates",
    prepare_vocabulary=".preparation.vocabulary",
    read_image_graphs=".image_graphs",
    relocate=".preparation.updates",
)
