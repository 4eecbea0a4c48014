"""A name against its rivals for the same region: where a dog explains a region better than a wolf, there is no wolf."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from graph_builders.language import lexicon
from graph_builders.language.noun_classes import is_a
from rgl.models.grounder.query import Node
from rgl.models.grounder.tensors import Frame, Labels

REGION_CUES, PICTURE_CUES = 4, 3
THING, KIND, ANIMAL = GROUPS = range(3)
_REGIONS, _WINNERS = 3, 3
_KINDS = ("vehicle", "fruit", "instrument")  # Two of these exclude each other, as "shirt" and "top" do not.


@dataclass(frozen=True)
class RivalNames:
    """The names that a region could have.

    Attributes:
        words: The names.
        vectors: [names, E], their OWL-ViT text vectors.
        alike: For any name, a mask [names] of those that could be said of the same thing, and so are no rivals.
        frame_vectors: [names, Dt], their SigLIP text vectors.
        usual_frame: [Dt], the mean of many frames' SigLIP vectors.
        embed_for_frames: The SigLIP text vectors of any names.
    """

    words: Sequence[str]
    vectors: Tensor
    alike: Callable[[str], Tensor]
    frame_vectors: Tensor
    usual_frame: Tensor
    embed_for_frames: Callable[[Sequence[str]], Tensor]

    def cues(
        self, frame: Frame, picture: Tensor | None, nodes: Sequence[Node], labels: Labels, logits: Tensor
    ) -> Tensor:
        """[O, cues], for nodes with these labels and the grounder's logits [O] that they are there.

        Of a name's best regions, the one counts where it does best against its rivals. With SigLIP's vector of the
        frame, three more cues say how well the name fits the whole: by itself, against all names, and against the
        names that win its region.
        """
        named, regions = frame.logits(labels.vectors).topk(min(_REGIONS, len(frame.boxes)))
        alike = torch.stack([self.alike(node.name) for node in nodes])[:, None]
        others = frame.weights[regions] @ self.vectors.T + frame.biases[regions][..., None]
        rivals, winners = others.masked_fill(alike, -torch.inf).topk(min(_WINNERS, len(self.words)))
        best = (named + (named - rivals[..., 0]).clamp(max=0)).argmax(1, keepdim=True)
        named, rival = (values.gather(1, best)[:, 0] for values in (named, rivals[..., 0]))
        beaten = (4 * (rival - named)).sigmoid()
        cues = [logits, labels.known, beaten, beaten * rival.sigmoid()]
        if picture is not None:
            texts, fits = self.embed_for_frames([node.name for node in nodes]), self.frame_vectors @ picture
            unusual = (texts - self.frame_vectors.mean(0)) @ (picture - self.usual_frame)
            cues += [25 * unusual, *(25 * (texts @ picture - top) for top in (fits.max(), fits[winners[:, 0]].amax(1)))]
        return torch.stack(cues, dim=1)


def group_of(name: str) -> int:
    """The group of names that stand to their rivals as this one does."""
    if lexicon.is_animate(name):
        return ANIMAL
    return KIND if any(is_a(name.split()[-1], kind) for kind in _KINDS) else THING


class RivalScorer(nn.Module):
    """Each group's logistic regressions from a node's cues to the logit that it is there, without SigLIP and with."""

    def __init__(self) -> None:
        super().__init__()
        self.of_regions = nn.Linear(REGION_CUES, len(GROUPS))
        self.of_picture = nn.Linear(REGION_CUES + PICTURE_CUES, len(GROUPS))

    def forward(self, nodes: Sequence[Node], cues: Tensor) -> Tensor:
        """[O]. The names of people are no rivals of each other, and keep the grounder's logit."""
        lines = self.of_regions if cues.size(1) == self.of_regions.in_features else self.of_picture
        groups = torch.tensor([group_of(node.name) for node in nodes], device=cues.device)
        people = torch.tensor([lexicon.is_person(node.name) for node in nodes], device=cues.device)
        return cues[:, 0].where(people, lines(cues).gather(1, groups[:, None])[:, 0])
