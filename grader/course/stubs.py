"""The stub: a model answer with its solution regions cut out."""

import ast
import functools
from pathlib import Path

import msgspec

from grader.course.cells import Notebook, as_script, code_cells
from grader.course.config import Assignment
from grader.course.notebook_stub import notebook_stub
from grader.course.regions import TODO, gap, indent_of, regions_in
from grader.course.text_files import read_text
from grader.errors import GraderError

BROKEN = "this definition has a syntax error"
"""How the message begins of the SyntaxError that stands in for such a definition."""
MANIFEST = ".generated.json"
"""In a handout, an assignment keeps the one of its first release."""
RELEASE = ".release.json"
"""In a handout, the manifest of an assignment's latest release. Version 0.1 wrote none."""
_WRITTEN_ANSWER = (f"# {TODO}: write your answer between the quotes.", 'r"""', "", '"""')


class Manifest(msgspec.Struct, omit_defaults=True):
    """What the grader last wrote into a folder, so that it can tell a student's edits from its own."""

    hashes: dict[str, str] = {}
    stub: str = ""
    other_stubs: dict[str, str] = {}
    editable: dict[str, str] = {}
    """In a handout, the text that each of the student's own files starts from."""


def read_manifest(path: Path) -> Manifest:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return Manifest()


def solution_regions(assignment: Assignment, file: str) -> list[range]:
    """The line numbers of each region, its two markers included."""
    if assignment.master and file == assignment.file:
        master_stub(assignment)  # it names the cell of a stray marker
        return regions_in(assignment.model_answer(), assignment.folder / assignment.master)
    return _regions(assignment.model_answer(file), assignment.folder / file)


def _regions(source: str, path: Path) -> list[range]:
    if not (regions := regions_in(source, path)):
        raise GraderError(f"{path} has no `# BEGIN SOLUTION`, so its stub would be the answer.")
    return regions


def master_stub(assignment: Assignment) -> Notebook:
    path = assignment.folder / assignment.master
    return notebook_stub(read_text(path), path)


@functools.lru_cache(maxsize=32)
def _cut(source: str, path: Path) -> str:
    module = parse(source, str(path))
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    lines = source.split("\n")
    for region in reversed(_regions(source, path)):
        if _is_prose(module, region):
            lines[region.start - 1 : region.stop - 1] = _WRITTEN_ANSWER
            continue
        indent = indent_of(lines[region.start - 1])
        around = [f for f in functions if f.lineno < region.start and f.col_offset < len(indent)]
        name = max(around, key=lambda f: f.lineno).name if around else path.name
        lines[region.start - 1 : region.stop - 1] = gap(indent, name)
    stub = "\n".join(lines)
    parse(stub, f"The stub of {path}")
    return stub


def _is_prose(module: ast.Module, region: range) -> bool:
    """Whether the region is a written answer: strings at the top level, and no code."""
    inside = [n for n in module.body if n.lineno < region.stop and (n.end_lineno or 0) >= region.start]
    return bool(inside) and all(isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant) for n in inside)


def stubs_of(assignment: Assignment) -> dict[str, str]:
    """By answer file, in a course or in a handout."""
    if assignment.course.is_handout:
        path = assignment.folder / RELEASE
        manifest = msgspec.json.decode(
            read_text(path if path.exists() else path.with_name(MANIFEST)), type=Manifest
        )
        others = {file: manifest.other_stubs.get(file, "") for file in assignment.other_answers}
        return {assignment.file: manifest.stub} | others
    return {file: _stub(assignment, file) for file in assignment.answer_files}


def _stub(assignment: Assignment, file: str) -> str:
    if assignment.master and file == assignment.file:
        return as_script(code_cells(master_stub(assignment), assignment.folder / assignment.master))
    return _cut(assignment.model_answer(file), assignment.folder / file)


def stub_of(assignment: Assignment) -> str:
    """That of the first answer file."""
    return stubs_of(assignment)[assignment.file]


def starter_code(assignment: Assignment) -> str:
    """All stubs as one text, to tell the student's lines from those that were handed out."""
    return "\n".join(stubs_of(assignment).values())


def imported_modules(source: str) -> list[str]:
    """What it imports at its top level. A name that is taken from a module may be a module too."""
    modules = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return modules


def parse(source: str, name: str) -> ast.Module:
    """Parse one of the instructor's files."""
    try:
        return ast.parse(source)
    except SyntaxError as error:
        raise GraderError(f"{name}, line {error.lineno}: {error.msg}.") from None
