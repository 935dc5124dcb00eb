"""What kind of thing the model answer gave at each place in a test.

A place is a path from the student's module: `.solve`, `()`, `0` is the first part of what `solve` returned.
"""

import collections
import contextlib
import dataclasses
from collections.abc import ItemsView, Iterable, Iterator, KeysView, ValuesView
from enum import StrEnum
from typing import Any

import numpy as np
from msgspec import Struct

from grader.sandbox.boundary.inbound import Decoder
from grader.sandbox.boundary.mirrors import RemoteClass
from grader.sandbox.boundary.occasions import Line, Occasion, lines_of
from grader.sandbox.boundary.proxies import Copied, Method, Remote
from grader.sandbox.guest import wire
from grader.sandbox.guest.codecs import codec_of, frames, objects_in

CALL, ENTRY, KEY, ITERATE, LENGTH = "()", "*", "key", "iter", "len"
"""Steps. The others are an attribute's name after a dot, a position, and an argument's number."""
SEQUENCES = (list, tuple, collections.deque, range)
SETS = (set, frozenset, KeysView, ValuesView, ItemsView)
_SCALARS = frozenset({bool, int, float, str, np.float64, np.int64})
_MAX_POSITIONS = 8
"""The entries of a longer tuple share one place, as those of a list do."""
_MAX_DEPTH = 20
"""How far to follow objects that lead to further objects, as in a linked list."""


class Sort(StrEnum):
    SCALAR = "scalar"
    ARRAY = "array"
    NUMBERS = "container with numbers"
    DATA = "other data"
    EMPTY = "empty"
    OBJECT = "object"


class Kind(Struct, omit_defaults=True):
    """All that came at one place during one test. It holds no value, so students may have it."""

    sorts: set[Sort] = set()
    masked: int = 0
    """The most entries of an array that were masked."""
    parts: dict[str, "Kind"] = {}
    lines: dict[str, Line] = {}
    """If some replies here had an empty part: when they had none, by the test's line."""

    def has_lines(self) -> bool:
        return bool(self.lines) or any(map(Kind.has_lines, self.parts.values()))


class KindLearner:
    """Follows the model answer through its tests."""

    is_learning = needs_occasions = True

    def __init__(self) -> None:
        self._fixtures: dict[str, Kind] = {}
        self._lasting: dict[int, tuple[object, Kind, int]] = {}
        self._was_empty: dict[int, tuple[Kind, dict[Occasion, bool]]] = {}
        """By the id of a kind. The objects of a wider fixture have theirs in several tests."""
        self._origins: dict[int, Occasion] = {}
        self._saw_empty = False
        self.begin_test()

    def begin_test(self) -> None:
        self._root = self._test = Kind({Sort.OBJECT})
        self._objects = dict(self._lasting)
        self._has_entries: set[int] = set()
        self._origins = {key: origin for key, origin in self._origins.items() if key in self._lasting}
        self._answered: set[int] = set()

    def place_module(self, module: object) -> None:
        self._module = module
        self._objects[id(module)] = module, self._root, 0

    @contextlib.contextmanager
    def wider_fixture(self, name: str) -> Iterator[None]:
        """It has places of its own, since any of its tests may be the first to run."""
        outer, self._root = self._root, self._fixtures.setdefault(f"fixture {name}", Kind({Sort.OBJECT}))
        self.place_module(self._module)
        try:
            yield
        finally:
            self._root, self._lasting = outer, dict(self._objects)
            self.place_module(self._module)

    def learnt(self) -> Kind:
        for kind, was_empty in map(self._was_empty.__getitem__, self._answered):
            kind.lines = lines_of(was_empty) if any(was_empty.values()) else {}
        self._test.parts |= self._fixtures
        return self._test

    def on_reply(
        self, target: object, steps: tuple[str, ...], occasion: Occasion | None, reply: Decoder
    ) -> None:
        if id(target) not in self._objects:
            return
        _, owner, depth = self._objects[id(target)]
        if found_nothing(steps, reply) and id(target) not in self._has_entries:
            owner.sorts.add(Sort.EMPTY)
        if reply.kind != wire.RETURNED or steps == (LENGTH,):
            return
        value, *updated = reply.payload
        if steps == (ITERATE,):
            self._objects.setdefault(id(value), (value, owner, depth))
            return
        kind = owner
        for step in map(_shared_by_entries, steps):
            kind.sorts.add(Sort.OBJECT)
            kind = kind.parts.get(step) or kind.parts.setdefault(step, Kind())
        if target is self._module and len(steps) == 1:  # a class is learnt anew wherever it is looked up
            self._objects.pop(id(value), None)
        self._saw_empty = reply.saw_empty
        if self._learn(kind, value, depth + 1) and is_entry(steps[0]):
            owner.sorts.add(Sort.NUMBERS)
        if is_entry(steps[0]):
            self._has_entries.add(id(target))
        for number, argument in enumerate(updated):
            self._learn(kind.parts.setdefault(f"argument {number}", Kind()), argument, depth + 1)
        assert occasion
        if depth <= 1 and steps[-1] == CALL and id(value) in self._objects:
            self._origins[id(value)] = occasion
        occasion = occasion.on_object_from(self._origins.get(id(target)))
        _, was_empty = self._was_empty.setdefault(id(kind), (kind, {}))
        if self._saw_empty:
            was_empty[occasion] = True
        else:
            was_empty.setdefault(occasion, False)
        self._answered.add(id(kind))

    def on_argument(self, step: str, value: object, loosely: bool) -> None:
        self._learn(self._root.parts.setdefault(step, Kind()), value, 1)

    def may_operate(self, target: object, step: str) -> bool:
        if id(target) in self._objects:
            self._objects[id(target)][1].parts.setdefault(step, Kind())
        return True

    def permits(self, step: str) -> bool:
        self._root.parts.setdefault(step, Kind())
        return True

    def _learn(self, kind: Kind, value: Any, depth: int) -> bool:
        """Whether the value holds a number. In a dictionary a zero may as well be absent, and is none."""
        if value is None:  # a test seldom looks at it, so the student may return anything
            return False
        if type(value) in _SCALARS:  # most values are, and have nothing else to learn
            kind.sorts.add(Sort.SCALAR)
            return type(value) is not str
        if is_proxy(value) and depth < _MAX_DEPTH:
            self._objects.setdefault(id(value), (value, kind, depth))
        if type(value) is np.ndarray and value.size and value.dtype.kind != "O":
            kind.sorts.add(Sort.ARRAY)
            return True
        sort = sort_of(value)
        self._saw_empty |= sort is Sort.EMPTY  # the decoder does not look into a returned argument
        if sort in (Sort.SCALAR, Sort.ARRAY):
            kind.masked = max(kind.masked, masked_entries(value, hidden_only=False))
        has_numbers = sort is Sort.ARRAY or (sort is Sort.SCALAR and not isinstance(value, str | bytes))
        is_positional = isinstance(value, tuple) and len(value) <= _MAX_POSITIONS
        for step, part in parts_of(value):
            place = kind.parts.setdefault(step if is_positional else _shared_by_entries(step), Kind())
            is_zero = (
                isinstance(value, dict)
                and isinstance(part, np.ndarray | np.generic | int | float)
                and not np.any(part)
            )
            has_numbers |= self._learn(place, part, depth + 1) and step != KEY and not is_zero
        if isinstance(value, collections.defaultdict) and type(value.default_factory) is type:
            self._learn(kind.parts.setdefault(ENTRY, Kind()), value.default_factory(), depth + 1)
        kind.sorts.add(sort)
        if sort in (Sort.DATA, Sort.OBJECT):
            if has_numbers or (isinstance(value, range) and value):
                kind.sorts.add(Sort.NUMBERS)
            elif sort is Sort.DATA:
                kind.sorts.add(Sort.EMPTY)
        return has_numbers


def is_proxy(value: object) -> bool:
    return issubclass(type(value), Remote | Copied | RemoteClass | Method)


def sort_of(value: Any) -> Sort:
    if is_proxy(value):
        return Sort.OBJECT
    if isinstance(value, bool | int | float | str | bytes | np.generic):
        return Sort.SCALAR
    if is_empty(value):
        return Sort.EMPTY
    if _is_array(value):
        return Sort.ARRAY
    if dataclasses.is_dataclass(value) or (isinstance(value, tuple) and hasattr(value, "_fields")):
        return Sort.OBJECT
    if isinstance(value, (*SEQUENCES, dict, *SETS)):
        return Sort.DATA
    return Sort.OBJECT if callable(value) else Sort.SCALAR


def is_empty(value: Any) -> bool:
    """A dictionary with a default is never empty: it has an entry for every key."""
    if issubclass(type(value), Remote | RemoteClass):
        return False
    if isinstance(value, range):
        return not value
    if isinstance(value, (*SEQUENCES, *SETS)):
        return all(map(is_empty, value))
    if isinstance(value, dict):
        has_default = isinstance(value, collections.defaultdict | collections.Counter)
        return not has_default and all(map(is_empty, value.values()))
    return _is_array(value) and 0 in value.shape


def masked_entries(value: object, hidden_only: bool = True) -> int:
    codec = codec_of(value)
    return codec.gaps(value, hidden_only) if codec and codec.gaps else 0


def parts_of(value: Any) -> Iterator[tuple[str, object]]:
    """Each with the step that leads to it."""
    if issubclass(type(value), Remote | RemoteClass):
        return
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = dict.fromkeys(
            (*(field.name for field in dataclasses.fields(value)), *getattr(value, "__dict__", ()))
        )
        yield from ((f".{name}", getattr(value, name, None)) for name in names if not name.startswith("_"))
    elif isinstance(value, dict):
        yield from ((KEY, key) for key in value)
        yield from ((ENTRY, entry) for entry in value.values())
    elif isinstance(value, SETS):
        yield from ((ENTRY, entry) for entry in value)
    elif isinstance(value, list | tuple | collections.deque):
        yield from _by_position(value)
        yield from (
            (f".{name}", entry) for name, entry in zip(getattr(value, "_fields", ()), value, strict=False)
        )
    elif isinstance(value, np.ndarray) and value.dtype.kind == "O":
        yield from _by_position(value.flat)
    elif frames.has_columns(value):
        yield from ((ENTRY, part) for part in objects_in(value))


def position(index: object) -> str:
    return str(index) if type(index) is int and 0 <= index < _MAX_POSITIONS else ENTRY


def is_entry(step: str) -> bool:
    return step == ENTRY or step.isdigit()


def found_nothing(steps: tuple[str, ...], reply: Decoder) -> bool:
    """Whether an object has said that it has no entry, or no further one."""
    if reply.kind == wire.RETURNED:
        return steps == (LENGTH,) and reply.payload[0] == 0
    return is_entry(steps[0])


def callback_arguments(name: str, message: Decoder) -> Iterator[tuple[str, object]]:
    _, _, args, kwargs = message.payload
    return ((f"{name}({key})", argument) for key, argument in (*enumerate(args), *kwargs.items()))


def _by_position(entries: Iterable[object]) -> Iterator[tuple[str, object]]:
    return ((position(index), entry) for index, entry in enumerate(entries))


def _shared_by_entries(step: str) -> str:
    return ENTRY if step.isdigit() else step


def _is_array(value: object) -> bool:
    """NumPy's, a SymPy matrix, or one by its codec. A handle must not be asked."""
    if codec := codec_of(value):
        return codec.is_array
    library = type(value).__module__.partition(".")[0]
    return isinstance(value, np.ndarray) or (library == "sympy" and hasattr(type(value), "shape"))
