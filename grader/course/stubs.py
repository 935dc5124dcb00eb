"""The stub: a model answer with its solution regions cut out."""

import ast
import functools
import re
from pathlib import Path

import msgspec

from grader.course.config import Assignment, read_text
from grader.errors import GraderError

TODO = "TODO"
"""How the message of a stub's NotImplementedError begins."""
BROKEN = "this definition has a syntax error"
"""How the message begins of the SyntaxError that stands in for such a definition."""
UNWRITTEN = f'raise NotImplementedError("{TODO}'
MANIFEST = ".generated.json"
RELEASE = ".release.json"
"""The manifest of an assignment in a handout. Release 0.1 gave it the other name."""
_WRITTEN_ANSWER = (f"# {TODO}: write your answer between the quotes.", 'r"""', "", '"""')
_MARKER = re.compile(r"(\s*)#+\s*(BEGIN|END)[ _]+SOLUTION\b", re.IGNORECASE)


class Manifest(msgspec.Struct, omit_defaults=True):
    """What the grader last wrote into a folder, so that it can tell a student's edits from its own."""

    hashes: dict[str, str] = {}
    stub: str = ""
    other_stubs: dict[str, str] = {}
    editable: dict[str, str] = {}
    """In a handout, the text that each of the student's own files starts from."""


def solution_regions(assignment: Assignment, file: str) -> list[range]:
    """The line numbers of each region, its two markers included."""
    return _regions(assignment.model_answer(file), assignment.folder / file)


def _regions(source: str, path: Path) -> list[range]:
    regions: list[range] = []
    begin = None
    for number, line in enumerate(source.split("\n"), 1):
        if marker := _MARKER.match(line):
            opens = marker[2].upper() == "BEGIN"
            if opens == (begin is not None):
                expected = "END" if opens else "BEGIN"
                raise GraderError(f"{path}, line {number}: a `# {expected} SOLUTION` is missing before this.")
            if begin is not None:
                regions.append(range(begin, number + 1))
            begin = number if opens else None
        elif re.search(r"#\s*(BEGIN|END) SOLUTION", line):
            raise GraderError(f"{path}, line {number}: a solution marker needs a line of its own.")
    if begin is not None:
        raise GraderError(f"{path}, line {begin}: this `# BEGIN SOLUTION` has no `# END SOLUTION`.")
    if not regions:
        raise GraderError(f"{path} has no `# BEGIN SOLUTION`, so its stub would be the answer.")
    return regions


@functools.lru_cache(maxsize=32)
def _cut(source: str, path: Path) -> str:
    module = parse(source, str(path))
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    lines = source.split("\n")
    for region in reversed(_regions(source, path)):
        if _is_prose(module, region):
            lines[region.start - 1 : region.stop - 1] = _WRITTEN_ANSWER
            continue
        begin = lines[region.start - 1]
        indent = begin[: len(begin) - len(begin.lstrip())]
        around = [f for f in functions if f.lineno < region.start and f.col_offset < len(indent)]
        name = max(around, key=lambda f: f.lineno).name if around else path.name
        lines[region.start - 1 : region.stop - 1] = [
            f"{indent}# {TODO}: replace the next line with your code.",
            f'{indent}{UNWRITTEN}: {name}")',
        ]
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
    return {file: _cut(text, assignment.folder / file) for file, text in assignment.model_answers().items()}


def stub_of(assignment: Assignment) -> str:
    """That of the first answer file."""
    return stubs_of(assignment)[assignment.file]


def starter_code(assignment: Assignment) -> str:
    """All stubs as one text, to tell the student's lines from those that were handed out."""
    return "\n".join(stubs_of(assignment).values())


def imported_modules(stub: str) -> list[str]:
    """What the stub imports at its top level, and so every submission does."""
    modules = []
    for node in ast.parse(stub).body:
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
