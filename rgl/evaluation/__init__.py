"""A model over a split: predictions and scores."""

from rgl.evaluation.evaluator import evaluate

__all__ = ["evaluate"]
