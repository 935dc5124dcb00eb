"""Matching and filling in patterns, which are Python with single letters for the parts that vary."""

import ast
import functools
from collections.abc import Mapping
from typing import Any

from grader.sandbox.guest.editing import HOOKS
from grader.suspects.edits import Scope

ARRAYS = {"vector", "matrix", "array"}
NUMBERS = {"int", "float"}
LETTERS: dict[str, set[str] | None] = {
    **dict.fromkeys("abcdf"),
    "x": NUMBERS | ARRAYS,
    "y": NUMBERS | ARRAYS,
    "r": {"float"},
    "i": {"int"},
    "p": {"bool"},
    "t": {"str"},
    "g": {"function", "method", "builtin_function_or_method"},
    "S": {"set", "frozenset", "dict", "bool"},
    "A": ARRAYS,
    "M": {"matrix"},
    "L": {"list", "tuple", "range", "str"} | ARRAYS,
    "C": {"list", "dict", "set"} | ARRAYS,
}
"""The categories of the expressions that each stands for. None is any."""
VARIABLES = {"v": NUMBERS, "w": ARRAYS, "j": {"int"}, "q": {"bool"}}
"""In a replacement, each of these stands for every variable of those categories in turn."""
_LIBRARIES = {name: f"{HOOKS}.{name}" for name in ("np", "copy")}  # the student may not have imported them


@functools.cache
def parsed(pattern: str) -> ast.AST:
    statement = ast.parse(pattern).body[0]
    return statement.value if isinstance(statement, ast.Expr) else statement


def last_name(node: ast.AST) -> str:
    """`zeros`, for `np.zeros` as for `zeros`."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def matches(pattern: Any, node: Any, scope: Scope, parts: dict[str, ast.AST]) -> bool:
    """Puts what each letter stands for into `parts`. What was never evaluated may be of any category."""
    if isinstance(pattern, ast.Name):
        if pattern.id not in LETTERS:
            return last_name(node) == pattern.id
        wanted = LETTERS[pattern.id]
        if not isinstance(node, ast.expr) or (wanted and not wanted & scope.categories.get(node, wanted)):
            return False
        if isinstance(pattern.ctx, ast.Store) and isinstance(node, ast.Tuple | ast.List):
            return False
        first = parts.setdefault(pattern.id, node)
        return first is node or ast.unparse(first) == ast.unparse(node)
    if type(pattern) is not type(node):
        return False
    if isinstance(pattern, list):
        pairs = zip(pattern, node, strict=False)
        return len(pattern) == len(node) and all(matches(p, n, scope, parts) for p, n in pairs)
    if isinstance(pattern, ast.AST):
        fields = (field for field in pattern._fields if field != "ctx")
        return all(matches(getattr(pattern, f, None), getattr(node, f, None), scope, parts) for f in fields)
    return bool(pattern == node)


def filled(pattern: Any, parts: Mapping[str, ast.AST | str], place: ast.AST) -> Any:
    """A new tree at the line of `place`. It shares the parts with the old. A text is a variable's name."""
    if isinstance(pattern, list):
        return [filled(each, parts, place) for each in pattern]
    if not isinstance(pattern, ast.AST) or not pattern._fields:
        return pattern
    if isinstance(pattern, ast.Name) and (part := parts.get(pattern.id) or _LIBRARIES.get(pattern.id)):
        part = variable(part, place) if isinstance(part, str) else part
        return altered(part, ctx=pattern.ctx) if hasattr(part, "ctx") else part
    fields = {field: filled(getattr(pattern, field, None), parts, place) for field in pattern._fields}
    return altered(pattern, **fields, **_position(place))


def written(text: str, place: ast.AST, **parts: ast.AST | str) -> Any:
    return filled(parsed(text), parts, place)


def variable(name: str, place: ast.AST) -> ast.expr:
    """Such as `x` or `self.gamma`."""
    owner, _, last = name.rpartition(".")
    if owner:
        return ast.Attribute(variable(owner, place), last, ast.Load(), **_position(place))
    return ast.Name(last, ast.Load(), **_position(place))


def altered(node: Any, **fields: object) -> Any:
    duplicate = ast.AST.__new__(type(node))  # `copy.copy` takes ten times as long
    vars(duplicate).update(vars(node), **fields)
    return duplicate


def _position(node: Any) -> dict[str, Any]:
    return {"lineno": node.lineno, "end_lineno": node.lineno, "col_offset": 0, "end_col_offset": 0}
