"""Values and calls as a student would type them."""

import ast
import functools
import inspect
import itertools
import linecache
import re
import types
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from grader.course.config import PUBLIC_TESTS
from grader.sandbox.boundary.mirrors import RemoteClass
from grader.sandbox.boundary.proxies import Method, Remote
from grader.sandbox.guest.codecs import codec_of

DIGITS = 8
EXACT = 15
"""Enough digits to repeat a call, and too few to show that 0.1 + 0.2 is not 0.3."""
_LINE = 90
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", dict: "{}"}


def show(value: object, width: int = 300, digits: int = DIGITS) -> str:
    """A value on one line."""
    try:
        text = _text(value, width, digits)
    except (ValueError, RecursionError):  # an integer of more digits than Python prints, say
        text = f"<{type(value).__name__}>"
    text = " ".join(text.split()) if "\n" in text else text
    if len(text) <= width:
        return text
    whole, comma, _ = text[: width - 3].rpartition(", ")  # half a number would read as another number
    return f"{whole}{comma}..." if len(whole) > width // 2 else f"{text[: width - 3]}..."


def show_argument(value: Any, is_provided: Callable[[str], bool]) -> str:
    """An object of a class that students have is shown with what it was made from. They get a copy of it."""
    kind = type(value)
    if kind.__repr__ is not object.__repr__ or not is_provided(kind.__module__):
        return show(value, 400, EXACT)
    state = getattr(value, "__dict__", {})
    names = parameters_of(kind)
    parts = [f"{name}={show(state[name], 200, EXACT)}" for name in names if name in state]
    return (
        f"{kind.__name__}({', '.join(parts + ['...'] * (len(parts) < len(names)))})" if parts else show(value)
    )


def show_call(name: str, parameters: Sequence[str], args: Sequence[str], kwargs: dict[str, str]) -> str:
    """From arguments that are text already. A long call gets a line for each."""
    if len(parameters) >= len(args):
        args, kwargs = (), dict(zip(parameters, args, strict=False)) | kwargs
    arguments = [*args, *(f"{key}={text}" for key, text in kwargs.items())]
    line = f"{name}({', '.join(arguments)})"
    if len(line) <= _LINE or len(arguments) < 2:
        return line
    return f"{name}(\n" + "".join(f"  {argument},\n" for argument in arguments) + ")"


def parameters_of(function: Any) -> list[str]:
    """Of the test's own function or class: the names of those that take positional arguments."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def _text(value: Any, room: int, digits: int) -> str:
    """What lies well beyond `room` characters is left out, so a large value costs no more than a small."""
    kind = type(value)
    if (codec := codec_of(value)) and codec.show:
        return codec.show(value, lambda part: show(part, digits=digits))
    if kind in _BRACKETS and value:
        return _container(value, room, digits)
    if isinstance(value, np.ndarray) and value.size > 24:
        first, last = (_text(part.tolist(), room, digits) for part in (value.flat[:4], value.flat[-2:]))
        return f"array of shape {value.shape}: {first[:-1]}, ..., {last[1:]}"
    if isinstance(value, np.ndarray) and value.ndim:
        return f"np.array({_text(value.tolist(), room, digits)})"
    if isinstance(value, np.ndarray | np.generic | float):
        number = np.asarray(value).item()
        return repr(float(f"{number:.{digits}g}")) if isinstance(number, float) else repr(number)
    if kind is types.FunctionType and value.__name__ == "<lambda>":
        return _lambda(value.__code__)
    # A handle's name is in the student's process, which can no longer be asked.
    if callable(value) and not issubclass(kind, Method | Remote | RemoteClass) and hasattr(value, "__name__"):
        return str(value.__name__)
    text = repr(value)[: 4 * room]
    if kind is str:
        return text
    text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text)
    return re.sub(
        r"<(?:[\w<>]+\.)*(\w+) object at 0x\w+>| at 0x\w+", lambda m: f"<{m[1]}>" if m[1] else "", text
    )


def _container(value: Any, room: int, digits: int) -> str:
    entries: Iterable[Any] = value
    if isinstance(value, set | frozenset):
        entries = in_order(itertools.islice(value, 10 * room))
    parts = []
    for entry in entries:
        if room < 0:
            break
        text = _text(entry, room + 1, digits)
        parts.append(f"{text}: {_text(value[entry], room + 1, digits)}" if type(value) is dict else text)
        room -= len(parts[-1]) + 2
    brackets = _BRACKETS[type(value)]
    comma = "," * (type(value) is tuple and len(value) == 1)
    return brackets[0] + ", ".join(parts + ["..."] * (len(parts) < len(value))) + comma + brackets[1]


def in_order(members: Iterable[Any]) -> list[Any]:
    """A set's members, so that two sets can be compared by eye."""
    return sorted(members, key=lambda m: (0, m, "") if type(m) in (int, float) else (1, 0, show(m, 80)))


def _lambda(code: types.CodeType) -> str:
    """Its source, if that is in the public tests. Any other may be part of a solution."""
    if PurePath(code.co_filename).name != PUBLIC_TESTS:
        return "<function>"
    for node in _lambdas(code.co_filename):
        body = node.body
        start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
        if node.lineno == code.co_firstlineno and start <= last_place(code, start) < end:
            return ast.unparse(node)
    return "<function>"


def last_place(code: types.CodeType, default: tuple[int, int] = (0, 0)) -> tuple[int, int]:
    """The line and column at which its last expression starts."""
    starts = ((line, column or 0) for line, _, column, end in code.co_positions() if line and end)
    return max(starts, default=default)


@functools.cache
def _lambdas(file: str) -> list[ast.Lambda]:
    return [node for node in ast.walk(syntax_tree(file)) if isinstance(node, ast.Lambda)]


@functools.cache
def syntax_tree(file: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(file)))
