"""The parser's entry points: checks, batches and processes."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, Literal, overload

from graph_builders.checksums import checksum
from graph_builders.errors import InputError
from graph_builders.language.claims import Statement
from graph_builders.language.learnt import WEIGHTS
from graph_builders.language.noun_classes import CLASSES
from graph_builders.scene_graph import SceneGraph

Backend = Literal["rules", "sng"]

RULES_VERSION = 6
"""Raise it with every change that gives some sentence another graph: stores record it."""

MAX_CHARACTERS = 5000
MAX_PARAGRAPH_CHARACTERS = 50_000
_CHUNK = 512  # sentences that are parsed together
_PARAGRAPH_CHUNK = 48

_Sentence = tuple[str, Sequence[str]]


@overload
def parse(sentences: str, *, backend: Backend = ..., processes: int = ...) -> SceneGraph: ...  # type: ignore[overload-overlap]
@overload
def parse(sentences: Iterable[str], *, backend: Backend = ..., processes: int = ...) -> list[SceneGraph]: ...
def parse(
    sentences: str | Iterable[str], *, backend: Backend = "rules", processes: int = 1
) -> SceneGraph | list[SceneGraph]:
    """Parse an English sentence into a scene graph. A list of sentences is much faster than a call for each.

    Every noun and pronoun is an object of its own. Spans and positions count the tokens of `sentence.split()`.

    Args:
        sentences: A sentence or several, of at most 5,000 characters each.
        backend: "rules", or "sng" for SceneGraphParser, which needs the extra `sng`.
        processes: How many processes share the work. Each takes a few seconds to start.

    Returns:
        The sentence's graph, or a list with a graph for each sentence.

    Example:
        >>> from graph_builders import parse
        >>> parse("A man in a blue shirt climbs a wall").to_factual()
        '( shirt , is , blue ) , ( man , wear , shirt ) , ( man , climb , wall )'
    """
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        return next(stream([sentences], backend, processes))
    return list(stream(list(sentences), backend, processes))


@overload
def parse_paragraph(texts: str, *, processes: int = ...) -> SceneGraph: ...  # type: ignore[overload-overlap]
@overload
def parse_paragraph(texts: Iterable[str], *, processes: int = ...) -> list[SceneGraph]: ...
def parse_paragraph(texts: str | Iterable[str], *, processes: int = 1) -> SceneGraph | list[SceneGraph]:
    """Parse a description of one or more sentences into one scene graph, of what a picture of it would show.

    All the mentions of one thing, pronouns among them, become one object, whose `spans` lists them. Abstract nouns,
    opinions, guesses and remarks about the picture are left out. Spans and positions count the tokens of
    `text.split()`.

    Args:
        texts: A text or several, of at most 50,000 characters each.
        processes: How many processes share the work. Each takes a few seconds to start.

    Returns:
        The text's graph, or a list with a graph for each text.

    Example:
        >>> from graph_builders import parse_paragraph
        >>> graph = parse_paragraph("A tulip stands in a vase. The flower is red. It adds a touch of joy to the scene.")
        >>> graph.to_factual()
        '( tulip , is , red ) , ( tulip , stand in , vase )'
        >>> graph.objects[0].spans
        ((1, 2), (7, 8), (10, 11))
    """
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        return next(stream_paragraphs([texts], processes))
    return list(stream_paragraphs(list(texts), processes))


def parse_tokens(sentences: Iterable[Sequence[str]], *, processes: int = 1) -> list[SceneGraph]:
    """Parse sentences that are already split into tokens, such as those of a data set with grounded words.

    Args:
        sentences: A list of tokens for each sentence. Empty tokens count as positions.
        processes: How many processes share the work. Each takes a few seconds to start.

    Returns:
        A graph for each sentence, whose spans and positions are places in its list.

    Example:
        >>> from graph_builders import parse_tokens
        >>> (graph,) = parse_tokens([["A", "boy", "hugs", "a", "teddy", "bear"]])
        >>> [(item.label, item.span) for item in graph.objects]
        [('boy', (1, 2)), ('teddy bear', (4, 6))]
    """
    checked = []
    for number, tokens in enumerate(sentences, 1):
        if isinstance(tokens, str) or not (isinstance(tokens, Collection) and all(isinstance(t, str) for t in tokens)):
            raise InputError(f"sentence {number} is not a list of strings; give each sentence as a list of its tokens")
        text = " ".join(token for token in tokens if token)
        check_sentence(text, f"sentence {number}")
        checked.append((text, tokens))
    return list(_run(_parse_chunk, checked, _CHUNK, processes))


def read_statement(text: str) -> Statement:
    """Find all that a text claims of a picture: what is there, what is not, how many, where, and what cannot be judged.

    Args:
        text: One or more sentences, of at most 50,000 characters.

    Returns:
        Its graph, as `parse_paragraph` gives it, and its claims.

    Example:
        >>> from graph_builders.language import read_statement
        >>> claims = read_statement("There are two dogs and no cat.").claims
        >>> [(claim.kind, claim.labels, claim.denied) for claim in claims]
        [('count', ('dog', '2'), False), ('object', ('dog',), False), ('object', ('cat',), True)]
    """
    from graph_builders.language.paragraph import read_paragraph
    from graph_builders.language.splitter import split_pieces
    from graph_builders.language.statement import build_statement
    from graph_builders.language.words import analyse_pieces

    check_sentence(text, "the text", MAX_PARAGRAPH_CHARACTERS)
    return build_statement(read_paragraph(analyse_pieces(list(split_pieces(text))), text))


def without_framing(sentence: str) -> str:
    """Remove the opening of a sentence that only speaks of the picture or its viewer.

    Args:
        sentence: One sentence.

    Returns:
        The rest, with a capital if the sentence had one; or the sentence itself, if it has no such opening.

    Example:
        >>> from graph_builders.language import without_framing
        >>> without_framing("In this photo, we can see a dog on a bench.")
        'A dog on a bench.'
    """
    from graph_builders.language.framing import framing_length
    from graph_builders.language.nouns import find_nouns
    from graph_builders.language.tagger import tag
    from graph_builders.language.verbs import find_verbs
    from graph_builders.language.words import analyse

    (words,) = analyse([tokens := sentence.split()])
    tag(words)
    if not (length := framing_length(find_verbs(find_nouns(words)))):
        return sentence
    rest = " ".join(tokens[length:])
    return rest[:1].upper() + rest[1:] if tokens[0][0].isupper() else rest


def fingerprint() -> str:
    """Identify all that decides a sentence's graph. A store records this, to know when its graphs are out of date.

    Returns:
        The versions of the rules and of spaCy's model, and a hash of the learnt weights and the noun classes.

    Example:
        >>> from graph_builders.language import fingerprint
        >>> fingerprint()
        'rules-...+en_core_web_sm-3.8...'
    """
    from graph_builders.language import download

    learnt = checksum(*WEIGHTS.read_bytes().split(), *CLASSES.read_bytes().split(), algorithm="sha256")[:12]
    return f"rules-{RULES_VERSION}+{download.MODEL}-{download.installed_version() or download.VERSION}+{learnt}"


def stream(sentences: Sequence[str], backend: Backend, processes: int) -> Iterator[SceneGraph]:
    """Check all the sentences, and then give their graphs in order, as they are made."""
    for number, text in enumerate(sentences, 1):
        check_sentence(text, f"sentence {number}")
    if backend not in ("rules", "sng"):
        raise InputError(f"there is no parser backend {backend!r}; choose 'rules' or 'sng'")
    work = _parse_chunk if backend == "rules" else _parse_chunk_with_sng
    return _run(work, [(text, text.split()) for text in sentences], _CHUNK, processes)


def stream_paragraphs(texts: Sequence[str], processes: int) -> Iterator[SceneGraph]:
    """Check all the texts, and then give their graphs in order, as they are made."""
    for number, text in enumerate(texts, 1):
        check_sentence(text, f"text {number}", MAX_PARAGRAPH_CHARACTERS)
    return _run(_parse_paragraphs, list(texts), _PARAGRAPH_CHUNK, processes)


def check_sentence(text: object, place: str, limit: int = MAX_CHARACTERS) -> None:
    if not isinstance(text, str):
        raise InputError(f"{place} is of type {type(text).__name__}; give a string, or give tokens to parse_tokens")
    if len(text) > limit:
        raise InputError(f"{place} has {len(text):,} characters, over the limit of {limit:,}; split it up")


def _run(
    work: Callable[[list[Any]], list[SceneGraph]], texts: list[Any], size: int, processes: int
) -> Iterator[SceneGraph]:
    if processes < 1:
        raise InputError(f"cannot parse in {processes} processes; give 1 or more")
    chunks = [texts[start : start + size] for start in range(0, len(texts), size)]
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


def _parse_paragraphs(texts: list[str]) -> list[SceneGraph]:
    from graph_builders.language.paragraph import read_paragraph
    from graph_builders.language.splitter import split_pieces
    from graph_builders.language.words import analyse_pieces

    split = [list(split_pieces(text)) for text in texts]
    analysed = analyse_pieces([sentence for sentences in split for sentence in sentences])
    return [
        read_paragraph(islice(analysed, len(sentences)), text).graph
        for sentences, text in zip(split, texts, strict=True)
    ]
