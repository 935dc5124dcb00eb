"""The edits within one statement."""

import ast
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from grader.suspects.edits import Advice, Change, Edit, Scope, Slot, own_parts
from grader.suspects.patterns import (
    LETTERS,
    NUMBERS,
    VARIABLES,
    altered,
    filled,
    last_name,
    matches,
    parsed,
    variable,
    written,
)
from grader.suspects.rewrites import CONFUSED, OPPOSITES, REWRITES

Cure = tuple[Advice, float, Callable[[], ast.AST]]
"""With its rarity, and a function that makes the new node."""
_MAX_REPEATED = 4.5
_FORGOTTEN = 3
"""So much likelier is a cure that brings in a variable which the function never reads."""


def edits_within(slot: Slot, statement: ast.stmt, scope: Scope) -> Iterator[Edit]:
    parts: list[tuple[Slot, ast.stmt | ast.expr]] = [(slot, statement), *own_parts(statement)]
    for place, node in parts:
        is_callee = isinstance(place.owner, ast.Call) and place.field == "func"
        is_target = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        cures = [_other_variables(node, scope, is_target), _reordered(node)]
        if not is_target and not (isinstance(node, ast.Name) and node.id in scope.variables):
            cures += [_other_functions(node), _sorted_copy(node)]
        if not is_target and not is_callee:
            cures += [
                _rewritten(node, scope),
                _in_chains(node),
                _other_constants(node),
                _other_arguments(node, scope),
            ]
        for advice, rarity, make in itertools.chain(*cures):
            yield Edit(place, node.lineno, advice, rarity, functools.partial(_changes, [place], make))
            if (places := scope.repeats.get(node)) and rarity <= _MAX_REPEATED:
                yield Edit(place, node.lineno, advice, rarity + 1, functools.partial(_changes, places, make))


def repeats(statements: list[ast.stmt]) -> dict[ast.AST, list[Slot]]:
    """A variable or a number counts within one statement, and anything longer across them."""
    groups: dict[object, list[Slot]] = {}
    for statement in statements:
        for slot, node in own_parts(statement):
            within = statement if isinstance(node, ast.Name | ast.Constant) else None
            if isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                groups.setdefault((within, ast.unparse(node)), []).append(slot)
    return {places[0].node: places for places in groups.values() if len(places) > 1}


def _changes(slots: list[Slot], make: Callable[[], ast.AST]) -> Iterator[Change]:
    return (slot.holding(make()) for slot in slots)


def _rewritten(node: ast.AST, scope: Scope) -> Iterator[Cure]:
    for advice, pattern, cure, letters, rarity in _rewrites_for(type(node).__name__):
        parts: dict[str, ast.AST] = {}
        if isinstance(pattern, ast.Name) and (node not in scope.categories or _is_idle(advice, node)):
            continue
        if not matches(pattern, node, scope, parts):
            continue
        choices = ([n for n, kind in scope.variables.items() if kind in VARIABLES[v]] for v in letters)
        for names in itertools.product(*choices):
            chosen: dict[str, ast.AST | str] = {**parts, **dict(zip(letters, names, strict=True))}
            forgotten = _FORGOTTEN * bool(scope.unused & set(names))
            # What is wrapped around a literal is seldom the cure: another literal is.
            literal = isinstance(node, ast.Constant) and isinstance(pattern, ast.Name)
            yield advice, rarity - forgotten + literal, functools.partial(filled, cure, chosen, node)


def _in_chains(node: ast.AST) -> Iterator[Cure]:
    """The patterns have two operands, and `0 <= i < n` or `a and b and c` has more."""
    if isinstance(node, ast.Compare) and len(node.ops) > 1:
        for index, operator in enumerate(node.ops):
            link = altered(written("a < b", node), ops=[operator])
            for advice, rarity, make in _rewritten(link, Scope()):
                if isinstance(other := make(), ast.Compare):
                    ops = [*node.ops[:index], *other.ops, *node.ops[index + 1 :]]
                    yield advice, rarity, functools.partial(altered, node, ops=ops)
    if isinstance(node, ast.BoolOp) and len(node.values) > 2:
        opposite = ast.Or() if isinstance(node.op, ast.And) else ast.And()
        yield Advice.CONDITION, 1, functools.partial(altered, node, op=opposite)
        for fewer in itertools.combinations(node.values, len(node.values) - 1):
            yield Advice.CONDITION, 3, functools.partial(altered, node, values=list(fewer))


def _is_idle(advice: Advice, node: ast.AST) -> bool:
    """What an expression has just computed is nobody else's."""
    return advice is Advice.SHARING and not isinstance(
        node, ast.Name | ast.Attribute | ast.Subscript | ast.Call
    )


@functools.cache
def _rewrites_for(node_type: str) -> list[tuple[Advice, ast.AST, ast.AST, list[str], float]]:
    kind = getattr(ast, node_type)

    def letters(text: str) -> list[str]:
        names = {node.id for node in ast.walk(parsed(text)) if isinstance(node, ast.Name)}
        return sorted(names & VARIABLES.keys())

    return [
        (advice, parsed(pattern), parsed(cure), letters(cure), rarity)
        for advice, rewrites in REWRITES
        for pattern, cures in rewrites.items()
        if type(parsed(pattern)) is kind or (pattern in LETTERS and issubclass(kind, ast.expr))
        for cure, rarity in cures.items()
    ]


def _other_constants(node: ast.AST) -> Iterator[Cure]:
    match node:
        case ast.Constant(value=bool(truth)):
            others: dict[object, float] = {not truth: 1}
        case ast.Constant(value=int(number) | float(number)):
            others = {math.inf: 2.5, -math.inf: 2.5, 2 * number: 4, number / 2: 4, 0.5: 4, -1: 3, 2: 3, 1: 3}
            others |= {0: 2, number - 1: 2}
            others = {other: rarity for other, rarity in others.items() if other not in (number, number + 1)}
            others[number + 1] = 1
            if isinstance(number, int):
                yield Advice.DTYPE, 3, functools.partial(altered, node, value=float(number))
        case ast.Constant(value=str(text)):
            texts = (
                text.strip(),
                text.lower(),
                text.upper(),
                text[:-1],
                text[1:],
                f"{text} ",
                f" {text}",
                "",
            )
            for other_text in dict.fromkeys(each for each in texts if each != text):
                yield Advice.TEXT, 2.5, functools.partial(altered, node, value=other_text)
            return
        case _:
            return
    for value, rarity in others.items():
        yield Advice.NUMBER, rarity, functools.partial(altered, node, value=value)


def _other_functions(node: Any) -> Iterator[Cure]:
    field = "id" if isinstance(node, ast.Name) else "attr"
    for groups, rarity in ((OPPOSITES, 1), (CONFUSED, 2.5)):
        for group in map(str.split, groups.split(", ")):
            for other in group if last_name(node) in group else ():
                if other != last_name(node):
                    yield Advice.FUNCTION, rarity, functools.partial(altered, node, **{field: other})
                    if field == "id":
                        yield Advice.FUNCTION, rarity + 1, functools.partial(written, f"np.{other}", node)


def _sorted_copy(node: ast.AST) -> Iterator[Cure]:
    """`a.sort()` gives None."""
    match node:
        case ast.Call(func=ast.Attribute(value=entries, attr="sort"), args=[], keywords=keywords):
            yield (
                Advice.FUNCTION,
                2,
                lambda: altered(written("sorted(a)", node, a=entries), keywords=keywords),
            )


def _other_variables(node: Any, scope: Scope, is_target: bool) -> Iterator[Cure]:
    """Another variable in the place of one, or of a whole expression."""
    if not isinstance(node, ast.expr):
        return
    own = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
    categories = set(scope.categories.get(node, ())) or {scope.variables.get(own, "")}
    categories |= NUMBERS if "float" in categories else set()
    widened = NUMBERS - categories if own and "int" in categories else set()
    is_lost = categories == {""} and isinstance(node, ast.Name) and not is_target  # it raised NameError
    if is_target and not own:
        return

    def replaced(name: str) -> ast.AST:
        return altered(variable(name, node), ctx=getattr(node, "ctx", ast.Load()))

    for name, category in scope.variables.items():
        if name != own and ({category, *scope.held.get(name, ())} & (categories | widened) or is_lost):
            is_akin = own and (last_name(node) in name or name.rpartition(".")[2] in own)
            rarity = (3 if own else 4.5) + is_target - bool(is_akin) - 1.5 * (name in scope.unused)
            yield Advice.VARIABLE, rarity + (category in widened), functools.partial(replaced, name)
    if isinstance(node, ast.Name) and "self" in scope.variables and (is_target or is_lost):
        yield Advice.VARIABLE, 4 - 2 * (is_lost or own in scope.unused), lambda: replaced(f"self.{own}")
    if is_target and scope.variables:
        yield Advice.EFFECT, 4, functools.partial(replaced, "_")
    elif not is_target and categories & NUMBERS and not isinstance(node, ast.Constant):
        yield from ((Advice.FORMULA, 5, functools.partial(written, text, node)) for text in "01")


def _reordered(node: ast.AST) -> Iterator[Cure]:
    field = "args" if isinstance(node, ast.Call) else "elts"
    entries = getattr(node, field, [])
    for first, second in itertools.combinations(range(len(entries)) if len(entries) <= 8 else (), 2):
        swapped = list(entries)
        swapped[first], swapped[second] = entries[second], entries[first]
        yield Advice.ORDER, 2 + (second - first) / 2, functools.partial(altered, node, **{field: swapped})


def _other_arguments(node: ast.AST, scope: Scope) -> Iterator[Cure]:
    if not isinstance(node, ast.Call):
        return

    def with_keyword(name: str, value: ast.expr) -> ast.AST:
        return altered(node, keywords=[*node.keywords, ast.copy_location(ast.keyword(name, value), node)])

    for index in range(len(node.keywords)):
        fewer = node.keywords[:index] + node.keywords[index + 1 :]
        yield Advice.ARGUMENTS, 3, functools.partial(altered, node, keywords=fewer)
    if len(node.args) > 1 or (node.args and last_name(node.func) in ("split", "strip", "pop")):
        yield Advice.ARGUMENTS, 4.5, functools.partial(altered, node, args=node.args[:-1])
    if last_name(node.func) in ("sum", "mean", "max", "min", "argmax", "argmin", "any", "all", "norm", "std"):
        for axis in ("0", "1") if scope.variables else ():
            yield Advice.ARGUMENTS, 3, functools.partial(with_keyword, "axis", written(axis, node))
    if last_name(node.func) in ("sort", "sorted") and scope.variables:
        yield Advice.ARGUMENTS, 2.5, functools.partial(with_keyword, "reverse", written("True", node))
    for name in (name for name, category in scope.variables.items() if category != "module"):
        rarity, value = 6 - 3.5 * (name in scope.unused), variable(name, node)
        yield Advice.ARGUMENTS, rarity, functools.partial(altered, node, args=[*node.args, value])
        yield Advice.ARGUMENTS, rarity, functools.partial(with_keyword, name.rpartition(".")[2], value)
