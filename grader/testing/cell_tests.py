"""The `cell` fixture: a notebook's test cell runs here, on the variables of the student's notebook."""

import ast
import contextlib
import inspect
import io
import linecache
import sys
import types
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from grader.course.cells import hidden_lines
from grader.errors import GraderError
from grader.goals import PartialCredit
from grader.sandbox.failures import Stopped
from grader.testing import pytest_internals
from grader.testing.cell_names import Names, Variables, as_module
from grader.testing.student_module import Access
from grader.verdicts import Verdict

CELL_FILE = "<test cell "


class CellRunner:
    """For one test. Each method takes the text of a cell."""

    def __init__(self, names: Names, access: Access, request: pytest.FixtureRequest) -> None:
        self._names, self._access, self._request = names, access, request
        self._originals: dict[str, str] = {}

    def __call__(self, source: str, points: float = 0, inherits: Sequence[str] = ()) -> None:
        """As in nbgrader: an error or text on `stderr` fails, and a number at the end is the score."""
        statements, value = self._parse(source), None
        hidden = hidden_lines(source)
        self._names.inherit(inherits)
        with _captured() as (_, errors):
            for statement in statements:
                self._names.begin_statement(is_hidden=not hidden.isdisjoint(_lines_of(statement)))
                value = self._run(statement)
        if errors.getvalue():
            raise AssertionError(f"This was written to stderr: {errors.getvalue()[:500]}")
        earned = (
            _number_shown(value) if points and statements and not _is_quiet(source, statements[-1]) else None
        )
        if earned is not None and earned > points:
            raise AssertionError(f"The cell ends in the number {earned:g}, but is worth only {points:g}.")
        if earned is not None and 0 <= earned < points:
            message = f"The test gives {earned:g} of {points:g} points."
            self._fail_at(statements[-1], PartialCredit(message, earned / points))

    def doctest(self, source: str, shows: str = "") -> None:
        """As in otter: the last statement must show `shows`, and the others nothing."""
        import doctest

        statements = self._parse(source)
        with self._names.isolated():
            for statement in statements:
                with _captured() as (output, _):
                    if (value := self._run(statement, echoes=True)) is not None:
                        print(repr(value))
                got, wanted = output.getvalue(), shows if statement is statements[-1] else ""
                if not doctest.OutputChecker().check_output(_as_lines(wanted), _as_lines(got), 0):
                    wanted, got = (text.strip() or "nothing" for text in (wanted, got))
                    self._fail_at(statement, AssertionError(f"It should show {wanted}, but shows {got}"))

    def function(self, source: str) -> None:
        """As in otter: the function gets the notebook's variable for each parameter, and all as `env`."""
        scope: dict[str, Any] = {}
        (definition,) = self._parse(source)
        exec(self._compile(definition), scope)
        test = scope[definition.name]  # type: ignore[attr-defined]
        names = inspect.signature(test).parameters
        with _captured():
            test(**{name: self._names if name == "env" else self._argument(name) for name in names})

    def defines(self, *names: str) -> None:
        for name in names:
            assert self._names[name] is not ..., f"{name} is still `...`."

    def reads(self, *names: str) -> None:
        """In the code, these names stand for the files beside the tests, out of the student's reach."""
        self._originals |= {name: str(self._request.path.parent / name) for name in names}

    def with_files(self, *names: str) -> None:
        """Until the test ends, both sides work in a new folder with copies of the answer's files.

        Each of `names` comes from beside the tests or, failing that, from the notebook's working folder.
        """
        files, home = dict(self._access.files), self._request.path.parent
        for name in names:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise GraderError(
                    f"{self._request.path}: `with_files` takes no file outside its folder: {name}"
                )
            if (home / name).is_file():
                files[name] = (home / name).read_bytes()
                continue
            with contextlib.suppress(OSError):  # the test may be about to write it
                files[name] = self._access.conversation.ask("operate", Path(name), "read_bytes")
        folder = self._request.getfixturevalue("tmp_path")
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:  # never through what the student has put there
                file.write(data)
        self._request.getfixturevalue("monkeypatch").chdir(folder)

    def _fail_at(self, statement: ast.stmt, error: AssertionError) -> None:
        """From the statement's own line, which feedback then quotes."""
        failure = ast.increment_lineno(ast.parse("raise error"), statement.lineno - 1)
        exec(compile(failure, self._file, "exec"), {"error": error})

    def _argument(self, name: str) -> object:
        return self._names[name] if name in self._names.given else self._names.get(name)

    def _parse(self, source: str) -> list[ast.stmt]:
        """The cell stands in the line cache as a file, so that feedback can quote the line that failed."""
        self._file = f"{CELL_FILE}{zlib.crc32(source.encode()):x}>"
        linecache.cache[self._file] = len(source), None, source.splitlines(keepends=True), self._file
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                node.value = self._originals.get(node.value.removeprefix("./"), node.value)
        return tree.body

    def _compile(self, statement: ast.stmt, echoes: bool = False) -> types.CodeType:
        file = self._file
        if isinstance(statement, ast.Expr):
            return compile(ast.Expression(statement.value), file, "eval", dont_inherit=True)
        module = ast.Module([statement], [])
        if any(isinstance(node, ast.Assert) for node in ast.walk(statement)):
            pytest_internals.rewrite_asserts(module)
        if echoes:  # a bare expression in a loop is shown too
            return compile(ast.Interactive(module.body), file, "single", dont_inherit=True)
        return compile(module, file, "exec", dont_inherit=True)

    def _run(self, statement: ast.stmt, echoes: bool = False) -> object:
        self._follow_patches(statement)
        return eval(self._compile(statement, echoes), self._names)

    def _follow_patches(self, statement: ast.stmt) -> None:
        """`np.sum = None` must reach the student's process, as a `monkeypatch` does."""
        for node in ast.walk(statement):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                root, *path = ast.unparse(node.value).split(".")
                owner = dict.get(self._names, root, self._names.given.get(root))
                for name in path:
                    owner = getattr(owner, name, None) if type(owner) is types.ModuleType else None
                if type(owner) is types.ModuleType and owner is not sys and hasattr(owner, node.attr):
                    patcher = self._request.getfixturevalue("monkeypatch")
                    patcher.setattr(owner, node.attr, getattr(owner, node.attr))


class Cells:
    """What the test cells of each file have set, for as long as one answer is graded."""

    def __init__(self) -> None:
        self._names: dict[Path, Names] = {}
        self._seeded: object = None
        self._given_for: object = None

    @contextlib.contextmanager
    def running(self, access: Access, request: pytest.FixtureRequest) -> Iterator[CellRunner]:
        conversation = access.conversation
        conversation.follow_plain_pytest()
        access.uses.add("the notebook")
        if request.path not in self._names:
            self._names[request.path] = Names(request.module)
        names = self._names[request.path]
        # A new process has the test cells above run again, and they may have changed a given list.
        if self._given_for != (run := (request.path, conversation.process)):
            _run_given(names, request.module, access)
            self._given_for = run
        names.variables = Variables(access)
        if self._seeded != (place := (request.path, access.question)):
            self._seeded = place
            exec(getattr(request.module, "BEFORE_EACH_CELL", ""), {})
        main, sys.modules["__main__"] = sys.modules["__main__"], as_module(names)  # type: ignore[assignment]
        try:
            with conversation.wider_fixture("test cells"):  # the next cells may use this one's objects
                yield CellRunner(names, access, request)
                failure = conversation.failure
                if not conversation.spent and (not isinstance(failure, Stopped) or _is_stub(failure)):
                    conversation.failure = None
                    names.end_cell()
                    conversation.before_request.clear()
                    conversation.ask("patch", None, [], {}, "", {}, False, None, None)
        finally:
            sys.modules["__main__"] = main
        conversation.failure = failure or conversation.failure


def _run_given(names: Names, module: types.ModuleType, access: Access) -> None:
    for name in names.given:
        names.pop(name, None)
    before = dict(dict.items(names))
    with names.isolated():
        exec(compile(getattr(module, "GIVEN", ""), "GIVEN", "exec", dont_inherit=True), names)
        given = {name: value for name, value in dict.items(names) if before.get(name, names) is not value}
    # A class from a file beside the notebook exists twice, and the student's objects are of theirs.
    offers = access.conversation.offers
    names.given |= {
        name: value
        for name, value in given.items()
        if not isinstance(value, type) or offers(value.__module__)
    }


def _is_stub(failure: Stopped) -> bool:
    return failure.verdict is Verdict.NOT_STARTED


@contextlib.contextmanager
def _captured() -> Iterator[Sequence[io.StringIO]]:
    from unittest import mock

    streams = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(streams[0]),
        contextlib.redirect_stderr(streams[1]),
        mock.patch.dict(vars(sys), displayhook=sys.__displayhook__),
    ):
        yield streams


def _lines_of(statement: ast.stmt) -> range:
    return range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)


def _is_quiet(source: str, statement: ast.stmt) -> bool:
    """Jupyter shows no value for a statement that ends in a semicolon."""
    line = source.encode().splitlines()[_lines_of(statement)[-1] - 1]
    return line[statement.end_col_offset :].lstrip().startswith(b";")


def _as_lines(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"


def _number_shown(value: object) -> float | None:
    try:
        return float(repr(value))
    except ValueError:
        return None
