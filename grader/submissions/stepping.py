"""A notebook that is run as Jupyter runs it, and only as far as the test at hand.

This is for tests that were cells of the notebook. A `check` line marks where each question's tests run.
"""

import ast
import marshal
from collections.abc import Container

from grader.course.sheet import CHECK_IMPORT
from grader.submissions.model import Answer, Source
from grader.submissions.notes import Note
from grader.submissions.program import Program, Statement

_NOTHING = compile("", "", "exec")
_OTTERS_OWN = ("check", "check_all", "export", "to_pdf", "run_plugin", "add_plugin_files")
"""The methods of an `otter.Notebook`."""


class SteppedProgram(Program):
    after_failure = "the rest of its cell was not run"

    def __init__(self, answer: Answer, questions: Container[str]) -> None:
        self._questions = questions
        self._checks: dict[str, int] = {}
        self._graders = {"grader"}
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
        node = statement.node
        if isinstance(node, ast.FunctionDef):  # it may be a magic of the notebook's own
            self._defined[""][node.name] = statement
        if question := self._checked_by(node):
            self._checks[question] = len(self.statements) + 1
        elif not self._is_graders_own(node):
            return statement
        return statement._replace(node=ast.copy_location(ast.Pass(), node), code=_NOTHING)

    def _checked_by(self, node: ast.stmt) -> str:
        """Ours is `check(assignment, question)`, and otter's `grader.check(question)`."""
        match node:
            case ast.Expr(ast.Call(function, [*_, ast.Constant(str(question))] as arguments)):
                is_check = ast.unparse(function) in self._checkers(len(arguments))
                return question if is_check and question in self._questions else ""
        return ""

    def _checkers(self, arguments: int) -> list[str]:
        return [f"{name}.check" for name in self._graders] + ["check"] * (arguments == 2)

    def _is_graders_own(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(ast.Name("otter"), "Notebook"))):
                self._graders.add(name)
                return True
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), method))):
                return owner in self._graders and method in _OTTERS_OWN
            case ast.Import() | ast.ImportFrom():
                return ast.unparse(node) in ("import otter", "import grader", CHECK_IMPORT)
        return False
