"""Fitting the scorers of a name's objects and of its rivals."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
import torch
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from graph_builders.language import lexicon
from graph_builders.scene_graph import Box
from rgl.core.loop import TOTAL, Task, fit
from rgl.core.progress import track
from rgl.core.schedule import Schedule
from rgl.inference.checker import Checker
from rgl.inference.checks import SUPPORTED
from rgl.inference.shots import read_shots
from rgl.media import open_media
from rgl.models.grounder.geometry import overlaps
from rgl.models.grounder.instances import MOST_COUNTED, InstanceScorer, candidates, numbers
from rgl.models.grounder.network import EncodedFrame
from rgl.models.grounder.query import Node, Query
from rgl.models.grounder.rivals import ANIMAL, GROUPS, KIND, RivalScorer, group_of
from rgl.models.grounder.tensors import Frame, to_queries
from rgl.training.grounder.photos import Photo

_EPOCHS, _BATCH, _RATE, _DECAY = 40, 256, 1e-2, 0.05
_HIT = 0.5
_NEIGHBOURS = 12
_GIVEN_UP = 0.06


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


def middle_frame(checker: Checker, photo: Photo) -> EncodedFrame:
    media = open_media(photo.path)
    return checker.watch_windows(media, read_shots(media, [(0, media.info.duration)], 1), False).windows[0].frames[0]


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


def counting_examples(checker: Checker, photos: Sequence[Photo]) -> Iterator[tuple[Frame, str, Tensor]]:
    """A frame, a name, and the boxes of its objects.

    The objects that one caption counts mostly look alike, and others count too. So the regions of photos with one
    person or animal of a name are also set side by side, by twos and threes.
    """
    singles = defaultdict[str, list[tuple[Frame, Tensor]]](list)
    for photo in track(photos, "Finding objects", len(photos)):
        frame = middle_frame(checker, photo).frame
        for name, drawn in boxes_by_name(photo).items():
            yield frame, name, torch.tensor(drawn).view(-1, 4)
            if len(drawn) == 1 and lexicon.is_animate(name):
                singles[name] = [*singles[name][-2:], (frame, torch.tensor(drawn))]
                if singles[name][1:]:
                    frames, boxes = zip(*singles[name][-int(torch.randint(2, 4, ())) :], strict=True)
                    joined = Frame(*map(torch.cat, zip(*frames, strict=True)))
                    yield joined._replace(boxes=_in_a_row([part.boxes for part in frames])), name, _in_a_row(boxes)


def _in_a_row(boxes: Sequence[Tensor]) -> Tensor:
    across = boxes[0].new_tensor([1, 0, 1, 0])
    return torch.cat([(part + place * across) / (1 + (len(boxes) - 1) * across) for place, part in enumerate(boxes)])


def fit_instances(checker: Checker, photos: Sequence[Photo]) -> InstanceScorer:
    """Each annotated object belongs to the best region that hits it, and the chances must give the right number.

    Most names have one object, so the numbers are weighed to be more nearly alike.
    """
    all_cues, all_hits, counts = [], [], []
    for frame, name, drawn in counting_examples(checker, photos):
        boxes, cues = candidates(frame, checker.grounder.detector.embed([name])[0])
        hits = overlaps(boxes[:, None].cpu(), drawn)[0] > _HIT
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


@torch.no_grad()
def fit_rivals(checker: Checker, photos: Sequence[Photo]) -> RivalScorer:
    """Among the names that the grounder has learnt, and among the others, true and false claims weigh the same.

    In each group, the bias then lets as many boxed names reach `SUPPORTED` as the grounder does alone. Names
    that exclude each other are held to more: they learn only from boxed names, and give up the least sure of those.
    """
    *examples, groups, all_truths, boxed = rival_examples(checker, photos)
    scorer, threshold = RivalScorer(), logit(SUPPORTED)
    for (layer, all_cues), group in product(zip(scorer.children(), examples, strict=True), GROUPS):
        exclusive = group in (KIND, ANIMAL)
        rows = (groups == group) & (boxed | (all_truths == 0) | (not exclusive))
        cues, truths = all_cues[rows], all_truths[rows]
        cells = 2 * cues[:, 1].astype(int) + truths
        weights = np.bincount(cells // 2)[cells // 2] / np.bincount(cells)[cells]
        (slopes,) = LogisticRegression(max_iter=500).fit(cues, truths, weights).coef_
        true = all_cues[(groups == group) & boxed]
        layer.weight[group] = torch.tensor(slopes)
        lost = _GIVEN_UP if exclusive else np.mean(true[:, 0] < threshold)
        layer.bias[group] = threshold - np.quantile(true @ slopes, lost)
    return scorer


@torch.no_grad()
def rival_examples(checker: Checker, photos: Sequence[Photo]) -> tuple[np.ndarray, ...]:
    """The cues without SigLIP and with it, the group and the truth of many names, and whether a box confirms it.

    They are the captions' things, their look-alikes, and others. A name is true if two captions use it or one boxes
    it, and false if none uses it or a name like it.
    """
    answerer, random = checker.grounder.answerer, np.random.default_rng(0)
    network, rivals = answerer.trained.network, answerer.rivals
    quick, full, groups, truths, boxed = [], [], [], [], []
    spread, usual = functional.normalize(rivals.vectors - rivals.vectors.mean(0)), [*map(_things, photos)]
    rows = {word: row for row, word in enumerate(rivals.words)}
    usual_rows = np.array([rows[name] for names in usual for name in names if name in rows])
    for photo, true in track(zip(photos, usual, strict=True), "Judging names", len(photos)):
        said = {node.name for caption in photo.captions for node in caption.query.nodes}
        taken = torch.stack([rivals.alike(name) for name in (*said, "person")]).any(0)
        false = [row for row in random.choice(usual_rows, 2 * len(true)) if not taken[row]]
        for name in (name for name in true if name in rows):
            near = (spread @ spread[rows[name]]).masked_fill(taken, -1).topk(_NEIGHBOURS).indices.tolist()
            false += [random.choice(near), random.choice(np.flatnonzero(~taken.cpu().numpy()))]
        if names := [*true, *(rivals.words[row] for row in false)]:
            nodes = [Node((name,), animate=lexicon.is_animate(name)) for name in names]
            seen = middle_frame(checker, photo)
            queries = to_queries([Query((node,)) for node in nodes], answerer.embed, answerer.trained.known)
            match = network.match(seen, queries, encoded := network.encode_queries(queries))
            logits = network.verify(seen, queries, encoded, match, match.unary.softmax(1)).objects
            for cues, picture in ((quick, None), (full, seen.picture)):
                cues.append(rivals.cues(seen.frame, picture, nodes, queries.nodes, logits).cpu())
            groups += map(group_of, names)
            truths += [1] * len(true) + [0] * len(false)
            boxed += [name in boxes_by_name(photo) for name in true] + [False] * len(false)
    return np.concatenate(quick), np.concatenate(full), *map(np.array, (groups, truths, boxed))


def _things(photo: Photo) -> list[str]:
    used = Counter[str]()
    for caption in photo.captions:
        boxed = zip(caption.query.nodes, caption.boxes, strict=True)
        used.update({node.name: 1 + bool(drawn) for node, drawn in boxed})
    return sorted(name for name, count in used.items() if count > 1 and not lexicon.is_person(name))
