"""`rgl score` and `rgl compare`: the metrics, for any system's output."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graph_builders.terminal import printable
from rgl.cli.options import Device, Json, Overwrite
from rgl.core.errors import InputError

if TYPE_CHECKING:
    from rgl.metrics import Scores

app = typer.Typer()


class ScoringProtocol(StrEnum):
    captions = "captions"
    dense = "dense"
    paragraphs = "paragraphs"
    grounding = "grounding"
    graphs = "graphs"


def _file(text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=text, show_default=False)


_Protocol = Annotated[
    ScoringProtocol, typer.Argument(help="COCO captions, one of ActivityNet's protocols, or scene graphs.")
]
_References = Annotated[list[Path], _file("A reference file. Repeat the option for several.")]
_Lemmas = Annotated[Path | None, _file("grounding: {word: lemma}, in place of the built-in rules.")]
_SplitFile = Annotated[Path | None, _file("grounding: {split: [videos]}; only one split's videos are scored.")]
_Split = Annotated[str | None, typer.Option(help="Which split of --split-file.  [default: validation]")]
_Chair = Annotated[bool, typer.Option("--chair", help="captions: add CHAIR, by default over COCO's 80 classes.")]
_Synonyms = Annotated[Path | None, _file("captions: add CHAIR over these groups of object words, one group a line.")]
_Objects = Annotated[Path | None, _file("captions: add CHAIR with annotated objects, {id: [words]} or COCO instances.")]
_Coco = Annotated[bool | None, typer.Option(help="Add METEOR and SPICE.  [default: if the coco extra is installed]")]
_JavaMeteor = Annotated[bool, typer.Option("--java-meteor", help="Compute METEOR with the official Java program.")]
_Graph = Annotated[bool, typer.Option("--graph", help="captions, dense: add GraphF and SoftGraphF, of scene graphs.")]
_AllowOverlap = Annotated[
    bool, typer.Option("--allow-overlap", help="dense: score segments that overlap so much that it takes very long.")
]
_Task = Annotated[str | None, typer.Option(help="graphs: sgdet, sgcls, predcls or phrdet.  [default: sgdet]")]
_Train = Annotated[list[Path] | None, _file("graphs: the training graphs, for zero-shot recall.")]
_Resamples = Annotated[int, typer.Option(min=2, max=1_000_000, help="How many times the bootstrap draws.")]
_Seed = Annotated[int, typer.Option(min=0, help="The bootstrap's seed.")]


@app.command()
def score(
    protocol: _Protocol,
    predictions: Annotated[Path, typer.Argument(help="A system's output: captions, a submission, or scene graphs.")],
    references: _References,
    lemmas: _Lemmas = None,
    split_file: _SplitFile = None,
    split: _Split = None,
    by_class: Annotated[bool, typer.Option("--by-class", help="grounding: add a row for each class.")] = False,
    chair: _Chair = False,
    synonyms: _Synonyms = None,
    objects: _Objects = None,
    coco: _Coco = None,
    java_meteor: _JavaMeteor = False,
    graph: _Graph = False,
    device: Device = None,
    allow_overlap: _AllowOverlap = False,
    task: _Task = None,
    train: _Train = None,
    per_item: Annotated[Path | None, _file("Write the scores of each photo or video here, as JSON Lines.")] = None,
    intervals: Annotated[bool, typer.Option("--intervals", help="Add 95% bootstrap intervals.")] = False,
    resamples: _Resamples = 1000,
    seed: _Seed = 0,
    as_json: Json = False,
    overwrite: Overwrite = False,
) -> None:
    """Score any system's output as the official tools do (×100)."""
    scorer = _Scorer.of(locals())
    from rgl import metrics
    from rgl.core.outputs import check_outputs, write_output_text

    check_outputs([per_item], [predictions, *references, synonyms, objects], overwrite)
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
    if per_item:  # Last, so that a disk that has filled up meanwhile does not lose the printed scores too.
        lines = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in scores.per_item())
        write_output_text(per_item, lines, overwrite=overwrite)


@app.command()
def compare(
    protocol: _Protocol,
    first: Annotated[Path, typer.Argument(help="The baseline's output.")],
    second: Annotated[Path, typer.Argument(help="The other system's output.")],
    references: _References,
    lemmas: _Lemmas = None,
    split_file: _SplitFile = None,
    split: _Split = None,
    chair: _Chair = False,
    synonyms: _Synonyms = None,
    objects: _Objects = None,
    coco: _Coco = None,
    java_meteor: _JavaMeteor = False,
    graph: _Graph = False,
    device: Device = None,
    allow_overlap: _AllowOverlap = False,
    task: _Task = None,
    train: _Train = None,
    resamples: _Resamples = 1000,
    seed: _Seed = 0,
    as_json: Json = False,
) -> None:
    """Test whether two systems differ: SECOND − FIRST, with a 95% interval and p, by a paired bootstrap."""
    scorer = _Scorer.of(locals())
    from rgl import metrics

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


_SENTENCE_OPTIONS = {"coco", "java_meteor", "per_item"}
_OPTIONS_OF = {
    ScoringProtocol.captions: {*_SENTENCE_OPTIONS, "graph", "device", "chair", "synonyms", "objects"},
    ScoringProtocol.dense: {*_SENTENCE_OPTIONS, "graph", "device", "allow_overlap"},
    ScoringProtocol.paragraphs: _SENTENCE_OPTIONS,
    ScoringProtocol.grounding: {"lemmas", "split_file", "split", "by_class"},
    ScoringProtocol.graphs: {"task", "train"},
}


@dataclass(frozen=True)
class _Scorer:
    """A command's options, checked against each other."""

    protocol: ScoringProtocol
    references: list[Path]
    lemmas: Path | None
    split_file: Path | None
    split: str | None
    chair: bool
    synonyms: Path | None
    objects: Path | None
    coco: bool | None
    java_meteor: bool
    graph: bool
    device: str | None
    allow_overlap: bool
    task: Any
    train: list[Path] | None
    by_class: bool = False
    per_item: Path | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "_Scorer":
        """Take the options that decide the scores from all of a command's arguments."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls) if field.name in arguments})

    def __post_init__(self) -> None:
        for option in sorted(set().union(*_OPTIONS_OF.values()) - _OPTIONS_OF[self.protocol]):
            if getattr(self, option):
                raise InputError(f"--{option.replace('_', '-')} does not apply to {self.protocol}; leave it out")
        if self.java_meteor and self.coco is False:
            raise InputError("--java-meteor asks for METEOR, and --no-coco leaves it out; give only one of them")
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

        if self.protocol == ScoringProtocol.grounding:
            return metrics.score_grounding(predictions, self.references, **self.grounding())
        if self.protocol == ScoringProtocol.graphs:
            return metrics.score_graphs(
                predictions, self.references, task=self.task or "sgdet", train=self.train or None
            )
        coco = bool(self.coco or self.java_meteor)
        if self.coco is None and not coco:
            if missing := metrics.coco_missing():
                warn(missing)
            coco = not missing
        options: dict[str, Any] = {"coco": coco, "java_meteor": self.java_meteor}
        if self.protocol == ScoringProtocol.paragraphs:
            return metrics.score_paragraphs(predictions, self.references, **options)
        options |= {"graph": self.graph, "device": self.device}
        if self.protocol == ScoringProtocol.dense:
            return metrics.score_dense(predictions, self.references, allow_overlap=self.allow_overlap, **options)
        if not (self.chair or self.synonyms or self.objects):
            return metrics.score_captions(predictions, self.references, **options)
        # CHAIR comes first, so that a mistake in its files shows before the slow metrics run.
        chair = metrics.score_hallucination(predictions, self.references, self.synonyms, self.objects)
        return joined(metrics.score_captions(predictions, self.references, **options), chair)


def _print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        print("\n".join(map(json.dumps, rows)))
        return
    lines = [list(rows[0]), *([_cell(column, value) for column, value in row.items()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _cell(column: str, value: Any) -> str:
    return f"{value:.{3 if column == 'p' else 2}f}" if isinstance(value, float) else printable(value)
