"""Scene graphs of English sentences. spaCy is loaded at the first parse."""

from graph_builders.language.parser import (
    fingerprint,
    parse,
    parse_paragraph,
    parse_tokens,
    read_statement,
    without_framing,
)
from graph_builders.language.splitter import split_sentences

__all__ = [
    "fingerprint",
    "parse",
    "parse_paragraph",
    "parse_tokens",
    "read_statement",
    "split_sentences",
    "without_framing",
]
