"""A `.py` file or a notebook as a list of lines, and such a list as that file again."""

import difflib
import json
import re
from typing import Any, NamedTuple

from grader.errors import UnreadableError
from grader.submissions.model import check_length
from grader.submissions.notebooks import cells_in

CODE = "code"
_BOM = "\ufeff"


class Line(NamedTuple):
    kind: str
    """The type of its cell."""
    text: str | None
    """None stands for the start of a cell."""


class Cell(NamedTuple):
    kind: str
    source: str


def lines_in(name: str, data: bytes) -> list[Line]:
    """A `.py` file is one code cell."""
    if name.endswith(".ipynb"):
        cells = cells_in(name, _text(data))
    else:
        cells = [(CODE, re.sub(r"\r\n?", "\n", _text(data)).removesuffix("\n"))]
    check_length(name, sum(len(source) for kind, source in cells if kind == CODE))
    return [Line(kind, text) for kind, source in cells for text in (None, *source.split("\n"))]


def cells_of(lines: list[Line]) -> list[Cell]:
    cells: list[tuple[str, list[str]]] = []
    for kind, text in lines:
        if text is None or not cells or cells[-1][0] != kind:  # no line gets into another type of cell
            cells.append((kind, []))
        if text is not None:
            cells[-1][1].append(text)
    return [Cell(kind, "\n".join(texts)) for kind, texts in cells]


def rewritten(name: str, data: bytes, lines: list[Line], stub: bytes) -> bytes:
    """The student's file with these lines. It keeps its encoding and its line ends."""
    if name.endswith(".ipynb"):
        text = _notebook_with(name, _text(data), cells_of(lines), _text(stub))
    else:
        text = "\n".join(cell.source for cell in cells_of(lines))
    text = f"{text}\n".replace("\n", "\r\n" if b"\r\n" in data else "\n")
    return (_BOM * data.startswith(_BOM.encode()) + text).encode(errors="surrogateescape")


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="surrogateescape")


def _notebook_with(name: str, text: str, cells: list[Cell], stub: str) -> str:
    """Each of the student's cells keeps its outputs, attachments, metadata and id."""
    notebook = json.loads(text)
    if "cells" not in notebook:
        raise UnreadableError(f"{name} has the format of an old Jupyter. Open it and save it.")
    before = [Cell(*cell) for cell in cells_in(name, text)]
    given = dict(zip(cells_in(name, stub), json.loads(stub)["cells"], strict=True))
    ids = {cell.get("id") for cell in notebook["cells"]}
    free_ids = (f"added-{n}" for n in range(len(ids) + len(cells)) if f"added-{n}" not in ids)

    def added(cell: Cell) -> dict[str, Any]:
        empty: dict[str, Any] = {"execution_count": None, "outputs": []} if cell.kind == CODE else {}
        made = {"cell_type": cell.kind, "metadata": {}, **empty} | given.get(cell, {})
        made.pop("id", None)
        return made | ({"id": next(free_ids)} if notebook.get("nbformat_minor", 0) >= 5 else {})

    origins = _origins(before, cells)
    notebook["cells"] = [
        (notebook["cells"][origins[at]] if at in origins else added(cell))
        | {"source": re.findall(r".*\n|.+", cell.source)}
        for at, cell in enumerate(cells)
    ]
    # Half of a surrogate pair, which an output may hold, can only be written as an escape.
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _origins(before: list[Cell], after: list[Cell]) -> dict[int, int]:
    """For a cell of `after`, the one of `before` that it is, or else shares most lines with."""
    blocks = difflib.SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    origins = {new + n: old + n for old, new, size in blocks for n in range(size)}
    for old in sorted(set(range(len(before))) - set(origins.values())):
        lines = set(filter(str.strip, before[old].source.split("\n")))
        shared = {
            new: len(lines.intersection(cell.source.split("\n")))
            for new, cell in enumerate(after)
            if new not in origins and cell.kind == before[old].kind
        }
        if any(shared.values()):
            origins[max(shared, key=shared.__getitem__)] = old
    return origins
