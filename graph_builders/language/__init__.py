"""Scene graphs of English sentences. spaCy is loaded at the first parse."""

from graph_builders.language.parser import fingerprint, parse, parse_paragraph, parse_tokens
from graph_builders.language.splitter import split_sentences

__all__ = ["fingerprint", "parse", "parse_paragraph", "parse_tokens", "split_sentences"]
