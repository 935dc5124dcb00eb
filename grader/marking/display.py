"""An answer's parts as the blocks of a page."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from markupsafe import Markup

from grader.course.stubs import TODO
from grader.lms.handins import Receipt
from grader.marking.prose import cleaned, rendered
from grader.marking.work import Excerpt, Part
from grader.reports.class_report.listings import Lister, Listing
from grader.reports.terminal import inert
from grader.similarity.lexing import lines_of
from grader.submissions.model import Source
from grader.verdicts import Place

MAX_SHOWN = 200_000
"""Characters of one answer. The files can be downloaded whole."""
_STRING = re.compile(r"""[rRuU]?(\"""|''')(.*)\1\s*""", re.DOTALL)
_SCAFFOLDING = re.compile(
    rf"\s*(?:# %%.*|# {TODO}: write your answer between the quotes\."
    r"|#+\s*(?:BEGIN|END)[ _]+SOLUTION(?: NO PROMPT)?|# PROMPT:.*)"
)


class Block(NamedTuple):
    kind: str
    caption: str
    html: Markup = Markup()
    listing: Listing | None = None
    indices: dict[int, int | None] = {}  # noqa: RUF012
    """By the number of a line of code, its place among `code_lines`, if it takes comments."""
    key: str = ""
    """The hash of a picture or another file."""


class _Stretch(NamedTuple):
    prose: str | None
    lines: list[tuple[int, str]]


def code_lines(excerpt: Excerpt) -> list[Place]:
    """Those that a comment can be put on, in the order in which they are shown."""
    return [
        Place(part.file.rpartition("/")[2] + part.where, number, text.strip()[:200])
        for part in _within_limit([*excerpt.own, *excerpt.elsewhere])
        if part.kind == "code"
        for stretch in _stretches(part)
        for number, text in stretch.lines
    ]


class Display:
    """For one student's work. If their name is hidden, so are their files' names, which often hold it."""

    def __init__(self, lister: Lister, files: Iterable[str], hidden: Receipt | None = None) -> None:
        self._lister, self._hidden = lister, hidden
        self._numbers = {name: number for number, name in enumerate(dict.fromkeys(filter(None, files)), 1)}
        names = [hidden.name, hidden.student, hidden.person, *hidden.ids.values()] if hidden else []
        # An id that is a plain word, or a name that is one, may well be part of the answer.
        telling = [name for name in names if len(name) > 4 and not name.isalpha()]
        self._names = re.compile("|".join(rf"\b{re.escape(n)}\b" for n in telling) or "(?!)", re.IGNORECASE)

    def file_name(self, name: str) -> str:
        suffix = re.search(r"\.[A-Za-z]{1,5}$|$", name)
        return f"file {self._numbers.get(name, 0)}{suffix and suffix[0]}" if self._hidden else name

    def masked(self, text: str) -> str:
        return self._names.sub("[name]", text)

    def of_excerpt(self, excerpt: Excerpt) -> tuple[list[Block], list[Block]]:
        parts, numbers = _within_limit([*excerpt.own, *excerpt.elsewhere]), itertools.count()
        own, elsewhere = parts[: len(excerpt.own)], parts[len(excerpt.own) :]
        return self._blocks(own, numbers), self._blocks(elsewhere, numbers)

    def of_parts(self, parts: list[Part]) -> list[Block]:
        return self._blocks(_within_limit(parts), itertools.repeat(None))

    def _blocks(self, parts: list[Part], numbers: Iterator[int | None]) -> list[Block]:
        return [block for part in parts for block in self._of_part(part, numbers)]

    def _of_part(self, part: Part, numbers: Iterator[int | None]) -> Iterator[Block]:
        caption = self.file_name(part.file) + part.where if part.file else "Drawn when graded"
        caption += ", saved output" * (part.is_output and bool(part.file))
        text = self.masked(part.text)
        if part.content:
            yield Block(part.kind, caption, key=part.content.key)
        elif part.kind == "code":
            for prose, lines in _stretches(part):
                if prose is not None:
                    yield Block("prose", caption, rendered(self.masked(prose)))
                else:
                    indices = {number: next(numbers) for number, _ in lines}
                    yield Block("code", caption, listing=self._coloured(lines), indices=indices)
        elif part.kind == "text":
            yield Block("text", caption, Markup.escape(inert(text)))
        elif part.kind == "html":
            yield Block("prose", caption, cleaned(text))
        else:
            yield Block("prose", caption, rendered(text))

    def _coloured(self, lines: list[tuple[int, str]]) -> Listing:
        listing = self._lister.listing(Source("", self.masked("\n".join(text for _, text in lines))))
        numbered = zip(lines, listing.lines, strict=True)
        return listing._replace(lines=[line._replace(number=number) for (number, _), line in numbered])


def _stretches(part: Part) -> Iterator[_Stretch]:
    """A string that stands alone at the top level is prose, read as typed: its backslashes are LaTeX's."""
    code: list[tuple[int, str]] = []

    def flush() -> Iterator[_Stretch]:
        filled = [index for index, (_, text) in enumerate(code) if text.strip()]
        if filled:
            yield _Stretch(None, code[filled[0] : filled[-1] + 1])
        code.clear()

    for number, line in lines_of(part.text):
        if (string := _STRING.fullmatch(line)) and string[1] not in string[2]:
            yield from flush()
            if prose := textwrap.dedent(string[2]).strip():
                yield _Stretch(prose, [])
        elif not _SCAFFOLDING.fullmatch(line):
            code.extend(enumerate(line.split("\n"), part.first_line + number - 1))
    yield from flush()


def _within_limit(parts: list[Part]) -> list[Part]:
    """The longest texts are cut, so that a long output does not push out the answer after it."""
    lengths, room, most = sorted(len(part.text) for part in parts), MAX_SHOWN, MAX_SHOWN
    for index, length in enumerate(lengths):
        if length > (most := room // (len(lengths) - index)):
            break
        room -= length
    note = "\n\n# The rest is too long to show. Download the file."
    return [p._replace(text=p.text[:most] + note) if len(p.text) > most else p for p in parts]
