"""A language model's draft, reduced to whole sentences about what is in the picture."""

import re

_SENTENCE_END = re.compile(
    r"(?<!\bMr\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\bDr\.)(?<!\bSt\.)(?<!\b[A-Z]\.)(?:(?<=[.!?])|(?<=[.!?][\"”]))\s+(?![a-z])"
)
_FINISHED = re.compile(r"[.!?][\"”]?$")
_CLEARLY_FINISHED = re.compile(r"^[^\"“]*\b[a-z]{3,}[.!?]$")  # Not "Dr.", "3." or a full stop in a quotation.
_PICTURE = r"(?:the|this) (?:image|photo|photograph|picture|video|clip|frame|scene)s?"
_FRAMING = re.compile(
    rf"^in {_PICTURE},? (?:we (?:can )?see )?"
    rf"|^(?:{_PICTURE} (?:shows|depicts|features|captures|showcases|is about|is of)"
    rf"|the main \w+ (?:(?:in|of) {_PICTURE} )?is|this is an? (?:image|photo|picture|video) of) "
    r"(?:an? (?:\w+ )?scene of )?"
    rf"|(?:(?<=\bis )|(?<=\bare ))(?:seen|shown) (?=\w+ing\b)",
    re.IGNORECASE,
)
_COMMENT = re.compile(
    r", (?:possibly|likely|probably|perhaps|seemingly|presumably)\b[^\"”]*(?=\.$)"
    r"|, (?:suggesting|indicating|creating an? (?:\w+,? )*(?:sense|atmosphere|effect|contrast|scene|environment)"
    r"|adding (?:to|an? \w+ of))\b[^\"”]*(?=\.$)"
)
_FILLER = re.compile(
    r"^(?:the )?overall\b|\b(?:mood|atmosphere|ambiance)\b|\bthe (?:composition|tone)\b"
    rf"|^{_PICTURE} (?:is|was|has|appears)\b"
    rf"|^the [\w' ]+ (?:is|are) (?:positioned|located|situated|facing) [\w ]+ of {_PICTURE}",
    re.IGNORECASE,
)
_LAST_WORDS = re.compile(
    r"(?:\s+(?:a|an|the|and|or|of|with|in|on|at|to|by|is|are|while|as|that|which|his|her|its|their))+$", re.IGNORECASE
)


def split_sentences(text: str) -> list[str]:
    """A text's sentences, with single spaces."""
    return list(filter(None, _SENTENCE_END.split(" ".join(text.split()))))


def whole_sentences(draft: str, max_words: int) -> list[str]:
    """The draft's sentences, each once, without "The image shows", guesses, or remarks on mood and layout.

    A sentence of more than `max_words` is cut at its last comma within them. One that the model did not finish is
    dropped, unless it is the only one.
    """
    sentences = split_sentences(draft)
    if len(sentences) > 1 and not _FINISHED.search(sentences[-1]):
        sentences.pop()
    return [_ended(sentence[0].upper() + sentence[1:], max_words) for sentence in _plain(sentences)]


def finished_sentences(draft: str) -> int:
    """How many of `whole_sentences` a draft that is still being written is sure to have."""
    sentences = split_sentences(draft)
    if sentences and not _CLEARLY_FINISHED.search(sentences[-1]):
        sentences.pop()
    return len(_plain(sentences))


def _plain(sentences: list[str]) -> list[str]:
    plain = dict.fromkeys(_COMMENT.sub("", _FRAMING.sub("", sentence)) for sentence in sentences)
    return [sentence for sentence in plain if sentence and not _FILLER.search(sentence)]


def _ended(sentence: str, max_words: int) -> str:
    words = sentence.split()
    if len(words) <= max_words and _FINISHED.search(sentence):
        return sentence
    kept = " ".join(words[:max_words])
    return _LAST_WORDS.sub("", kept.rpartition(", ")[0] or kept).rstrip(",;:") + "."
