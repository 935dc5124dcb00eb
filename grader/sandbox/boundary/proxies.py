"""What the student's module, functions and objects look like to a test."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, Protocol


class Peer(Protocol):
    """The conversation with a student's process during one test."""

    def ask(self, operation: str, target: object, *details: object, label: str = "") -> Any: ...

    def call(
        self, target: object, method: str, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> Any: ...

    def note_comparison(self, target: object) -> None: ...


class Remote:
    """An object that stays in the student's process. It equals nothing but itself.

    Comparisons, arithmetic, `in` and names with an underscore are never forwarded: the student would then
    decide the check, or hand NumPy and SymPy a hook.
    """

    __slots__ = ("_methods", "_name", "_number", "_peer")
    _peer: Peer
    _number: int
    _name: str
    _methods: set[str]

    def __init__(self, peer: Peer, number: int, name: str, methods: set[str]) -> None:
        for slot, value in (("_peer", peer), ("_number", number), ("_name", name), ("_methods", methods)):
            object.__setattr__(self, slot, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"a test cannot read {name} of the student's {self._name}")
        if name in self._methods:
            return Method(self, name)
        value = self._peer.ask("getattr", self, name, label=f".{name}")
        if type(value) is Remote:  # under a decorator, its own name may say nothing
            object.__setattr__(value, "_name", name)
        return value

    def __setattr__(self, name: str, value: object) -> None:
        self._methods.discard(name)
        self._peer.ask("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        self._peer.ask("delattr", self, name)

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return self._peer.call(self, "", args, kwargs)

    def __eq__(self, other: object) -> bool:
        if other is not self and other is not None:
            self._peer.note_comparison(self)
        return other is self

    __hash__ = object.__hash__

    def __getitem__(self, key: object) -> Any:
        return self._peer.ask("getitem", self, key, label="[]")

    def __setitem__(self, key: object, value: object) -> None:
        self._peer.ask("setitem", self, key, value)

    def __len__(self) -> int:
        return self._peer.ask("len", self, label="len")

    def __bool__(self) -> bool:
        return bool(self._peer.ask("bool", self))

    def __iter__(self) -> Iterator[Any]:
        iterator = self._peer.ask("iter", self)
        return iterator if isinstance(iterator, Remote) else iter(iterator)

    def __next__(self) -> Any:
        return self._peer.ask("next", self, label="next")

    def __instancecheck__(self, value: object) -> bool:
        return bool(self._peer.ask("isinstance", self, value))

    def __str__(self) -> str:
        return self._peer.ask("str", self, label="str")

    def __format__(self, spec: str) -> str:
        return repr(self)  # a test's failure message must not run student code

    def __repr__(self) -> str:
        return f"<your {self._name}>"

    def __deepcopy__(self, memo: object) -> "Remote":
        return self._peer.ask("deepcopy", self)


@dataclasses.dataclass(frozen=True, repr=False)
class Method:
    """A function of the student's module, or a method of one of their objects."""

    _owner: Remote
    _name: str

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return self._owner._peer.call(self._owner, self._name, args, kwargs)

    def __repr__(self) -> str:
        return f"<your {self._name}>"


class Imported:
    """A name that a test file imported from the answer. Each use looks it up in the submission at hand."""

    __slots__ = ("_find", "_name")

    def __init__(self, name: str, find: Callable[[], Any]) -> None:
        self._name, self._find = name, find

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._find(), name)

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return self._find()(*args, **kwargs)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._find())

    def __deepcopy__(self, memo: object) -> "Imported":
        return self

    def __repr__(self) -> str:
        return f"<your {self._name}>"

    __hash__ = object.__hash__


def _forward_operators() -> None:
    def forward(name: str, apply: Callable[..., object]) -> None:
        setattr(Imported, f"__{name}__", lambda self, *others: apply(self._find(), *others))

    for name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "index", "getitem", "contains"):
        forward(name, getattr(operator, name))
    for name in ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"):
        forward(name, apply := getattr(operator, name))
        forward(f"r{name}", lambda value, other, apply=apply: apply(other, value))
    for convert in (bool, int, float, str, len, iter):
        forward(convert.__name__, convert)


_forward_operators()


class Copied:
    """The copy of a student's named tuple or dataclass. Its properties and methods run on their side."""

    _kind: Remote
    _private: dict[str, object]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._kind._peer.ask("getattr", self, name, label=f".{name}")

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return self._kind._peer.call(self, "", args, kwargs)


def _values(record: Any) -> tuple[object, ...]:
    return tuple(getattr(record, field.name) for field in dataclasses.fields(record))


def _equal_fields(self: Any, other: Any) -> bool:
    if not dataclasses.is_dataclass(other) or type(other).__name__ != type(self).__name__:
        return NotImplemented
    return _values(self) == _values(other)


@functools.lru_cache(maxsize=256)
def dataclass_copy(name: str, fields: tuple[str, ...]) -> type:
    members = {"__eq__": _equal_fields, "__hash__": lambda self: hash(_values(self))}
    return dataclasses.make_dataclass(name, fields, bases=(Copied,), namespace=members, eq=False)


@functools.lru_cache(maxsize=256)
def named_tuple_copy(base: type) -> type:
    return type(base.__name__, (base, Copied), {})
