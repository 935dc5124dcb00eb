"""Holds each of a student's replies to the kind that the model answer gave at that place.

An ordinary test trusts what it is given: `assert_allclose([], 3.0)` passes, and so does `fake.equals(x)`.
"""

import collections
import dataclasses
import zlib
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
    callback_arguments,
    found_nothing,
    is_empty,
    is_entry,
    masked_entries,
    parts_of,
)
from grader.sandbox.boundary.proxies import Copied, Remote
from grader.sandbox.guest import wire

NOTHING = "it returned nothing where numbers are needed"
MASKED = "it masked entries where numbers are needed"
OWN_OBJECT = "it returned an object of its own where a value is needed"

_VALUES = frozenset({Sort.SCALAR, Sort.ARRAY})
_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_UNKNOWN = Kind()
_SOME_DATA, _SOME_SCALAR = Kind({Sort.DATA}), Kind({Sort.SCALAR})


@dataclasses.dataclass
class _Placed:
    """One of the student's objects, with the kind of each place where it has come."""

    value: object
    kinds: dict[int, Kind] = dataclasses.field(default_factory=dict)
    has_entries: bool = False


class KindCheck:
    def __init__(self, expected: Kind, may_be_empty: bool = False) -> None:
        self._root, self._may_be_empty = expected, may_be_empty
        self._objects: dict[int, _Placed] = {}
        self.fault = ""
        """Why the test fails even if it passes. It runs on, since its own failure says more."""

    def begin(self, module: object) -> None:
        self._place(module, self._root)

    def on_reply(self, target: object, steps: tuple[str, ...], request: bytes, reply: Decoder) -> None:
        if (placed := self._objects.get(id(target))) is None:
            return
        kinds = list(placed.kinds.values())
        if found_nothing(steps, reply) and not placed.has_entries:
            for kind in kinds:
                self._refuse_emptiness(kind, loosely=False, strictly=False)
        if reply.kind != wire.RETURNED or steps == (LENGTH,):
            return
        placed.has_entries |= is_entry(steps[0])
        if steps != (ITERATE,):
            for step in steps:
                kinds = self._follow(kinds, step)
        if reply.saw_empty or reply.saw_object:
            value, *updated = reply.payload
            for kind in kinds:
                strictly = bool(kind.filled) and zlib.crc32(request) in kind.filled
                self._check(kind, value, is_entry(steps[0]), strictly)
                for number, argument in enumerate(updated):
                    self._check(kind.parts.get(f"argument {number}", _UNKNOWN), argument, False, strictly)

    def on_callback(self, name: str, message: Decoder) -> None:
        if message.saw_empty or message.saw_object:
            for step, argument in callback_arguments(name, message):
                self._check(self._root.parts.get(step, _UNKNOWN), argument, loosely=True, strictly=False)

    def on_comparison(self, target: object) -> None:
        if (placed := self._objects.get(id(target))) and all(map(_is_data, placed.kinds.values())):
            self._refuse(OWN_OBJECT)

    def _follow(self, kinds: list[Kind], step: str) -> list[Kind]:
        """Where the model answer gives data, only an object's entries may be read."""
        found = [part for kind in kinds if (part := _part(kind, step)) is not None]
        if not found and any(map(_is_data, kinds)):
            self._refuse(OWN_OBJECT)
        return found

    def _check(self, kind: Kind, value: Any, loosely: bool, strictly: bool) -> None:
        """`loosely`: among many entries, right code may have an empty list where the model answer has none.

        `strictly`: on this very request, nothing that the model answer gave was empty.
        """
        if type(value) in _ATOMS or not kind.sorts:
            return
        if isinstance(value, Remote | Copied):
            self._place(value, kind)
            # A record's fields are read without a request, so one cannot stand in for a number.
            is_vector = isinstance(value, tuple) and Sort.ARRAY in kind.sorts
            if isinstance(value, Copied) and kind.sorts <= _VALUES and not is_vector:
                self._refuse(OWN_OBJECT)
        if is_empty(value):
            self._refuse_emptiness(kind, loosely, strictly)
        elif masked_entries(value) > kind.masked and not self._may_be_empty:
            self._refuse(MASKED)
        for step, part in parts_of(value):
            if type(part) not in _ATOMS:
                place = _part(kind, step) or (_SOME_DATA if _is_data(kind) else _UNKNOWN)
                self._check(place, part, loosely or step not in kind.parts or step in (ENTRY, KEY), strictly)
        if isinstance(value, collections.defaultdict):
            entry = _part(kind, ENTRY) or _UNKNOWN
            if isinstance(value.default_factory, type):
                self._check(entry, value.default_factory(), True, strictly)
            else:
                self._place(value.default_factory, _returning(entry))

    def _place(self, value: object, kind: Kind) -> None:
        self._objects.setdefault(id(value), _Placed(value)).kinds[id(kind)] = kind

    def _refuse_emptiness(self, kind: Kind, loosely: bool, strictly: bool) -> None:
        needs_numbers = kind.sorts & _VALUES or (Sort.NUMBERS in kind.sorts and not loosely)
        if needs_numbers and (strictly or Sort.EMPTY not in kind.sorts) and not self._may_be_empty:
            self._refuse(NOTHING)

    def _refuse(self, fault: str) -> None:
        self.fault = self.fault or fault


def _is_data(kind: Kind) -> bool:
    return bool(kind.sorts) and Sort.OBJECT not in kind.sorts


def _part(kind: Kind, step: str) -> Kind | None:
    if step in kind.parts:
        return kind.parts[step]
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
