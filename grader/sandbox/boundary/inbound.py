"""What comes from the student: data only, rebuilt from a closed set of types. Every byte is hostile."""

import collections
import dataclasses
import enum
import functools
import importlib
import math
from collections.abc import Callable
from typing import Any, Protocol

import msgspec
import numpy as np

from grader.sandbox.boundary import proxies, symbolic
from grader.sandbox.boundary.mirrors import ClassDescription
from grader.sandbox.guest import handles, views, wire
from grader.sandbox.guest.changes import is_updatable
from grader.sandbox.guest.codecs import CODECS
from grader.sandbox.guest.codecs.codec import Codec, Refused, checked
from grader.sandbox.guest.codecs.standard import array_dtype

_ATOMS = frozenset({type(None), bool, int, float, bytes})
MAX_FIELDS = 255
_MAX_BASES = 20
_MAX_UNFOLDED = 2**27
_MESSAGE = msgspec.msgpack.Decoder(tuple[int, int, object])


class BadMessage(Exception):
    """The bytes are not a message that the grader's own code would have sent, or hold a refused value."""


class Context(Protocol):
    """What decoding needs to know of the test."""

    texts: dict[int, str]
    """Collects the text that is received, by identity."""

    def remote(self, number: int, name: str, described: ClassDescription) -> object: ...

    def remote_class(self, described: ClassDescription) -> object: ...

    def address(self, name: str) -> object: ...

    def test_object(self, number: int) -> object: ...

    def tensor(self, entries: object, number: int, inputs: list[int] | None) -> object: ...

    def linked(self, number: int, value: object) -> object: ...

    def is_provided(self, module: str) -> bool: ...

    def symbol_names(self) -> set[str]: ...


class _WithMissing(collections.defaultdict):
    """A dictionary of the student's own class, which is asked for the keys that it lacks."""

    def __missing__(self, key: object) -> object:
        return self.default_factory(key)  # type: ignore[misc, call-arg]


class Decoder:
    """Decodes one message. It gives plain values or raises BadMessage, whatever the bytes."""

    def __init__(self, context: Context, tree: bytes, arrays: bytes) -> None:
        self._context, self._arrays = context, arrays
        self._cursor = self._unfolded = 0
        self._shared: dict[int, tuple[object, int]] = {}
        self.saw_empty = self.saw_object = False
        """Whether some part may hold nothing, or be an object. If neither, its kind needs no check."""
        try:
            self.kind, self.flags, payload = _MESSAGE.decode(tree)
            # A callback without keywords has an empty dictionary, which is no value of the student's.
            self._envelope = 2 if self.kind == wire.CALLS else 1
            self.payload = self._decode(payload, 0)
        except (BadMessage, MemoryError):
            raise
        except Refused as error:
            raise BadMessage(str(error)) from None
        except Exception as error:
            raise BadMessage(f"it is malformed ({type(error).__name__})") from None

    def _decode(self, node: Any, depth: int) -> Any:
        kind = type(node)
        if kind in _ATOMS:
            return node
        if kind is str:
            self._context.texts[id(node)] = node
            return node
        if kind is not list or type(node[0]) is not int or depth >= wire.MAX_DEPTH:
            raise BadMessage("it is malformed, or nested too deeply")
        return _RULES[node[0]](self, node[1:], depth + 1)

    def _each(self, nodes: list[Any], depth: int) -> list[Any]:
        self.saw_empty |= not nodes and depth > self._envelope
        self._unfolded += 8 * len(nodes)
        if _ATOMS.issuperset(map(type, nodes)):
            return nodes
        return [node if type(node) in _ATOMS else self._decode(node, depth) for node in nodes]

    def _dict(self, nodes: list[Any], depth: int) -> dict[object, object]:
        parts = self._each(nodes, depth)
        return dict(zip(parts[::2], parts[1::2], strict=True))

    def _defaultdict(self, nodes: list[Any], depth: int) -> object:
        factory = wire.DEFAULT_FACTORIES[nodes[0]] if type(nodes[0]) is str else self._decode(nodes[0], depth)
        self.saw_empty = True  # its default may be
        return collections.defaultdict(factory, self._dict(nodes[1:], depth))

    def _with_missing(self, nodes: list[Any], depth: int) -> object:
        self.saw_empty = True
        return _WithMissing(self._decode(nodes[0], depth), self._dict(nodes[1:], depth))

    def _shared_part(self, nodes: list[Any], depth: int) -> object:
        """A part that stands in several places. A short message must not unfold into a large value."""
        number, *first = nodes
        if first and first[0][0] != wire.SHARED:
            before = self._unfolded + self._cursor
            value = self._decode(first[0], depth - 1)
            self._shared[number] = value, self._unfolded + self._cursor - before
            return value
        value, size = self._shared[number]
        self._unfolded += size
        if self._unfolded > _MAX_UNFOLDED:
            raise BadMessage("its repeated parts make it too large")
        return value

    def _linked(self, nodes: list[Any], depth: int) -> object:
        """The whole value comes too, since a record of this message is read without the others."""
        number, node = nodes
        if node[0] in (wire.LINKED, wire.SHARED):
            raise BadMessage("it is malformed")
        self.saw_object = True  # it may stand for a value that came earlier
        return self._context.linked(checked(number, int), self._decode(node, depth - 1))

    def _test_object(self, nodes: list[Any], depth: int) -> object:
        value = self._context.test_object(_count(nodes[0]))
        self.saw_object |= is_updatable(value) or hasattr(
            type(value), "__dataclass_fields__"
        )  # it may be empty
        return value

    def _view(self, nodes: list[Any], depth: int) -> object:
        node, number, *place = nodes
        base = self._context.test_object(_count(number))
        return views.rebuild(self._decode(node, depth), base, *(checked(step, int) for step in place))

    def _by_codec(self, nodes: list[Any], depth: int, codec: Codec) -> object:
        parts = nodes[codec.header :]
        value: Any = codec.rebuild(*nodes[: codec.header], *(parts and self._each(parts, depth)))
        self.saw_empty |= not value if type(value) is range else codec.is_array and 0 in value.shape
        self.saw_empty |= bool(codec.gaps and codec.gaps(value, True))
        return value

    def _linked_tensor(self, nodes: list[Any], depth: int) -> object:
        entries, number, inputs = nodes
        sources = None if inputs is None else [checked(source, int) for source in inputs]
        tensor: Any = self._context.tensor(self._decode(entries, depth), checked(number, int), sources)
        self.saw_empty |= 0 in tensor.shape
        return tensor

    def _library_object(self, nodes: list[Any], depth: int) -> object:
        module, name, (tag, *handle) = nodes
        if tag != wire.STUDENT_OBJECT:
            raise BadMessage("it is malformed")
        if isinstance(remote := self._kept(handle, depth), proxies.Remote):
            remote._grader_address.library_class = checked(module, str), _name(name)
        return remote

    def _array(self, nodes: list[Any], depth: int) -> np.ndarray:
        name, shape = nodes
        dtype, count = array_dtype(name), math.prod(_shape(shape))
        # Each byte is used once, so a short message cannot unfold into a large value.
        flat = np.frombuffer(self._arrays, dtype, count, self._cursor)
        self._cursor += flat.nbytes
        self.saw_empty |= not count
        if dtype.kind == "U" and count and flat.view(dtype.byteorder + "u4").max() > 0x10FFFF:
            raise BadMessage("it holds text that is not Unicode")
        # A boolean stored as 2 would be true, yet differ from True.
        return (flat.view(np.uint8) != 0 if dtype.kind == "b" else flat.copy()).reshape(shape)

    def _object_array(self, nodes: list[Any], depth: int) -> np.ndarray:
        values = self._each(nodes[1:], depth)
        return np.fromiter(values, object, len(values)).reshape(_shape(nodes[0]))

    def _named_tuple(self, nodes: list[Any], depth: int) -> object:
        module, name, own_class, fields, *parts = nodes
        values = self._each(parts, depth)
        kind = self._provided(module, name)
        if kind and issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return kind(*values)
        described = _described(own_class, depth)
        plain = handles.named_tuple_class(_name(name), _fields(fields))
        return self._tie(proxies.named_tuple_copy(plain, described.specials)(*values), described, {})

    def _dataclass(self, nodes: list[Any], depth: int) -> object:
        module, name, own_class, fields, attributes = nodes
        state = self._decode(attributes, depth)
        kind = self._provided(module, name)
        if hasattr(kind, "__dataclass_fields__"):
            return kind(**{field.name: state[field.name] for field in dataclasses.fields(kind) if field.init})
        # NumPy and SymPy take orders from attributes such as __array_interface__, so those stay out of sight.
        private = {key: value for key, value in state.items() if key.startswith("_")}
        public = tuple(field for field in _fields(fields) if not field.startswith("_"))
        described = _described(own_class, depth)
        value = proxies.dataclass_copy(_name(name), public, described.specials)(
            *map(state.__getitem__, public)
        )
        vars(value).update({key: attribute for key, attribute in state.items() if key not in private})
        return self._tie(value, described, private)

    def _enum(self, nodes: list[Any], depth: int) -> object:
        module, name, member, plain = nodes
        kind = self._provided(module, name)
        if kind and issubclass(kind, enum.Enum) and member in kind.__members__:
            return kind[member]
        return self._decode(plain, depth)

    def _sympy(self, nodes: list[Any], depth: int) -> object:
        expression = symbolic.rebuild(nodes[0], self._context.symbol_names(), depth)
        self.saw_empty |= 0 in getattr(expression, "shape", ())
        return expression

    def _kept(self, nodes: list[Any], depth: int) -> object:
        number, name, own_class = nodes
        self.saw_object = True
        described = _described(own_class, depth)
        if described.number == _count(number):
            return self._context.remote_class(described)
        return self._context.remote(number, _name(name), described)

    def _tie(self, value: Any, described: ClassDescription, private: dict[str, object]) -> object:
        """Remember the student's class, so that the value can go back as what it was."""
        self.saw_object = True
        vars(value).update(
            _grader_address=self._context.address(type(value).__name__),
            _grader_class=self._context.remote_class(described),
            _grader_private=private,
        )
        return value

    def _provided(self, module: str, name: str) -> Any:
        """The course's own class of that name, if students are given it."""
        if not self._context.is_provided(module) or "__" in module:
            return None
        kind = vars(importlib.import_module(module)).get(name)
        return kind if isinstance(kind, type) and kind.__module__ == module else None


def _described(node: Any, depth: int) -> ClassDescription:
    if type(node) is not list or not node or type(node[0]) is not int:  # in a record made by release 0.1
        return ClassDescription(2**62, "", "object", (), (), ())
    number, module, name, methods, specials, bases = node
    if depth >= wire.MAX_DEPTH or len(bases) > _MAX_BASES:
        raise BadMessage("it holds a class with too many bases")
    names = (tuple(map(str.__str__, each)) for each in (methods, specials))
    ancestors = tuple(_described(base, depth + 1) for base in bases)
    return ClassDescription(
        _count(number), str.__str__(module), _name(name), next(names), next(names), ancestors
    )


def _count(number: object) -> int:
    if type(number) is not int or number < 0:
        raise BadMessage("it is malformed")
    return number


def _shape(shape: list[object]) -> list[int]:
    if len(shape) > 32 or math.prod(filter(None, map(_count, shape))) > 10**14:
        raise BadMessage("it holds an array of a refused shape")
    return shape  # type: ignore[return-value]


def _name(name: str) -> str:
    return name if name.isidentifier() and len(name) < 100 else "function"


def _fields(fields: list[str]) -> tuple[str, ...]:
    if len(fields) > MAX_FIELDS or not all(field == _name(field) for field in fields):
        raise BadMessage("it holds a record with refused field names")
    return tuple(fields)


_RULES: dict[int, Callable[[Decoder, list[Any], int], object]] = {
    wire.LIST: Decoder._each,
    wire.TUPLE: lambda d, nodes, depth: tuple(d._each(nodes, depth)),
    wire.SET: lambda d, nodes, depth: set(d._each(nodes, depth)),
    wire.FROZENSET: lambda d, nodes, depth: frozenset(d._each(nodes, depth)),
    wire.DEQUE: lambda d, nodes, depth: collections.deque(d._each(nodes, depth)),
    wire.DICT: Decoder._dict,
    wire.ORDERED_DICT: lambda d, nodes, depth: collections.OrderedDict(d._dict(nodes, depth)),
    wire.KEYS: lambda d, nodes, depth: dict.fromkeys(d._each(nodes, depth)).keys(),
    wire.VALUES: lambda d, nodes, depth: dict(enumerate(d._each(nodes, depth))).values(),
    wire.ITEMS: lambda d, nodes, depth: d._dict(nodes, depth).items(),
    wire.LINKED: Decoder._linked,
    wire.VIEW: Decoder._view,
    wire.DICT_WITH_MISSING: Decoder._with_missing,
    wire.SHARED: Decoder._shared_part,
    wire.DEFAULTDICT: Decoder._defaultdict,
    wire.COUNTER: lambda d, nodes, depth: collections.Counter(d._dict(nodes, depth)),
    wire.BIG_INT: lambda d, nodes, depth: int(nodes[0], 16),
    wire.ARRAY: Decoder._array,
    wire.SCALAR: lambda d, nodes, depth: d._array(nodes, depth).reshape(())[()],
    wire.OBJECT_ARRAY: Decoder._object_array,
    wire.NAMED_TUPLE: Decoder._named_tuple,
    wire.DATACLASS: Decoder._dataclass,
    wire.ENUM: Decoder._enum,
    wire.SYMPY: Decoder._sympy,
    wire.STUDENT_OBJECT: Decoder._kept,
    wire.TEST_OBJECT: Decoder._test_object,
    wire.LINKED_TENSOR: Decoder._linked_tensor,
    wire.LIBRARY_OBJECT: Decoder._library_object,
    **{codec.tag: functools.partial(Decoder._by_codec, codec=codec) for codec in CODECS},
}
