"""A master notebook as students get it: the same cells, without solutions or outputs."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from grader.course.cells import Cell, Notebook, read_cells
from grader.course.regions import gap, indent_of, regions_in
from grader.errors import GraderError

WRITE_HERE = "*Write your answer here.*"
_PROMPT = re.compile(r"(\s*)(?:# PROMPT: ?(.*)|<!-- PROMPT: ?(.*?) ?-->\s*)")
# Anything else may hold results, as a widget's saved state does. nbgrader's stays for the search for leaks.
_CELL_METADATA = ("grader", "nbgrader", "tags", "editable", "deletable", "slideshow", "raw_mimetype")
_METADATA = ("kernelspec", "language_info")


@functools.lru_cache(maxsize=8)
def notebook_stub(master: str, path: Path) -> Notebook:
    notebook, cells = read_cells(master, path), []
    if next(solutions_in(master, path), None) is None:
        raise GraderError(f"{path} has no `# BEGIN SOLUTION`, so its stub would be the answer.")
    for number, cell in enumerate(notebook.cells, 1):
        text = without_solutions(cell, f"{path}, cell {number}")
        if text.strip() or text == cell.text or cell.cell_type == "code":
            metadata = {key: value for key, value in cell.metadata.items() if key in _CELL_METADATA}
            shown = {name: data for name, data in cell.attachments.items() if _is_shown(name, text)}
            cells.append(Cell(cell.cell_type, text, metadata, shown))
    return Notebook(cells, {key: value for key, value in notebook.metadata.items() if key in _METADATA})


def solutions_in(master: str, path: Path) -> Iterator[tuple[str, str]]:
    """The place and the text of each region."""
    for number, cell in enumerate(read_cells(master, path).cells, 1):
        lines = cell.text.split("\n")
        for region in regions_in(cell.text, f"{path}, cell {number}"):
            yield f"cell {number}, line {region.start}", "\n".join(lines[region.start : region.stop - 2])


def without_solutions(cell: Cell, where: str) -> str:
    lines = cell.text.split("\n")
    for region in reversed(regions_in(cell.text, where)):
        begin, *inside = lines[region.start - 1 : region.stop - 1]
        prompts = [
            found[1] + (found[2] or found[3] or "") for found in map(_PROMPT.fullmatch, inside) if found
        ]
        if not prompts and "NO PROMPT" not in begin.upper():
            indent = indent_of(begin)
            is_code = cell.cell_type == "code"
            prompts = (
                gap(indent, _function_around(lines[: region.start], indent)) if is_code else [WRITE_HERE]
            )
        lines[region.start - 1 : region.stop - 1] = prompts
    return "\n".join(lines)


def _function_around(above: list[str], indent: str) -> str:
    """By the text alone, since a cell need not be valid Python."""
    headers = (re.match(r"(\s*)(?:async )?def (\w+)", line) for line in reversed(above))
    return next((found[2] for found in headers if found and len(found[1]) < len(indent)), "this cell")


def _is_shown(attachment: str, text: str) -> bool:
    return bool(re.search(rf"attachment:{re.escape(unquote(attachment))}(?![\w.-])", unquote(text)))
