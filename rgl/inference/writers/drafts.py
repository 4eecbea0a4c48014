"""A language model's draft, reduced to whole sentences about what is in the picture."""

import re

from graph_builders.language import split_sentences, without_framing

SENTENCES = {"short": 1, "long": 3}
"""The most sentences of a segment, at each level of detail."""
_FINISHED = re.compile(r"[.!?][\"”]?$")
_CLEARLY_FINISHED = re.compile(r"^[^\"“]*\b[a-z]{3,}[.!?]$")  # Not "Dr.", "3." or a full stop in a quotation.
_PICTURE = r"(?:the|this) (?:image|photo|photograph|picture|video|clip|frame|scene)s?"
_SHOWN = re.compile(r"(?:(?<=\bis )|(?<=\bare ))(?:seen|shown) (?=\w+ing\b)")
_COMMENT = re.compile(
    r"(?:, (?:possibly|likely|probably|perhaps|seemingly|presumably|suggesting|indicating|giving the impression"
    r"|(?:which|and \w+|and) (?:suggests|indicates|seems to|appears? to)"
    r"|creating an? (?:\w+,? )*(?:sense|atmosphere|effect|contrast|scene|environment)|adding (?:to|an? \w+ of))"
    r"|,? with a (?:sense|close-up) of|,? as (?:if|though)| and (?:appears?|seems?) to"
    rf"|, (?:with|and|while|its|his|her|their) [^,]* of {_PICTURE})\b[^\"”]*(?=\.$)"
)
_LAYOUT = re.compile(
    r"(?<!\bis)(?<!\bare) (?:in|(?:in|on|at|to|towards?) the (?:\w+ )?"
    r"(?:side|cent(?:er|re)|middle|corner|left|right) of) th(?:e|is) (?:image|video|frame|scene)(?=[.,])"
)
_FILLER = re.compile(
    r"^(?:the )?overall\b|\b(?:mood|atmosphere|ambiance)\b|\bthe (?:composition|tone)\b"
    r"|\b(?:appears?|seems?) to be enjoying\b"
    r"|\bdoing what\W*$|\b([a-z]+)(?: \1\b){3}"  # The question's echo, and a model that is stuck on a word.
    rf"|^{_PICTURE} (?:is|was|has|appears)\b|^(?:the|his|her|their|its) [^,]* (?:suggests?|indicates?)\b"
    rf"|^the [\w' ]+ (?:is|are) (?:positioned|located|situated|facing|angled|in|on) [\w ]+ of {_PICTURE}",
    re.IGNORECASE,
)
_LAST_WORDS = re.compile(
    r"(?:\s+(?:a|an|the|and|or|of|with|in|on|at|to|by|is|are|while|as|that|which|his|her|its|their))+$", re.IGNORECASE
)


def whole_sentences(draft: str, max_words: int, most: int = 3) -> list[str]:
    """The draft's first `most` sentences, each once, without "The image shows", guesses, or remarks on mood and layout.

    If those say nothing, the first that does is taken. A sentence of more than `max_words` is cut at its last comma
    within them. One that the model did not finish is dropped, unless it is the only one.
    """
    sentences = split_sentences(draft)
    if len(sentences) > 1 and not _FINISHED.search(sentences[-1]):
        sentences.pop()
    plain = _plain(sentences[:most]) or _plain(sentences)[:1]
    return [_ended(sentence[0].upper() + sentence[1:], max_words) for sentence in plain]


def finished_part(draft: str) -> str:
    """A draft that was cut off, without its unfinished sentence."""
    sentences = split_sentences(draft)
    return " ".join(sentences if sentences and _FINISHED.search(sentences[-1]) else sentences[:-1])


def is_finished(draft: str, most: int) -> bool:
    """Whether a draft that is still being written has all that `whole_sentences` will take of it."""
    sentences = split_sentences(draft)
    if sentences and not _CLEARLY_FINISHED.search(sentences[-1]):
        sentences.pop()
    return len(sentences) >= most and bool(_plain(sentences))


def _plain(sentences: list[str]) -> list[str]:
    trimmed = (_COMMENT.sub("", _SHOWN.sub("", without_framing(sentence))) for sentence in sentences)
    return list(dict.fromkeys(_LAYOUT.sub("", text) for text in trimmed if text and not _FILLER.search(text)))


def _ended(sentence: str, max_words: int) -> str:
    words = sentence.split()
    if len(words) <= max_words and _FINISHED.search(sentence):
        return sentence
    kept = " ".join(words[:max_words])
    return _LAST_WORDS.sub("", kept.rpartition(", ")[0] or kept).rstrip(",;:") + "."
