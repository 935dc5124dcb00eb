"""Python as lines and tokens. Unlike `tokenize`, this reads broken code to its end.

A class's submissions have most lines in common, so callers cache what they work out from a line.
"""

import re
from collections.abc import Iterator

_STRING = "|".join(
    [rf"{q * 3}(?:[^{q}\\]+|\\.|{q}(?!{q}{q}))*(?:{q * 3})?" for q in "\"'"]
    + [rf"{q}(?:[^{q}\\\n]+|\\.)*{q}?" for q in "\"'"]
)
_LINE = re.compile(rf"""((?:[^\n"'#]+|{_STRING}|#[^\n]*)*)(?:\n|\Z)""", re.DOTALL)
TOKEN = re.compile(
    rf"(?P<comment>#[^\n]*)|(?P<string>[rbfuRBFU]{{0,2}}(?:{_STRING}))"
    r"|(?P<number>\.?\d[\w.]*)|(?P<name>\w+)|(?P<sign>\S)",
    re.DOTALL,
)


def lines_of(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number. A string that runs over several lines stays in one piece."""
    number = 1
    for line in _LINE.findall(text.rstrip())[:-1]:
        yield number, line
        number += line.count("\n") + 1
