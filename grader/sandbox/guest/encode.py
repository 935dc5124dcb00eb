"""A student's value as a tree of plain data. What is not data stays here, behind a handle."""

import array
import collections
import dataclasses
import enum
import functools
import itertools
import sys
import types
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

import numpy as np

from grader.sandbox.guest import classes, views, wire
from grader.sandbox.guest.autograd import GraphLink, is_tracked
from grader.sandbox.guest.codecs import codec_of
from grader.sandbox.guest.handles import Handle
from grader.sandbox.guest.library_classes import nearest_library_class

_ATOMS = frozenset({type(None), bool, float, str, bytes})
_COLLECTIONS: tuple[tuple[Any, int], ...] = (
    (list, wire.LIST), (tuple, wire.TUPLE), (set, wire.SET), (frozenset, wire.FROZENSET),
    (collections.deque, wire.DEQUE), (type({}.keys()), wire.KEYS), (type({}.values()), wire.VALUES),
)  # fmt: skip
_WRAPPERS: dict[type, Callable[[Any], object]] = {
    collections.ChainMap: dict, collections.UserDict: dict, types.MappingProxyType: dict,
    collections.UserList: list, array.array: list, collections.UserString: str,
}  # fmt: skip
"""They compare as what they hold."""
_ITEMS: Any = type({}.items())
_LINKABLE = frozenset({
    wire.LIST, wire.SET, wire.DEQUE, wire.DICT, wire.DEFAULTDICT, wire.COUNTER, wire.ORDERED_DICT,
    wire.DICT_WITH_MISSING, wire.ARRAY, wire.OBJECT_ARRAY, wire.MASKED_ARRAY, wire.DATACLASS, wire.FRAME,
    wire.SERIES, wire.TENSOR, wire.STUDENT_OBJECT,
})  # fmt: skip
_LOOSE = frozenset({wire.KEYS, wire.VALUES, wire.ITEMS, wire.SPARSE})


class Encoder:
    def __init__(
        self,
        keep: Callable[[object], int],
        arguments: Mapping[int, int] = {},
        whole: Container[type] = (),
        link: GraphLink | None = None,
    ) -> None:
        """`arguments` has the numbers of the test's own containers, by id. Objects of `whole` stay here."""
        self._keep, self._arguments, self._whole, self._link = keep, arguments, whole, link
        self.buffers: list[bytes] = []
        self._nodes: dict[int, tuple[object, Any]] = {}
        self._shared = 0
        self._tensors: list[object] = []
        """The link would release a leaf that nothing holds, before the test has received it."""
        self._codec_parts: set[int] = set()
        self.has_loose_copy = False
        """Whether it has copied something that can change, and whose changes cannot be followed."""

    def hand_over(self, values: dict[int, object]) -> dict[int, Any]:
        """Move the parts that can be shared into `values`, containers first, and give their nodes by id."""
        nodes = {}
        while self._nodes:
            key, (value, node) = self._nodes.popitem()
            node = node[2] if node[0] == wire.SHARED else node
            if key not in self._codec_parts and (node[0] != wire.STUDENT_OBJECT or key in values):
                values[key], nodes[key] = value, node
        return nodes

    def encode(self, value: Any, depth: int = 0) -> object:
        kind = type(value)
        if kind in _ATOMS:
            return value
        if kind is int:
            return value if -(2**63) <= value < 2**63 else [wire.BIG_INT, hex(value)]
        if depth >= wire.MAX_DEPTH:
            raise ValueError(f"the result contains itself, or is nested more than {wire.MAX_DEPTH} deep")
        if id(value) in self._arguments and not is_tracked(value):
            return [wire.TEST_OBJECT, self._arguments[id(value)]]
        if kind in self._whole:
            return self._handle(value)
        if kind is tuple:
            return [wire.TUPLE, *self._each(value, depth)]
        # `[[0] * 3] * 3` holds one row three times, and a test may look for that.
        if id(value) in self._nodes:
            _, first = self._nodes[id(value)]
            if first[0] != wire.SHARED:
                first[:] = wire.SHARED, self._shared, list(first)
                self._shared += 1
            return first[:2]
        node: Any = [wire.LIST, *self._each(value, depth)] if kind is list else self._other(value, depth)
        tag = node[0] if type(node) is list else None
        if tag in _LINKABLE and kind not in _WRAPPERS:
            self._nodes[id(value)] = value, node
        elif tag in _LOOSE or kind in _WRAPPERS or kind is bytearray or kind.__name__ == "MutableDenseMatrix":
            self.has_loose_copy = True
        return node

    def _other(self, value: Any, depth: int) -> object:
        if type(value) is np.ndarray:
            return self._array(value, depth)
        if type(value) in _WRAPPERS:
            return self.encode(_WRAPPERS[type(value)](value), depth + 1)
        if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not codec_of(value)):
            return self._array(value, depth)
        if isinstance(value, dict):
            return self._mapping(value, depth)
        if isinstance(value, Handle):
            return [wire.TEST_OBJECT, value._number]
        return self._record(value, depth) or self._plain(value, depth)

    def _each(self, values: Iterable[object], depth: int) -> list[object]:
        return [
            value
            if type(value) in _ATOMS or (type(value) is int and abs(value) < 2**63)
            else self.encode(value, depth + 1)
            for value in values
        ]

    def _array(self, value: np.ndarray | np.generic, depth: int) -> object:
        plain = np.asarray(value)
        if plain.dtype.kind == "O":
            return [wire.OBJECT_ARRAY, plain.shape, *self._each(plain.flat, depth)]
        if plain.dtype.kind not in wire.ARRAY_KINDS:
            return self._handle(value)
        self.buffers.append(plain.tobytes())
        node = [wire.ARRAY if isinstance(value, np.ndarray) else wire.SCALAR, plain.dtype.str, plain.shape]
        return self._as_view(value, node)

    def _as_view(self, value: object, node: object) -> object:
        """If it shows the entries of an argument, the test's copy is to show those of the test's own."""
        base = views.base_of(value) if self._arguments else None
        if id(base) not in self._arguments or (place := views.place(value, base)) is None:
            return node
        return [wire.VIEW, node, self._arguments[id(base)], *place]

    def _mapping(self, value: dict[object, object], depth: int) -> object:
        entries = self._each(itertools.chain.from_iterable(value.items()), depth)
        if isinstance(value, collections.defaultdict):
            factory = value.default_factory
            name = next((n for n, known in wire.DEFAULT_FACTORIES.items() if known is factory), None)
            return [wire.DEFAULTDICT, name or self.encode(factory, depth + 1), *entries]
        if isinstance(value, collections.Counter):
            return [wire.COUNTER, *entries]
        if hasattr(type(value), "__missing__"):
            return [wire.DICT_WITH_MISSING, self._handle(value.__getitem__), *entries]
        return [wire.ORDERED_DICT if isinstance(value, collections.OrderedDict) else wire.DICT, *entries]

    def _record(self, value: Any, depth: int) -> object:
        kind = type(value)
        if isinstance(value, enum.Enum):
            return [wire.ENUM, kind.__module__, kind.__name__, value.name, self._plain(value, depth)]
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            tag, fields, attributes = wire.NAMED_TUPLE, value._fields, self._each(value, depth)  # type: ignore[attr-defined]
        elif dataclasses.is_dataclass(kind) and _is_data(kind):
            tag, fields = wire.DATACLASS, [field.name for field in dataclasses.fields(kind)]
            state = {name: getattr(value, name) for name in fields} | getattr(value, "__dict__", {})
            attributes = [self._mapping(state, depth + 1)]
        else:
            return None
        return [
            tag,
            kind.__module__,
            kind.__name__,
            classes.describe(kind, self._keep, is_record=True),
            fields,
            *attributes,
        ]

    def _by_codec(self, value: Any, depth: int) -> object:
        if (codec := codec_of(value)) is None or (sent := codec.send(value)) is None:
            return None
        if self._link and (place := self._link.describe(value)):
            self._tensors.append(value)
            return [wire.LINKED_TENSOR, self.encode(value.detach(), depth + 1), *place]
        parts, count = tuple(sent), len(self._nodes)
        node = [codec.tag, *parts[: codec.header], *self._each(parts[codec.header :], depth)]
        # A frame is shared as a whole, and its columns not by themselves.
        self._codec_parts.update(itertools.islice(reversed(self._nodes), len(self._nodes) - count))
        return self._as_view(value, node)

    def _plain(self, value: Any, depth: int) -> object:
        """A subclass travels as its plain value."""
        if node := self._by_codec(value, depth):
            return node
        if (sympy := sys.modules.get("sympy")) and isinstance(value, sympy.Basic | sympy.MatrixBase):
            return [wire.SYMPY, _expression(value, sympy, depth)]
        if isinstance(value, _ITEMS):
            return [wire.ITEMS, *self._each(itertools.chain.from_iterable(value), depth)]
        for base, tag in _COLLECTIONS:
            if isinstance(value, base):
                return [tag, *self._each(value, depth)]
        match value:
            case int():
                return self.encode(int.__index__(value))
            case float():
                return float.__float__(value)
            case str():
                return str.__str__(value)
            case bytes() | bytearray():
                return bytes(memoryview(value))
        if place := nearest_library_class(type(value)):  # type: ignore[arg-type]
            return [wire.LIBRARY_OBJECT, *place, self._handle(value)]
        return self._handle(value)

    def _handle(self, value: object) -> object:
        if isinstance(value, BaseException) and "_test_number" in vars(value):
            return [wire.TEST_OBJECT, vars(value)["_test_number"]]
        kind = value if isinstance(value, type) else type(value)
        name = value.__name__ if isinstance(value, types.FunctionType) else kind.__name__
        return [wire.STUDENT_OBJECT, self._keep(value), name, classes.describe(kind, self._keep)]


@functools.cache
def _is_data(kind: Any) -> bool:
    """A dataclass whose methods can change it is an agent or a controller: a copy would go stale."""
    has_behaviour = classes.methods(kind) or "__call__" in dir(kind)
    return bool(kind.__dataclass_params__.frozen or not has_behaviour)


def _expression(node: Any, sympy: Any, depth: int) -> list[object]:
    """A SymPy expression as [type, *arguments]."""
    if depth >= wire.MAX_DEPTH:
        raise ValueError(f"the expression is nested more than {wire.MAX_DEPTH} deep")

    def each(nodes: Iterable[object]) -> list[list[object]]:
        return [_expression(sympy.sympify(child, strict=True), sympy, depth + 1) for child in nodes]

    if isinstance(node, sympy.MatrixBase):
        return ["Matrix", isinstance(node, sympy.Basic), *map(int, node.shape), *each(node)]
    if isinstance(node, sympy.Dummy):
        return ["Dummy", node.name, node.assumptions0, hex(node.dummy_index)]
    if isinstance(node, sympy.Symbol):
        return ["Symbol", node.name, node.assumptions0]
    if isinstance(node, sympy.Rational):
        return ["Rational", hex(node.p), hex(node.q)]
    if isinstance(node, sympy.Float):
        sign, mantissa, exponent, _ = node._mpf_
        return ["Float", hex(-mantissa if sign else mantissa), exponent, node._prec]
    if isinstance(node, sympy.core.function.AppliedUndef):
        return ["Function", node.name, dict(node.func._kwargs), *each(node.args)]
    return [type(node).__name__, *each(node.args)]
