"""Raw sentences as tokens, in the manner of ActivityNet-Entities' own."""

import re
import unicodedata

MAX_TOKENS = 500
"""The most tokens in a sentence of a data set."""
# Accents and vowel signs, which `\w` leaves out, belong to the word that they are in.
_MARKS = "".join(chr(code) for code in range(0x300, 0x3100) if unicodedata.category(chr(code)).startswith("M"))
_LETTERS = rf"[\w{_MARKS}]+"
_TOKEN = re.compile(
    rf"""(?:[^\W\d_]\.){{2,}}                                   # U.S.
       | {_LETTERS}(?:(?:[-']|(?<=\d)[.,:](?=\d)){_LETTERS})*   # t-shirt, man's, 3.5
       | (?<!\S)'(?:s|re|ve|ll|d|m)\b                           # a clitic that is already apart
       | \.{{2,}} | -{{2,}} | \S""",
    re.VERBOSE | re.IGNORECASE,
)
_CLITIC = re.compile(r"(.+?)(n't|'(?:s|re|ve|ll|d|m))", re.IGNORECASE)
_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "\u200b": " ", "\ufeff": None, "\xad": None})
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f]")


def plain_text(text: str) -> str:
    """One line, with straight quotation marks, composed accents, single spaces and nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", _CONTROLS.sub(" ", text).translate(_PLAIN)).split())


def tokenize(text: str) -> list[str]:
    """Divide a sentence into words, clitics and punctuation.

    Args:
        text: The sentence as it is written.

    Returns:
        Its tokens, in their own letter case.

    Example:
        >>> from rgl.captions import tokenize
        >>> tokenize("The man's dog doesn't wear a T-shirt.")
        ['The', 'man', "'s", 'dog', 'does', "n't", 'wear', 'a', 'T-shirt', '.']
    """
    tokens: list[str] = []
    for token in _TOKEN.findall(plain_text(text)):
        parts = _CLITIC.fullmatch(token) if "'" in token else None
        tokens += parts.groups() if parts else [token]
    return tokens


def placed_tokens(sentence: str) -> list[tuple[int, str]]:
    """Divide a sentence into tokens, and tell which word each is part of.

    Args:
        sentence: The sentence as it is written.

    Returns:
        Each token, after the place of its word in `sentence.split()`.

    Example:
        >>> from rgl.captions import placed_tokens
        >>> placed_tokens("Dogs run.")
        [(0, 'Dogs'), (1, 'run'), (1, '.')]
    """
    return [(place, token) for place, word in enumerate(sentence.split()) for token in tokenize(word)]
