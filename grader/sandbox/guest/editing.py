"""Puts edited code in place of the student's functions, for the search for a faulty line.

That code calls the hooks here: to end an endless loop at once, and to tell what ran and what it computed.
"""

import builtins
import copy
import functools
import gc
import marshal
import numbers
import sys
import time
import types
from typing import Any

import numpy as np

HOOKS = "__editing__"
"""The name under which edited code finds the `Editor`."""
FunctionKey = tuple[str, int, str]
"""A function's file, first line and name."""
_MAX_VARIABLES = 100
_SHARED = (int, float, types.ModuleType)


class OutOfTime(BaseException):
    pass


class Editor:
    np, copy = np, staticmethod(copy.copy)

    def __init__(self, names: set[str]) -> None:
        """For the functions with these names."""
        self._functions: dict[FunctionKey, list[types.FunctionType]] = {}
        self._caches: list[Any] = []
        cache = type(functools.cache(len))
        for value in gc.get_objects():
            if type(value) is types.FunctionType and (code := value.__code__).co_name in names:
                key = code.co_filename, code.co_firstlineno, code.co_name
                self._functions.setdefault(key, []).append(value)
            elif type(value) is cache and getattr(value, "__name__", "") in names:
                self._caches.append(value)
        self.use({}, 0, 0)

    def functions(self) -> list[FunctionKey]:
        return list(self._functions)

    def use(self, codes: dict[FunctionKey, bytes], seconds: float, deadline: float) -> None:
        """From now on. The next test has so many seconds of processor time, and ends by the deadline."""
        for key, code in codes.items():
            for function in self._functions[key]:
                function.__code__ = marshal.loads(code)
        for cache in self._caches:
            cache.cache_clear()
        self._limit, self._deadline, self._has_overrun = time.process_time() + seconds, deadline, False
        self._next_look = 0.0
        self._categories: dict[tuple[int, type], str] = {}
        self._scopes: dict[int, dict[str, str]] = {}
        self.ran: dict[int, None] = {}

    def has_overrun(self) -> bool:
        return self._has_overrun

    def report(self) -> tuple[list[int], list[tuple[int, str]], dict[int, dict[str, str]]]:
        """The statements that ran, and the categories of expressions and variables."""
        seen = [(number, category) for (number, _), category in self._categories.items()]
        return list(self.ran), seen, self._scopes

    def check_time(self) -> None:
        if (now := time.time()) >= self._next_look:  # the processor's clock is slow to read
            if now > self._deadline or time.process_time() > self._limit:
                self._has_overrun = True
                raise OutOfTime
            self._next_look = now + 0.002

    def saw(self, number: int, value: Any) -> Any:
        if (number, type(value)) not in self._categories:
            self._categories[number, type(value)] = category(value)
        return value

    def saw_scope(self, number: int) -> None:
        """At the end of a call: its variables, their attributes, and the module's numbers and libraries."""
        frame = sys._getframe(1)
        known, variables = self._scopes.setdefault(number, {}), dict(frame.f_locals)
        if variables.keys() <= known.keys():
            return
        found = {name: value for name, value in frame.f_globals.items() if isinstance(value, _SHARED)}
        for name, value in variables.items():
            found[name] = value
            if not callable(value) and not isinstance(value, types.ModuleType):
                attributes = (
                    value._asdict() if hasattr(type(value), "_asdict") else getattr(value, "__dict__", {})
                )
                found |= {
                    f"{name}.{key}": part for key, part in attributes.items() if not key.startswith("_")
                }
        known |= {name: category(found[name]) for name in list(found)[:_MAX_VARIABLES]}


def category(value: object) -> str:
    """Values of one category can stand in for each other."""
    if isinstance(value, bool | np.bool_):
        return "bool"
    if isinstance(value, numbers.Integral):
        return "int"
    if isinstance(value, numbers.Number) or type(value).__module__.startswith("sympy"):
        return "float"
    if isinstance(value, np.ndarray):
        return ("float", "vector", "matrix", "array")[min(value.ndim, 3)]
    for plain in (list, tuple, dict, set, str):
        if isinstance(value, plain):
            return plain.__name__
    return "function" if isinstance(value, types.FunctionType) else type(value).__name__


def perform(operation: str, *details: Any) -> object:
    if operation == "functions":
        vars(builtins)[HOOKS], details = Editor(*details), ()
    return getattr(vars(builtins)[HOOKS], operation)(*details)
