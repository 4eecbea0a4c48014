"""A checker with no networks. A file shows the things that its name has: `dog cup.png` shows a dog and a cup."""

import weakref
from pathlib import Path

from PIL import Image

from graph_builders.scene_graph import SceneGraph, SceneObject
from rgl.core.errors import InputError
from rgl.inference import CheckedCaption, CheckedClaim

THINGS, COLOURS = ("dog", "cat", "cup"), ("red", "blue")


class Seen:
    def __init__(self, media, span):
        self.media, self.span = media, span


class FakeChecker:
    fingerprint = "first weights"

    def __init__(self):
        self.watched, self.checked, self._alive = [], [], weakref.WeakSet()

    def read(self, media, span):
        return [span]

    def watch_windows(self, media, shots, quick):
        [span] = shots
        assert not self._alive, "the last file's encoding is still in memory"
        self.watched.append((Path(media.name).name, span))
        self._alive.add(seen := Seen(media, span))
        return seen

    def check(self, seen, text):
        if "refused" in text:
            raise InputError("the sentence is too long")
        self.checked.append(text)
        name, info, claims = seen.media.name, seen.media.info, []
        words = [word.strip(".") for word in text.split()]
        for index, word in enumerate(words):
            if word in THINGS or word in COLOURS:
                found = word in Path(name).stem
                kind, labels = ("object", (word,)) if word in THINGS else ("attribute", (words[index + 1], word))
                place = ((1.0, 2.0, 30.0, 40.0), sum(seen.span or ()) / 2) if found else (None, None)
                claims.append(CheckedClaim(kind, labels, index, 0.9 if found else 1 / 30, found, *place, (0,)))
        support = min((claim.probability for claim in claims), default=None)
        graph = SceneGraph([SceneObject(word, span=(0, 1)) for word in words if word in THINGS], text=text)
        return CheckedCaption(name, text, support, tuple(claims), info.width, info.height, graph)


def write_photos(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (80, 48), "grey").save(folder / name)
    return folder
