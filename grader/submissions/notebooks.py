"""A notebook's code cells, as they were typed. Metadata, ids and outputs are ignored."""

import json
import re

from grader.course.config import Assignment
from grader.course.stubs import stub_of
from grader.errors import UnreadableError
from grader.submissions.model import Answer, Source, check_length

MAX_CELLS = 2000
_DEFINITION = re.compile(r"^[ \t]*+(?:def|class) (\w++).*:[ \t]*+\n\s++\S", re.MULTILINE)


def read_notebook(assignment: Assignment, name: str, text: str) -> Answer:
    cells = cells_in(name, text)
    check_length(name, sum(len(code) for kind, code in cells if kind == "code"))
    sources = [
        Source(f"{assignment.notebook}, cell {number}", code)
        for number, (kind, code) in enumerate(cells, 1)
        if kind == "code"
    ]
    notes = []
    asked = set(_DEFINITION.findall(stub_of(assignment)))
    for number, (kind, code) in enumerate(cells, 1):
        # The sheet's own examples are fenced; code typed into the wrong kind of cell is not.
        if kind != "code" and (found := asked.intersection(_DEFINITION.findall(code.split("```")[0]))):
            notes.append(
                f"Cell {number} defines {', '.join(sorted(found))}, but it is a {kind.capitalize()} cell, "
                "and only code cells count. Change its type to Code."
            )
    return Answer(assignment.notebook, tuple(sources), notes=tuple(notes))


def cells_in(name: str, text: str) -> list[tuple[str, str]]:
    try:
        raw = json.loads(text)  # not validated: duplicate or missing ids must not cost a grade
        if "worksheets" in raw:
            import nbformat

            raw = nbformat.reads(text, as_version=4)
        cells = [(str(cell["cell_type"]), "".join(cell.get("source") or "")) for cell in raw["cells"]]
    except Exception:  # damaged JSON fails in many ways
        cause = "it is damaged or cut short." if text.strip() else "it is empty."
        raise UnreadableError(f"{name} is not a notebook that can be opened: {cause}") from None
    if len(cells) > MAX_CELLS:
        raise UnreadableError(f"{name} has more than {MAX_CELLS} cells.")
    return [(kind, re.sub(r"\r\n?", "\n", code.encode(errors="replace").decode())) for kind, code in cells]
