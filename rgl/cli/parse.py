"""`rgl parse`."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from rgl.cli.options import Json
from rgl.core.errors import InputError

app = typer.Typer()


@app.command()
def parse(
    sentences: Annotated[
        list[str] | None, typer.Argument(metavar="[SENTENCE...]", help="English sentences, each in quotes.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option(metavar="LINES.txt", help="A text file with a sentence a line. Blank lines are skipped."),
    ] = None,
    as_json: Json = False,
    backend: Annotated[
        Literal["rules", "sng"], typer.Option(help="Our rules, or SceneGraphParser (the extra `sng`).")
    ] = "rules",
    processes: Annotated[int, typer.Option(metavar="N", help="Share a large file among N processes.")] = 1,
    paragraph: Annotated[
        bool,
        typer.Option(
            "--paragraph",
            help="Read each argument or line as a whole description: merge the mentions of one thing, "
            "and leave out what cannot be seen.",
        ),
    ] = False,
    positions: Annotated[
        bool, typer.Option("--positions", help="Print JSON, with the token position of each attribute and predicate.")
    ] = False,
) -> None:
    """Turn sentences into scene graphs: objects, attributes and relations."""
    from rich.console import Console

    from graph_builders.formats.drawing import to_tree
    from graph_builders.language.parser import MAX_CHARACTERS, MAX_PARAGRAPH_CHARACTERS, stream, stream_paragraphs
    from rgl.core.progress import track

    if not sentences and file is None:
        raise InputError('there is nothing to parse; give a sentence, as in rgl parse "a dog runs", or --file')
    if paragraph and backend != "rules":
        raise InputError(f"--backend {backend} parses single sentences only; leave out --backend or --paragraph")
    limit = MAX_PARAGRAPH_CHARACTERS if paragraph else MAX_CHARACTERS
    texts = [*(sentences or []), *(_read_sentences(file, limit) if file else [])]
    graphs = stream_paragraphs(texts, processes) if paragraph else stream(texts, backend, processes)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows has no code for most scripts
    console = Console()
    # On a terminal the graphs themselves show the progress.
    for graph in graphs if console.is_terminal else track(graphs, "Parsing", len(texts)):
        if as_json or positions:
            print(json.dumps(graph.to_dict(positions=positions)))
        else:
            console.print(to_tree(graph))


def _read_sentences(path: Path, limit: int) -> list[str]:
    from graph_builders.language.parser import check_sentence
    from rgl.core.files import read_text

    lines = [" ".join(line.split()) for line in read_text(path).split("\n")]
    for number, line in enumerate(lines, 1):
        check_sentence(line, f"{path}, line {number}", limit)
    if not any(lines):
        raise InputError(f"{path}: is empty; give a file with a sentence a line")
    return [line for line in lines if line]
