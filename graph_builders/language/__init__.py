"""Scene graphs of English sentences. spaCy is loaded at the first parse."""

from graph_builders.language.parser import fingerprint, parse, parse_paragraph, parse_tokens

__all__ = ["fingerprint", "parse", "parse_paragraph", "parse_tokens"]
