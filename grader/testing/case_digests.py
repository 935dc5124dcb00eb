"""What a case is known by when its id changes. pytest's ids can be positions, such as `test_sort[data2]`."""

import collections
import hashlib
import inspect
import pickle
import types
from collections.abc import Iterator
from pathlib import PurePath

import pytest

from grader.sandbox.boundary.imported import Imported


def case_digests(items: list[pytest.Function]) -> list[tuple[str, str]]:
    """Of each case, a digest of its parameters and one of its function. Empty where there can be none."""
    variables: dict[int, str] = {}
    code = {function: _of_function(function, variables) for function in {item.function for item in items}}
    parameters = (item.callspec.params if hasattr(item, "callspec") else {} for item in items)
    functions = (item.nodeid.split("[")[0] for item in items)
    keys = list(zip(functions, (_digest(sorted(values.items())) for values in parameters), strict=True))
    totals, numbers = collections.Counter(keys), collections.Counter[tuple[str, str]]()
    digests = []
    for item, key in zip(items, keys, strict=True):
        numbers[key] += 1  # cases with equal parameters differ only in their place
        digests.append((key[1] and _digest((key[1], numbers[key], totals[key])), code[item.function]))
    return digests


def state_digest(function: types.FunctionType) -> str:
    """It changes with the function's attributes and defaults, and with the variables that it names."""
    return _of_function(function, {}) + _digest((vars(function), function.__defaults__))


def _of_function(function: types.FunctionType, variables: dict[int, str]) -> str:
    """With the module's variables that it reaches, since a parameter may be an index into one."""
    function = inspect.unwrap(function)
    module = function.__globals__
    reached, functions = {"__file__": None}, [function]
    for each in functions:
        fixtures = {name for name in inspect.signature(each).parameters if _is_fixture(module.get(name))}
        for name in sorted((fixtures | set(_names_in(each.__code__))) & module.keys() - reached.keys()):
            reached[name] = value = inspect.unwrap(module[name]) if name in fixtures else module[name]
            if isinstance(value, types.FunctionType) and value.__globals__ is module:
                functions.append(value)
    values = list(reached.values())
    variables |= {id(value): _digest(value) for value in values if id(value) not in variables}
    return _digest((function.__code__, [variables[id(value)] for value in values]))


def _is_fixture(value: object) -> bool:
    return type(value).__module__ == "_pytest.fixtures"


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _digest(value: object) -> str:
    digest = hashlib.sha256()
    pickler = _ByContent(types.SimpleNamespace(write=digest.update), protocol=4)
    pickler.fast = True  # or equal values would differ by which of their parts are one object
    try:
        pickler.dump(value)
    except Exception:  # a value's own __reduce__ may raise anything
        return ""
    return digest.hexdigest()[:12]


class _ByContent(pickle.Pickler):
    """Its output is only hashed. It leaves out line numbers and folders, which change by the way."""

    def reducer_override(self, value: object) -> tuple[type, tuple[object, ...]]:
        match value:
            case types.CodeType():
                return tuple, (value.co_code, value.co_consts, value.co_names)
            case types.FunctionType():
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
                return tuple, (value.__code__, value.__defaults__, cells)
            case type() | types.ModuleType() if value is not tuple:
                return tuple, (value.__name__,)
            case Imported():
                return tuple, (repr(value),)
            case PurePath():
                return tuple, (value.parent.name, value.name)
        return NotImplemented
