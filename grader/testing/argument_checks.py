"""Recognising a test with `student` that on copies would check nothing."""

import ast
import functools
import inspect
import linecache
from typing import Any

_ASKS_IDENTITY = ("id", "assertIs", "assertIsNot", "shares_memory", "may_share_memory")
_CHANGES = (
    "append", "appendleft", "extend", "insert", "remove", "pop", "popleft", "clear", "sort", "reverse", "add",
    "discard", "update", "setdefault", "fill",
)  # fmt: skip


@functools.cache
def checks_an_argument(function: Any) -> bool:
    """Whether it passes a variable to `student`, and later compares it with what it had beforehand."""
    if (test := _tree(function)) is None:
        return False
    code = inspect.unwrap(function).__code__
    variables = {*code.co_varnames, *code.co_cellvars}
    statements = [node for node in ast.walk(test) if isinstance(node, ast.Assign | ast.Assert | ast.Expr)]
    nested = (
        node for node in ast.walk(test) if isinstance(node, ast.Lambda | ast.FunctionDef) and node is not test
    )
    # The variables that may hold the student's results, or that their code can reach.
    reached = {name for node in nested for name in _names(node)} | {"student"}
    # So may those that a loop, a `with` or a `:=` sets.
    assigned_plainly = {id(n) for s in statements if isinstance(s, ast.Assign) for n in ast.walk(s)}
    stored = (n for n in ast.walk(test) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    reached |= {name.id for name in stored if id(name) not in assigned_plainly}
    passed: set[str] = set()
    for statement in sorted(statements, key=lambda node: node.lineno):
        names = _names(statement) & variables
        is_check = isinstance(statement, ast.Assert) or "assert" in ast.unparse(statement).partition("(")[0]
        if is_check and any((names - {argument}).isdisjoint(reached) for argument in passed & names):
            return True
        for call in ast.walk(statement):
            if isinstance(call, ast.Call) and "student" in _names(call.func):
                given = (*call.args, *(keyword.value for keyword in call.keywords))
                passed |= {value.id for value in given if isinstance(value, ast.Name)}
                reached |= _names(call)
        if isinstance(statement, ast.Assign):
            assigned = {name for target in statement.targets for name in _names(target)}
            passed -= assigned
            reached |= assigned if passed or "student" in names else set()
    return False


@functools.cache
def relies_on_sharing(function: Any) -> bool:
    """Whether it asks if two values are one object, or changes an attribute as in `cart.items.append(x)`."""
    if (test := _tree(function)) is None:
        return False
    theirs = {"student"}
    for statement in sorted((n for n in ast.walk(test) if isinstance(n, ast.Assign)), key=lambda n: n.lineno):
        if _names(statement.value) & theirs:
            theirs.update(*map(_names, statement.targets))
    theirs |= {argument.arg for argument in test.args.args} - {"self"}  # a fixture may give their object
    return any(_needs_one_object(node) and _names(node) & theirs for node in ast.walk(test))


def _needs_one_object(node: ast.AST) -> bool:
    match node:
        case ast.Compare(left=left, ops=[ast.Is() | ast.IsNot()], comparators=[right]):
            is_type = isinstance(left, ast.Call) and ast.unparse(left.func) == "type"
            return not is_type and not isinstance(right, ast.Constant)
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _ASKS_IDENTITY:
            return True
        case ast.Expr(ast.Call(func=ast.Attribute(value=changed, attr=name))) if name in _CHANGES:
            return _is_attribute(changed)
        case ast.Subscript(value=changed, ctx=ast.Store() | ast.Del()):
            return _is_attribute(changed)
    return False


def _is_attribute(node: ast.expr) -> bool:
    """Or a part of one."""
    return _is_attribute(node.value) if isinstance(node, ast.Subscript) else isinstance(node, ast.Attribute)


def _tree(function: Any) -> ast.FunctionDef | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return _functions(code.co_filename).get(code.co_firstlineno) if code else None


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


@functools.cache
def _functions(file: str) -> dict[int, ast.FunctionDef]:
    """By their first line, which may be a decorator's."""
    nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return {min([node.lineno, *(mark.lineno for mark in node.decorator_list)]): node for node in functions}
