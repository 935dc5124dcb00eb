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
    statements = [node for node in _nodes(test) if isinstance(node, ast.Assign | ast.Assert | ast.Expr)]
    nested = (
        node for node in _nodes(test) if isinstance(node, ast.Lambda | ast.FunctionDef) and node is not test
    )
    # The variables that may hold the student's results, or that their code can reach.
    reached = {name for node in nested for name in _names(node)} | {"student"}
    # So may those that a loop, a `with` or a `:=` sets.
    assigned_plainly = {id(n) for s in statements if isinstance(s, ast.Assign) for n in _nodes(s)}
    stored = (n for n in _nodes(test) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    reached |= {name.id for name in stored if id(name) not in assigned_plainly}
    passed: set[str] = set()
    for statement in sorted(statements, key=lambda node: node.lineno):
        names = _names(statement) & variables
        is_check = isinstance(statement, ast.Assert) or "assert" in ast.unparse(statement).partition("(")[0]
        if is_check and any((names - {argument}).isdisjoint(reached) for argument in passed & names):
            return True
        for call in _nodes(statement):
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
def asks_if_it_is_an_argument(function: Any) -> bool:
    """As in `student.ordered(xs) is not xs`."""
    if (test := _tree(function)) is None:
        return False
    theirs = _theirs(test)
    calls = (n for n in _nodes(test) if isinstance(n, ast.Call) and _root(n.func) in theirs)
    given = (value for call in calls for value in (*call.args, *(k.value for k in call.keywords)))
    passed = {value.id for value in given if isinstance(value, ast.Name)}
    return any(_root(side) in passed for sides in _identities(test) for side in sides)


@functools.cache
def relies_on_sharing(function: Any) -> bool:
    """Whether it asks if two values are one object, or changes an attribute as in `cart.items.append(x)`."""
    if (test := _tree(function)) is None:
        return False
    theirs, parameters = _theirs(test), {argument.arg for argument in test.args.args}

    def is_theirs(side: ast.expr) -> bool:  # not the `expected` of `student.is_prime(n) is expected`
        return _root(side) in theirs and ast.unparse(side) not in parameters

    changes = (node for node in _nodes(test) if type(node) in (ast.Expr, ast.Subscript))
    return (
        asks_if_it_is_an_argument(function)
        or any(_changes_an_attribute(node) and _names(node) & theirs for node in changes)
        or any(all(map(is_theirs, sides)) for sides in _identities(test))
    )


@functools.cache
def _theirs(test: ast.FunctionDef) -> set[str]:
    """The variables that may hold something of the student's. A fixture may give their object."""
    theirs = {"student", *(argument.arg for argument in test.args.args)} - {"self"}
    bindings: list[tuple[ast.expr, ast.expr]] = []
    for node in _nodes(test):
        if isinstance(node, ast.Assign):
            bindings += ((target, node.value) for target in node.targets)
        elif isinstance(node, ast.For | ast.comprehension):
            bindings.append((node.target, node.iter))
    from_student = {"student"}
    for target, value in sorted(bindings, key=lambda binding: binding[1].lineno):
        if _names(value) & from_student:
            from_student |= _names(target)
    return theirs | from_student


@functools.cache
def _identities(test: ast.FunctionDef) -> list[list[ast.expr]]:
    questions = (node for node in _nodes(test) if type(node) in (ast.Compare, ast.Call))
    return list(filter(None, map(_identified, questions)))


def _identified(node: ast.AST) -> list[ast.expr]:
    """The values of which this asks whether they are one object."""
    match node:
        case ast.Compare(left=left, ops=[ast.Is() | ast.IsNot()], comparators=[right]):
            return [] if isinstance(right, ast.Constant) else [left, right]
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=args) if name in _ASKS_IDENTITY:
            return args[:2]
    return []


def _root(node: ast.expr) -> str:
    """`cart`, of `cart.items()[0]`."""
    match node:
        case ast.Attribute(value=inner) | ast.Subscript(value=inner) | ast.Call(func=inner):
            return _root(inner)
    return node.id if isinstance(node, ast.Name) else ""


def _changes_an_attribute(node: ast.AST) -> bool:
    match node:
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


@functools.cache
def _nodes(node: ast.AST) -> tuple[ast.AST, ...]:
    """Itself, and all beneath it."""
    return tuple(ast.walk(node))


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in _nodes(node) if isinstance(part, ast.Name)}


@functools.cache
def _functions(file: str) -> dict[int, ast.FunctionDef]:
    """By their first line, which may be a decorator's."""
    nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return {min([node.lineno, *(mark.lineno for mark in node.decorator_list)]): node for node in functions}
