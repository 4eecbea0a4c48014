"""Metrics of captions, grounding and scene graphs, as the official tools give them. Importing them loads no torch."""

from rgl.metrics.coco_extra import coco_missing
from rgl.metrics.grounding import best_proposals, class_mean_accuracy, grounding_by_class, score_grounding
from rgl.metrics.hallucination import score_hallucination
from rgl.metrics.lexicon import read_synonyms
from rgl.metrics.ngrams import CiderD
from rgl.metrics.recall import score_graphs
from rgl.metrics.scores import Comparison, Scores, ScoreWarning, average, compare, intervals
from rgl.metrics.submissions import write_dense_submission, write_grounding_submission
from rgl.metrics.text import score_captions, score_dense, score_paragraphs
from rgl.metrics.tokenizer import tokenize

__all__ = [
    "CiderD",
    "Comparison",
    "ScoreWarning",
    "Scores",
    "average",
    "best_proposals",
    "class_mean_accuracy",
    "coco_missing",
    "compare",
    "grounding_by_class",
    "intervals",
    "read_synonyms",
    "score_captions",
    "score_dense",
    "score_graphs",
    "score_grounding",
    "score_hallucination",
    "score_paragraphs",
    "tokenize",
    "write_dense_submission",
    "write_grounding_submission",
]
