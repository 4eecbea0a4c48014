"""Fine-tune the pretrained scene graph encoder to match captions with photos, beside a bag of words.

    python examples/retrieval.py STORE

STORE is a store of photos from `rgl prepare`. Each text encoder gets the same photo features, head, loss and schedule,
and is reported at its best round on the validation split.
"""

import argparse
import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from graph_builders import InputError, SceneGraph
from rgl.data import Store
from rgl.graphs import SceneGraphEncoder, to_batch

DIM, BATCH, MIN_COUNT, TEMPERATURE = 256, 256, 2, 0.1


@dataclass
class Caption:
    photo: int
    words: list[str]
    graph: SceneGraph


@dataclass
class Split:
    photos: Tensor
    captions: list[Caption]


class Words(nn.Module):
    """The mean of a caption's word embeddings, which are learnt from nothing."""

    def __init__(self, captions: list[Caption]) -> None:
        super().__init__()
        counts = Counter(word for caption in captions for word in caption.words)
        self.ids = {word: number for number, word in enumerate((w for w in counts if counts[w] >= MIN_COUNT), 1)}
        self.bag = nn.EmbeddingBag(len(self.ids) + 1, DIM)
        nn.init.normal_(self.bag.weight, std=DIM**-0.5)
        self.head = nn.Sequential(nn.LayerNorm(DIM), nn.Dropout(0.2), nn.Linear(DIM, DIM))

    def forward(self, captions: list[Caption]) -> Tensor:
        ids = torch.tensor([self.ids.get(word, 0) for caption in captions for word in caption.words])
        if self.training:
            ids = ids * (torch.rand(len(ids)) >= 0.1)
        starts = torch.tensor([0] + [len(caption.words) for caption in captions[:-1]]).cumsum(0)
        return self.head(self.bag(ids, starts))


class Graph(nn.Module):
    """The pretrained encoder's vector for a caption's graph, plus a learnt embedding of each of its common labels.

    The encoder has only read text. Those embeddings let it learn what a label looks like, as `Words` does for a word.
    """

    def __init__(self, captions: list[Caption]) -> None:
        super().__init__()
        self.encoder, self.labels = SceneGraphEncoder.pretrained(), Words(as_labels(captions))
        self.head = nn.Sequential(nn.LayerNorm(self.encoder.dim), nn.Dropout(0.2), nn.Linear(self.encoder.dim, DIM))

    def forward(self, captions: list[Caption]) -> Tensor:
        batch = to_batch([caption.graph for caption in captions], self.encoder.vocabulary)
        return self.head(self.encoder(batch).vectors) + self.labels(as_labels(captions))


def as_labels(captions: list[Caption]) -> list[Caption]:
    """The captions with their graphs' labels in place of their words."""

    def labels(graph: SceneGraph) -> list[str]:
        named = [label for item in graph.objects for label in (item.label, *item.attributes)]
        return " ".join(named + [relation.predicate for relation in graph.relations]).split()

    return [Caption(caption.photo, labels(caption.graph), caption.graph) for caption in captions]


def read(store: Store, split: str) -> Split:
    photos, captions = [], []
    for number, photo in enumerate(store.videos(split)):
        photos.append(store.features(photo, graphs=False).temporal.mean(axis=0, dtype=np.float32))
        for sentence, graph in zip(photo.segments[0].sentences, store.language_graphs(photo)[0], strict=True):
            captions.append(Caption(number, [token.lower() for token in sentence.tokens], graph))
    return Split(torch.from_numpy(np.stack(photos)), captions)


def similarities(texts: Tensor, photos: Tensor) -> Tensor:
    return nn.functional.normalize(texts) @ nn.functional.normalize(photos).t()


def recalls(scores: Tensor, split: Split) -> list[float]:
    """Recall at 1, 5 and 10 of a caption's photo, then of any of a photo's captions. Ties count against it."""
    right = torch.tensor([caption.photo for caption in split.captions])[:, None] == torch.arange(scores.size(1))
    found = []
    for axis in (1, 0):
        best = scores.masked_fill(~right, -torch.inf).amax(axis, keepdim=True)
        ahead = ((scores >= best) & ~right).sum(axis)
        found += [100 * (ahead < k).float().mean().item() for k in (1, 5, 10)]
    return found


def fit(text_encoder: nn.Module, train: Split, val: Split, epochs: int, rate: float) -> Tensor:
    """Train with a contrastive loss, and give the best epoch's scores on `val`, [captions, photos]."""
    width = train.photos.size(1)
    photo_encoder = nn.Sequential(nn.BatchNorm1d(width, affine=False), nn.Dropout(0.2), nn.Linear(width, DIM))
    model = nn.ModuleList([text_encoder, photo_encoder])
    optimiser = torch.optim.AdamW(model.parameters(), rate, fused=True)
    steps = max(1, len(train.captions) // BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, epochs * steps)
    results = []
    for _ in range(epochs):
        model.train()
        shuffled = random.sample(train.captions, len(train.captions))
        for step in range(steps):
            captions = shuffled[step * BATCH : (step + 1) * BATCH]
            photos = train.photos[[caption.photo for caption in captions]]
            scores = similarities(text_encoder(captions), photo_encoder(photos)) / TEMPERATURE
            loss = -(scores.log_softmax(0) + scores.log_softmax(1)).diagonal().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        model.eval()
        with torch.no_grad():
            results.append(similarities(text_encoder(val.captions), photo_encoder(val.photos)))
    return max(results, key=lambda scores: sum(recalls(scores, val)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--rate", type=float, default=3e-3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        store = Store(options.store)
        train, val = read(store, "train"), read(store, "val")
    except InputError as error:
        parser.exit(2, f"{error}\n")

    scores = {}
    for name, kind in (("bag of words", Words), ("scene graph", Graph)):
        random.seed(options.seed)
        torch.manual_seed(options.seed)
        scores[name] = fit(kind(train.captions), train, val, options.epochs, options.rate)
    scores["the two, added"] = scores["bag of words"] + scores["scene graph"]

    print(f"Recall at 1, 5 and 10 among {len(val.photos)} validation photos and their {len(val.captions)} captions")
    print(f"{'':16}{'caption to photo':>21}{'photo to caption':>21}")
    for name, matrix in scores.items():
        print(f"{name:16}" + "".join(f"{recall:7.1f}" for recall in recalls(matrix, val)))


if __name__ == "__main__":
    main()
