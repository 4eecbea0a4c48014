"""`rgl score` and `rgl compare`: the metrics, for any system's output."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rgl.core.errors import InputError

if TYPE_CHECKING:
    from rgl.metrics import Scores

app = typer.Typer()


class Protocol(StrEnum):
    captions = "captions"
    dense = "dense"
    paragraphs = "paragraphs"
    grounding = "grounding"


def _file(text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=text, show_default=False)


_Protocol = Annotated[Protocol, typer.Argument(help="COCO captions, or one of ActivityNet's protocols.")]
_References = Annotated[list[Path], _file("A reference file. Repeat the option for several.")]
_Lemmas = Annotated[Path | None, _file("grounding: {word: lemma}, in place of the built-in rules.")]
_SplitFile = Annotated[Path | None, _file("grounding: {split: [videos]}; only one split's videos are scored.")]
_Split = Annotated[str | None, typer.Option(help="Which split of --split-file.  [default: validation]")]
_Synonyms = Annotated[Path | None, _file("captions: add CHAIR, over these groups of object words, one a line.")]
_Objects = Annotated[Path | None, _file("captions: {id: [words]}, the annotated objects, for CHAIR.")]
_Coco = Annotated[bool | None, typer.Option(help="Add METEOR and SPICE.  [default: with the coco extra and Java]")]
_Graph = Annotated[bool, typer.Option("--graph", help="captions, dense: add GraphF, the scene graph F-score.")]
_Resamples = Annotated[int, typer.Option(min=2, max=1_000_000, help="How many times the bootstrap draws.")]
_Seed = Annotated[int, typer.Option(min=0, help="The bootstrap's seed.")]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]


@app.command()
def score(
    protocol: _Protocol,
    predictions: Annotated[Path, typer.Argument(help="A system's output: JSON, or a zipped submission.")],
    references: _References,
    lemmas: _Lemmas = None,
    split_file: _SplitFile = None,
    split: _Split = None,
    by_class: Annotated[bool, typer.Option("--by-class", help="grounding: add a row for each class.")] = False,
    synonyms: _Synonyms = None,
    objects: _Objects = None,
    coco: _Coco = None,
    graph: _Graph = False,
    intervals: Annotated[bool, typer.Option("--intervals", help="Add 95% bootstrap intervals.")] = False,
    resamples: _Resamples = 1000,
    seed: _Seed = 0,
    as_json: _Json = False,
) -> None:
    """Score any system's output as the official tools do (×100)."""
    from rgl import metrics

    scorer = _Scorer(protocol, references, lemmas, split_file, split, synonyms, objects, coco, graph, by_class)
    with warnings_as_notes():
        scores = scorer.score(predictions)
        bounds = metrics.intervals(scores, resamples=resamples, seed=seed) if intervals else {}
        classes = metrics.grounding_by_class(predictions, references, **scorer.grounding()) if by_class else {}
    ends = {name: {"low": low, "high": high} for name, (low, high) in bounds.items()}
    if as_json:
        print(json.dumps(scores | {f"{name}_{end}": x for name, pair in ends.items() for end, x in pair.items()}))
    else:
        _print_rows([{"metric": name, "score": value, **ends.get(name, {})} for name, value in scores.items()], False)
    if classes:
        if not as_json:
            print()
        _print_rows([{"class": label, **row} for label, row in classes.items()], as_json)


@app.command()
def compare(
    protocol: _Protocol,
    first: Annotated[Path, typer.Argument(help="The baseline's output.")],
    second: Annotated[Path, typer.Argument(help="The other system's output.")],
    references: _References,
    lemmas: _Lemmas = None,
    split_file: _SplitFile = None,
    split: _Split = None,
    synonyms: _Synonyms = None,
    objects: _Objects = None,
    coco: _Coco = None,
    graph: _Graph = False,
    resamples: _Resamples = 1000,
    seed: _Seed = 0,
    as_json: _Json = False,
) -> None:
    """Test whether two systems differ: SECOND − FIRST, with a 95% interval and p, by a paired bootstrap."""
    from rgl import metrics

    scorer = _Scorer(protocol, references, lemmas, split_file, split, synonyms, objects, coco, graph)
    with warnings_as_notes():
        systems = scorer.score(first), scorer.score(second)
        try:
            result = metrics.compare(*systems, resamples=resamples, seed=seed)
        except InputError as error:
            raise InputError(f"{first} and {second}: {error}") from error
    _print_rows([{"metric": name, **asdict(row)} for name, row in result.items()], as_json)


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Print each of the block's warnings once, as a line on stderr. After an error, only the error is worth reading."""
    from rgl.core.progress import note
    from rgl.metrics import ScoreWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ScoreWarning)
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        note(f"warning: {message}")


_OPTIONS_OF = {
    Protocol.captions: {"synonyms", "objects", "coco", "graph"},
    Protocol.dense: {"coco", "graph"},
    Protocol.paragraphs: {"coco"},
    Protocol.grounding: {"lemmas", "split_file", "split", "by_class"},
}


@dataclass(frozen=True)
class _Scorer:
    protocol: Protocol
    references: list[Path]
    lemmas: Path | None
    split_file: Path | None
    split: str | None
    synonyms: Path | None
    objects: Path | None
    coco: bool | None
    graph: bool
    by_class: bool = False

    def __post_init__(self) -> None:
        for option in sorted(set().union(*_OPTIONS_OF.values()) - _OPTIONS_OF[self.protocol]):
            if getattr(self, option):
                raise InputError(f"--{option.replace('_', '-')} does not apply to {self.protocol}; leave it out")
        if self.objects and not self.synonyms:
            raise InputError("--objects is for CHAIR, which needs its object words; add --synonyms FILE")
        if self.split and not self.split_file:
            raise InputError("--split needs the file that lists each split's videos; add --split-file FILE")
        if len({path.resolve() for path in self.references}) < len(self.references):
            raise InputError("--references names one file twice, which would weigh it double; give each once")

    def grounding(self) -> dict[str, Any]:
        from rgl.metrics.grounding_inputs import read_split

        videos = read_split(self.split_file, self.split or "validation") if self.split_file else None
        return {"lemmas": self.lemmas, "videos": videos}

    def score(self, predictions: Path) -> "Scores":
        from rgl import metrics
        from rgl.metrics.scores import joined, warn

        if self.protocol == Protocol.grounding:
            return metrics.score_grounding(predictions, self.references, **self.grounding())
        missing = metrics.coco_missing()
        if missing and self.coco is None:
            warn(missing)
        coco = not missing if self.coco is None else self.coco
        if self.protocol == Protocol.paragraphs:
            return metrics.score_paragraphs(predictions, self.references, coco=coco)
        if self.protocol == Protocol.dense:
            return metrics.score_dense(predictions, self.references, coco=coco, graph=self.graph)
        # First, so that a mistake in its files shows before Java's wait.
        chair = self.synonyms and metrics.score_hallucination(predictions, self.references, self.synonyms, self.objects)
        scores = metrics.score_captions(predictions, self.references, coco=coco, graph=self.graph)
        return joined(scores, chair) if chair else scores


def _print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        print("\n".join(map(json.dumps, rows)))
        return
    lines = [list(rows[0]), *([_cell(column, value) for column, value in row.items()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _cell(column: str, value: Any) -> str:
    return f"{value:.{3 if column == 'p' else 2}f}" if isinstance(value, float) else str(value)
