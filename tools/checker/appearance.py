"""Fitting whether two boxes show one object, and whether a person would be called a woman.

`pairs.tsv` has pairs of the grounder's boxes for one name, in pixels, on two unlike key frames of an MSR-VTT training
clip. Whether they show one object is model-labelled, and the pairs in which that could not be told are left out.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from rgl.core.progress import track
from rgl.inference import Grounding, Shot
from rgl.inference.grounding.graph_grounder import GraphGrounder
from rgl.inference.paragraph.appearance import Appearance, with_states
from rgl.inference.paragraph.cast import FEMALE, SEXES
from rgl.media import open_media
from rgl.training.grounder.photos import Photo
from tools.checker.scorers import boxes_by_name

PAIRS = Path(__file__).with_name("pairs.tsv")


def view(grounder: GraphGrounder, path: Path, time: float, box: Sequence[float], in_unit: bool = False) -> Appearance:
    (image,) = open_media(path).frames_at([time])
    x1, y1, x2, y2 = np.multiply(box, image.size * 2 if in_unit else 1).tolist()
    return with_states(grounder, Shot(time, time, (time,), (image,)), Grounding("", 0, time, (x1, y1, x2, y2), 1))


def fit_same(grounder: GraphGrounder, videos: Path) -> dict[str, np.ndarray]:
    """Few of the labelled pairs differ, so each person is also paired with the person of another clip."""
    rows = list(csv.DictReader(PAIRS.read_text().splitlines(), delimiter="\t"))
    pairs = [
        [
            view(grounder, videos / f"{row['video']}.mp4", float(row[time]), list(map(float, row[box].split())))
            for time, box in (("time", "box"), ("later_time", "later_box"))
        ]
        for row in track(rows, "Comparing boxes", len(rows))
    ]
    people = [pair for pair, row in zip(pairs, rows, strict=True) if row["name"] == "person"]
    strangers = [(first, later) for (first, _), (_, later) in zip(people[::2], people[1::2], strict=False)]
    usual = np.mean([seen.states for pair in pairs for seen in pair], axis=0)
    cues = np.array([first.likeness(later, usual) for first, later in (*pairs, *strangers)])
    same = [row["same"] == "yes" for row in rows] + [False] * len(strangers)
    return {
        "usual": usual,
        "same": _fit("same", cues, same),
        "same_by_colour": _fit("same, by colour", cues[:, :1], same),
    }


def fit_woman(grounder: GraphGrounder, photos: Sequence[Photo]) -> dict[str, np.ndarray]:
    people = [
        (view(grounder, photo.path, 0, box, in_unit=True).female, SEXES[name] == FEMALE)
        for photo in track(photos, "Looking at people", len(photos))
        for name, boxes in boxes_by_name(photo).items()
        if name in SEXES
        for box in boxes[:1]
    ]
    cues, women = zip(*people, strict=True)
    return {"woman": _fit("woman", np.array(cues)[:, None], women, class_weight="balanced")}


def _fit(title: str, cues: np.ndarray, truths: Sequence[bool], class_weight: str | None = None) -> np.ndarray:
    line = LogisticRegression(C=1000, class_weight=class_weight)
    print(f"{title}: {100 * cross_val_score(line, cues, truths).mean():.0f}% of {len(cues)} right in cross-validation")
    return np.append(line.fit(cues, truths).coef_, line.intercept_)
