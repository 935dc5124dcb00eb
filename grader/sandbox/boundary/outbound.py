"""What goes to the student: values and objects of classes that they have. All else goes as a handle."""

import collections.abc
import copyreg
import functools
import inspect
import io
import pathlib
import pickle
import sys
import types
import unittest
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from grader.markers import InPlace
from grader.sandbox.boundary.imported import Imported, resolved
from grader.sandbox.boundary.mirrors import RemoteClass
from grader.sandbox.boundary.proxies import SPECIAL_METHODS, Copied, Method, Peer, Remote
from grader.sandbox.boundary.training import Training
from grader.sandbox.guest import handles, wire

_GUEST = f"{handles.__package__}."
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.MethodWrapperType)
_FILE_METHODS = (
    "read",
    "readline",
    "readlines",
    "write",
    "writelines",
    "seek",
    "tell",
    "flush",
    "close",
    "getvalue",
)


class Exposed(NamedTuple):
    value: Any
    methods: tuple[str, ...]
    attributes: tuple[str, ...]


class Sender(pickle.Pickler):
    """Pickles one test's requests. A pickle is safe in this direction: it is the student who loads it."""

    def __init__(self, peer: Peer, offers: Callable[[str], bool]) -> None:
        self._buffer = io.BytesIO()
        super().__init__(self._buffer, protocol=5)
        self._peer, self._offers = peer, offers
        self._numbers: dict[int, int] = {}
        self.exposed: list[Exposed] = []
        self.opens_objects = False
        """Whether the public attributes and the operators of the test's own objects can be reached."""
        self.sent_generator = False
        self.training = Training(peer)
        self.symbol_names: set[str] = set()
        self.given_paths: dict[str, str] = {}
        """Where the student's process has each file, or folder, that lies beside the tests."""
        self.linked: dict[int, int] = {}
        """The number of each shared value, by its id."""
        self.preface: Callable[[], Any] = lambda: None
        self._prefaces: list[bytes] = []

    def dumps(self, message: object) -> bytes:
        if preface := self.preface():
            self._prefaces.append(self.training.with_news(self._pickled(("", *preface)), self._pickled))
            self.linked |= {id(value): number for number, value in preface[0].items()}
        data = self.training.with_news(self._pickled(message), self._pickled)
        prefaces, self._prefaces = self._prefaces, []
        return pickle.dumps(("after", prefaces, data)) if prefaces else data

    def _pickled(self, message: object) -> bytes:
        self._buffer.seek(0)
        self._buffer.truncate()
        try:
            (_LinkingPickler(self._buffer, self) if self.linked else self).dump(message)
        finally:
            self.clear_memo()
        return self._buffer.getvalue()

    def with_given_paths(self, args: tuple[object, ...], kwargs: dict[str, object]) -> tuple[Any, Any]:
        """For a path as text, which a pickler is not asked about."""
        if not self.given_paths:
            return args, kwargs
        return tuple(map(self._moved, args)), {name: self._moved(value) for name, value in kwargs.items()}

    def _moved(self, value: object) -> object:
        return self.given_paths.get(value, value) if type(value) is str else value

    def has(self, value: object) -> bool:
        return id(value) in self._numbers

    def has_class(self, kind: object) -> bool:
        return issubclass(type(kind), type) and type(kind) is not RemoteClass and self._is_theirs(kind)

    def is_handle(self, value: object) -> bool:
        """Whether a container goes as a handle, as one of the test's own class does."""
        return not isinstance(value, Copied) and not self._is_theirs(type(value))

    def number_of(self, value: object) -> int:
        """By which the student's process can refer to it. That alone reaches none of its methods."""
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self.exposed)
            self.exposed.append(Exposed(value, (), ()))
        return self._numbers[id(value)]

    def expose_again(self, exposed: list[Exposed]) -> None:
        self.exposed = list(exposed)
        self._numbers = {id(each.value): number for number, each in enumerate(exposed)}

    def callback_name(self, number: int, member: str) -> str:
        """The same whichever answer calls it, which its number is not."""
        return f"{_name_of(self.exposed[number].value)}.{member}" if 0 <= number < len(self.exposed) else ""

    def reducer_override(self, value: Any) -> Any:
        """Called for all but the built-in containers, numbers and text. NotImplemented means: as usual."""
        kind = type(value)
        if kind is np.ndarray and value.dtype.kind in wire.ARRAY_KINDS:
            return handles.array, (value.dtype.str, value.shape, value.tobytes())
        if kind is types.FunctionType and str(value.__module__).startswith(_GUEST):
            return NotImplemented
        if issubclass(kind, (Remote, RemoteClass)):
            if value._grader_address.peer is not self._peer:
                raise RuntimeError(f"{value!r} comes from another test, and handles expire with their test")
            return handles.kept, (value._grader_address.number,)
        if kind is Method:
            return handles.method, (value._grader_owner, value._grader_name)
        if kind is Imported:
            return handles.same, (resolved(value),)
        if isinstance(value, BaseException):
            return self._reduce_error(value)
        if kind is InPlace:
            raise TypeError("inplace(...) must be an argument of the call itself, not part of one")
        if isinstance(value, Copied):
            state = {
                name: v for name, v in vars(value).items() if not name.startswith("_")
            } | value._grader_private
            return handles.instance, (
                value._grader_class,
                tuple(value) if isinstance(value, tuple) else state,
            )
        if isinstance(value, np.random.Generator):
            self.sent_generator = True
            return handles.generator, (int(value.integers(2**63)),)
        return self.training.reduce(value, self._is_theirs) or self._reduce_other(value, kind)

    def _reduce_other(self, value: Any, kind: type) -> Any:
        if issubclass(kind, pathlib.Path) and str(value) in self.given_paths:
            return pathlib.Path, (self.given_paths[str(value)],)
        if is_mock(kind):  # with a `spec`, it claims to be of that class
            return self._as_handle(value)
        if isinstance(value, type):
            # SymPy's undefined functions are classes that have a rule of their own.
            if kind in copyreg.dispatch_table:
                self.symbol_names.add(value.__name__)
                return NotImplemented
            return NotImplemented if self._is_theirs(value) else self._as_handle(value)
        if isinstance(value, _FUNCTIONS):
            # A bound method stays here: a copy of `calls.append` would append to a copy.
            owner = getattr(value, "__self__", None)
            named = owner if isinstance(owner, type) else value
            is_free = owner is None or isinstance(owner, types.ModuleType | type)
            return NotImplemented if is_free and self._is_theirs(named) else self._as_handle(value)
        if isinstance(value, types.ModuleType):
            return (
                (handles.module, (value.__name__,))
                if self._offers(value.__name__)
                else self._as_handle(value)
            )
        if isinstance(
            value, collections.abc.KeysView | collections.abc.ValuesView | collections.abc.ItemsView
        ):
            return list, (list(value),)
        if kind is types.MappingProxyType:
            return dict, (dict(value),)
        if kind.__module__ in ("sympy.core.add", "sympy.core.mul", "sympy.core.power"):
            return handles.unevaluated, (kind, value.args)
        if str(kind.__module__).startswith("sympy.") and hasattr(value, "name"):
            self.symbol_names.add(str(value.name))
        if type(kind) in copyreg.dispatch_table:
            return NotImplemented
        if self._is_theirs(kind):
            wraps_code = isinstance(value, functools.partial) or "__wrapped__" in getattr(
                value, "__dict__", ()
            )
            return self._as_handle(value) if wraps_code or hasattr(kind, "__next__") else NotImplemented
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return handles.named_tuple, (kind.__name__, value._fields, tuple(value))
        for base in (int, float, str):
            if isinstance(value, base):
                return base, (base.__getnewargs__(value)[0],)  # type: ignore[arg-type]
        return self._as_handle(value)

    def _is_theirs(self, named: Any) -> bool:
        """Whether the student's process can import this very class or function."""
        module = getattr(named, "__module__", None) or pickle.whichmodule(named, named.__name__)  # type: ignore[attr-defined]
        if not self._offers(module):
            return False
        found: object = sys.modules[module]
        for part in named.__qualname__.split("."):
            found = getattr(found, part, None)
        return found is named or named in (type(None), type(...), type(NotImplemented))

    def _reduce_error(self, error: BaseException) -> Any:
        """It goes back to the test as the very same object."""
        if isinstance(own := vars(error).get("_grader_remote"), Remote):
            return handles.same, (own,)
        base = next(kind for kind in type(error).__mro__ if type(kind) is type and self._is_theirs(kind))
        is_plain = all(type(argument) in (str, bytes, int, float, type(None)) for argument in error.args)
        args = error.args if is_plain else (str(error),)
        return handles.error, (self.number_of(error), base, type(error).__name__, args)

    def _as_handle(self, value: Any) -> Any:
        number = self.number_of(value)
        reachable = _reachable(type(value), self._offers, self.opens_objects)  # type: ignore[arg-type]
        self.exposed[number] = Exposed(value, *reachable)
        return handles.handle, (number, _name_of(value), *reachable)


class _LinkingPickler(pickle.Pickler):
    """Sends shared values as their numbers. It looks at every object, so it runs only while there are any."""

    def __init__(self, file: io.BytesIO, sender: Sender) -> None:
        super().__init__(file, protocol=5)
        self._sender = sender

    def persistent_id(self, value: object) -> int | None:
        return self._sender.linked.get(id(value))

    def reducer_override(self, value: object) -> Any:
        return self._sender.reducer_override(value)


def is_mock(kind: type) -> bool:
    """Without importing `unittest.mock`, which brings all of asyncio."""
    return issubclass(kind, getattr(sys.modules.get("unittest.mock"), "NonCallableMock", ()))


def _name_of(value: object) -> str:
    return value.__name__ if isinstance(value, (type, *_FUNCTIONS)) else type(value).__name__


@functools.lru_cache(maxsize=1024)
def _reachable(
    kind: type, offers: Callable[[str], bool], is_open: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The methods that student code may call through a handle, and the attributes that it may read."""
    methods = [name for name in handles.SPECIAL_METHODS if any(vars(base).get(name) for base in kind.__mro__)]
    if kind is types.FunctionType:
        return ("__call__", "__get__"), ()
    if is_mock(kind):
        return (*methods, "__getattr__"), ()
    if issubclass(kind, io.IOBase):
        methods += [name for name in _FILE_METHODS if hasattr(kind, name)]
        methods += [base.__name__ for base in handles.FILE_CLASSES if issubclass(kind, base)]
    if offers(kind.__module__):  # a function or a generator: their other methods are machinery
        return tuple(methods), ("closed",) * issubclass(kind, io.IOBase)
    for name in dir(kind):
        member = inspect.getattr_static(kind, name, None)
        if not isinstance(member, types.FunctionType | staticmethod | classmethod):
            continue
        if name.startswith("_"):
            methods += [name] * (is_open and name in SPECIAL_METHODS and name not in methods)
        # An inherited `get_wrapper_attr` and its like would reach everything else.
        elif "attr" not in name or not offers(member.__module__):
            methods.append(name)
    # A test case's own attributes lead to its result.
    if is_open and not hasattr(kind, "exposed") and not issubclass(kind, unittest.TestCase):
        methods += ["__getattr__", "__setattr__"]
    return tuple(methods), tuple(getattr(kind, "exposed", ()))
