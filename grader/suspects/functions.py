"""The student's functions, compiled again with the hooks of `sandbox.guest.editing`."""

import ast
import functools
import marshal
import types
import warnings
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from grader.sandbox.guest.editing import HOOKS, FunctionKey
from grader.suspects.edits import Edit, Slot, apply, own_parts, statements_in
from grader.suspects.patterns import altered, written

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_NOT_VALUES = (ast.Starred, ast.Slice, ast.Yield, ast.YieldFrom, ast.Await)


@dataclass(eq=False)
class Function:
    """One at the top level, or a method."""

    key: FunctionKey
    node: ast.FunctionDef
    owner: str
    """The name of its class, or else its own."""
    given: Container[str]
    """The headings of the statements that the stub has here."""

    @functools.cached_property
    def statements(self) -> list[tuple[Slot, ast.stmt]]:
        """Those that the student wrote."""
        return [
            (slot, statement)
            for slot, statement in statements_in(self.node)
            if heading(statement) not in self.given
            and not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
            and not isinstance(statement, ast.Pass)
        ]

    @functools.cached_property
    def reads(self) -> set[str]:
        """The variables and attributes that the student's version reads."""
        nodes = (node for node in ast.walk(self.node) if isinstance(node, ast.Name | ast.Attribute))
        return {ast.unparse(node) for node in nodes if isinstance(node.ctx, ast.Load)}

    def is_among(self, ran: Container[ast.AST]) -> bool:
        return any(statement in ran for _, statement in self.statements)

    def change(self, edit: Edit) -> None:
        apply(edit.changes())
        del self.statements

    def guarded(self) -> bytes:
        """As it stands now, with a look at the clock in each call and each turn of a loop."""
        return self._compiled(_guarded(self.node))

    def surveyed(self, numbers: dict[ast.AST, int]) -> bytes:
        """Guarded, and telling what runs. Each node that it tells of is given a number."""

        def number(node: ast.AST) -> ast.Constant:
            return altered(written("0", node), value=numbers.setdefault(node, len(numbers)))

        def copied(node: Any) -> Any:
            if isinstance(node, list):
                return [part for each in node for part in (*announced(each), copied(each))]
            if not isinstance(node, ast.AST) or isinstance(node, ast.JoinedStr | ast.pattern | ast.arguments):
                return node
            duplicate = altered(node, **{field: copied(value) for field, value in ast.iter_fields(node)})
            if node not in values:
                return duplicate
            return written(f"{HOOKS}.saw(a, b)", node, a=number(node), b=duplicate)

        def announced(node: Any) -> list[ast.stmt]:
            return [written(f"{HOOKS}.ran[a] = None", node, a=number(node))] if node in own else []

        own = {statement for _, statement in self.statements}
        values = {node for statement in own for slot, node in own_parts(statement) if _is_value(slot, node)}
        watched = written(f"try: pass\nfinally: {HOOKS}.saw_scope(a)", self.node, a=number(self.node))
        watched.body = copied(self.node.body)
        return self._compiled(_guarded(altered(self.node, body=[watched])))

    def _compiled(self, node: ast.FunctionDef) -> bytes:
        top: ast.stmt = node
        if self.owner != self.node.name:  # for `super()` and private names
            top = altered(written(f"class {self.owner}: pass", node), body=[node])
        with warnings.catch_warnings(action="ignore"):
            code = compile(ast.Module([top], []), self.key[0], "exec", dont_inherit=True)
        for name in dict.fromkeys((self.owner, node.name)):
            code = next(c for c in code.co_consts if isinstance(c, types.CodeType) and c.co_name == name)
        return marshal.dumps(code)


def definitions(statements: Iterable[ast.stmt]) -> Iterator[tuple[ast.FunctionDef, str]]:
    """Each function or method, with its `owner`."""
    for statement in statements:
        for node in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            if isinstance(node, ast.FunctionDef):
                yield node, statement.name  # type: ignore[attr-defined]


def first_line(node: ast.FunctionDef) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])


def heading(statement: ast.stmt) -> str:
    """Its text, without the statements inside it."""
    return " ".join(
        [type(statement).__name__, *(ast.unparse(n) for s, n in own_parts(statement) if s.owner is statement)]
    )


def _is_value(slot: Slot, node: ast.expr) -> bool:
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    is_index = isinstance(node, ast.Tuple) and slot.field == "slice"
    return is_read and not is_index and not isinstance(node, _NOT_VALUES)


_CHECK = ast.parse(f"{HOOKS}.check_time()").body[0]


def _guarded(node: Any) -> Any:
    blocks = {field: list(map(_guarded, getattr(node, field))) for field in _BLOCKS if hasattr(node, field)}
    if isinstance(node, ast.For | ast.While | ast.FunctionDef):
        blocks["body"].insert(0, _CHECK)
    return altered(node, **blocks) if blocks else node
