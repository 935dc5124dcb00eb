"""Where a master notebook has come apart from its tests or its files."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from grader.course.cells import TEST, as_python, code_cells, visible_code, without_magics
from grader.course.config import Assignment
from grader.course.notebook_stub import notebook_stub
from grader.course.stubs import parse
from grader.course.text_files import read_text

_LINK = re.compile(r"""(?:\]\(<?|\b(?:src|href)=["'])([^\s"'()<>#?]+)""")


def lint_master(assignment: Assignment, suites: list[Path]) -> Iterator[str]:
    if not assignment.master:
        return
    path = assignment.folder / assignment.master
    notebook, given = notebook_stub(read_text(path), path), assignment.given_files()
    prose = "\n".join(cell.text for cell in notebook.cells if cell.cell_type == "markdown")
    for name in dict.fromkeys(str(PurePosixPath(unquote(link))) for link in _LINK.findall(prose)):
        if name not in given and _is_attachable(assignment.folder, name):
            yield f"{path.name} shows {name}, which students lack. Add it to `files` in assignment.toml."

    cells = code_cells(notebook, path)
    shown = {cell.id: visible_code(without_magics(cell.text)) for cell in cells if cell.role == TEST}
    program = [_definitions(as_python(cell.text)) for cell in cells if cell.role != TEST]
    for suite in suites:
        module = parse(read_text(suite), str(suite))
        for question, code in _test_cells(module):
            if _is_a_test(shown.get(question, ())) and shown[question] not in map(visible_code, code):
                yield (
                    f"The test cell of {question} in {path.name} differs from the one in {suite.name}, "
                    "which is the one that counts. Make the same change in both."
                )
        for name, text in _definitions(_given(module)).items():
            if (versions := [each[name] for each in program if name in each]) and text not in versions:
                yield (
                    f"{name} in {path.name} differs from the one under GIVEN in {suite.name}, "
                    "which the tests use. Make the same change in both."
                )


def _is_attachable(folder: Path, name: str) -> bool:
    """Sheets and notebooks are handed out by other means."""
    path = PurePosixPath(name)
    is_inside = not path.is_absolute() and ".." not in path.parts and len(name) < 256
    return is_inside and path.suffix not in (".md", ".ipynb", ".py") and (folder / name).is_file()


def _is_a_test(lines: tuple[str, ...]) -> bool:
    """Rather than comments, or a call of the grader."""
    return any(not line.startswith("#") for line in lines) and not re.search(r"\bgrader\b", "\n".join(lines))


def _test_cells(module: ast.Module) -> Iterator[tuple[str, list[str]]]:
    """Each question that has `cell(code)` tests, with their code."""
    found: dict[str, list[str]] = {}
    for function in module.body:
        question, code = "", []
        for node in ast.walk(function):
            match node:
                case ast.Call(ast.Attribute(attr="question"), [ast.Constant(str(name))]):
                    question = name
                case ast.Call(ast.Name("cell"), [ast.Constant(str(text)), *_]):
                    code.append(text)
        if code:
            found.setdefault(question, []).extend(code)
    yield from found.items()


def _given(module: ast.Module) -> str:
    for node in module.body:
        match node:
            case ast.Assign([ast.Name("GIVEN")], ast.Constant(str(code))):
                return as_python(code)
    return ""


def _definitions(python: str) -> dict[str, str]:
    found = {}
    for node in ast.parse(python).body:
        match node:
            case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                found[name] = ast.unparse(node)
    return found
