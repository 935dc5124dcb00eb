"""Keeps SymPy from executing a student's text.

`simplify(s)`, `Matrix([s])` and many others pass a string to `eval`, all through SymPy's one parser. Text
that came from the student is refused there. Text that a test has derived from it can no longer be recognised,
so whatever reaches `eval` must also be plain mathematics.
"""

import ast
from collections.abc import Callable
from typing import Any

from grader.sandbox.boundary.symbolic import FUNCTION_NAME, SYMBOL_NAME
from grader.sandbox.guest.on_import import after_import

_PARSER = "sympy.parsing.sympy_parser"
_NODES = (
    ast.Expression, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Call, ast.keyword, ast.Name,
    ast.Constant, ast.Tuple, ast.List, ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context,
)  # fmt: skip
_NAMING = ("Symbol", "Function", "Float", "Integer", "Rational")
_HELPERS = ("sqrt", "cbrt", "root", "abs", "min", "max", "diff", "Matrix")


class TextRefused(TypeError):
    pass


def install(is_from_student: Callable[[str], bool]) -> None:
    """Guard the parser now, or as soon as a test imports it."""
    after_import(_PARSER, lambda parser: _guard(parser, is_from_student))


def _guard(parser: Any, is_from_student: Callable[[str], bool]) -> None:
    translate = parser.stringify_expr

    def guarded(text: str, local_names: dict[str, Any], global_names: dict[str, Any], *rest: Any) -> str:
        if is_from_student(text):
            raise TextRefused(f"a SymPy expression was expected, not the text {text[:60]!r}")
        code: str = translate(text, local_names, global_names, *rest)
        if not _is_mathematics(ast.parse(code.strip(), mode="eval"), local_names, global_names):
            raise TextRefused(f"the text {text[:60]!r} is not plain mathematics, so SymPy may not run it")
        return code

    parser.stringify_expr = guarded


def _is_mathematics(tree: ast.AST, local_names: dict[str, Any], global_names: dict[str, Any]) -> bool:
    from sympy import Basic

    names = set()
    for node in ast.walk(tree):
        if not isinstance(node, _NODES):
            return False
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in _NAMING and node.args:
            text = getattr(node.args[0], "value", None)
            # Anywhere else a string would be parsed in turn, and an undefined function might be lambdified.
            is_function = node.func.id == "Function"  # type: ignore[attr-defined]
            if isinstance(text, str) and _is_harmless(text, is_function):
                names.add(node.args[0])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes) and node not in names:
            return False
        elif isinstance(node, ast.Name) and node.id not in local_names and node.id not in _HELPERS:
            value = global_names.get(node.id)
            if not (isinstance(value, Basic) or (isinstance(value, type) and issubclass(value, Basic))):
                return False
    return True


def _is_harmless(text: str, is_function: bool) -> bool:
    if is_function:
        return bool(FUNCTION_NAME.fullmatch(text))
    return bool(SYMBOL_NAME.fullmatch(text)) or set(text) <= set("0123456789.e+-")
