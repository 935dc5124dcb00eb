"""A notebook's code cells, as they were typed. Outputs are ignored.

Metadata only says which cell of a master notebook a cell is.
"""

import collections
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from grader.course.cells import ANSWER, TEST, CodeCell, from_script, visible_code
from grader.course.config import Assignment
from grader.course.sheet import check_cell
from grader.course.stubs import stub_of
from grader.errors import UnreadableError
from grader.submissions.model import Answer, Source, check_length
from grader.submissions.sections import questions_of_cells

MAX_CELLS = 2000
_DEFINITION = re.compile(r"^[ \t]*+(?:def|class) (\w++).*:[ \t]*+\n\s++\S", re.MULTILINE)

_OTTERS_MARKER = re.compile(r"^# +((?:BEGIN|END) (?:QUESTION|TESTS))\b", re.IGNORECASE | re.MULTILINE)
_OTTERS_NAME = re.compile(r"^name: *[\"']?([\w.-]+)", re.MULTILINE)


class _Cell(NamedTuple):
    kind: str
    text: str
    metadata: object


def read_notebook(assignment: Assignment, name: str, text: str) -> Answer:
    typed = _cells(name, text)
    cells = _as_handed_out(assignment, typed) if assignment.master else typed
    questions = questions_of(assignment, [(cell.text, cell.metadata) for cell in typed])
    check_length(name, sum(len(cell.text) for cell in cells if cell.kind == "code"))
    sources = []
    for number, (kind, code, metadata) in enumerate(cells, 1):
        if kind == "code":
            sources.append(Source(f"{assignment.notebook}, cell {number}", code, questions[number - 1]))
        if assignment.master and (tested := assignment.questions.keys() & _tested_after(metadata)):
            checks = "\n".join(check_cell(assignment.name, question) for question in sorted(tested))
            sources.append(Source(f"{assignment.notebook}, after cell {number}", checks))
    notes = []
    asked = set(_DEFINITION.findall(stub_of(assignment)))
    for number, (kind, code, _) in enumerate(cells, 1):
        # The sheet's own examples are fenced; code typed into the wrong kind of cell is not.
        if kind != "code" and (found := asked.intersection(_DEFINITION.findall(code.split("```")[0]))):
            notes.append(
                f"Cell {number} defines {', '.join(sorted(found))}, but it is a {kind.capitalize()} cell, "
                "and only code cells count. Change its type to Code."
            )
    return Answer(assignment.notebook, tuple(sources), notes=tuple(notes))


def in_cells(assignment: Assignment, answer: Answer) -> Answer:
    """A master notebook's script, such as the model answer, as the notebook that it stands for."""
    first, *others = answer.sources or (Source("", ""),)
    if not (assignment.master and (cells := from_script(first.text))):
        return answer
    sources = (Source(f"{assignment.notebook}, cell {c.number}", _graded(assignment, c)) for c in cells)
    return replace(answer, name=assignment.notebook, sources=(*sources, *others))


def _as_handed_out(assignment: Assignment, cells: list[_Cell]) -> list[_Cell]:
    """Test cells and locked cells are restored, and an answer cell is code. Of copies, the last counts."""
    by_id = {_id_of(cell.metadata): index for index, cell in enumerate(cells)}
    marked = [cell for cell in from_script(stub_of(assignment)) if cell.role and cell.id]
    places = {given: by_id[given.id] for given in marked if given.id in by_id}
    places |= _by_text([c for c in marked if c.role == TEST and c not in places], cells, {*places.values()})
    restored = [cell._replace(text="") if _is_ignored(cell.metadata) else cell for cell in cells]
    for given, index in places.items():
        text = cells[index].text if given.role == ANSWER else _graded(assignment, given)
        restored[index] = cells[index]._replace(kind="code", text=text)
    return list(_without_otters_tests(assignment, restored))


def _by_text(tests: list[CodeCell], cells: list[_Cell], taken: set[int]) -> dict[CodeCell, int]:
    """Some editors drop the metadata. Test cells that look alike are paired in order, from the last."""
    alike = collections.defaultdict(list)
    for index, cell in enumerate(cells):
        if cell.kind == "code" and cell.text.strip() and index not in taken:
            alike[visible_code(cell.text)].append(index)
    return {test: found.pop() for test in reversed(tests) if (found := alike[visible_code(test.text)])}


def _without_otters_tests(assignment: Assignment, cells: list[_Cell]) -> Iterator[_Cell]:
    """In a copy of otter's master notebook, each block of tests is the place of its question's check."""
    question, is_test = "", False
    for cell in cells:
        markers = [] if cell.kind == "code" else list(map(str.upper, _OTTERS_MARKER.findall(cell.text)))
        if "BEGIN QUESTION" in markers:
            question = name[1] if (name := _OTTERS_NAME.search(cell.text)) else ""
        if markers:
            is_test = markers[-1] == "BEGIN TESTS" and question in assignment.questions
        if is_test:
            yield cell._replace(kind="code", text=check_cell(assignment.name, question) if markers else "")
        else:
            yield cell


def _graded(assignment: Assignment, cell: CodeCell) -> str:
    """A test cell runs in the tests' process. All that stays of it is its place."""
    return check_cell(assignment.name, cell.id) if cell.role == TEST else cell.text


def _id_of(metadata: object) -> str:
    match metadata:
        case {"grader": {"id": str(name)}} | {"nbgrader": {"grade_id": str(name)}}:
            return name
    return ""


def _is_ignored(metadata: object) -> bool:
    """A student's way of telling otter not to run a cell."""
    match metadata:
        case {"otter": {"ignore": True}}:
            return True
        case {"tags": list(tags)}:
            return "otter_ignore" in tags
    return False


def _tested_after(metadata: object) -> list[str]:
    """otter notes here the place of a question that has no check cell."""
    match metadata:
        case {"otter": {"tests": list(questions)}}:
            return [name for name in questions if isinstance(name, str)]
    return []


def questions_of(assignment: Assignment, cells: list[tuple[str, object]]) -> list[str | None]:
    """For each cell, given as its text and its metadata."""
    return questions_of_cells(assignment, [(text, _id_of(metadata)) for text, metadata in cells])


def cells_in(name: str, text: str) -> list[tuple[str, str]]:
    return [(cell.kind, cell.text) for cell in _cells(name, text)]


def _cells(name: str, text: str) -> list[_Cell]:
    try:
        raw = json.loads(text)  # not validated: duplicate or missing ids must not cost a grade
        if "worksheets" in raw:
            import nbformat

            raw = nbformat.reads(text, as_version=4)
        cells = [
            (str(c["cell_type"]), "".join(c.get("source") or ""), c.get("metadata")) for c in raw["cells"]
        ]
    except Exception:  # damaged JSON fails in many ways
        cause = "it is damaged or cut short." if text.strip() else "it is empty."
        raise UnreadableError(f"{name} is not a notebook that can be opened: {cause}") from None
    if len(cells) > MAX_CELLS:
        raise UnreadableError(f"{name} has more than {MAX_CELLS} cells.")
    return [
        _Cell(kind, re.sub(r"\r\n?", "\n", code.encode(errors="replace").decode()), metadata)
        for kind, code, metadata in cells
    ]
