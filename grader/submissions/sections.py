"""Which question each part of an answer belongs to."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.course.config import Assignment
from grader.course.stubs import stubs_of

_MARKER = re.compile(r"^# %%[ \t]*(.*?)[ \t]*$", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)


class Section(NamedTuple):
    question: str
    """Empty before the first."""
    first_line: int
    text: str


class Sections:
    """A question's part begins at its line `# %% name`, and lasts until another's begins.

    In a notebook it also begins at a heading that names the question, and at a cell that defines one of the
    question's functions or classes.
    """

    def __init__(self, assignment: Assignment) -> None:
        self._questions = assignment.questions
        self._defined_in = {
            name: section.question
            for stub in stubs_of(assignment).values()
            for section in self.of_code(stub)
            for name in _DEFINITION.findall(section.text)
        }

    def of_code(self, text: str, question: str = "") -> Iterator[Section]:
        """`question` is that of whatever came before this text."""
        start, line = 0, 1
        for marker in _MARKER.finditer(text):
            if marker[1] in self._questions:
                if before := text[start : marker.start()]:
                    yield Section(question, line, before)
                question, start, line = marker[1], marker.start(), line + before.count("\n")
        yield Section(question, line, text[start:])

    def of_code_cell(self, text: str, question: str) -> Iterator[Section]:
        defined = (self._defined_in.get(name) for name in _DEFINITION.findall(text))
        return self.of_code(text, next(filter(None, defined), question))

    def of_markdown_cell(self, text: str, question: str) -> str:
        heading = text.partition("\n")[0] if text.startswith("## ") else ""
        return next((name for name in reversed(self._questions) if f"`{name}`" in heading), question)
