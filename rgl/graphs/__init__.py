"""Scene graph encoders for PyTorch Geometric, after Relational Graph Learning (Zhang et al. 2020, section 3.2).

Each name loads on first use, because PyG takes seconds to import, and the vocabularies do not need it.
"""

from typing import TYPE_CHECKING

from rgl.core.lazy import lazy_names

if TYPE_CHECKING:
    from rgl.graphs.encoder import SceneGraphEncoder
    from rgl.graphs.heterograph import from_dgl, from_hetero_data, to_dgl, to_hetero_data
    from rgl.graphs.joint import JointEncoder
    from rgl.graphs.labels import LabelEmbedder
    from rgl.graphs.mapping import VisualLanguageMapping, mapping_loss
    from rgl.graphs.mfb import MFB
    from rgl.graphs.output import GraphEncoding
    from rgl.graphs.pooling import AttentionPooling
    from rgl.graphs.role_gcn import RoleGCN
    from rgl.graphs.tensors import from_data, to_batch, to_data
    from rgl.graphs.vocabulary import GraphVocabulary

__all__ = [
    "MFB",
    "AttentionPooling",
    "GraphEncoding",
    "GraphVocabulary",
    "JointEncoder",
    "LabelEmbedder",
    "RoleGCN",
    "SceneGraphEncoder",
    "VisualLanguageMapping",
    "from_data",
    "from_dgl",
    "from_hetero_data",
    "mapping_loss",
    "to_batch",
    "to_data",
    "to_dgl",
    "to_hetero_data",
]
__getattr__ = lazy_names(
    __name__,
    MFB=".mfb",
    AttentionPooling=".pooling",
    GraphEncoding=".output",
    GraphVocabulary=".vocabulary",
    JointEncoder=".joint",
    LabelEmbedder=".labels",
    RoleGCN=".role_gcn",
    SceneGraphEncoder=".encoder",
    **dict.fromkeys(["VisualLanguageMapping", "mapping_loss"], ".mapping"),
    **dict.fromkeys(["from_data", "to_batch", "to_data"], ".tensors"),
    **dict.fromkeys(["from_dgl", "from_hetero_data", "to_dgl", "to_hetero_data"], ".heterograph"),
)
