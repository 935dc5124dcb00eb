"""A notebook that is run as Jupyter runs it, and only as far as the test at hand.

This is for tests that were cells of the notebook. A `check` line marks where each question's tests run.
"""

import ast
import contextlib
import marshal
from collections.abc import Container

from grader.course.sheet import CHECK_IMPORT
from grader.submissions.model import Answer, Source
from grader.submissions.notes import Note
from grader.submissions.program import Program, Statement

_NOTHING = compile("", "", "exec")
_OTTERS_OWN = ("check_all", "export", "to_pdf", "run_plugin", "add_plugin_files")
"""otter passes over these too when it grades."""


class SteppedProgram(Program):
    after_failure = "the rest of its cell was not run"

    def __init__(self, answer: Answer) -> None:
        self._checks: dict[str, int] = {}
        self._otters = {"grader"}
        """The names of `otter.Notebook` objects."""
        super().__init__(answer)
        self.before_each_cell = ""

    def place_of(self, question: str | None) -> int:
        """How many statements run before its tests: those down to its last check, or else all."""
        return self._checks.get(question or "", len(self.statements))

    def packed(self, skipped: Container[int]) -> bytes:
        ended: set[str] = set()
        statements = []
        for index, statement in enumerate(self.statements[: self.span.stop]):
            if index in skipped and not statement.runs_nothing:
                ended.add(statement.source.name)
            elif index in self.span and index not in skipped and statement.source.name not in ended:
                statements.append(statement.packed(index))
        return marshal.dumps(((statements, None), {}, True, self.answer.live, self.before_each_cell))

    def _add(self, source: Source, is_cell: bool) -> None:
        statements, notes = len(self.statements), len(self.notes)
        checks = dict(self._checks)
        super()._add(source, is_cell)
        if is_cell and len(self.notes) > notes:
            first = self.notes[notes]
            cause = first.text.partition(" Lines ")[0]
            self.notes[notes:] = [Note(first.source, first.line, f"{cause} None of this cell was run.")]
            self._checks = checks
            del self.statements[statements:]

    def _admit(self, statement: Statement, broken: set[int]) -> Statement:
        """Every definition counts, and the graders' own lines do nothing."""
        match statement.node:
            case ast.Expr(ast.Call(ast.Name("check"), [ast.Constant(str()), ast.Constant(str(question))])):
                self._checks[question] = len(self.statements) + 1
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), "check"), [ast.Constant(str(question))])):
                if owner not in self._otters:
                    return statement
                self._checks[question] = len(self.statements) + 1
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), method))) if owner in self._otters:
                if method not in _OTTERS_OWN:
                    return statement
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(ast.Name("otter"), "Notebook"))):
                self._otters.add(name)
            case ast.Import([ast.alias("otter", None)]):
                pass
            case ast.ImportFrom("grader") if ast.unparse(statement.node) == CHECK_IMPORT:
                pass
            case _:
                with contextlib.suppress(AttributeError):  # a magic of the notebook's own has a name
                    self._defined[""][statement.node.name] = statement  # type: ignore[attr-defined]
                return statement
        return statement._replace(node=ast.copy_location(ast.Pass(), statement.node), code=_NOTHING)
