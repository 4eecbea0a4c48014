"""The words that METEOR compares: what the Java program makes of a sentence under its `-norm` option."""

import re
from collections.abc import Mapping

# Latin and Cyrillic letters. A letter of any other script is a word of its own.
_LETTERS = "a-zA-Z\xc0-\xd6\xd8-\xf6\xf8-\u017e\u0400-\u0527\u1d00-\u1d7f\ua640-\ua66e\ua67e-\ua697"
_PLAIN = re.compile("[a-z0-9 ]*")
_LETTER = re.compile(f"[{_LETTERS}]")
# These apply in order, and no two matches of one rule overlap, so "a-b-c" becomes "a b-c".
_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (f"([^{_LETTERS}0-9 .,'`‘’-])", r" \1 "),
        (r"(\.{2,})", r" \1 "),
        ("([^0-9]),([^0-9])", r"\1 , \2"),
        ("([0-9]),([^0-9])", r"\1 , \2"),
        ("([^0-9]),([0-9])", r"\1 , \2"),
        ("[`‘’]", "'"),
        ("[“”]|''", ' " '),
        ("–", "-"),
        ("--", "-"),
        (f"([{_LETTERS}0-9.])-([{_LETTERS}0-9])", r"\1 \2"),
        (f"([^{_LETTERS}])'([^{_LETTERS}])", r"\1 ' \2"),
        (f"([^{_LETTERS}0-9])'([{_LETTERS}])", r"\1 ' \2"),
        (f"([{_LETTERS}])'([^{_LETTERS}])", r"\1 ' \2"),
        (f"([{_LETTERS}])'([{_LETTERS}])", r"\1 '\2"),
        ("([0-9])'s", r"\1 's"),
    ]
]


def normalize(sentence: str, abbreviations: Mapping[str, bool]) -> tuple[str, ...]:
    """A sentence's words and punctuation marks, in lower case.

    `abbreviations` maps each word that keeps its full stop to whether it does so only before a number.
    """
    if _PLAIN.fullmatch(sentence):  # Most captions arrive so, and no rule would change them.
        return tuple(sentence.split())
    text = " ".join(["", *sentence.replace("|||", " ").split(), ""])
    for rule, replacement in _RULES:
        text = rule.sub(replacement, text)
    words = text.split()
    pairs = zip(words, [*words[1:], ""], strict=False)
    return tuple(" ".join(_full_stop(word, following, abbreviations) for word, following in pairs).lower().split())


def _full_stop(word: str, following: str, abbreviations: Mapping[str, bool]) -> str:
    """A word whose final full stop is dropped ("u.s."), kept ("vs. 5") or split off, as the end of a sentence."""
    body = word.removesuffix(".")
    if body == word or not body.strip("."):
        return word
    if "." in body and _LETTER.search(body):
        return body.replace(".", "")
    abbreviated = body in abbreviations and (not abbreviations[body] or "0" <= following[:1] <= "9")
    return word if abbreviated or "a" <= following[:1] <= "z" else f"{body} ."
