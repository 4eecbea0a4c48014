"""What the two networks and the memory make of one frame, before anything is decided."""

import numpy as np

from graph_builders.frames.class_head import unit
from graph_builders.frames.generator.knowledge import Knowledge
from graph_builders.frames.regions import FrameProposals

RARE = 0.002


class FrameEvidence:
    """A frame's R regions and its vector, in the terms of the generator's words.

    Attributes:
        knowledge: The words.
        boxes: [R, 4].
        features: [R, D].
        scorers: [R, E], and `shifts` [R, 1]: a region's logit for a text vector t is `scorers @ t + shifts`.
        logits: [R, names], for the captions' names.
        rivals: [R], each region's best logit among those, which any other name for it has to meet.
        seen: Whether the frame has a SigLIP vector.
        unusual: [Dt], how that vector differs from a usual frame's; zeros without one.
        votes: [2, tuples], the near and the broad votes of the memory; zeros without one.
    """

    def __init__(self, knowledge: Knowledge, frame: FrameProposals) -> None:
        self.knowledge = knowledge
        self.boxes = np.asarray(frame.boxes, np.float32).reshape(-1, 4)
        self.features = np.asarray(frame.features, np.float32)
        self.scorers, self.shifts = knowledge.class_head.project(self.features)
        self.logits = self.region_logits(knowledge.name_regions)
        self.rivals = self.logits.max(axis=1)
        self.seen = frame.frame is not None
        self.unusual = np.zeros_like(knowledge.usual_frame)
        self.votes = np.zeros((2, len(knowledge.memory.tuples)), np.float32)
        if frame.frame is not None:
            vector = unit(np.asarray(frame.frame, np.float32))
            self.unusual, self.votes = vector - knowledge.usual_frame, knowledge.memory.votes(vector)

    def region_logits(self, vectors: np.ndarray) -> np.ndarray:
        """[R, words], OWL-ViT's logits for text vectors [words, E]."""
        return self.scorers @ vectors.T + self.shifts

    def frame_fit(self, vectors: np.ndarray) -> np.ndarray:
        """[words], how much better than usual SigLIP's text vectors [words, Dt] fit the frame.

        Some texts lie near all frames and some frames near all texts, so the means of both are taken out.
        """
        return 25 * (vectors @ self.unusual - self.knowledge.usual_text @ self.unusual)


def log_share(shares: np.ndarray) -> np.ndarray:
    """Shares in 0-1 as inputs of a network: their logarithm, from 0 for nothing to about 3."""
    return np.log1p(shares / RARE) / 2


def stack_cues(*cues: np.ndarray | float) -> np.ndarray:
    """Cues that broadcast to one shape, along a new last axis."""
    return np.stack(np.broadcast_arrays(*cues), axis=-1, dtype=np.float32)
