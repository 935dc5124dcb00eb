"""Merging a corrected stub into one of a student's files, if the result is safe."""

import ast
import contextlib
import difflib
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from grader.course.mistakes import bound_names
from grader.course.releases import is_given
from grader.errors import UnreadableError
from grader.submissions.ipython import Translator, cell_as_python
from grader.updates.documents import CODE, Line, cells_of, lines_in, rewritten


class Corrected(NamedTuple):
    data: bytes
    by_hand: list[str]
    """The changes that were not made, each as lines of a diff."""


def corrected(name: str, old: bytes, own: bytes, new: bytes) -> Corrected:
    """`old` is the stub that the student's `own` file was made from."""
    was, mine, stub = (lines_in(name, data) for data in (old, own, new))
    if was == stub or mine == stub:
        return Corrected(own, [])
    from grader.updates.three_way import merge_lines  # git is slow to load

    merged, clashes = merge_lines(was, mine, stub)
    if _breaks_code(name, mine, merged) or not _keeps_definitions(name, was, mine, stub, merged):
        return Corrected(own, _diffs(was, stub))
    data = own if merged == mine else rewritten(name, own, merged, new)
    return Corrected(data, [diff for clash in clashes for diff in _diffs(*clash)])


def lacking(own: list[Line], stub: list[Line]) -> list[str]:
    """The given lines that the student's file does not have."""
    present = set(own)
    return _diffs([line for line in stub if line in present], stub)


def _diffs(old: list[Line], new: list[Line]) -> list[str]:
    before, after = (
        [line.text for line in lines if line.text and is_given(line.text)] for lines in (old, new)
    )
    hunks: list[list[str]] = []
    for line in list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:]:
        hunks.append([]) if line.startswith("@@") else hunks[-1].append(f"{line[0]} {line[1:]}")
    return ["\n".join(hunk) for hunk in hunks]


def _breaks_code(name: str, own: list[Line], merged: list[Line]) -> bool:
    """Whether a cell that the merge changes does not parse. If it did not before, that comes first."""
    before, after = ({c.source for c in cells_of(lines) if c.kind == CODE} for lines in (own, merged))
    try:
        for source in before - after:
            _parsed(name, source)
    except SyntaxError as error:
        place = f"`{(error.text or '').strip()}`" if name.endswith(".ipynb") else f"line {error.lineno}"
        at = f" at {place}" if error.lineno else ""
        raise UnreadableError(f"{name} has a syntax error{at}: {error.msg}. Fix that first.") from None
    try:
        for source in after - before:
            _parsed(name, source)
    except SyntaxError:
        return True
    return False


def _keeps_definitions(name: str, *versions: list[Line]) -> bool:
    """Whether each definition loses only lines of its old stub and gains only lines of its new one.

    Lines can be merged well and code badly, as when the correction moves a function.
    """
    old, own, new, merged = (_definitions(name, lines) for lines in versions)
    for defined in list(merged):
        if len(merged[defined]) > max(len(own[defined]), len(new[defined])):
            return False
        was, mine, stub, result = (sum(each[defined], Counter()) for each in (old, own, new, merged))
        if mine and not (mine - result <= was and result - mine <= stub):
            return False
    return True


def _definitions(name: str, lines: list[Line]) -> dict[str, list[Counter[str]]]:
    """The lines of each definition of each function, method and variable."""
    found = defaultdict(list)
    for kind, source in cells_of(lines):
        with contextlib.suppress(SyntaxError):  # then the merge has left this cell as it was
            module, texts = _parsed(name, source if kind == CODE else "")
            for defined, node in _named(module.body):
                found[defined].append(Counter(filter(str.strip, texts[node.lineno - 1 : node.end_lineno])))
    return found


def _named(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        if isinstance(
            node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign
        ):
            yield from ((prefix + name, node) for name in bound_names(node))
        if isinstance(node, ast.ClassDef):
            yield from _named(node.body, f"{prefix}{node.name}.")


def _parsed(name: str, source: str) -> tuple[ast.Module, list[str]]:
    source = source.encode(errors="replace").decode()
    with warnings.catch_warnings(action="ignore"):
        if name.endswith(".ipynb"):
            source = cell_as_python(source, "")
            with contextlib.suppress(SyntaxError):
                return _compiled(source)
            source = Translator().in_cell(source)
        return _compiled(source)


def _compiled(source: str) -> tuple[ast.Module, list[str]]:
    try:
        # Parsing alone lets a `return` outside a function pass.
        compile(module := ast.parse(source), "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None
    return module, source.split("\n")
