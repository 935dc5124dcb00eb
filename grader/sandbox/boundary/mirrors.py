"""The student's classes as classes of the tests' process, so that `type`, `except` and subclassing work."""

import builtins
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from grader.sandbox.boundary.proxies import (
    SPECIAL_METHODS,
    Address,
    Copied,
    Method,
    Peer,
    Remote,
    is_asked_by_test,
    listed_names,
    peer_of,
    read_attribute,
    special_methods,
    write_attribute,
)

_PLAIN_TYPES = (bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset)
_STEERS_TESTS = ("unittest", "pytest", "_pytest", "pluggy", "doctest", "bdb")
"""Their exceptions end or skip a test."""
_NOT_MEMBERS = (
    "__module__", "__qualname__", "__classcell__", "__classdictcell__", "__firstlineno__",
    "__static_attributes__", "__annotate_func__",
)  # fmt: skip
"""What the compiler adds to the body of a class."""
_STRUCTURE = frozenset({"__mro__", "__bases__", "__base__", "__dict__", "__slots__", "__abstractmethods__"})


class ClassDescription(NamedTuple):
    number: int
    module: str
    name: str
    methods: tuple[str, ...]
    specials: tuple[str, ...]
    bases: tuple["ClassDescription", ...]
    """Of an exception class. Other classes are asked."""


class RemoteClass(type):
    _grader_address: Address
    _grader_methods: tuple[str, ...]
    _grader_specials: tuple[str, ...]

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
        """For a class statement in a test."""
        return _subclass(name, bases, members)

    def __init__(cls, *details: object) -> None:
        pass

    def __call__(cls, /, *args: object, **kwargs: object) -> Any:
        return peer_of(cls).call(cls, "", args, kwargs)

    def __getattribute__(cls, name: str) -> Any:
        if name in _STRUCTURE and is_asked_by_test(sys._getframe(1)):
            found = peer_of(cls).ask("getattr", cls, name)
            return tuple(map(_library_own, found)) if type(found) is tuple else _library_own(found)
        return read_attribute(cls, name) if name == "__doc__" else type.__getattribute__(cls, name)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") and (peer_of(cls).closed or name.endswith("_")):  # libraries probe types
            raise AttributeError(name)
        return read_attribute(cls, name)

    def __setattr__(cls, name: str, value: object) -> None:
        write_attribute(cls, name, value)

    def __delattr__(cls, name: str) -> None:
        peer_of(cls).ask("delattr", cls, name)

    def __instancecheck__(cls, value: object) -> bool:
        if issubclass(cls, BaseException) or not isinstance(value, Remote | Copied):
            return type.__instancecheck__(cls, value)
        return type(value) is cls or bool(peer_of(cls).ask("isinstance", cls, value))

    def __subclasscheck__(cls, other: type) -> bool:
        if issubclass(cls, BaseException) or type(other) is not RemoteClass:
            return type.__subclasscheck__(cls, other)
        return bool(peer_of(cls).ask("issubclass", cls, other))

    def __dir__(cls) -> list[str]:
        return listed_names(cls) if is_asked_by_test(sys._getframe(1)) else list(type.__dir__(cls))

    def __bool__(cls) -> bool:
        return True

    def __repr__(cls) -> str:
        return f"<your class {cls.__name__}>"

    # For an Enum
    __iter__, __len__ = SPECIAL_METHODS["__iter__"], SPECIAL_METHODS["__len__"]
    __getitem__ = SPECIAL_METHODS["__getitem__"]


class Mirrors:
    def __init__(self, offers: Callable[[str], bool]) -> None:
        self._offers = offers
        self.classes: dict[int, type] = {}
        """By their number in the student's process."""

    def of(self, peer: Peer, described: ClassDescription) -> type:
        """A library's exception class, or a plain type, is itself."""
        if known := self._known(described):
            return known
        if described.number not in self.classes:
            bases = tuple(self.of(peer, base) for base in described.bases)
            errors = tuple(dict.fromkeys(base for base in bases if issubclass(base, Exception)))
            members = _ERROR_MEMBERS if errors else special_methods(described.specials)
            self.classes[described.number] = _mirror(peer, described, errors or (Remote,), members)
        return self.classes[described.number]

    def instance(self, peer: Peer, number: int, name: str, described: ClassDescription) -> Remote:
        kind = self.of(peer, described)
        if not issubclass(kind, Remote):  # an exception that is passed around, and not raised
            kind = Remote
        return new_remote(kind, Address(peer, number, name, set(described.methods)))

    def _known(self, described: ClassDescription) -> type | None:
        module, name = described.module, described.name
        kind = vars(sys.modules[module]).get(name) if module in sys.modules and self._offers(module) else None
        if (
            type(kind) is not type
            or name.startswith("_")
            or kind.__module__.partition(".")[0] in _STEERS_TESTS
        ):
            return None
        return kind if issubclass(kind, Exception | SystemExit) or kind in _PLAIN_TYPES else None


def _library_own(value: Any) -> object:
    """For a test that looks for `nn.Module` among a class's bases."""
    if type(value) is not RemoteClass:
        return value
    kind = getattr(sys.modules.get(value.__module__), "__dict__", {}).get(value.__name__)
    return kind if peer_of(value).has_class(kind) else value


def new_remote(kind: type, address: Address) -> Remote:
    remote: Remote = object.__new__(kind)
    object.__setattr__(remote, "_grader_address", address)
    return remote


def rebuild_error(kind: Any, args: tuple[object, ...], text: str, remote: object) -> BaseException | None:
    """With none of its class's own code, which is the student's or may expect other arguments."""
    if not (isinstance(kind, type) and issubclass(kind, Exception | SystemExit)):
        return None
    builtin: Any = next(base for base in kind.__mro__ if vars(builtins).get(base.__name__) is base)
    try:
        error = builtin.__new__(kind, *args)
        builtin.__init__(error, *args)
    except (TypeError, ValueError):
        return None
    vars(error).update(_grader_text=text, _grader_remote=remote)
    return error


def _error_attribute(error: Any, name: str) -> Any:
    if name.startswith("_") or not isinstance(error._grader_remote, Remote) or peer_of(type(error)).closed:
        raise AttributeError(name)
    return getattr(error._grader_remote, name)


_ERROR_MEMBERS = {"__str__": lambda error: error._grader_text, "__getattr__": _error_attribute}


def _mirror(peer: Peer, described: ClassDescription, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
    members = members | {
        "__module__": described.module,
        "_grader_address": Address(peer, described.number, described.name, set()),
        "_grader_methods": described.methods,
        "_grader_specials": described.specials,
    }
    return type.__new__(RemoteClass, described.name, bases, members)


def _subclass(name: str, bases: tuple[type, ...], members: dict[str, Any]) -> type:
    """The class is made in the student's process. Its methods are handles, and run in the test's."""
    parent: Any = bases[0]
    if len(bases) > 1 and any(type(base) is not RemoteClass for base in bases):
        raise TypeError(f"{name} can derive from classes of the student's, but not from others as well")
    cell = members.get("__classcell__")
    sent = {key: _member(value) for key, value in members.items() if key not in _NOT_MEMBERS}
    made = peer_of(parent).ask("subclass", parent, name, bases, sent)
    if cell is not None and type(made) is RemoteClass and issubclass(made, Remote):
        methods, specials = vars(made)["_grader_methods"], vars(made)["_grader_specials"]
        # `super()` looks in the dictionaries of the classes after this one.
        inherited = (*methods, *specials, "__init__")
        above = {key: _inherited(made, key) for key in inherited}
        type.__setattr__(made, "__bases__", (type("Inherited", (Remote,), above),))
        for key in methods:
            type.__setattr__(made, key, property(lambda self, key=key: Method(self, key)))  # type: ignore[misc]
        cell.cell_contents = made
    return made


def _member(value: Any) -> tuple[str, object]:
    if isinstance(value, property):
        return "property", (value.fget, value.fset)
    if isinstance(value, staticmethod | classmethod):
        return type(value).__name__, value.__func__
    return "method" if isinstance(value, types.FunctionType) else "value", value


def _inherited(kind: type, name: str) -> Callable[..., object]:
    def call(self: Remote, /, *args: object, **kwargs: object) -> object:
        return peer_of(self).ask("super", self, kind, name, args, kwargs)

    return call
