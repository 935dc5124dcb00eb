"""What the student's module, functions and objects look like to a test.

Their own attributes begin with `_grader_`, since a test may read any other name of the student's.
"""

import dataclasses
import functools
import sys
import types
from collections.abc import Callable, Collection
from typing import Any, Protocol

from grader.sandbox.guest.library_classes import library_class

UNREADABLE = ("__", "_grader_")
"""How the names begin that a test cannot read of a student's object, but for the following."""
_READABLE = frozenset({"__doc__", "__name__", "__qualname__", "__annotations__", "__dict__"})
"""NumPy and SymPy take orders from other such names, as from `__array_interface__`."""
TEST_CODE: set[int] = set()
"""The ids of the test modules' namespaces."""


class Peer(Protocol):
    """The conversation with a student's process during one test."""

    closed: bool

    def ask(self, operation: str, target: object, *details: object, label: str = "") -> Any: ...

    def call(
        self, target: object, method: str, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> Any: ...

    def operate(self, target: object, name: str, *operands: object) -> Any:
        """Run a special method on the student's side. NotImplemented if it declines, or may not decide."""

    def has_class(self, kind: object) -> bool:
        """Whether the student's process can import this very class."""

    def leave(self, target: object, error: BaseException | None) -> bool: ...


@dataclasses.dataclass
class Address:
    """Where an object is in the student's process, and what is known of it without asking."""

    peer: Peer
    number: int
    name: str
    methods: set[str]
    """These are called in one exchange, not two."""
    last_repr: str = ""
    library_class: tuple[str, str] = ("", "")


def read_attribute(owner: Any, name: str) -> Any:
    address: Address = owner._grader_address
    if name.startswith(UNREADABLE) and name not in _READABLE:
        raise AttributeError(f"a test cannot read {name} of the student's {address.name}")
    if name in address.methods:
        return Method(owner, name)
    value = address.peer.ask("getattr", owner, name, label=f".{name}")
    if isinstance(value, Remote):  # under a decorator, its own name may say nothing
        value._grader_address.name = name
    return value


def write_attribute(owner: Any, name: str, value: object) -> None:
    owner._grader_address.methods.discard(name)
    owner._grader_address.peer.ask("setattr", owner, name, value)


def peer_of(value: Any) -> Peer:
    return value._grader_address.peer


def is_asked_by_test(frame: types.FrameType) -> bool:
    return id(frame.f_globals) in TEST_CODE


def listed_names(owner: Any) -> list[str]:
    return [name for name in peer_of(owner).ask("dir", owner) if type(name) is str]


class Remote:
    """An object that stays in the student's process. Its class adds the special methods that theirs has."""

    _grader_address: Address

    def __getattribute__(self, name: str) -> Any:
        is_theirs = (
            name in ("__doc__", "__dict__")
            and not object.__getattribute__(self, "_grader_address").peer.closed
        )
        return read_attribute(self, name) if is_theirs else object.__getattribute__(self, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this too, so a network is a `torch.nn.Module`."""
        return library_class(*self._grader_address.library_class) or type(self)

    def __getattr__(self, name: str) -> Any:
        return read_attribute(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        write_attribute(self, name, value)

    def __delattr__(self, name: str) -> None:
        peer_of(self).ask("delattr", self, name)

    def __dir__(self) -> list[str]:
        return listed_names(self) if is_asked_by_test(sys._getframe(1)) else list(object.__dir__(self))

    def __eq__(self, other: object) -> Any:
        return True if other is self else peer_of(self).operate(self, "__eq__", other)

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return bool(peer_of(self).ask("bool", self))

    def __str__(self) -> str:
        return repr(self) if peer_of(self).closed else peer_of(self).ask("str", self, label="str")

    def __format__(self, spec: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return f"<your {self._grader_address.name}>"

    def __copy__(self) -> "Remote":
        return peer_of(self).ask("copy", self)

    def __deepcopy__(self, memo: object) -> "Remote":
        return peer_of(self).ask("deepcopy", self)


def _iterate(self: Any) -> Any:
    iterator = peer_of(self).ask("iter", self)
    return iterator if isinstance(iterator, Remote) else iter(iterator)


def _contains(self: Any, item: object) -> bool:
    found = peer_of(self).operate(self, "__contains__", item)
    return any(item is entry or item == entry for entry in self) if found is NotImplemented else bool(found)


def _repr(self: Any) -> str:
    """Feedback is written after the test, when it is too late to ask."""
    address = self._grader_address
    if not address.peer.closed:
        address.last_repr = address.peer.ask("repr", self)
    return address.last_repr or f"<your {address.name}>"


def _operator(name: str) -> Callable[..., Any]:
    return lambda self, *operands: peer_of(self).operate(self, name, *operands)


def _question(name: str) -> Callable[..., Any]:
    """One that Python cannot put to the other operand instead."""

    def ask(self: Any, *operands: object) -> Any:
        if (answer := peer_of(self).operate(self, name, *operands)) is NotImplemented:
            raise TypeError(f"{name} of {self!r} cannot be used here: the model answer gives a plain value")
        return answer

    return ask


def _conversion(name: str) -> Callable[..., Any]:
    """It can say no more than returning that value would."""
    return lambda self, *details: peer_of(self).ask("convert", self, name, *details)


_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_BINARY = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    *(f"{s}{n}" for n in _ARITHMETIC.split() for s in ("", "r", "i")),
]
_UNARY = ("neg", "pos", "abs", "invert", "round", "floor", "ceil", "trunc", "enter", "delitem")
SPECIAL_METHODS: dict[str, Callable[..., Any]] = {
    **{f"__{name}__": _operator(f"__{name}__") for name in _BINARY},
    **{f"__{name}__": _question(f"__{name}__") for name in _UNARY},
    **{f"__{name}__": _conversion(f"__{name}__") for name in ("int", "float", "complex", "index", "hash")},
    "__call__": lambda self, /, *args, **kwargs: peer_of(self).call(self, "", args, kwargs),
    "__getitem__": lambda self, key: peer_of(self).ask("getitem", self, key, label="[]"),
    "__setitem__": lambda self, key, value: peer_of(self).ask("setitem", self, key, value),
    "__len__": lambda self: peer_of(self).ask("len", self, label="len"),
    "__next__": lambda self: peer_of(self).ask("next", self, label="next"),
    "__reversed__": lambda self: iter(peer_of(self).ask("reversed", self)),
    "__exit__": lambda self, kind, error, trace: peer_of(self).leave(self, error),
    "__format__": lambda self, spec: peer_of(self).ask("format", self, spec),
    "__str__": lambda self: peer_of(self).ask("str", self, label="str"),
    "__iter__": _iterate,
    "__contains__": _contains,
    "__repr__": _repr,
}


def special_methods(names: Collection[str]) -> dict[str, Any]:
    members: dict[str, Any] = {name: SPECIAL_METHODS[name] for name in names if name in SPECIAL_METHODS}
    if "__str__" in members or "__repr__" in members:
        members["__format__"] = SPECIAL_METHODS["__format__"]
    if "__eq__" in members:
        members.setdefault("__hash__", None)
    return members


class Method:
    """A function of the student's module, or a method of one of their objects."""

    __slots__ = ("_grader_name", "_grader_owner")

    def __init__(self, owner: Any, name: str) -> None:
        self._grader_owner, self._grader_name = owner, name

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        owner = self._grader_owner
        return owner._grader_address.peer.call(owner, self._grader_name, args, kwargs)

    @property
    def __doc__(self) -> Any:  # type: ignore[override]
        return peer_of(self._grader_owner).ask("getattr", self, "__doc__")

    def __getattr__(self, name: str) -> Any:
        if name in _READABLE and name != "__dict__":
            return peer_of(self._grader_owner).ask("getattr", self, name)
        if name.startswith("_"):
            raise AttributeError(name)
        return peer_of(self._grader_owner).ask("getattr", self, name, label=f".{name}")

    def __eq__(self, other: object) -> bool:
        return type(other) is Method and self._grader_key == other._grader_key

    def __hash__(self) -> int:
        return hash(self._grader_key)

    def __repr__(self) -> str:
        if is_asked_by_test(sys._getframe(1)):
            return peer_of(self._grader_owner).ask("repr", self)
        return f"<your {self._grader_name}>"

    @property
    def _grader_key(self) -> tuple[int, str]:
        return id(self._grader_owner), self._grader_name


class Copied:
    """The copy of a student's named tuple or dataclass. Its properties and methods run on their side."""

    _grader_address: Address
    _grader_class: object
    _grader_private: dict[str, object]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return peer_of(self).ask("getattr", self, name, label=f".{name}")


def _values(record: Any) -> tuple[object, ...]:
    return tuple(getattr(record, field.name) for field in dataclasses.fields(record))


def _set_as_they_do(record: Any, name: str, value: object) -> None:
    """Their class may be frozen, or check what it is given."""
    if "_grader_address" in vars(record):  # it is fully built
        peer_of(record).ask("setattr", record, name, value)
    vars(record)[name] = value


def _equal_fields(self: Any, other: Any) -> bool:
    if not dataclasses.is_dataclass(other) or type(other).__name__ != type(self).__name__:
        return NotImplemented
    return _values(self) == _values(other)


@functools.lru_cache(maxsize=256)
def dataclass_copy(name: str, fields: tuple[str, ...], specials: tuple[str, ...]) -> type:
    members = {"__eq__": _equal_fields, "__hash__": lambda self: hash(_values(self))}
    members |= {name: method for name, method in special_methods(specials).items() if method}
    if "__setattr__" in specials:
        members["__setattr__"] = _set_as_they_do
    return dataclasses.make_dataclass(
        name, fields, bases=(Copied,), namespace=members, eq=False, repr="__repr__" not in members
    )


@functools.lru_cache(maxsize=256)
def named_tuple_copy(base: type, specials: tuple[str, ...]) -> type:
    # The grader itself reads a tuple's entries.
    own = [name for name in specials if name not in ("__iter__", "__len__", "__getitem__")]
    return type(base.__name__, (base, Copied), special_methods(own))
