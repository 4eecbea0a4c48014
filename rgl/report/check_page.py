"""One self-contained HTML page of checked captions, with the doubted words marked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rgl.core.errors import InputError
from rgl.core.progress import note, track
from rgl.inference.check_results import CheckResult, claim_text, summarize_checks
from rgl.inference.checks import SUPPORTED, SUPPORTED_CHOICE, SUPPORTED_DENIAL, CheckedCaption, CheckedClaim
from rgl.inference.description import SegmentDescription
from rgl.report.document import USUAL_SHAPE, write_document
from rgl.report.embedded import as_jpeg, readable_media, stills
from rgl.report.names import relative_names, without_folders
from rgl.report.words import bare, pieces

# The longest side of a picture, on a page of up to `_FEW_PICTURES` and on a larger one.
_SIDES, _FEW_PICTURES = (800, 480), 60


def write_check_page(
    results: Iterable[CheckResult | CheckedCaption],
    path: Path | str,
    *,
    title: str = "Checked captions",
    most_files: int = 1000,
    overwrite: bool = False,
) -> None:
    """Write a page that needs no other file. It marks each caption's doubted words, and shows each claim's box.

    Args:
        results: What `check_captions` yields, or what `model.check` returns. The captions of a file are shown together.
        path: The HTML file to write.
        title: The page's heading.
        most_files: The most files to show. Of more, it shows those with the least supported claims. The summary at
            the top always counts them all.
        overwrite: Whether to replace a file that RGL did not write, or that has been edited since.

    Example:
        >>> from rgl.inference import CheckedCaption, CheckedClaim
        >>> from rgl.report import write_check_page
        >>> no_dog = CheckedCaption("cup.jpg", "A dog.", 0.02, (CheckedClaim("object", ("dog",), 1, 0.02, False),))
        >>> write_check_page([no_dog], "page.html")
    """
    results = list(results) if isinstance(results, Iterator) else results
    files, left_out = _least_supported(results, most_files)
    if left_out:
        note(f"The page shows the {len(files):,} files with the least supported claims, of {len(files) + left_out:,}.")
    names = relative_names(rows[0].file for rows in files)
    side = _SIDES[sum(len(_times(rows)) for rows in files) > _FEW_PICTURES]
    write_document(
        "checks.html",
        path,
        (row.checked.file for row in map(_as_result, results) if row.checked),
        overwrite,
        title=title,
        summary=summarize_checks(results),
        threshold=SUPPORTED,
        choice_threshold=SUPPORTED_CHOICE,
        denial_threshold=SUPPORTED_DENIAL,
        claim_text=claim_text,
        without_folders=without_folders,
        left_out=left_out,
        files=(
            _file(rows, names[rows[0].file], side) for rows in track(files, f"Writing {Path(path).name}", len(files))
        ),
    )


def _as_result(result: CheckResult | CheckedCaption) -> CheckResult:
    if isinstance(result, CheckedCaption):
        return CheckResult(result.file, result.file, result.caption, checked=result)
    if not isinstance(result, CheckResult):
        raise InputError(f"a {type(result).__name__} is no checked caption; give results of check or check_captions")
    return result


def _least_supported(results: Iterable[CheckResult | CheckedCaption], most: int) -> tuple[list[list[CheckResult]], int]:
    """The captions of the `most` files with the least likely claims, and how many files that leaves out."""
    paths = {row.file: row.checked.file for row in map(_as_result, results) if row.checked}

    def file_of(row: CheckResult) -> tuple[str, int]:
        """Pictures in memory all have one name, so they are told apart by their identity."""
        return (row.checked.file, id(row.checked.media)) if row.checked else (paths.get(row.file, row.file), id(None))

    lowest: dict[tuple[str, int], float] = {}
    for row in map(_as_result, results):
        lowest[file_of(row)] = min(_lowest(row), lowest.get(file_of(row), 1.0))
    kept = set(sorted(lowest, key=lowest.__getitem__)[:most])
    files: dict[tuple[str, int], list[CheckResult]] = {file: [] for file in lowest if file in kept}
    for row in map(_as_result, results):
        files.get(file_of(row), []).append(row)
    return list(files.values()), len(lowest) - len(files)


def _claims(row: CheckResult) -> tuple[CheckedClaim, ...]:
    return row.checked.claims if row.checked else ()


def _lowest(row: CheckResult) -> float:
    """The probability of a caption's least likely claim. Unlike its support, its other claims do not hide it."""
    return min((claim.probability for claim in _claims(row) if claim.probability is not None), default=1.0)


def _key_time(row: CheckResult, duration: float = 0.0) -> float:
    """The time of the frame with the most of a caption's boxes, or else the middle of its span."""
    times = [claim.time for claim in _claims(row) if claim.time is not None]
    end = duration if row.end is None else min(row.end, duration)
    return max(times, key=times.count, default=(min(max(row.start or 0.0, 0.0), end) + end) / 2)


def _times(rows: list[CheckResult], duration: float = 0.0) -> list[float]:
    """The times of the frames that a file's captions need."""
    boxed = {claim.time for row in rows for claim in _claims(row) if claim.time is not None}
    return sorted(boxed | {_key_time(row, duration) for row in rows})


def _file(rows: list[CheckResult], name: str, side: int) -> dict[str, Any]:
    checked = next((row.checked for row in rows if row.checked), None)
    media = readable_media(checked.file, checked.media) if checked else None
    duration = media.info.duration if media else 0.0
    times = _times(rows, duration)
    return {
        "name": name,
        "size": (checked.width, checked.height) if checked and checked.width and checked.height else USUAL_SHAPE,
        "has_picture": checked is not None,
        "is_video": bool(duration or any(times)),
        "frames": [
            (time, image and as_jpeg(image, side)) for time, image in zip(times, stills(media, times), strict=False)
        ],
        "captions": [
            {"result": row, "time": _key_time(row, duration), "lowest": _lowest(row), "pieces": list(_marked(row))}
            for row in rows
        ],
    }


def _marked(row: CheckResult) -> Iterator[tuple[str, list[int]]]:
    """The caption in pieces, each with the places of the claims that light it. Choosing it chooses the first of them.

    That is the least likely of the claims that it states. A relation or an attribute that has no word to itself, as in
    "the man's hat", lights the words of its objects too.
    """
    words, claims = tuple(row.caption.split()), _claims(row)
    lit_by: dict[int | None, list[int]] = defaultdict(list)
    for place, claim in sorted(enumerate(claims), key=lambda pair: (pair[1].probability is None, pair[1].probability)):
        for word in _words_of(claim, words):
            lit_by[word].append(place)
    objects = [claim for claim in claims if claim.kind == "object"]
    object_words = {word for claim in objects for word in _words_of(claim, words)}
    for place, claim in enumerate(claims):
        if claim.kind != "object" and (claim.index in object_words or not 0 <= claim.index < len(words)):
            for label in claim.labels[::2]:
                named = [other for other in objects if other.labels == (label,)]
                for other in sorted(named, key=lambda other: abs(other.index - claim.index))[:1]:
                    for word in _words_of(other, words):
                        lit_by[word].append(place)
    for text, spoken in pieces(SegmentDescription(0, 0, row.caption, words)):
        yield text, list(dict.fromkeys(lit_by[spoken]))


def _words_of(claim: CheckedClaim, words: tuple[str, ...]) -> Iterator[int]:
    """The word that states a claim, and those beside it that spell the rest of its label: "in front of"."""
    yield claim.index
    is_object = claim.kind == "object"
    rest = reversed(claim.labels[0].split()[:-1]) if is_object else claim.labels[1].split()[1:]
    for distance, wanted in enumerate(rest, 1):
        place = claim.index - distance if is_object else claim.index + distance
        if not 0 <= place < len(words) or bare(words[place]).lower() != wanted:
            return
        yield place
