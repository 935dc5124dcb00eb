"""Holds each of a student's replies to the kind that the model answer gave at that place.

An ordinary test trusts what it is given: `assert_allclose([], 3.0)` passes, and so does `fake.equals(x)`.
"""

import collections
import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from grader.sandbox.boundary.inbound import Decoder
from grader.sandbox.boundary.kinds import (
    CALL,
    ENTRY,
    ITERATE,
    KEY,
    LENGTH,
    Kind,
    Sort,
    found_nothing,
    is_empty,
    is_entry,
    is_proxy,
    masked_entries,
    parts_of,
)
from grader.sandbox.boundary.occasions import Occasion
from grader.sandbox.boundary.proxies import Copied
from grader.sandbox.guest import wire
from grader.verdicts import NOTHING

MASKED = "it masked entries where numbers are needed"
OWN_OBJECT = "it returned an object of its own where a value is needed"

_VALUES = frozenset({Sort.SCALAR, Sort.ARRAY})
ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_UNKNOWN, _ANYTHING = Kind(), Kind({Sort.OBJECT})
_SOME_DATA, _SOME_SCALAR, _SOME_OBJECT = Kind({Sort.DATA}), Kind({Sort.SCALAR}), Kind({Sort.OBJECT})


@dataclasses.dataclass
class _Placed:
    """One of the student's objects, with the kind of each place where it has come."""

    value: object
    kinds: dict[int, Kind] = dataclasses.field(default_factory=dict)
    has_entries: bool = False
    strictly: bool = False
    """Whether it stands for data of the model answer's in which nothing was empty."""
    origin: Occasion | None = None


class KindCheck:
    """Follows one answer through its tests."""

    is_learning = False

    def __init__(self, none_for_empty: bool = False) -> None:
        self._none_for_empty = none_for_empty
        self._lasting: dict[int, _Placed] = {}
        self._faulty_fixtures: dict[str, str] = {}
        self.begin_test(Kind(), may_be_empty=False)

    def begin_test(self, expected: Kind, may_be_empty: bool, fixtures: Iterable[str] = ()) -> None:
        self._root = self._test = expected
        self._may_be_empty = may_be_empty
        self.needs_occasions = expected.has_lines()
        self._objects = dict(self._lasting)
        self.fault = max((self._faulty_fixtures.get(name, "") for name in fixtures), default="")
        """Why the test fails even if it passes. It runs on, since its own failure says more."""

    def place_module(self, module: object) -> None:
        self._module = module
        self._objects[id(module)] = _Placed(module, {id(self._root): self._root})

    @contextlib.contextmanager
    def wider_fixture(self, name: str) -> Iterator[None]:
        outer, self._root = self._root, self._test.parts.get(f"fixture {name}", _UNKNOWN)
        self.place_module(self._module)
        try:
            yield
        finally:
            self._root, self._lasting = outer, dict(self._objects)
            self._faulty_fixtures[name] = self.fault
            self.place_module(self._module)

    def on_reply(
        self, target: object, steps: tuple[str, ...], occasion: Occasion | None, reply: Decoder
    ) -> None:
        if (placed := self._objects.get(id(target))) is None:
            return
        kinds = list(placed.kinds.values())
        if found_nothing(steps, reply) and not placed.has_entries:
            for kind in kinds:
                self._refuse_emptiness(kind, loosely=False, strictly=placed.strictly)
        if reply.kind != wire.RETURNED or steps == (LENGTH,):
            return
        placed.has_entries |= is_entry(steps[0])
        if steps != (ITERATE,):
            for step in steps:
                kinds = self._follow(kinds, step)
        if reply.saw_empty or reply.saw_object:
            value, *updated = reply.payload
            for kind in kinds:
                strictly = placed.strictly  # its entries are parts of the reply that gave it
                if occasion and (line := kind.lines.get(occasion.line)):
                    strictly |= line.needs_numbers(occasion.on_object_from(placed.origin))
                if self._none_for_empty and not is_entry(steps[0]):
                    value = self._without_hollow(kind, value, strictly)
                    reply.payload = (value, *updated)
                self._check(kind, value, is_entry(steps[0]), strictly)
                for number, argument in enumerate(updated):
                    self._check(kind.parts.get(f"argument {number}", _UNKNOWN), argument, False, strictly)
            if steps[-1] == CALL and id(value) in self._objects:
                self._objects[id(value)].origin = occasion

    def on_argument(self, step: str, value: object, loosely: bool) -> None:
        """Right code may call a function of the test's that the model answer does not."""
        self._check(self._root.parts.get(step, _ANYTHING), value, loosely, strictly=False)

    def may_operate(self, target: object, step: str) -> bool:
        """An object decides a comparison with plain data only where the model answer's object does."""
        placed = self._objects.get(id(target))
        kinds = list(placed.kinds.values()) if placed else []
        if any(kind is _ANYTHING or step in kind.parts for kind in kinds):
            return True
        if kinds and not any(map(_is_data, kinds)):
            return step.endswith(" object")
        if not step.endswith(" None") and not step.startswith("__contains__"):  # its entries will tell
            self._refuse(OWN_OBJECT)
        return False

    def permits(self, step: str) -> bool:
        """Whether the model answer did this too."""
        return step in self._root.parts

    def _follow(self, kinds: list[Kind], step: str) -> list[Kind]:
        """Where the model answer gives data, only an object's entries may be read."""
        found = [part for kind in kinds if (part := _part(kind, step)) is not None]
        if not found and any(map(_is_data, kinds)):
            self._refuse(OWN_OBJECT)
        # A right answer may define `>` where the model answer defines `<`.
        return found or ([_SOME_OBJECT] if kinds and step.endswith(" object") else [])

    def _check(self, kind: Kind, value: Any, loosely: bool, strictly: bool) -> None:
        """`loosely`: among many entries, right code may have an empty list where the model answer has none.

        `strictly`: on this occasion, nothing that the model answer gave was empty.
        """
        if type(value) in ATOMS or not kind.sorts:
            return
        if is_proxy(value):
            self._place(value, kind, strictly)
            # A record's fields are read without a request, so one cannot stand in for a number.
            is_vector = isinstance(value, tuple) and Sort.ARRAY in kind.sorts
            if isinstance(value, Copied) and kind.sorts <= _VALUES and not is_vector:
                self._refuse(OWN_OBJECT)
        if is_empty(value):
            self._refuse_emptiness(kind, loosely, strictly)
        elif masked_entries(value) > kind.masked and not self._may_be_empty:
            self._refuse(MASKED)
        for step, part in parts_of(value):
            if type(part) not in ATOMS:
                place = _part(kind, step) or (_SOME_DATA if _is_data(kind) else _UNKNOWN)
                self._check(place, part, loosely or step not in kind.parts or step in (ENTRY, KEY), strictly)
        if isinstance(value, collections.defaultdict):
            entry = _part(kind, ENTRY) or _UNKNOWN
            if type(value.default_factory) is type:
                self._check(entry, value.default_factory(), True, strictly)
            else:
                self._place(value.default_factory, _returning(entry), strictly)

    def _without_hollow(self, kind: Kind, value: Any, strictly: bool) -> object:
        if type(value) not in ATOMS and is_empty(value) and self._needs_numbers(kind, False, strictly):
            return None
        if type(value) is not tuple:
            return value
        return tuple(
            self._without_hollow(kind.parts.get(step, _UNKNOWN), part, strictly)
            for step, part in parts_of(value)
        )

    def _place(self, value: object, kind: Kind, strictly: bool) -> None:
        placed = self._objects.setdefault(id(value), _Placed(value))
        placed.kinds[id(kind)] = kind
        placed.strictly |= strictly and _is_data(kind)

    def _refuse_emptiness(self, kind: Kind, loosely: bool, strictly: bool) -> None:
        if self._needs_numbers(kind, loosely, strictly):
            self._refuse(NOTHING)

    def _needs_numbers(self, kind: Kind, loosely: bool, strictly: bool) -> bool:
        has_numbers = bool(kind.sorts & _VALUES) or (Sort.NUMBERS in kind.sorts and not loosely)
        return has_numbers and (strictly or Sort.EMPTY not in kind.sorts) and not self._may_be_empty

    def _refuse(self, fault: str) -> None:
        self.fault = self.fault or fault


def _is_data(kind: Kind) -> bool:
    return bool(kind.sorts) and Sort.OBJECT not in kind.sorts


def _part(kind: Kind, step: str) -> Kind | None:
    if kind is _ANYTHING or step in kind.parts:
        return kind.parts.get(step, kind)
    if is_entry(step):
        if ENTRY in kind.parts or not _is_data(kind):
            return kind.parts.get(ENTRY)
        return _SOME_SCALAR if kind.sorts & _VALUES else _SOME_DATA
    return _mapping_method(kind, step) if _is_data(kind) else None


def _mapping_method(kind: Kind, step: str) -> Kind | None:
    """These read entries too."""
    entry = kind.parts.get(ENTRY, _SOME_DATA)
    pairs = Kind(kind.sorts, parts={ENTRY: Kind({Sort.DATA}, parts={"1": entry})})
    results = {".get": entry, ".values": kind, ".items": pairs, ".keys": Kind(kind.sorts)}
    return _returning(results[step]) if step in results and kind.sorts.isdisjoint(_VALUES) else None


def _returning(result: Kind) -> Kind:
    return Kind({Sort.OBJECT}, parts={CALL: result})
