"""A model over a split: predictions and scores."""

from rgl.evaluation.evaluating import evaluate

__all__ = ["evaluate"]
