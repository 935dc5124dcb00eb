"""An author's errors that fail no test, and so are found by reading the files."""

import ast
import functools
import re
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.master_lint import lint_master
from grader.course.cells import as_python, from_script
from grader.course.config import PUBLIC_TESTS, SHEET, Assignment
from grader.course.libraries import handout_requirements, library_versions
from grader.course.module_names import module_of
from grader.course.stubs import imported_modules, parse
from grader.course.text_files import read_text
from grader.course.visibility import Visibility

_POINTS = re.compile(r"^#+ .*`([^`\n]+)`, (\d+(?:\.\d+)?) points?\b", re.MULTILINE)
_MARK = "mark.question("
_TEST_CELL = re.compile(r"^def test\w*\(cell\b", re.MULTILINE)
_HOLDS_TESTS = re.compile(r"@pytest\.mark\.question\(|^\s*def test_", re.MULTILINE)


def lint_assignment(assignment: Assignment) -> Iterator[str]:
    suites = [
        path
        for name in (PUBLIC_TESTS, *assignment.hidden_test_files)
        if (path := assignment.folder / name).is_file()
    ]
    imported = {module for path in suites for module in imported_modules(read_text(path))}
    imported |= set(map(module_of, assignment.answer_files))
    for path in sorted(assignment.folder.glob("*.py")):
        if path in suites:
            yield from _idle_tests(path)
        elif path.stem not in imported and _HOLDS_TESTS.search(read_text(path)):
            yield f"{path.name} holds tests, but is not run. Name it in a question's `tests`."
    for name, stated in _POINTS.findall(read_text(assignment.folder / SHEET)):
        if (question := assignment.questions.get(name)) and question.points != float(stated):
            yield f"{SHEET} gives {name!r} {stated} points, and assignment.toml {question.points:g}."
    yield from lint_master(assignment, suites)
    for library, (file, module) in missing_libraries(assignment).items():
        yield (
            f"{file} imports {module}, which a handout would not install. "
            f'Add "{library}" to `requires` in course.toml.'
        )


def has_test_cells(assignment: Assignment) -> bool:
    paths = (assignment.folder / name for name in (PUBLIC_TESTS, *assignment.hidden_test_files))
    return bool(assignment.master) and any(_TEST_CELL.search(read_text(p)) for p in paths if p.is_file())


def _idle_tests(path: Path) -> Iterator[str]:
    """Tests and checks that pytest passes over in silence."""
    seen = set()
    for node in parse(read_text(path), str(path)).body:
        if not isinstance(node, ast.FunctionDef):
            continue
        where = f"{path.name}, line {node.lineno}"
        if not node.name.startswith("test"):
            if any(_MARK in ast.unparse(mark) for mark in node.decorator_list):
                yield f"{where}: {node.name} is never run, as its name does not begin with `test`."
        elif node.name in seen:
            yield f"{where}: {node.name} is defined again, so the first is never run."
        seen.add(node.name)
        for line in _bare_comparisons(node):
            yield f"{path.name}, line {line}: this comparison checks nothing. Put `assert` before it."


def _bare_comparisons(node: ast.AST) -> Iterator[int]:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare):
        yield node.lineno
    elif not isinstance(node, ast.With | ast.Try):  # there, the point may be that it raises
        for child in ast.iter_child_nodes(node):
            yield from _bare_comparisons(child)


def unguarded_imports(node: ast.AST) -> Iterator[str]:
    """Inside functions too. One under `try` is optional."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield node.module
    elif not isinstance(node, ast.Try):
        for child in ast.iter_child_nodes(node):
            yield from unguarded_imports(child)


# A course's assignments share their provided modules and libraries, which are slow to read.
_library_versions = functools.cache(library_versions)


@functools.cache
def _imports_in(source: str, path: Path) -> tuple[str, ...]:
    return tuple(unguarded_imports(parse(source, str(path))))


def missing_libraries(assignment: Assignment) -> dict[str, tuple[str, str]]:
    """Those that are installed here, and that a handout would not install, with a file and its import."""
    course = assignment.course
    if any("[" in requirement for requirement in course.requires):  # an extra may bring anything
        return {}
    visibility = Visibility(course)
    names = (*assignment.answer_files, PUBLIC_TESTS, *assignment.given_files())
    paths = [assignment.folder / name for name in names]
    for _, path in visibility.provided_paths():
        paths += [path, *path.rglob("*.py")]
    sources = {path: read_text(path) for path in paths if path.suffix == ".py" and path.is_file()}
    if assignment.master:  # students run its test cells too
        cells = from_script(assignment.model_answer())
        sources[assignment.folder / assignment.master] = "\n".join(as_python(cell.text) for cell in cells)
    importers = {
        module.split(".")[0]: path for path, source in sources.items() for module in _imports_in(source, path)
    }
    installed = _library_versions((), (*handout_requirements(), *course.requires))
    own = {module_of(file).split(".")[0] for file in assignment.answer_files}
    missing = {}
    for module in sorted(importers.keys() - {"grader", *visibility.roots, *own}):
        library = next(iter(_library_versions((module,), ())), None)
        if library and library not in installed:
            missing[library] = importers[module].name, module
    return missing
