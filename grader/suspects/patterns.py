"""Matching and filling in patterns, which are Python with single letters for the parts that vary."""

import ast
import copy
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
    "A": ARRAYS,
    "M": {"matrix"},
    "L": {"list", "tuple", "range", "str"} | ARRAYS,
    "C": {"list", "dict", "set"} | ARRAYS,
}
"""The categories of the expressions that each stands for. None is any."""
VARIABLES = {"v": NUMBERS, "w": ARRAYS, "j": {"int"}, "q": {"bool"}}
"""In a replacement, each of these stands for every variable of those categories in turn."""
_LIBRARIES = ("np", "copy")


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


def filled(pattern: Any, parts: Mapping[str, ast.AST], place: ast.AST) -> Any:
    """A new tree at the line of `place`. It shares the parts with the old."""
    if isinstance(pattern, list):
        return [filled(each, parts, place) for each in pattern]
    if not isinstance(pattern, ast.AST):
        return pattern
    if isinstance(pattern, ast.Name) and pattern.id in parts:
        part = parts[pattern.id]
        return altered(part, ctx=pattern.ctx) if hasattr(part, "ctx") else part
    if isinstance(pattern, ast.Name) and pattern.id in _LIBRARIES:  # the student may not have imported it
        return filled(parsed(f"{HOOKS}.{pattern.id}"), {}, place)
    fields = {field: filled(value, parts, place) for field, value in ast.iter_fields(pattern)}
    return ast.copy_location(type(pattern)(**fields), place)


def written(text: str, place: ast.AST, **parts: ast.AST) -> Any:
    return filled(parsed(text), parts, place)


def variable(name: str, place: ast.AST) -> ast.expr:
    """Such as `x` or `self.gamma`."""
    owner, _, last = name.rpartition(".")
    node = ast.Attribute(variable(owner, place), last, ast.Load()) if owner else ast.Name(last, ast.Load())
    return ast.copy_location(node, place)


def altered(node: Any, **fields: object) -> Any:
    duplicate = copy.copy(node)
    vars(duplicate).update(fields)
    return duplicate
