"""A student's code, coloured for a page."""

import functools
import itertools
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Number, Operator, String

from grader.reports.terminal import inert
from grader.similarity.lexing import lines_of
from grader.submissions.model import Source

_LEXER = PythonLexer()
_STYLES = {Keyword: "k", Operator.Word: "k", String: "s", Number: "n", Comment: "c"}
_MIN_FOLDED = 6
_HEADING = re.compile(r'\s*<i class="k">(def|class)<')


class Line(NamedTuple):
    number: int
    html: Markup
    style: str
    """marked, given, or empty."""


class Listing(NamedTuple):
    name: str
    lines: list[Line]

    def stretches(self) -> Iterator[tuple[bool, list[Line]]]:
        """Each with whether to fold it away: a long stretch of the stub, but for the heading at its end."""
        for style, group in itertools.groupby(self.lines, key=lambda line: line.style):
            lines = list(group)
            headings = [i for i, line in enumerate(lines) if _HEADING.match(line.html)]
            cut = len(lines) if lines[-1] is self.lines[-1] else max(headings, default=0)
            if style == "given" and cut >= _MIN_FOLDED:
                yield True, lines[:cut]
                lines = lines[cut:]
            yield False, lines


class Lister:
    def __init__(self, stub: str) -> None:
        self._given = {line for _, line in lines_of(stub)}

    def listing(self, source: Source, marked: Container[int] = (), only: range | None = None) -> Listing:
        lines = [
            Line(number, html, "marked" if number in marked else "given" if line in self._given else "")
            for first, line in lines_of(source.text)
            if only is None or first in only
            for number, html in enumerate(_coloured(line), first)
        ]
        return Listing(source.name, lines)

    def prose(self, source: Source) -> Listing:
        lines = inert(source.text).rstrip().split("\n")
        return Listing(source.name, [Line(number, escape(line), "") for number, line in enumerate(lines, 1)])


@functools.lru_cache(maxsize=2**14)
def _coloured(line: str) -> tuple[Markup, ...]:
    html = []
    for _, token, text in _LEXER.get_tokens_unprocessed(inert(line)):
        style = next((style for kind, style in _STYLES.items() if token in kind), "")
        parts = (f'<i class="{style}">{escape(p)}</i>' if style else escape(p) for p in text.split("\n"))
        html.append("\n".join(parts))
    return tuple(map(Markup, "".join(html).split("\n")))
