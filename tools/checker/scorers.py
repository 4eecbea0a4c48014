"""Fitting the scorers of a name's objects and of its rivals."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from graph_builders.language import lexicon
from graph_builders.scene_graph import Box
from rgl.core.loop import TOTAL, Task, fit
from rgl.core.progress import track
from rgl.core.schedule import Schedule
from rgl.inference.grounding.graph_grounder import GraphGrounder
from rgl.inference.shots import read_shots
from rgl.media import open_media
from rgl.models.grounder.answers import Answerer, Scorers
from rgl.models.grounder.geometry import overlaps
from rgl.models.grounder.instances import MOST_COUNTED, InstanceScorer, candidates, numbers
from rgl.models.grounder.network import EncodedFrame
from rgl.models.grounder.query import Node, Query
from rgl.models.grounder.rivals import RivalScorer
from rgl.training.grounder.foils import FoilMaker
from rgl.training.grounder.photos import Photo

_EPOCHS, _BATCH, _RATE, _DECAY = 30, 256, 1e-2, 0.05
_HIT = 0.5
_CAPTIONS, _NEIGHBOURS = 2, 12


class _Rows(Task):
    """A network, and a loss over some rows of its examples."""

    def __init__(self, network: nn.Module, count: int, loss: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.network, self._count, self._loss = network, count, loss

    def batches(self, epoch: int) -> Sequence[Tensor]:
        return torch.randperm(self._count).split(_BATCH)

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        return {TOTAL: self._loss(rows)}

    def run(self) -> None:
        fit(self, torch.optim.AdamW(self.parameters(), _RATE, weight_decay=_DECAY), Schedule(_EPOCHS), seed=0)


def middle_frame(grounder: GraphGrounder, photo: Photo) -> EncodedFrame:
    media = open_media(photo.path)
    return grounder.look(next(read_shots(media, [(0, media.info.duration)], 1))).frames[0]


def boxes_by_name(photo: Photo) -> dict[str, list[Box]]:
    """Each name's annotated objects. A name is left out where one box stands for several."""
    boxes, grouped = defaultdict[str, list[Box]](list), set()
    for caption in photo.captions:
        for node, drawn in zip(caption.query.nodes, caption.boxes, strict=True):
            grouped |= {node.name} if drawn and node.plural != bool(drawn[1:]) else set()
            for box in drawn:
                seen = torch.tensor(boxes[node.name]).view(-1, 4)
                boxes[node.name] += [] if (overlaps(seen, torch.tensor(box))[0] > _HIT).any() else [box]
    return {name: found for name, found in boxes.items() if name not in grouped}


def fit_instances(grounder: GraphGrounder, photos: Sequence[Photo]) -> InstanceScorer:
    """Each annotated object belongs to the best region that hits it, and the chances must give the right number.

    Most names have one object, so the numbers are weighed to be more nearly alike.
    """
    all_cues, all_hits, counts = [], [], []
    for photo in track(photos, "Finding objects", len(photos)):
        frame = middle_frame(grounder, photo).frame
        for name, drawn in boxes_by_name(photo).items():
            boxes, cues = candidates(frame, grounder.detector.embed([name])[0])
            hits = overlaps(boxes[:, None].cpu(), torch.tensor(drawn))[0] > _HIT
            if hits.any():
                all_cues.append(cues.cpu())
                all_hits.append((hits & (hits.cumsum(0) == 1)).any(1).float())
                counts.append(min(len(drawn), MOST_COUNTED) - 1)
    cues, hits = pad_sequence(all_cues, batch_first=True), pad_sequence(all_hits, batch_first=True, padding_value=-1)
    wanted, scorer = torch.tensor(counts), InstanceScorer()
    weights = wanted.bincount()[wanted] ** -0.5

    def loss(rows: Tensor) -> Tensor:
        logits = scorer(cues[rows]).masked_fill(hits[rows] < 0, -30)
        of_regions = functional.binary_cross_entropy_with_logits(logits, hits[rows].clamp(min=0), reduction="none")
        of_number = functional.nll_loss((numbers(logits.sigmoid()) + 1e-6).log(), wanted[rows], reduction="none")
        return (of_regions.sum(1) / 2 + of_number) @ weights[rows] / weights[rows].sum()

    _Rows(scorer, len(wanted), loss).run()
    return scorer


def fit_rivals(grounder: GraphGrounder, photos: Sequence[Photo]) -> RivalScorer:
    """True names against the grounder's own foils, and against look-alikes that no caption of the picture uses.

    Among names that are equally common, true and false claims weigh the same, so that rarity says nothing.
    """
    plain = Scorers().to(grounder.trained.names.device)
    nn.init.zeros_(plain.rivals[2].weight), nn.init.zeros_(plain.rivals[2].bias)
    answerer, random = replace(grounder.answerer, scorers=plain), np.random.default_rng(0)
    maker, used = FoilMaker(photos, answerer.embed), Counter(name for photo in photos for name in _names(photo))
    examples = []
    for photo in track(photos, "Judging names", len(photos)):
        frame, said = middle_frame(grounder, photo), _names(photo)
        true = [caption.query for caption in photo.captions[:_CAPTIONS]]
        asked = [(query, [True] * len(query.nodes)) for query in true]
        asked += [(foil.query, foil.truths[0]) for foil, _ in zip(maker.foils(photo, random), true, strict=False)]
        asked += [found for query in true for found in _look_alike(query, said, answerer, random)]
        for query, truths in asked:
            (found,) = answerer.answer_frames([frame], query)
            for node, cues, logit, truth in zip(
                query.nodes, found.cues.cpu(), found.objects.cpu(), truths, strict=True
            ):
                if all(truths) or not truth:
                    examples.append((cues, logit, truth, int(np.log(used[node.name] + 1))))
    cues, logits = (torch.stack([example[column] for example in examples]) for column in range(2))
    sizes = Counter(example[2:] for example in examples)
    truths = torch.tensor([float(truth) for _, _, truth, _ in examples])
    weights = torch.tensor([(sizes[not truth, band] / sizes[truth, band]) ** 0.5 for _, _, truth, band in examples])
    scorer = RivalScorer()

    def loss(rows: Tensor) -> Tensor:
        corrected = scorer.corrected(cues[rows], logits[rows])
        return functional.binary_cross_entropy_with_logits(corrected, truths[rows], weights[rows])

    _Rows(scorer, len(truths), loss).run()
    return scorer


def _names(photo: Photo) -> set[str]:
    return {node.name for caption in photo.captions for node in caption.query.nodes}


def _look_alike(
    query: Query, said: set[str], answerer: Answerer, random: np.random.Generator
) -> Iterator[tuple[Query, list[bool]]]:
    """The query with one name replaced by a near one. People's names are left to the grounder's foils."""
    rivals = answerer.rivals
    if things := [place for place, node in enumerate(query.nodes) if not lexicon.is_person(node.name)]:
        place, centre = random.choice(things), rivals.vectors.mean(0)
        nearness = functional.normalize(rivals.vectors - centre) @ (
            answerer.embed([query.nodes[place].name])[0] - centre
        )
        nearness[torch.stack([rivals.alike(name) for name in (*said, "person")]).any(0)] = -torch.inf
        name = rivals.words[random.choice(nearness.topk(_NEIGHBOURS).indices.tolist())]
        nodes = (*query.nodes[:place], Node((name,), animate=lexicon.is_animate(name)), *query.nodes[place + 1 :])
        yield replace(query, nodes=nodes), [other != place for other in range(len(nodes))]
