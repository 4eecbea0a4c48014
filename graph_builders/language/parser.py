"""The parser's entry points: checks, batches and processes."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, overload

from graph_builders.errors import InputError
from graph_builders.language.learnt import WEIGHTS
from graph_builders.scene_graph import SceneGraph

Backend = Literal["rules", "sng"]

RULES_VERSION = 4
"""Raise it with every change that gives some sentence another graph: stores record it."""

MAX_CHARACTERS = 5000
_CHUNK = 512

_Sentence = tuple[str, Sequence[str]]


@overload
def parse(sentences: str, *, backend: Backend = ..., processes: int = ...) -> SceneGraph: ...  # type: ignore[overload-overlap]
@overload
def parse(sentences: Iterable[str], *, backend: Backend = ..., processes: int = ...) -> list[SceneGraph]: ...
def parse(
    sentences: str | Iterable[str], *, backend: Backend = "rules", processes: int = 1
) -> SceneGraph | list[SceneGraph]:
    """The scene graph of an English sentence, or a graph for each of several, which is much faster than a call each.

    An object's `span` counts the tokens of `sentence.split()`.

    Args:
        sentences: A sentence or several, of at most 5,000 characters each.
        backend: "rules", or "sng" for SceneGraphParser, which needs the extra `sng`.
        processes: How many processes share the work. Each takes a few seconds to start.
    """
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        return next(stream([sentences], backend, processes))
    return list(stream(list(sentences), backend, processes))


def parse_tokens(sentences: Iterable[Sequence[str]], *, processes: int = 1) -> list[SceneGraph]:
    """A graph for each list of tokens, with spans in those lists. Empty tokens count as positions."""
    checked = []
    for number, tokens in enumerate(sentences, 1):
        if isinstance(tokens, str) or not (isinstance(tokens, Collection) and all(isinstance(t, str) for t in tokens)):
            raise InputError(f"sentence {number} is not a list of strings; give each sentence as a list of its tokens")
        text = " ".join(token for token in tokens if token)
        check_sentence(text, f"sentence {number}")
        checked.append((text, tokens))
    return list(_run(checked, "rules", processes))


def fingerprint() -> str:
    """Names all that decides a sentence's graph: the rules, spaCy's model and the learnt weights."""
    from graph_builders.language import download

    learnt = hashlib.sha256(WEIGHTS.read_bytes().strip()).hexdigest()[:12]
    return f"rules-{RULES_VERSION}+{download.MODEL}-{download.installed_version() or download.VERSION}+{learnt}"


def stream(sentences: Sequence[str], backend: Backend, processes: int) -> Iterator[SceneGraph]:
    """Check all the sentences, and then give their graphs in order, as they are made."""
    for number, text in enumerate(sentences, 1):
        check_sentence(text, f"sentence {number}")
    return _run([(text, text.split()) for text in sentences], backend, processes)


def check_sentence(text: object, place: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"{place} is of type {type(text).__name__}; give a string, or give tokens to parse_tokens")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{place} has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}; split it up")


def _run(sentences: list[_Sentence], backend: Backend, processes: int) -> Iterator[SceneGraph]:
    if backend not in ("rules", "sng"):
        raise InputError(f"there is no parser backend {backend!r}; choose 'rules' or 'sng'")
    if processes < 1:
        raise InputError(f"cannot parse in {processes} processes; give 1 or more")
    work = _parse_chunk if backend == "rules" else _parse_chunk_with_sng
    chunks = [sentences[start : start + _CHUNK] for start in range(0, len(sentences), _CHUNK)]
    if processes == 1 or len(chunks) < 2:
        for chunk in chunks:
            yield from work(chunk)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from graph_builders.language.download import find_model

    find_model()  # fetched once, and not by every process
    # Forking is unsafe in a caller that has started torch's threads or CUDA.
    pool = ProcessPoolExecutor(min(processes, len(chunks)), mp_context=get_context("spawn"))
    try:
        for graphs in pool.map(work, chunks):
            yield from graphs
    finally:
        pool.shutdown(cancel_futures=True)


def _parse_chunk_with_sng(sentences: list[_Sentence]) -> list[SceneGraph]:
    return [SceneGraph.from_sng(load_sng().parse(text), text) for text, _ in sentences]


@cache
def load_sng() -> Any:
    from graph_builders.language.download import find_model

    try:
        import sng_parser
    except ImportError as error:
        raise InputError("the sng backend needs SceneGraphParser; run pip install 'rgl-scenegraph[sng]'") from error
    return sng_parser.Parser("spacy", model=str(find_model()))


def _parse_chunk(sentences: list[_Sentence]) -> list[SceneGraph]:
    from graph_builders.language.sentence import build_graph
    from graph_builders.language.words import analyse

    analysed = analyse([tokens for _, tokens in sentences])
    return [build_graph(words, text) for words, (text, _) in zip(analysed, sentences, strict=True)]
