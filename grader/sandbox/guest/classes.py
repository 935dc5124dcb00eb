"""The student's classes and functions, as far as a test can look at them or build on them."""

import dataclasses
import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

INSPECTIONS = ("getdoc", "getsource", "getsourcelines", "isgenerator", "isgeneratorfunction", "signature")
PREDICATES = (
    "isfunction", "ismethod", "isabstract", "iscoroutinefunction", "is_dataclass", "fields",
)  # fmt: skip
"""Libraries act on these answers, so only a test's own question is passed on."""
_GENERATED = ("__eq__", "__hash__", "__repr__")
"""Of a record. Its copy has these already, unless they are written by hand."""


def describe(kind: type, keep: Callable[[object], int], is_record: bool = False) -> list[object]:
    """[number, module, name, methods, special methods, an exception's bases]"""
    is_own_error = issubclass(kind, BaseException) and kind.__module__ != "builtins"
    bases = [describe(base, keep) for base in kind.__bases__] if is_own_error else []
    return [keep(kind), str(kind.__module__), kind.__name__, methods(kind), _specials(kind, is_record), bases]


@functools.cache
def methods(kind: type) -> list[str]:
    """Knowing these, the test can call a method in one exchange, not two."""
    public = (name for name in dir(kind) if not name.startswith("_"))
    return [name for name in public if isinstance(getattr(kind, name, None), types.FunctionType)]


def has_own_methods(kind: type) -> bool:
    return any(getattr(kind, name).__module__ == kind.__module__ != "collections" for name in methods(kind))


@functools.cache
def _specials(kind: type, is_record: bool) -> list[str]:
    found: dict[str, object] = {}
    for base in reversed(kind.__mro__[:-1]):
        found |= {name: member for name, member in vars(base).items() if name.startswith("__")}
    names = [
        name
        for name, member in found.items()
        if callable(member) or isinstance(member, functools.partialmethod)
    ]
    if not is_record:
        return names
    written = (name for name in names if isinstance(found[name], types.FunctionType))
    return [name for name in written if name not in _GENERATED or not _is_generated(found[name])]


def _is_generated(function: Any) -> bool:
    return (
        inspect.unwrap(function).__code__.co_filename.startswith("<") or function.__module__ == "collections"
    )


def inspected(value: object, name: str) -> object:
    answer = getattr(inspect if hasattr(inspect, name) else dataclasses, name)(value)
    if name == "fields":
        return [
            (f.name, f.type, {} if f.default is dataclasses.MISSING else {"default": f.default})
            for f in answer
        ]
    if name != "signature":
        return answer

    def given(**values: object) -> dict[str, object]:
        return {key: value for key, value in values.items() if value is not inspect.Parameter.empty}

    parameters = answer.parameters.values()
    described = [(p.name, int(p.kind), given(default=p.default, annotation=p.annotation)) for p in parameters]
    return described, given(return_annotation=answer.return_annotation)


def subclass(parent: type, name: str, bases: tuple[type, ...], members: dict[str, tuple[str, Any]]) -> type:
    """A class that a test defines. Its functions are handles."""
    wrap: dict[str, Callable[[Any], object]] = {
        "value": lambda value: value,
        "method": as_method,
        "staticmethod": staticmethod,
        "classmethod": lambda function: classmethod(as_method(function)),
        "property": lambda functions: property(*functions),
    }
    namespace = {key: wrap[sort](value) for key, (sort, value) in members.items()}
    return types.new_class(name, bases, exec_body=lambda body: body.update(namespace))


def as_method(function: Callable[..., object]) -> Callable[..., object]:
    return lambda self, /, *args, **kwargs: function(self, *args, **kwargs)
