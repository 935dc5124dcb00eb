"""Where the name of a forbidden routine is no use of it: in the stub's own code, and in a check of a type."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

Position = tuple[int, int]
"""A line and a column."""


def is_given(code: list[ast.stmt], at: Position, stub: str) -> bool:
    """Whether the stub has this statement in the same function. Layout and comments make no difference."""
    given = {(scope, ast.dump(piece)) for scope, piece in _pieces(ast.parse(stub).body, ())}
    return any((scope, ast.dump(piece)) in given for scope, piece in _pieces(code, ()) if _holds(piece, at))


def names_a_type(code: list[ast.stmt], at: Position) -> bool:
    """As `set` does in `isinstance(x, set)`, `type(x) is set`, `case set():` and `x: set[int]`."""
    nodes = (node for statement in code if _holds(statement, at) for node in ast.walk(statement))
    return any(
        part and _holds(part, at) and not any(isinstance(inner, ast.Call) for inner in ast.walk(part))
        for node in nodes
        for part in _type_expressions(node)
    )


def _type_expressions(node: ast.AST) -> list[ast.expr | None]:
    match node:
        case ast.Call(func=ast.Name(id="isinstance" | "issubclass")):
            return [*node.args[1:]]
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.MatchClass():
            return [node.cls]
    return [getattr(node, "annotation", None), getattr(node, "returns", None)]


def _pieces(nodes: Iterable[ast.AST], scope: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], ast.AST]]:
    """Each simple statement and each expression in the head of a block, with the definitions around it."""
    for node in nodes:
        has_blocks = isinstance(node, ast.stmt) and (hasattr(node, "body") or isinstance(node, ast.Match))
        if isinstance(node, ast.stmt | ast.expr) and not has_blocks:
            yield scope, node
        else:
            is_definition = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            yield from _pieces(ast.iter_child_nodes(node), (*scope, node.name) if is_definition else scope)  # type: ignore[attr-defined]


def _holds(node: Any, at: Position) -> bool:
    return (node.lineno, node.col_offset) <= at < (node.end_lineno, node.end_col_offset)
