"""A video's paragraph, which says nothing twice."""

import re

from graph_builders.language import lexicon, split_sentences

_FUNCTION_WORDS = lexicon.word_set("a an the and of with in on at to there") | lexicon.BE | lexicon.POSSESSIVES


def content_words(text: str) -> frozenset[str]:
    """The stems of a text's words, less those that say nothing of the scene. "Rides" and "is riding" are alike."""
    words = (word for word in re.findall(r"\w+", text.lower()) if word not in _FUNCTION_WORDS)
    return frozenset(re.sub(r"(?<=\w{3})(?:ing|es|e|s)$", "", word) for word in words)


class Paragraph:
    """What the segments so far have said."""

    def __init__(self) -> None:
        self._said: list[frozenset[str]] = []

    def new(self, text: str) -> str:
        """A text without each sentence whose words are all in one earlier sentence."""
        return " ".join(
            said for said in split_sentences(text) if not any(map(content_words(said).issubset, self._said))
        )

    def add(self, text: str) -> None:
        """Record a segment's text."""
        self._said += map(content_words, split_sentences(text))
