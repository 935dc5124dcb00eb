"""A submission compiled statement by statement, so that one that fails takes no other with it."""

import __future__

import ast
import functools
import marshal
import warnings
from collections.abc import Container, Iterator
from types import CodeType
from typing import NamedTuple

from grader.course.stubs import UNWRITTEN
from grader.submissions.model import Answer, Source
from grader.submissions.repair import repair

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_UNCOMPILABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
MAX_NOTES = 20


class Statement(NamedTuple):
    source: Source
    node: ast.stmt
    code: CodeType

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, (*_DEFINITIONS, ast.Import, ast.ImportFrom))


class Program:
    def __init__(self, answer: Answer) -> None:
        self.answer = answer
        self.statements: list[Statement] = []
        self.notes = list(answer.notes)
        self._flags = 0
        self._defined: dict[str, Statement] = {}
        with warnings.catch_warnings(action="ignore"):
            for source in () if answer.live else answer.sources:
                self._add(source)
        del self.notes[MAX_NOTES:]

    def packed(self, skipped: Container[int]) -> bytes:
        """The statements to run, each with its index and whether to report on reaching it."""
        return marshal.dumps(
            [
                (index, not _runs_nothing(statement.node), statement.code)
                for index, statement in enumerate(self.statements)
                if index not in skipped
            ]
        )

    def inessential(self, wanted: set[str]) -> Iterator[int]:
        """The statements that no definition and none of the `wanted` names depend on: the experiments."""
        wanted = set(wanted)
        for statement in self.statements:
            if statement.is_definition:
                wanted |= _names(statement.node, ast.Load)
        for index, statement in reversed(list(enumerate(self.statements))):
            if statement.is_definition or _names(statement.node, ast.Store) & wanted:
                wanted |= _names(statement.node, ast.Load)
            else:
                yield index

    def _add(self, source: Source) -> None:
        broken: set[int] = set()
        try:
            statements = self._compile(source, source.text)
        except _UNCOMPILABLE:
            text, faults = repair(source.text)
            for line, message, name in faults:
                inside = f" in {name}" if name else ""
                self.notes.append(f"{source.name}, line {line}: syntax error{inside}: {message}.")
            broken = {fault.line for fault in faults}
            try:
                statements = self._compile(source, text)
            except _UNCOMPILABLE as error:
                self.notes.append(f"{source.name} cannot be compiled: {error}.")
                return
        self.statements += [statement for statement in statements if self._counts(statement, broken)]

    def _compile(self, source: Source, text: str) -> list[Statement]:
        statements = []
        for node in ast.parse(text).body:
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                continue
            code = compile(ast.Module([node], []), source.name, "exec", self._flags, dont_inherit=True)
            self._flags |= code.co_flags & __future__.annotations.compiler_flag
            statements.append(Statement(source, node, code))
        return statements

    def _counts(self, statement: Statement, broken: set[int]) -> bool:
        """The last definition of a name counts, unless it is a left-over stub or a broken scratch copy."""
        if not isinstance(statement.node, _DEFINITIONS):
            return True
        name = statement.node.name
        if earlier := self._defined.get(name):
            is_scratch = statement.node.lineno in broken and not _unwritten(earlier)
            ignored = is_scratch or _unwritten(statement) > _unwritten(earlier)
            if not statement.node.decorator_list:  # overloads and registrations repeat a name on purpose
                winner = earlier if ignored else statement
                where = f"{winner.source.name}, line {winner.node.lineno}"
                self.notes.append(f"{name} is defined more than once. The definition in {where} counts.")
            if ignored:
                return False
        self._defined[name] = statement
        return True


def _unwritten(statement: Statement) -> int:
    lines = _lines(statement.source.text)[statement.node.lineno - 1 : statement.node.end_lineno]
    return sum(UNWRITTEN in line for line in lines)


@functools.lru_cache(maxsize=2)
def _lines(text: str) -> list[str]:
    return text.split("\n")


def _runs_nothing(node: ast.stmt) -> bool:
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return False
    return all(isinstance(value, ast.Constant | None) for value in node.args.defaults + node.args.kw_defaults)


def _names(node: ast.stmt, use: type[ast.expr_context]) -> set[str]:
    """The names that a statement reads, or those that it sets. `table[key] = 1` sets `table`."""
    names = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Name | ast.Subscript | ast.Attribute) and isinstance(part.ctx, use):
            names |= {inner.id for inner in ast.walk(part) if isinstance(inner, ast.Name)}
    return names
