"""Captions that a program wrote into one cell as a list or a record, in its own language's syntax."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from rgl.core.errors import InputError

_STRING = re.compile(r"""\b[ub](?=["'])|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""", re.DOTALL)
_DTYPE = re.compile(r",\s*dtype=[^()]*")
# What stands around the strings, each now an S, as JSON, Python, NumPy, R and PostgreSQL write a list.
_OPENING = r"(?:[\[({]|[a-z][\w.]*\()"
_LIST = re.compile(rf"(?=\[|\w.*S|.*S.*S){_OPENING}(?:{_OPENING}|[\s,S\])}}]|None|nan|null)*+(?<=[\])}}])", re.DOTALL)
_BROKEN_LIST = re.compile(r"""\[\s*["'].*["'],\s*["']|\[[^"'\[\]]*\., [^\[\]]*\.\]$""")
_RECORD_START = re.compile(r"""\[?\s*\{\s*["']""")


def written_list(cell: str, place: str) -> list[str] | None:
    """The strings of a cell such as `['A dog.', 'A cat.']`. None if it is ordinary text."""
    text = cell.strip()
    if text.endswith(("]", ")", "}")):
        text = _DTYPE.sub("", text)
        if "S" not in _STRING.sub("", text) and _LIST.fullmatch(_STRING.sub("S", text)):
            return [_unquoted(string, place) for string in _STRING.findall(text) if string]
    if _BROKEN_LIST.match(text):
        raise InputError(f"{place}: begins as a list of captions, but is not one; check its quotation marks")
    return None


def written_records(cell: str) -> list[Any] | None:
    """The records of a cell such as `[{'generated_text': 'A dog.'}]`. None if it holds none."""
    value = _literal(cell.strip()) if _RECORD_START.match(cell.strip()) else None
    return [value] if isinstance(value, dict) else value if isinstance(value, list) else None


def _unquoted(string: str, place: str) -> str:
    if (text := _literal(string)) is None:
        raise InputError(f"{place}: its list of captions cannot be read at {string[:40]}; check its backslashes")
    return text


def _literal(text: str) -> Any:
    """The value that JSON or Python wrote, or None."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    with suppress(SyntaxError, ValueError, TypeError, RecursionError), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text.replace("\n", "\\n"))
    return None
