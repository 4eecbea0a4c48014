"""The scene graph generator's names, as the rivals that a text's names have to beat."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial

import torch
from torch import Tensor

from graph_builders.frames.detectors.owlvit import OwlVitDetector
from graph_builders.frames.encoders.text_tower import TextTower
from graph_builders.frames.generator.generator import SceneGraphGenerator
from graph_builders.frames.generator.knowledge import NOUN_PROMPT, Knowledge
from graph_builders.language import lexicon
from graph_builders.language.noun_classes import is_a
from rgl.data.extractor import Networks
from rgl.models.grounder.rivals import RivalNames


def generator_rivals(detector: OwlVitDetector, networks: Networks, device: torch.device) -> RivalNames:
    """SigLIP's text half is loaded only if a frame has its vector, and a name is not among the generator's."""
    generator = SceneGraphGenerator.pretrained()
    knowledge, as_tensor = generator.knowledge, partial(torch.as_tensor, dtype=torch.float32, device=device)
    tower = cache(partial(TextTower, generator.frame_encoder, networks.device, networks.precision, networks.cache))
    for_frames = dict(zip(knowledge.names, knowledge.name_frames, strict=True))

    def embed_for_frames(names: Sequence[str]) -> Tensor:
        found = (for_frames[n] if n in for_frames else tower().embed([NOUN_PROMPT.format(n)])[0] for n in names)
        return torch.stack(list(map(as_tensor, found)))

    same = generator.detector == detector.settings.model
    return RivalNames(
        knowledge.names,
        as_tensor(knowledge.name_regions) if same else detector.embed(knowledge.names),
        lru_cache(maxsize=4096)(partial(_alike, knowledge, device)),
        as_tensor(knowledge.name_frames),
        as_tensor(knowledge.usual_frame),
        embed_for_frames,
    )


def _alike(knowledge: Knowledge, device: torch.device, name: str) -> Tensor:
    """A mask of the generator's names that could be said of the same thing: synonyms, and kinds of one another."""
    head, heads = name.split()[-1], (other.split()[-1] for other in knowledge.names)
    mask = torch.tensor([other == head or is_a(other, head) or is_a(head, other) for other in heads])
    for known in {name, "person" if lexicon.is_person(name) else head}.intersection(knowledge.names):
        mask |= torch.from_numpy(knowledge.alike(knowledge.names.index(known)))
    return mask.to(device)
