"""Cutting what does not compile out of a file, so that the rest can run. Lines keep their numbers.

A statement ends where the next line at its indentation begins, unless a bracket or a string is open there
and is closed before the next definition.
"""

import ast
import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

from grader.course.stubs import BROKEN
from grader.submissions.compiling import Compiler

_MAX_SEARCH = 2_000_000  # tokens and lines looked at in the search for closing brackets and quotes
_MAX_STAND_INS = 1000
_CONTINUES = re.compile(r"(else|elif|except|finally)\b|[)\]}]")
_DEFINES = re.compile(r"(?:async\s+)?(def|class)\s+([^\W\d]\w*)")
_LINE_NUMBER = re.compile(r"line (\d{1,9})")
_STRING = "|".join(
    [rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+(?:{q * 3})?" for q in "\"'"]
    + [rf"{q}(?:[^{q}\\\n]++|\\.)*+{q}?" for q in "\"'"]
)
_TOKEN = re.compile(rf"{_STRING}|#[^\n]*+|(?P<opens>[(\[{{])|(?P<closes>[)\]}}])|(?P<newline>\n)", re.DOTALL)


class Fault(NamedTuple):
    line: int
    message: str
    name: str
    """The function or class that it is in, if any."""
    left_out: range
    """The numbers of the lines that were cut."""


class Repaired(NamedTuple):
    lines: list[str]
    statements: list[slice]
    """The top-level statements among the lines. Each compiles by itself."""
    faults: list[Fault]


def repair(text: str, compiler: Compiler, translate: Callable[[str], str] = lambda text: text) -> Repaired:
    """Replace each broken function by one that raises, and blank other broken statements.

    `translate` gets each statement that Python refuses, and may make Python of it, in as many lines.
    """
    repairer = _Repairer(text, compiler, translate)
    statements = repairer.mend(0, len(repairer.lines), "")
    return Repaired(repairer.lines, statements, repairer.faults)


class _Repairer:
    def __init__(self, text: str, compiler: Compiler, translate: Callable[[str], str]) -> None:
        self._text, self._compiler, self._translate = text + "\n", compiler, translate
        self.lines = text.split("\n")
        self.faults: list[Fault] = []
        self._offsets = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]
        self._searched = 0

    def mend(self, start: int, stop: int, indent: str) -> list[slice]:
        """Mend the statements at this indentation, one after another."""
        begins = self._beginnings(start, stop, indent)
        following = dict(itertools.pairwise([*begins, stop]))
        statements = []
        while start < stop:
            end = following[start]
            error = self._error(start, end, indent)
            if error and (closed := self._closed_at(start, stop, indent, following)) > end:
                whole = self._error(start, closed, indent)
                if not whole or not any(self._defines(i, indent) for i in range(end, closed)):
                    end, error = closed, whole
            if error:
                self._cut(start, end, indent, error)
            statements.append(slice(start, end))
            start = end
        return statements

    def _beginnings(self, start: int, stop: int, indent: str) -> list[int]:
        """The lines at which a statement may begin."""
        begins, previous = [], ""
        for index in range(start, stop):
            code = self._code(index, indent)
            is_first = code and not code[0].isspace() and self.lines[index].startswith(indent)
            if index == start:
                begins.append(index)
            elif not is_first or _CONTINUES.match(code) or self._code(index - 1, "").endswith("\\"):
                continue
            elif not (previous.startswith("@") and (code.startswith("@") or _DEFINES.match(code))):
                begins.append(index)
            previous = code
        return begins

    def _closed_at(self, start: int, stop: int, indent: str, begins: dict[int, int]) -> int:
        """The first beginning at which the statement's brackets and strings are all closed, or else 0."""
        line, depth = start, 0
        for token in _TOKEN.finditer(self._text, self._offsets[start], self._offsets[stop]):
            lines = token[0].count("\n")
            line += lines
            depth = max(0, depth + (token.lastgroup == "opens") - (token.lastgroup == "closes"))
            self._searched += 1 + lines
            if self._searched > _MAX_SEARCH:
                break
            if token.lastgroup == "newline" and (line == stop or line in begins):
                if depth == 0:
                    return line
                if line < stop and self._defines(line, indent):
                    break
        return 0

    def _cut(self, start: int, stop: int, indent: str, error: SyntaxError) -> None:
        line = min(max(error.lineno or 1, start + 1), stop)
        if self._is_simple_statement(start, line - 1, indent):  # the error is in a stray line beneath it
            start = line - 1
        written = [i for i in range(start, stop) if self._code(i, "")] or [start]
        head = written[0]
        if self._code(head, indent).startswith("@"):
            head = next((i for i in written if self._defines(i, indent)), head)
        definition = self._defines(head, indent)
        if definition and definition[1] == "class" and self._mend_methods(start, head, stop, indent):
            return
        name = definition[2] if definition else ""
        self.faults.append(Fault(line, error.msg, name, range(written[0] + 1, written[-1] + 2)))
        self.lines[start:stop] = [""] * (stop - start)
        stand_in = f"def {name}(*args, **kwargs): raise SyntaxError({f'{BROKEN}: {error.msg}'!r})"
        if name and len(self.faults) <= _MAX_STAND_INS and not self._compiler.error_in(stand_in):
            self.lines[line - 1] = indent + stand_in
        elif indent:
            self.lines[start] = f"{indent}pass"

    def _is_simple_statement(self, start: int, stop: int, indent: str) -> bool:
        """Whether these lines are whole, so that no line beneath can belong to them."""
        try:
            statements = [] if indent else self._compiler.statements("\n".join(self.lines[start:stop]))
        except SyntaxError:
            return False
        return bool(statements) and not any(
            hasattr(node, "body") or isinstance(node, ast.Match) for node, _ in statements
        )

    def _mend_methods(self, start: int, head: int, stop: int, indent: str) -> bool:
        """Mend inside a class, so that one method's error spares the others."""
        body = next((i for i in range(head + 1, stop) if self._code(i, "")), None)
        if body is None or indent:
            return False
        lines, faults = self.lines[head:stop], len(self.faults)
        line = self.lines[body]
        if inner := line[: len(line) - len(line.lstrip())]:
            self.mend(body, stop, inner)
        if self._error(start, stop, indent) is None:
            return True
        self.lines[head:stop] = lines
        del self.faults[faults:]
        return False

    def _error(self, start: int, stop: int, indent: str) -> SyntaxError | None:
        """What is wrong with these lines. If their translation is sound, it takes their place."""
        wrapper = ["class _:"] if indent else []
        text = "\n".join(wrapper + self.lines[start:stop])
        error = self._compiler.error_in(text)
        if error and (python := self._translate(text)) != text:
            error = self._compiler.error_in(python)
            if not error:
                self.lines[start:stop] = python.split("\n")[len(wrapper) :]
        if error:
            offset = start - len(wrapper)
            error.lineno = (error.lineno or 1) + offset
            error.msg = _LINE_NUMBER.sub(lambda match: f"line {int(match[1]) + offset}", error.msg)
        return error

    def _code(self, index: int, indent: str) -> str:
        """The line without its indentation, or nothing if it is blank or a comment."""
        line = self.lines[index]
        return "" if line.lstrip()[:1] in ("", "#") else line.removeprefix(indent)

    def _defines(self, index: int, indent: str) -> re.Match[str] | None:
        return _DEFINES.match(self._code(index, indent))
