"""A master notebook's cells, and its code as one script, which is how the grader passes a model answer on.

The script is always valid Python, and gives back the cells just as they were typed.
"""

import ast
import re
import warnings
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import msgspec

from grader.errors import GraderError

TEST, LOCKED, ANSWER = "test", "locked", "answer"
BEGIN_HIDDEN, END_HIDDEN = "### BEGIN HIDDEN TESTS", "### END HIDDEN TESTS"
_BORDER = re.compile(r"^__cell__ = \(?(\d{1,9}), '(\w*)', '([^'\n]*)'\)?$\n?", re.MULTILINE)
_ASIDE = "#~ "
SCRIPTS_OWN = ("__cell__ = ", _ASIDE, f"pass  {_ASIDE}")
"""How the lines begin that a script has, and its notebook has not."""
_MAGIC = re.compile(r"^([ \t]*)([%!].*|[\w, ]+= *[%!].*|[\w.]+\?+)$", re.MULTILINE)
_SET_ASIDE = re.compile(rf"^(?:([ \t]*)pass  )?{_ASIDE}", re.MULTILINE)


class Role(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A cell's metadata under `grader`. The id of a test cell is its question's name."""

    role: Literal["", "test", "locked", "answer"] = ""
    id: str = ""
    question: str = ""
    """The one that the cell asks or answers."""


class Cell(msgspec.Struct):
    cell_type: Literal["code", "markdown", "raw"]
    source: str | list[str] = ""
    metadata: dict[str, Any] = {}
    attachments: dict[str, Any] = {}
    outputs: list[dict[str, Any]] = []

    @property
    def text(self) -> str:
        return re.sub(r"\r\n?", "\n", "".join(self.source))


class Notebook(msgspec.Struct):
    cells: list[Cell]
    metadata: dict[str, Any] = {}


class CodeCell(NamedTuple):
    number: int
    """Among all cells, from 1."""
    text: str
    role: str = ""
    id: str = ""


def read_cells(text: str, name: object) -> Notebook:
    try:
        return msgspec.json.decode(text, type=Notebook)
    except (msgspec.DecodeError, RecursionError) as error:
        raise GraderError(f"{name} is not a notebook in Jupyter's format 4: {error}.") from None


def notebook_text(notebook: Notebook) -> str:
    """Without outputs, which would show the solutions' results."""
    from nbformat import from_dict, writes

    cells: list[dict[str, Any]] = [
        {"cell_type": cell.cell_type, "id": f"cell-{number}", "metadata": cell.metadata, "source": cell.text}
        | ({"outputs": [], "execution_count": None} if cell.cell_type == "code" else {})
        | ({"attachments": cell.attachments} if cell.attachments else {})
        for number, cell in enumerate(notebook.cells, 1)
    ]
    whole = {"cells": cells, "metadata": notebook.metadata, "nbformat": 4, "nbformat_minor": 5}
    return f"{writes(from_dict(whole))}\n"


def code_cells(notebook: Notebook, name: object) -> list[CodeCell]:
    found = []
    for number, cell in enumerate(notebook.cells, 1):
        try:
            given = msgspec.convert(cell.metadata.get("grader", {}), Role)
        except msgspec.ValidationError as error:
            raise GraderError(f"{name}, cell {number}: its metadata under `grader`: {error}.") from None
        if not re.fullmatch(r"[\w .-]*", given.id):
            raise GraderError(f"{name}, cell {number}: an id has only letters, digits, spaces and `_.-`.")
        if cell.cell_type == "code":
            found.append(CodeCell(number, cell.text, given.role, given.id))
    return found


def as_script(cells: Iterable[CodeCell]) -> str:
    """Each cell follows a statement that names it. A comment would not survive `ast.unparse`."""
    return "".join(
        f"__cell__ = {cell.number}, {cell.role!r}, {cell.id!r}\n"
        f"{_all_aside(cell.text) if cell.role == TEST else as_python(cell.text)}\n"
        for cell in cells
    )


def from_script(script: str) -> list[CodeCell]:
    """None, unless `as_script` wrote it."""
    if not script.startswith("__cell__ = "):
        return []
    _, *parts = _BORDER.split(script)
    return [
        CodeCell(int(number), as_typed(text.removesuffix("\n")), role, name)
        for number, role, name, text in zip(*(parts[start::4] for start in range(4)), strict=True)
    ]


def as_python(text: str) -> str:
    """The cell with its magics turned into comments, or else all of it. Lines keep their numbers."""
    for attempt in (text, _MAGIC.sub(rf"\1pass  {_ASIDE}\2", text)):
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(attempt)
            return attempt
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return _all_aside(text)


def without_magics(source: str) -> str:
    """A statement that is timed still runs."""
    return as_python(re.sub(r"(?m)^(\s*)%time(?:it)?(?: +-[nr] *\d+| +-\w)* +", r"\1", source))


def as_typed(python: str) -> str:
    return _SET_ASIDE.sub(lambda found: found[1] or "", python)


def hidden_lines(text: str) -> set[int]:
    """The numbers of a test cell's hidden lines, with their markers."""
    found, is_inside = set(), False
    for number, line in enumerate(text.split("\n"), 1):
        if is_inside or BEGIN_HIDDEN.lstrip("# ") in line:
            found.add(number)
            is_inside = END_HIDDEN.lstrip("# ") not in line
    return found


def visible_code(text: str) -> tuple[str, ...]:
    """A test cell's visible lines of code or, if it has none, its comments."""
    hidden = hidden_lines(text)
    lines = [line.rstrip() for n, line in enumerate(text.split("\n"), 1) if line.strip() and n not in hidden]
    return tuple([line for line in lines if not line.lstrip().startswith("#")] or lines)


def _all_aside(text: str) -> str:
    return re.sub(r"(?m)^(?![ \t]*(#|$))", _ASIDE, text)
