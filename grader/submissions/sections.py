"""Which question each part of an answer belongs to."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from grader.course.config import Assignment
from grader.course.stubs import master_stub, stubs_of

_MARKER = re.compile(r"^# %%[ \t]*(.*?)[ \t]*$", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)
_OTTERS_BORDER = re.compile(r"<!-- (?:BEGIN|END) QUESTION -->")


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


def stated_questions(assignment: Assignment, metadata: Iterable[dict[str, Any]]) -> list[str] | None:
    """Those of a master notebook's cells, if any cell has `question` in its metadata."""
    roles = [each.get("grader", {}) for each in metadata]
    if not any("question" in role for role in roles):
        return None
    names = (role.get("question", role.get("id")) for role in roles)
    return [name if name in assignment.questions else "" for name in names]


def questions_of_cells(assignment: Assignment, cells: Sequence[tuple[str, str]]) -> list[str | None]:
    """For a hand-in's cells, each given as its text and its id. All are None unless the master states any."""
    given = master_stub(assignment).cells if assignment.master and not assignment.course.is_handout else []
    if (stated := stated_questions(assignment, (cell.metadata for cell in given))) is None:
        return [None] * len(cells)
    ids = [cell.metadata.get("grader", {}).get("id", "") for cell in given]
    kept = set(filter(None, ids)) & {name for _, name in cells}  # some editors drop the metadata

    def key(text: str, name: str) -> str:
        return f"id {name}" if name in kept else f"text {without_borders(text)}"

    keys = [key(cell.text, name) for cell, name in zip(given, ids, strict=True)]
    return [*questions_by_place(list(zip(keys, stated, strict=True)), [key(*cell) for cell in cells])]


def questions_by_place(given: Sequence[tuple[str, str]], cells: Sequence[str]) -> list[str]:
    """`given` has a key and a question for each cell that was handed out, and `cells` the hand-in's keys.

    A cell is recognised if its key is as frequent in both. The cells between two recognised ones stand for
    those that were handed out there or, if none were, continue the one above.
    """
    ours, theirs = _places(key for key, _ in given), _places(cells)
    alike = (
        zip(at, ours[key], strict=True) for key, at in theirs.items() if len(at) == len(ours.get(key, ()))
    )
    known = [(-1, -1), *sorted(itertools.chain(*alike)), (len(cells), len(given))]
    stated, questions = [question for _, question in given], [""] * len(cells)
    for (above, first), (below, last) in itertools.pairwise(known):
        if above >= 0:
            questions[above] = stated[first]
        candidates = set(stated[first + 1 : last] or stated[max(first, 0) : last])
        if len(candidates) == 1:
            questions[above + 1 : below] = [*candidates] * (below - above - 1)
    return questions


def without_borders(text: str) -> str:
    """otter's release marks where a question begins and ends, in the cells beside it."""
    return _OTTERS_BORDER.sub("", text).strip()


def _places(keys: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for index, key in enumerate(keys):
        places.setdefault(key, []).append(index)
    return places
