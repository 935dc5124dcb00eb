"""Recognising a test that checks an argument for changes, which on copies would check nothing."""

import ast
import functools
import inspect
import linecache
from typing import Any


@functools.cache
def checks_an_argument(function: Any) -> bool:
    """Whether it passes a variable to `student`, and later compares it with what it had beforehand."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    test = _functions(code.co_filename).get(code.co_firstlineno) if code else None
    if test is None or code is None:
        return False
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


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


@functools.cache
def _functions(file: str) -> dict[int, ast.FunctionDef]:
    """By their first line, which may be a decorator's."""
    nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return {min([node.lineno, *(mark.lineno for mark in node.decorator_list)]): node for node in functions}
