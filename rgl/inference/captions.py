"""A sentence as the decoder wrote or read it, with the scores that tie its words to regions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rgl.data.batch.visual import Proposals


@dataclass(frozen=True)
class SegmentScores:
    """What a model made of a segment's n proposals and its frame graphs.

    Attributes:
        class_logits: [n, K].
        graph_weights: The pooling weights of the frames' objects, attribute nodes (one an object, 0 where it has none)
            and relations, one frame after another; None for a model that reads no frame graph.
    """

    proposals: Proposals
    class_logits: np.ndarray
    graph_weights: tuple[np.ndarray, np.ndarray, np.ndarray] | None


@dataclass(frozen=True)
class Caption:
    """A sentence of T words, written by the model or fed to it.

    Attributes:
        attention: [T, n], each word's region scores before their softmax.
        selection: [T, 2], each word's s_r and s_sg; [T, 0] for a model with no selection.
        visual: None for a model of text alone.
        log_probability: The mean over the steps of a sentence that was fed to the model.
    """

    words: list[str]
    attention: np.ndarray
    selection: np.ndarray
    visual: SegmentScores | None
    log_probability: float = 0.0

    def grounding(self, step: int, label: int) -> np.ndarray:
        """Eq. 11 before its softmax, for the word at `step` as one of class `label`."""
        assert self.visual is not None
        return self.visual.class_logits[:, label] + self.attention[step]


def join_frames(frames: Sequence[Caption]) -> Caption:
    """One sentence's scores on several photos, as if those were the frames of one segment."""
    if len(frames) == 1:
        return frames[0]
    visual = [caption.visual for caption in frames if caption.visual is not None]
    proposals = Proposals(
        np.concatenate([seen.proposals.frames + frame for frame, seen in enumerate(visual)]),
        np.concatenate([seen.proposals.slots for seen in visual]),
        np.concatenate([seen.proposals.boxes for seen in visual]),
    )
    weights = None
    if each := [seen.graph_weights for seen in visual if seen.graph_weights is not None]:
        objects, attributes, relations = (np.concatenate(kind) / len(frames) for kind in zip(*each, strict=True))
        weights = (objects, attributes, relations)
    return Caption(
        frames[0].words,
        np.concatenate([caption.attention for caption in frames], axis=1),
        np.mean([caption.selection for caption in frames], axis=0),
        SegmentScores(proposals, np.concatenate([seen.class_logits for seen in visual]), weights),
        float(np.mean([caption.log_probability for caption in frames])),
    )
