"""Whose names a test cell uses: those that the tests can make for themselves, and the student's."""

import ast
import builtins
import collections
import re
import symtable
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.course.cells import ANSWER, LOCKED, Cell, as_python
from grader.course.notebook_stub import without_solutions

_DISPLAY_SETTING = re.compile(r"\w+\.((set_printoptions|set_option)\(|options\.[\w.]+ = )")
_IMMUTABLE = (ast.Constant, ast.Name, ast.Attribute, ast.Tuple, ast.BinOp, ast.UnaryOp)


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
    role: str
    """Its cell's."""


class NotebookNames:
    """A student can rebind anything, so the tests run the given imports and helpers themselves."""

    def __init__(self, cells: list[Cell], seeding: str) -> None:
        """`cells` are the master notebook's code cells, less its tests. `seeding` runs before each."""
        self._statements = statements = [each for cell in cells for each in _statements_of(cell)]
        self._bindings = collections.Counter(name for s in statements for name in s.scope.bound)
        self._bindings.update(scope_of(seeding).bound & self._bindings.keys())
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
        settings = [s for s in self._statements if self._is_display_setting(s)]
        needed = words.union(*(s.scope.read for s in settings))
        for _ in self._helpers:
            needed.update(*(s.scope.read for s in self._helpers if s.scope.bound & needed))
        imports = (s.text for s in self._imports if s.scope.bound & needed or s.text.endswith("*"))
        helpers = (s.text for s in self._statements if s in self._helpers and s.scope.bound & needed)
        head = "\n".join((*dict.fromkeys(imports), *(s.text for s in settings)))
        return "\n\n".join(filter(None, (head, *helpers)))

    def variables(self, words: set[str]) -> list[str]:
        return sorted(words & self._bindings.keys() - self._given)

    def asked_for(self, words: set[str]) -> list[str]:
        """The variables that a solution sets."""
        solutions = (s for s in self._statements if not s.is_given and not _is_import(s))
        return sorted(words & {name for s in solutions for name in s.scope.bound})

    def seen_by_functions(self, names: set[str]) -> list[str]:
        """Those that a function of the student's may look up."""
        constants = (s for s in self._helpers if not isinstance(s.node, ast.FunctionDef))
        seen = {*vars(builtins), *self._given}.difference(*(s.scope.bound for s in constants))
        for statement in self._statements:
            is_definition = isinstance(statement.node, ast.FunctionDef | ast.ClassDef)
            seen |= statement.scope.in_functions | (statement.scope.bound if is_definition else set())
        return sorted(names & seen - {"_"})

    def checkers_left_to_students(self, words: set[str]) -> list[str]:
        checkers = (s for s in self._statements if s.is_given and re.search(r"\bassert", s.text))
        definitions = (s for s in checkers if isinstance(s.node, ast.FunctionDef | ast.ClassDef))
        return self.variables(words & {name for s in definitions for name in s.scope.bound})

    def data_left_to_students(self, words: set[str]) -> list[str]:
        """The variables that given code outside the answers sets."""
        given = (s for s in self._statements if s.is_given and s.role != ANSWER)
        assignments = (s for s in given if isinstance(s.node, ast.Assign | ast.AnnAssign))
        return self.variables(words & {name for s in assignments for name in s.scope.bound})

    def _is_display_setting(self, statement: _Statement) -> bool:
        """A doctest shows its values in the tests' process."""
        is_setting = statement.is_given and _DISPLAY_SETTING.match(statement.text)
        return bool(is_setting) and statement.scope.read <= self._given

    def _is_helper(self, statement: _Statement) -> bool:
        """A constant or a function that is given outside the answers, and that nothing else sets."""
        node, bound = statement.node, statement.scope.bound
        if not statement.is_given or statement.role == ANSWER or any(self._bindings[n] > 1 for n in bound):
            return False
        if isinstance(node, ast.FunctionDef):
            return bound == {node.name} and self._is_helper_function(statement, node)
        return isinstance(node, ast.Assign | ast.AnnAssign) and self._is_constant(statement, node)

    def _is_constant(self, statement: _Statement, node: ast.Assign | ast.AnnAssign) -> bool:
        """A value that is written out, and that either only tests use, or is locked and immutable."""
        scope = statement.scope
        if not (node.value and scope.bound) or scope.read & self._bindings.keys() - self._given:
            return False
        parts = [part for part in ast.walk(node.value) if isinstance(part, ast.expr)]
        if self._is_used(statement):
            return statement.role == LOCKED and all(isinstance(part, _IMMUTABLE) for part in parts)
        calls = (ast.unparse(part.func) for part in parts if isinstance(part, ast.Call))
        return all(call.endswith((".array", ".Series", ".DataFrame")) for call in calls)

    def _is_used(self, statement: _Statement) -> bool:
        return any(statement.scope.bound & s.scope.read for s in self._statements if s is not statement)

    def _is_helper_function(self, statement: _Statement, node: ast.FunctionDef) -> bool:
        """It needs none of the notebook's variables, or only tests call it."""
        scope = statement.scope
        theirs = scope.read & self._bindings.keys() - self._given - {node.name}
        header = words_in(map(ast.unparse, filter(None, (node.args, node.returns, *node.decorator_list))))
        return not theirs or not (self._is_used(statement) or theirs & header)


def _statements_of(cell: Cell) -> Iterator[_Statement]:
    python = as_python(cell.text)
    given = {ast.dump(node) for node in ast.parse(as_python(without_solutions(cell, "A cell"))).body}
    role = cell.metadata.get("grader", {}).get("role", "")
    for node in ast.parse(python).body:
        text = ast.unparse(node)
        yield _Statement(node, text, scope_of(text), ast.dump(node) in given, role)


def _is_import(statement: _Statement) -> bool:
    return isinstance(statement.node, ast.Import | ast.ImportFrom)
