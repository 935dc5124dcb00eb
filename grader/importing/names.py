"""Whose names a test cell uses: those that the tests can make for themselves, and the student's."""

import ast
import builtins
import collections
import re
import symtable
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.course.cells import Cell, as_python
from grader.course.notebook_stub import without_solutions


class Scope(NamedTuple):
    """The global names in some code."""

    bound: set[str]
    read: set[str]
    in_functions: set[str]
    """Read or set when one of its functions is called."""


def scope_of(source: str) -> Scope:
    try:
        top = symtable.symtable(as_python(source), "cell", "exec")
    except SyntaxError:
        return Scope(set(), set(), set())
    tables = top.get_children()
    for table in tables:
        tables += table.get_children()
    inner = [symbol for table in tables for symbol in table.get_symbols() if symbol.is_global()]
    every = [*top.get_symbols(), *inner]
    return Scope(
        {symbol.get_name() for symbol in every if symbol.is_assigned() or symbol.is_imported()},
        {symbol.get_name() for symbol in every if symbol.is_referenced()},
        {symbol.get_name() for symbol in inner},
    )


def words_in(sources: Iterable[str]) -> set[str]:
    """In strings too, since a test may ask whether `"x" in globals()`."""
    return set(re.findall(r"\w+", "\n".join(sources)))


class _Statement(NamedTuple):
    node: ast.stmt
    text: str
    scope: Scope
    is_given: bool
    """Students get it as it is."""
    is_in_answer: bool


class NotebookNames:
    """A student can rebind anything, so the tests run the notebook's imports and helpers themselves."""

    def __init__(self, cells: list[Cell]) -> None:
        """`cells` are the master notebook's code cells, less its tests."""
        self._statements = statements = [each for cell in cells for each in _statements_of(cell)]
        self._bindings = collections.Counter(name for s in statements for name in s.scope.bound)
        assigned = {name for s in statements if not _is_import(s) for name in s.scope.bound}
        self._imports = [
            s
            for s in statements
            if _is_import(s)
            and (s.is_given or isinstance(s.node, ast.Import))
            and not s.scope.bound & assigned
        ]
        self._given = {name for s in self._imports if s.is_given for name in s.scope.bound}
        self._helpers: list[_Statement] = []
        while helpers := [s for s in statements if s not in self._helpers and self._is_helper(s)]:
            self._helpers += helpers
            self._given.update(name for s in helpers for name in s.scope.bound)

    def given_for(self, words: set[str]) -> str:
        """The imports and helpers that tests with these words need."""
        needed = set(words)
        for _ in self._helpers:
            needed.update(*(s.scope.read for s in self._helpers if s.scope.bound & needed))
        imports = (s.text for s in self._imports if s.scope.bound & needed or s.text.endswith("*"))
        helpers = (s.text for s in self._statements if s in self._helpers and s.scope.bound & needed)
        return "\n\n".join(filter(None, ("\n".join(dict.fromkeys(imports)), *helpers)))

    def variables(self, words: set[str]) -> list[str]:
        return sorted(words & self._bindings.keys() - self._given)

    def asked_for(self, words: set[str]) -> list[str]:
        """The variables that a solution sets."""
        solutions = (s for s in self._statements if not s.is_given and not _is_import(s))
        return sorted(words & {name for s in solutions for name in s.scope.bound})

    def seen_by_functions(self, names: set[str]) -> list[str]:
        """Those that a function of the student's may look up."""
        seen = {*vars(builtins), *self._given}
        for statement in self._statements:
            is_definition = isinstance(statement.node, ast.FunctionDef | ast.ClassDef)
            seen |= statement.scope.in_functions | (statement.scope.bound if is_definition else set())
        return sorted(names & seen - {"_"})

    def checkers_left_to_students(self, words: set[str]) -> list[str]:
        checkers = (s for s in self._statements if s.is_given and re.search(r"\bassert", s.text))
        definitions = (s for s in checkers if isinstance(s.node, ast.FunctionDef | ast.ClassDef))
        return self.variables(words & {name for s in definitions for name in s.scope.bound})

    def _is_helper(self, statement: _Statement) -> bool:
        """A given function that needs none of the notebook's variables, or that only tests call."""
        node, scope = statement.node, statement.scope
        if not (isinstance(node, ast.FunctionDef) and statement.is_given) or statement.is_in_answer:
            return False
        if self._bindings[node.name] > 1 or scope.bound != {node.name}:
            return False
        theirs = scope.read & self._bindings.keys() - self._given - {node.name}
        header = words_in(map(ast.unparse, filter(None, (node.args, node.returns, *node.decorator_list))))
        is_called = any(node.name in s.scope.read for s in self._statements if s is not statement)
        return not theirs or not (is_called or theirs & header)


def _statements_of(cell: Cell) -> Iterator[_Statement]:
    python = as_python(cell.text)
    given = {ast.dump(node) for node in ast.parse(as_python(without_solutions(cell, "A cell"))).body}
    is_answer = cell.metadata.get("grader", {}).get("role") == "answer"
    for node in ast.parse(python).body:
        text = ast.unparse(node)
        yield _Statement(node, text, scope_of(text), ast.dump(node) in given, is_answer)


def _is_import(statement: _Statement) -> bool:
    return isinstance(statement.node, ast.Import | ast.ImportFrom)
