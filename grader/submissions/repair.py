"""Cutting what does not compile out of a file, so that the rest can run. Lines keep their numbers."""

import re
import warnings
from typing import NamedTuple

from grader.course.stubs import BROKEN

_MAX_WORK = 4_000_000  # characters compiled in the search, which bounds its time
_CONTINUES = re.compile(r"(else|elif|except|finally)\b|[)\]}]")
_DEFINES = re.compile(r"(?:async\s+)?(def|class)\s+([^\W\d]\w*)")
_SURELY_BEGINS = re.compile(r"(async|def|class|import|from)\s|@\w|if __name__|\w+(:.*)? ?= ?\S")
_UNFINISHED = ("never closed", "unterminated triple", "unexpected EOF", "EOF in multi")


class Fault(NamedTuple):
    line: int
    message: str
    name: str
    """The function or class that it is in, if any."""


def syntax_error(text: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return SyntaxError("the code is nested too deeply, or holds a null character", ("", 1, 0, ""))
    return None


def repair(text: str) -> tuple[str, list[Fault]]:
    """The text with each broken function replaced by one that raises, and other broken statements blanked."""
    repairer = _Repairer(text.split("\n"))
    repairer.mend(0, len(repairer.lines), "")
    return "\n".join(repairer.lines), repairer.faults


class _Repairer:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.faults: list[Fault] = []
        self._work = 0

    def mend(self, start: int, stop: int, indent: str) -> None:
        """Mend the statements at this indentation, one after another."""
        begins = [i for i in range(start + 1, stop) if self._begins_statement(i, indent)] + [stop]
        position = 0
        while start < stop:
            end, error = self._shortest_whole(start, begins, position, indent)
            if error:
                # Text at the margin inside the broken part, such as a docstring's, starts nothing.
                while end + 1 < len(begins) and not self._resumes(begins[end], indent):
                    end += 1
                self._cut(start, begins[end], indent, error)
            start, position = begins[end], end + 1

    def _shortest_whole(
        self, start: int, begins: list[int], position: int, indent: str
    ) -> tuple[int, SyntaxError | None]:
        """Where the statement at `start` ends, as a place in `begins`, and its error if it has one."""
        first = error = self._error(start, begins[position], indent)
        end = position
        while error and any(sign in error.msg for sign in _UNFINISHED) and end + 1 < len(begins):
            if self._work > _MAX_WORK:
                break
            end += 1
            error = self._error(start, begins[end], indent)
        return (position, first) if error else (end, None)

    def _cut(self, start: int, stop: int, indent: str, error: SyntaxError) -> None:
        head = next((i for i in range(start, stop) if self._code(i, indent)[:1] not in ("", "@")), start)
        definition = _DEFINES.match(self._code(head, indent))
        if definition and definition[1] == "class" and self._mend_methods(head, stop, indent):
            return
        line = min(error.lineno or 1, stop)
        name = definition[2] if definition else ""
        self.faults.append(Fault(line, error.msg, name))
        self.lines[start:stop] = [""] * (stop - start)
        stand_in = f"def {name}(*args, **kwargs): raise SyntaxError({f'{BROKEN}: {error.msg}'!r})"
        if name and not syntax_error(stand_in):
            self.lines[max(line - 1, start)] = indent + stand_in
        elif indent:
            self.lines[start] = f"{indent}pass"

    def _mend_methods(self, head: int, stop: int, indent: str) -> bool:
        """Mend inside a class, so that one method's error spares the others."""
        body = next((i for i in range(head + 1, stop) if self._code(i, "")), None)
        if body is None or indent:
            return False
        lines, faults = self.lines[head:stop], len(self.faults)
        line = self.lines[body]
        if inner := line[: len(line) - len(line.lstrip())]:
            self.mend(body, stop, inner)
        if self._error(head, stop, indent) is None:
            return True
        self.lines[head:stop] = lines
        del self.faults[faults:]
        return False

    def _error(self, start: int, stop: int, indent: str) -> SyntaxError | None:
        wrapper = ["class _:"] if indent else []
        text = "\n".join(wrapper + self.lines[start:stop])
        self._work += len(text)
        error = syntax_error(text)
        if error:
            offset = start - len(wrapper)
            error.lineno = (error.lineno or 1) + offset
            error.msg = re.sub(r"line (\d+)", lambda match: f"line {int(match[1]) + offset}", error.msg)
        return error

    def _code(self, index: int, indent: str) -> str:
        """The line without its indentation, or nothing if it is blank or a comment."""
        line = self.lines[index]
        return "" if line.lstrip()[:1] in ("", "#") else line.removeprefix(indent)

    def _begins_statement(self, index: int, indent: str) -> bool:
        code = self._code(index, indent)
        if (
            not code
            or code[0].isspace()
            or not self.lines[index].startswith(indent)
            or _CONTINUES.match(code)
        ):
            return False
        return not self._code(index - 1, indent).startswith("@") and not self.lines[index - 1].endswith("\\")

    def _resumes(self, index: int, indent: str) -> bool:
        return bool(_SURELY_BEGINS.match(self._code(index, indent)))
