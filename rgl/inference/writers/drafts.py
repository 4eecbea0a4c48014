"""A language model's draft, reduced to whole sentences about what is in the picture."""

import re

_SENTENCE_END = re.compile(
    r"(?<!\bMr\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\bDr\.)(?<!\bSt\.)(?<!\b[A-Z]\.)(?:(?<=[.!?])|(?<=[.!?][\"”]))\s+(?![a-z])"
)
_FINISHED = re.compile(r"[.!?][\"”]?$")
_PICTURE = r"(?:the|this) (?:image|photo|photograph|picture|video|clip|frame|scene)s?"
_FRAMING = re.compile(
    rf"^in {_PICTURE},? (?:we (?:can )?see )?|^{_PICTURE} (?:shows|depicts|features|captures|showcases) (?=an? )",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"^overall\b|\bthe (?:overall )?(?:mood|atmosphere|composition|tone)\b|^the overall\b", re.IGNORECASE
)
_LAST_WORDS = re.compile(
    r"(?:\s+(?:a|an|the|and|or|of|with|in|on|at|to|by|is|are|while|as|that|which|his|her|its|their))+$", re.IGNORECASE
)


def whole_sentences(draft: str, max_words: int) -> list[str]:
    """The draft's sentences, without "The image shows" and without those about its mood.

    A sentence of more than `max_words` is cut at its last comma within them. One that the model did not finish is
    dropped, unless it is the only one.
    """
    sentences = _SENTENCE_END.split(" ".join(draft.split()))
    if len(sentences) > 1 and not _FINISHED.search(sentences[-1]):
        sentences.pop()
    plain = (_FRAMING.sub("", sentence) for sentence in sentences if not _FILLER.search(sentence))
    return [_ended(sentence[0].upper() + sentence[1:], max_words) for sentence in plain if sentence]


def _ended(sentence: str, max_words: int) -> str:
    words = sentence.split()
    if len(words) <= max_words and _FINISHED.search(sentence):
        return sentence
    kept = " ".join(words[:max_words])
    return _LAST_WORDS.sub("", kept.rpartition(", ")[0] or kept).rstrip(",;:") + "."
