"""A small edit of a syntax tree, and what a student is told if it mends their code."""

import ast
import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from enum import StrEnum
from typing import Any, NamedTuple

COMMONEST = 1
"""The rarity of the commonest slips. `verify --mutants` makes these in the model answer."""


class Advice(StrEnum):
    """The kind of thing to check. Each stands for many edits, so none gives its edit away."""

    NUMBER = "Check the numbers and start values."
    TEXT = "Check the text that it makes or reads: capitals, spaces and punctuation."
    OPERATOR = "Check each operator and sign."
    CONDITION = "Check the condition, also on a case at its edge."
    ENDS = "Check where each index or range starts and ends, and which way it runs."
    VARIABLE = "Check that each variable is the one that you mean, and holds what you expect there."
    FUNCTION = "Check that each function does what you need."
    ARGUMENTS = "Check the arguments of each call against what the function takes."
    ORDER = "Check the order of the operands, entries and axes."
    FORMULA = "Compare it with the sheet, term by term and bracket by bracket."
    TIMING = "Check when and how often it runs."
    EFFECT = "Check what it changes, and what it should change."
    MISSING = "Check whether a step is missing next to it."
    SHARING = "Check whether two names or slots share one object."
    DTYPE = "Check the type of the array's entries."


class Slot(NamedTuple):
    """Where a node hangs in its tree."""

    owner: ast.AST
    field: str
    position: int | None = None

    @property
    def node(self) -> Any:
        value = getattr(self.owner, self.field)
        return value if self.position is None else value[self.position]

    def holding(self, node: object) -> "Change":
        if self.position is None:
            return self.owner, self.field, node
        nodes = list(getattr(self.owner, self.field))
        nodes[self.position] = node
        return self.owner, self.field, nodes


Change = tuple[ast.AST, str, Any]
"""A node, its field, and the field's new value."""


class Edit(NamedTuple):
    slot: Slot
    """Of the part of the code that it is about."""
    line: int
    advice: Advice
    rarity: float
    """Of the slip that it undoes. Edits are tried, and believed, in this order."""
    changes: Callable[[], Iterable[Change]]

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        before = apply(self.changes())
        try:
            yield
        finally:
            apply(before)


def apply(changes: Iterable[Change]) -> list[Change]:
    """Gives the changes that undo these."""
    before: list[Change] = []
    for owner, field, value in changes:
        before.insert(0, (owner, field, getattr(owner, field)))
        setattr(owner, field, value)
    return before


class Scope(NamedTuple):
    """What a run has shown of one function. The categories are those of `sandbox.guest.editing`."""

    variables: Mapping[str, str] = {}
    """The category of each, by names such as `x` or `self.gamma`."""
    categories: Mapping[ast.AST, Set[str]] = {}
    """Of each expression that was evaluated."""
    unused: Set[str] = frozenset()
    """The variables that it never reads. A forgotten one is a likely cure."""
    repeats: Mapping[ast.AST, list[Slot]] = {}
    """Of an expression that stands several times, all its places. A slip is often repeated."""
    held: Mapping[str, Set[str]] = {}
    """All the categories that a variable was read with, as a loop's over a mixed list has several."""


def slots(node: ast.AST) -> Iterator[tuple[Slot, ast.AST]]:
    """Of its children, but for annotations."""
    for field, value in ast.iter_fields(node):
        for position, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(child, ast.AST) and field not in ("annotation", "returns"):
                yield Slot(node, field, position), child


def own_parts(node: ast.AST) -> Iterator[tuple[Slot, ast.expr]]:
    """A statement's expressions, outermost first, without those of the statements inside it."""
    for slot, child in slots(node):
        if isinstance(child, ast.expr):
            yield slot, child
        if not isinstance(child, ast.stmt | ast.JoinedStr | ast.pattern):
            yield from own_parts(child)


def statements_in(node: ast.AST) -> Iterator[tuple[Slot, ast.stmt]]:
    """At any depth, in the order of the text."""
    for slot, child in slots(node):
        if isinstance(child, ast.stmt):
            yield slot, child
        if not isinstance(child, ast.expr):
            yield from statements_in(child)
