"""How well `rgl check` tells true captions from false ones, and what a caption costs.

    python benchmarks/checking.py foils FOILS.json PHOTOS [--wrong-photo] [--curve PICTURE.png]
    python benchmarks/checking.py statements STATEMENTS.json PHOTOS
    python benchmarks/checking.py clips MSR-VTT [--limit CLIPS]
    python benchmarks/checking.py speed FOILS.json PHOTOS

`foils` gives, by kind, how often a true caption has more support than its foil, and as `caught` the share of false
objects that are found when a tenth of the true ones are doubted. With `--wrong-photo`, each pair is also checked
against the next photo. `--curve` draws the reliability of the probabilities of the claims that the foils change.

`statements` gives the area under the ROC curve of the support, for rows of `file`, `caption` and `true`: against their
own photos, and against the next photo, which shows what the words alone give away.

`clips` checks five captions of each validation clip against that clip, and against the next one.

`speed` gives the time of a further caption of an encoded photo. The caption is new, and its words have been seen.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from rgl.core.files import read_json
from rgl.data.datasets.dataset import Selection
from rgl.data.datasets.msr_vtt import read_msr_vtt
from rgl.data.extractor import Networks
from rgl.inference import CheckedCaption
from rgl.inference.checker import Checker, Watched
from rgl.media import open_media

FALSE_ALARMS, BINS = 0.1, 10
Row = dict[str, Any]


def watch(checker: Checker, path: Path, quick: bool) -> dict[str, Watched]:
    ways = {"quick": True} | ({} if quick else {"default": False})
    return {way: checker.watch(open_media(path), quick=is_quick) for way, is_quick in ways.items()}


def both_ways(checker: Checker, seen: dict[str, Watched], text: str) -> dict[str, CheckedCaption]:
    """A caption with nothing to judge counts as even."""
    checks = {way: checker.check(watched, text) for way, watched in seen.items()}
    return {way: replace(done, support=0.5) if done.support is None else done for way, done in checks.items()}


def changed_claim(checked: CheckedCaption, row: Row) -> float:
    """The probability of the least likely claim that a changed word makes; 1 if it makes none."""
    kind = "object" if row["kind"] == "object" else "attribute"
    changed = (claim for claim in checked.claims if claim.kind == kind and claim.index in row["changed"])
    return min((claim.probability for claim in changed if claim.probability is not None), default=1)


def foils(checker: Checker, rows: Sequence[Row], photos: Path, options: argparse.Namespace) -> None:
    names, scores = list(dict.fromkeys(row["file"] for row in rows))[: options.limit], defaultdict(list)
    claims = defaultdict(list)
    for place, name in enumerate(names):
        seen = watch(checker, photos / name, options.quick)
        asked = {"own": name} | ({"wrong": names[place - 1]} if options.wrong_photo else {})
        for photo, row in ((photo, row) for photo, file in asked.items() for row in rows if row["file"] == file):
            true, false = (both_ways(checker, seen, row[side]) for side in ("true", "false"))
            for way in true:
                scores[photo, way, row["kind"]].append((1 + np.sign(true[way].support - false[way].support)) / 2)
            claims[photo, row["kind"]].append([changed_claim(ways[way], row) for ways in (true, false)])
    for (photo, way, kind), values in sorted(scores.items()):
        print(f"{photo} photo, {way}, {kind}: {100 * np.mean(values):.1f} of {len(values):,}")
    for photo in asked:
        real, made_up = np.transpose(claims[photo, "object"])
        print(f"{photo} photo, caught: {100 * np.mean(made_up < np.quantile(real, FALSE_ALARMS)):.1f}")
    if options.curve:
        draw_reliability({kind: np.array(claims["own", kind]) for kind in ("object", "attribute")}, options.curve)


def draw_reliability(pairs: dict[str, np.ndarray], path: Path) -> None:
    """`pairs` has the probabilities [pairs, 2] of a true claim and of its false copy."""
    axes = Figure(figsize=(4.2, 4), layout="constrained").subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for kind, of_kind in pairs.items():
        of_kind = of_kind[(of_kind < 1).all(1)]
        said, true = of_kind.ravel(), np.resize([1, 0], of_kind.size)
        bins = np.array_split(said.argsort(), BINS)
        points = np.array([(said[rows].mean(), true[rows].mean()) for rows in bins])
        axes.plot(*points.T, "o-", label=f"{kind}s ({of_kind.size:,})")
        print(f"{kind}: expected calibration error {100 * np.abs(np.subtract(*points.T)).mean():.1f} points")
    axes.set(xlabel="Probability given", ylabel="Share that is true", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False)
    axes.figure.savefig(path, dpi=110)


def statements(checker: Checker, rows: Sequence[Row], photos: Path, quick: bool) -> None:
    names, scored = list(dict.fromkeys(row["file"] for row in rows)), defaultdict(list)
    for place, name in enumerate(names):
        seen = watch(checker, photos / name, quick)
        for photo, file in (("own", name), ("wrong", names[place - 1])):
            for row in (row for row in rows if row["file"] == file):
                for way, checked in both_ways(checker, seen, row["caption"]).items():
                    scored[photo, way].append((row["true"], checked.support))
    for (photo, way), pairs in sorted(scored.items()):
        print(f"{photo} photo, {way}: AUC {100 * roc_auc_score(*zip(*pairs, strict=True)):.1f} of {len(pairs):,}")


def clips(checker: Checker, source: Path, options: argparse.Namespace) -> None:
    videos = read_msr_vtt(source, Selection(("val",), options.limit), classes=("object",)).videos
    supports, objects = defaultdict(list), defaultdict(list)
    for place, video in enumerate(videos):
        seen = watch(checker, video.path, options.quick)
        for whose, written in (("own", video), ("other", videos[place - 1])):
            for sentence in written.segments[0].sentences[:5]:
                for way, checked in both_ways(checker, seen, sentence.text).items():
                    supports[way, whose] += [checked.support] if checked.claims else []
                objects[whose] += [claim for claim in checked.claims if claim.kind == "object" and claim.probability]
    for whose, claims in objects.items():
        mean, share = 100 * np.mean([(claim.probability, claim.supported) for claim in claims], axis=0)
        print(f"{whose} captions: {len(claims):,} objects, mean probability {mean:.1f}, {share:.1f}% supported")
    for way in dict.fromkeys(way for way, _ in supports):
        right, other = supports[way, "own"], supports[way, "other"]
        area = roc_auc_score([1] * len(right) + [0] * len(other), right + other)
        print(f"{way}: mean support {np.mean(right):.2f} against {np.mean(other):.2f}; AUC {100 * area:.1f}")


def speed(checker: Checker, rows: Sequence[Row], photos: Path) -> None:
    seen, texts = watch(checker, photos / rows[0]["file"], False), list(dict.fromkeys(row["true"] for row in rows))
    for way, watched in (("first", seen["default"]), *seen.items()):
        began = time.perf_counter()
        for text in texts[:70]:  # More than the checker remembers.
            checker.check(watched, text if way == "first" else text[0].swapcase() + text[1:])  # SigLIP has not read it.
        print(f"{way}: {(time.perf_counter() - began) / len(texts[:70]):.3f} s a caption")
    for count in (5, 50):
        began = time.perf_counter()
        claims = checker.check(seen["quick"], " ".join(texts[:count])).claims
        print(f"{len(claims)} claims in one text: {time.perf_counter() - began:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["foils", "statements", "clips", "speed"])
    parser.add_argument("source", type=Path)
    parser.add_argument("photos", type=Path, nargs="?")
    for name in ("--grounder", "--cache", "--curve"):
        parser.add_argument(name, type=Path)
    for name in ("--quick", "--wrong-photo"):
        parser.add_argument(name, action="store_true")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--precision")
    options = parser.parse_args()
    checker = Checker(Networks(cache=options.cache, precision=options.precision), options.grounder)
    if options.kind == "clips":
        clips(checker, options.source, options)
    elif options.kind == "statements":
        statements(checker, read_json(options.source), options.photos, options.quick)
    elif options.kind == "speed":
        speed(checker, read_json(options.source), options.photos)
    else:
        foils(checker, read_json(options.source), options.photos, options)


if __name__ == "__main__":
    main()
