"""The edits that drop, move or add a whole statement."""

import ast
import functools
from collections.abc import Iterator

from grader.suspects.edits import Advice, Change, Edit, Scope, Slot, statements_in
from grader.suspects.patterns import altered, last_name, variable, written

_LOOPS = (ast.For, ast.While)
_JUMPS = ("break", "continue")


def edits_of_whole(function: ast.AST, slot: Slot, statement: ast.stmt, scope: Scope) -> Iterator[Edit]:
    for advice, rarity, statements in _replacements(slot, statement, scope):
        yield Edit(slot, statement.lineno, advice, rarity, functools.partial(_spliced, slot, statements))
    homes = {inner: home for home, inner in statements_in(function)}
    reads = {
        node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and type(node.ctx) is ast.Load
    }
    sets_start_value = isinstance(statement, ast.Assign) and not reads & scope.variables.keys()
    for distance, destination in _destinations(slot, statement, homes):
        rarity = distance - sets_start_value / 2
        yield Edit(
            slot,
            statement.lineno,
            Advice.TIMING,
            rarity,
            functools.partial(_moved, slot, statement, destination),
        )


def _replacements(slot: Slot, statement: ast.stmt, scope: Scope) -> Iterator[tuple[Advice, float, list]]:
    def new(text: str, **parts: ast.AST) -> ast.stmt:
        return written(text, statement, **parts)

    def name(text: str) -> ast.expr:
        return variable(text, statement)

    yield Advice.EFFECT, 3, [new("pass")]
    match statement:
        case ast.Expr(value=value):
            yield Advice.EFFECT, 2, [new("return a", a=value)]
            for target in dict.fromkeys(part.id for part in ast.walk(value) if isinstance(part, ast.Name)):
                if target in scope.variables:
                    yield Advice.EFFECT, 2, [new("a = b", a=name(target), b=value)]
            if isinstance(value, ast.Compare) and isinstance(value.ops[0], ast.Eq):
                yield Advice.EFFECT, 1.5, [new("a = b", a=value.left, b=value.comparators[0])]
            for target in (target for target, category in scope.variables.items() if category == "list"):
                if isinstance(value, ast.Call) and scope.categories.get(value, {"NoneType"}) != {"NoneType"}:
                    for text in ("a.append(b)", "a.extend(b)"):
                        kept = written(text, statement, a=name(target), b=value)
                        yield Advice.EFFECT, 3, [altered(statement, value=kept)]
        case ast.Return(value=ast.Call(func=error) as value) if last_name(error).endswith("Error"):
            yield Advice.EFFECT, 2, [new("raise a", a=value)]
        case ast.Break() | ast.Continue() | ast.Return():
            yield from ((Advice.TIMING, 3.5, [new(jump)]) for jump in _JUMPS)
        case ast.If(body=body, orelse=orelse):
            yield Advice.CONDITION, 3.5, body
            if orelse:
                yield Advice.CONDITION, 3, [altered(statement, orelse=[]), *orelse]
            else:
                yield Advice.TIMING, 4, [ast.copy_location(ast.While(statement.test, body, []), statement)]
    if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr):
        for flag in (flag for flag, category in scope.variables.items() if category == "bool"):
            for text in ("if a: pass", "if not a: pass"):
                yield Advice.TIMING, 4.5, [altered(new(text, a=name(flag)), body=[statement])]

    block = getattr(slot.owner, slot.field)
    if statement is not block[-1]:
        return
    yield from _carried(statement, slot.owner, scope)
    if isinstance(slot.owner, ast.If):
        yield from ((Advice.MISSING, 3.5, [statement, new(jump)]) for jump in _JUMPS)
    for target, category in scope.variables.items():
        if isinstance(slot.owner, ast.FunctionDef) and not isinstance(statement, ast.Return):
            yield Advice.MISSING, 2.5, [statement, new("return a", a=name(target))]
        if category == "int":
            yield Advice.MISSING, 4.5, [statement, new("a += 1", a=name(target))]


def _carried(statement: ast.stmt, block: ast.AST, scope: Scope) -> Iterator[tuple[Advice, float, list]]:
    """A forgotten `s = s_next`, at the end of a block or before its `return`."""
    names = [node for node in ast.walk(block) if isinstance(node, ast.Name) and isinstance(block, _LOOPS)]
    renewed = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    stale = {node.id for node in names} - renewed
    for target, category in scope.variables.items():
        for source in (
            name for name, its in scope.variables.items() if its == category != "module" and name != target
        ):
            is_akin = target.rpartition(".")[2] in source or source in target
            carry = written("a = b", statement, a=variable(target, statement), b=variable(source, statement))
            order = [carry, statement] if isinstance(statement, ast.Return) else [statement, carry]
            is_stuck = target in stale and source in renewed  # each pass reads the same old value
            yield Advice.MISSING, 5.5 - 2 * is_akin - 2 * is_stuck - (source in scope.unused), order


def _destinations(
    slot: Slot, statement: ast.stmt, homes: dict[ast.stmt, Slot]
) -> Iterator[tuple[float, Slot]]:
    """Elsewhere in its block, in the block around that, or inside a statement beside it."""
    block, here = getattr(slot.owner, slot.field), slot.position or 0
    for position in range(len(block) + 1):
        if position not in (here, here + 1):
            yield 2.75 + abs(position - here - 0.5) / 4, slot._replace(position=position)
    if outer := homes.get(slot.owner):  # type: ignore[call-overload]
        yield 2.5, outer
        yield 2.5, outer._replace(position=(outer.position or 0) + 1)
    for position, neighbour in enumerate(block):
        if neighbour is not statement and isinstance(neighbour, (*_LOOPS, ast.If)):
            for field in ("body", "orelse")[: 1 + isinstance(neighbour, ast.If)]:
                end = 0 if position > here else len(getattr(neighbour, field))
                yield 2.25 + abs(position - here) / 4, Slot(neighbour, field, end)
            for _, inner in statements_in(neighbour) if position > here else ():
                if isinstance(inner, _LOOPS):
                    yield 3.5, Slot(inner, "body", 0)


def _spliced(slot: Slot, statements: list[ast.stmt]) -> list[Change]:
    block, here = getattr(slot.owner, slot.field), slot.position or 0
    return [(slot.owner, slot.field, [*block[:here], *statements, *block[here + 1 :]])]


def _moved(slot: Slot, statement: ast.stmt, destination: Slot) -> list[Change]:
    ((_, _, source),) = left = _spliced(slot, [written("pass", statement)])
    is_same_block = (destination.owner, destination.field) == (slot.owner, slot.field)
    block = source if is_same_block else getattr(destination.owner, destination.field)
    there = destination.position
    return [*left, (destination.owner, destination.field, [*block[:there], statement, *block[there:]])]
