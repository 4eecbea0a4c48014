"""Training a scene graph encoder with an open vocabulary on captions."""

from rgl.training.encoder.trainer import train_graph_encoder

__all__ = ["train_graph_encoder"]
