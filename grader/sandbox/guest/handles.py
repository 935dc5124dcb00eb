"""What the test's functions and objects look like to student code, and what rebuilds a request's values.

The trusted side names these functions in its pickles.
"""

import collections
import copyreg
import functools
import importlib
import io
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

SPECIAL_METHODS = (
    "__call__",
    "__len__",
    "__iter__",
    "__next__",
    "__getitem__",
    "__setitem__",
    "__contains__",
    "__enter__",
    "__exit__",
)
FILE_CLASSES = (io.TextIOBase, io.BufferedIOBase, io.RawIOBase)
"""The handle of a file is an instance of the one that is named among its methods."""


class Link(Protocol):
    """The student's end of the channel. There is one per process."""

    objects: list[object]
    handles: dict[int, "Handle"]

    def call_back(
        self, number: int, name: str, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object: ...

    def method(self, owner: object, name: str) -> Any: ...


class Handle:
    """Stands for something that lives in the test's process."""

    link: Link
    _number: int
    _is_function = False
    __name__: str

    def __init__(self, number: int, name: str) -> None:
        vars(self).update(_number=number, __name__=name, __qualname__=name)

    def __repr__(self) -> str:
        return f"<{self.__name__}, from the test>"

    def __deepcopy__(self, memo: object) -> "Handle":
        return self


def handle(number: int, name: str, methods: tuple[str, ...], attributes: tuple[str, ...]) -> Handle:
    return Handle.link.handles.setdefault(number, _handle_class(name, methods, attributes)(number, name))


def error(number: int, base: type[BaseException], name: str, args: tuple[object, ...]) -> BaseException:
    """Stands for an exception of the test's."""
    kind = base if base.__name__ == name else type(name, (base,), {})
    try:
        made = kind(*args)
    except Exception:  # its constructor takes other arguments than it stores
        made = kind.__new__(kind, *args)
    vars(made)["_test_number"] = number
    return made


def kept(number: int) -> object:
    return Handle.link.objects[number]


def method(owner: object, name: str) -> object:
    return Handle.link.method(owner, name)


def same(value: object) -> object:
    return value


def generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed)


def array(dtype: str, shape: tuple[int, ...], data: bytearray) -> np.ndarray:
    return np.ndarray(shape, dtype, data).copy()


def unevaluated(kind: Any, arguments: tuple[object, ...]) -> object:
    """SymPy's own unpickling would turn 2*(x + 1) into 2*x + 2."""
    return kind(*arguments, evaluate=False)


def module(name: str) -> object:
    return importlib.import_module(name)


def named_tuple(name: str, fields: tuple[str, ...], values: tuple[object, ...]) -> object:
    return named_tuple_class(name, fields)(*values)


def instance(kind: Any, state: dict[str, object] | tuple[object, ...]) -> object:
    """A copy of one of the student's own named tuples or dataclasses."""
    if isinstance(state, tuple):
        return tuple.__new__(kind, state)
    value = object.__new__(kind)
    for name, attribute in state.items():
        object.__setattr__(value, name, attribute)
    return value


@functools.lru_cache(maxsize=256)
def named_tuple_class(name: str, fields: tuple[str, ...]) -> type:
    return collections.namedtuple(name, fields, rename=True)


@functools.cache
def _handle_class(name: str, methods: tuple[str, ...], attributes: tuple[str, ...]) -> type[Handle]:
    def forward(member: str) -> Callable[..., object]:
        return lambda self, /, *args, **kwargs: Handle.link.call_back(self._number, member, args, kwargs)

    members: dict[str, object] = {method: forward(method) for method in methods}
    members["_is_function"] = members.pop("__get__", None) is not None
    members |= {attribute: property(forward(attribute)) for attribute in attributes}
    if "__getattr__" in members:
        members["__getattr__"] = _get_attribute
    if "__setattr__" in members:
        members["__setattr__"] = _set_attribute
    if "__exit__" in members:
        members["__exit__"] = _exit
    bases = [base for base in FILE_CLASSES if members.pop(base.__name__, None)]
    kind = type(name, (Handle,), members)
    for base in bases:
        base.register(kind)
    return kind


def _get_attribute(owner: Handle, name: str) -> object:
    if name.startswith("_"):
        raise AttributeError(name)
    return Handle.link.call_back(owner._number, "__getattr__", (name,), {})


def _set_attribute(owner: Handle, name: str, value: object) -> None:
    if name.startswith("_") or not Handle.link.call_back(owner._number, "__setattr__", (name, value), {}):
        vars(owner)[name] = value


def _exit(owner: Handle, kind: object, error: object, traceback: object) -> object:
    return Handle.link.call_back(owner._number, "__exit__", (kind, error, None), {})


def student_globals() -> dict[str, object]:
    """Where a notebook's live functions look up their global names."""
    return vars(Handle.link.objects[0])


# A pickle names the commonest by a number, from the range for private use, which spares an import for each.
for _code, _function in enumerate((array, kept, handle, generator), start=240):
    copyreg.add_extension(__name__, _function.__name__, _code)
