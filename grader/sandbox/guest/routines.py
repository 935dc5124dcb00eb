"""Which objects the names in a question's `forbid` stand for. Nothing is imported to find out."""

import builtins
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

UNKNOWN: Any = object()
_COMPILED_METHODS = (types.MethodDescriptorType, types.ClassMethodDescriptorType)


class Routine(NamedTuple):
    entry: str
    """The name in `forbid` that covers it."""
    name: str
    value: Any
    is_method: bool


def forbidden_routines(entries: Sequence[str], is_own: Callable[[str], bool]) -> dict[int, Routine]:
    """By the id of each one's `underlying` object. What has not been imported yet cannot be in use."""
    routines = {}
    for entry in entries:
        top, *path = entry.split(".")
        owner, value = None, vars(builtins).get(top, sys.modules.get(top, UNKNOWN))
        if is_own(str(attribute(value, "__file__"))):  # a module of the student's with a library's name
            continue
        for name in path:
            owner, value = value, attribute(value, name)
        if isinstance(value, types.ModuleType):
            found = list(_members(value.__name__))
        else:
            found = [(entry.rpartition(".")[2], value)]
        for name, member in found:
            if is_routine(member := underlying(member)):
                routines[id(member)] = Routine(entry, name, member, isinstance(owner, type))
    return routines


def is_routine(value: object) -> bool:
    return callable(value) and not (isinstance(value, type) and issubclass(value, BaseException))


def attribute(owner: object, name: str) -> Any:
    """Looked up without running a property or a `__getattr__`."""
    return UNKNOWN if owner is UNKNOWN else inspect.getattr_static(owner, name, UNKNOWN)


def underlying(value: Any) -> Any:
    """The one object behind a routine, whether it is bound to an instance or to some of its arguments."""
    kind = type(value)
    if kind is functools.partial:
        return underlying(value.func)
    if kind in (types.MethodType, staticmethod, classmethod):
        return underlying(value.__func__)
    if kind is types.BuiltinMethodType and not isinstance(value.__self__, types.ModuleType | None):
        owner = value.__self__
        classes = (*(owner.__mro__ if isinstance(owner, type) else ()), *type(owner).__mro__)
        methods = (vars(each).get(value.__name__) for each in classes)
        return next((method for method in methods if type(method) in _COMPILED_METHODS), value)
    return value


def _members(package: str) -> Iterator[tuple[str, object]]:
    """What a module and its public submodules define or list in `__all__`, not what they merely import."""
    for path, module in list(sys.modules.items()):
        if _is_within(path, package) and "._" not in path.removeprefix(package):
            members = dict(getattr(module, "__dict__", {}))
            listed = set(members.get("__all__", ()))
            for name, value in members.items():
                if callable(value) and (name in listed or _is_within(_home(value), package)):
                    yield name, value


def _home(value: object) -> str:
    return str(getattr(value, "__module__", "")).removeprefix("_")  # `bisect` is written in C, as `_bisect`


def _is_within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")
