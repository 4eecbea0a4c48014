"""Users' text, as it is shown in a terminal or a log."""

import re
import sys

# Controls, line separators, marks that reorder a line, and the bytes of a file name that are in no encoding.
_ACTING = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_NOTE = 1000


def printable(text: object) -> str:
    """One line, with each character that a terminal would act on written as its escape, such as `\\n` or `\\x1b`."""
    return _ACTING.sub(lambda found: ascii(found[0])[1:-1], str(text))


def bounded(message: str) -> str:
    """The same, at a length that can be read. A message starts with its file and ends with its advice, so both stay."""
    line, half = printable(message), _LONGEST_NOTE // 2
    return line if len(line) <= _LONGEST_NOTE else f"{line[:half]} ... {line[-half:]}"


def note(message: str) -> None:
    """Tell the user something that is not a result, in one line on stderr."""
    print(bounded(message), file=sys.stderr, flush=True)
