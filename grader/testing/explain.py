"""A failed check in a student's words: the call, what was expected, what came, and where they differ."""

import ast
import functools
import linecache
import re
import traceback
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from grader.comparison import NotComparable
from grader.sandbox.boundary.conversation import Call
from grader.sandbox.guest.codecs import codec_of, frames, tensors
from grader.testing import frame_differences
from grader.testing.pytest_internals import is_approx
from grader.verdicts import Comparison

MAX_PLOTTED = 2500
COMPARED = "<compared>"
"""Stands in pytest's message for a comparison, which is explained here instead."""


class Compared(NamedTuple):
    operator: str
    left: Any
    right: Any


def show(value: object, width: int = 300) -> str:
    """A value on one line, as a student would type it."""
    try:
        if (codec := codec_of(value)) and codec.show:
            text = codec.show(value, show)
        elif isinstance(value, np.ndarray) and value.size > 24:
            text = f"array of shape {value.shape}: {_edges(value)}"
        elif isinstance(value, np.ndarray) and value.ndim:
            text = f"np.array({_numbers(value.tolist())})"
        elif isinstance(value, np.ndarray | np.generic | float):
            text = _numbers(np.asarray(value).item())
        elif callable(value) and hasattr(value, "__name__"):
            text = "<function>" if value.__name__ == "<lambda>" else str(value.__name__)
        else:
            text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", repr(value)[: 4 * width])
    except (ValueError, RecursionError):  # an integer of more digits than Python prints, say
        text = f"<{type(value).__name__}>"
    text = re.sub(
        r"<(?:[\w<>]+\.)*(\w+) object at 0x\w+>| at 0x\w+", lambda m: f"<{m[1]}>" if m[1] else "", text
    )
    text = " ".join(text.split()) if "\n" in text else text
    return text if len(text) <= width else f"{text[: width - 3]}..."


def show_call(call: Call) -> str:
    arguments = [show(value, 400) for value in call.args]
    arguments += [f"{name}={show(value, 400)}" for name, value in call.kwargs.items()]
    return f"{call.name}({', '.join(arguments)})"


def failed_line(error: BaseException, is_test_file: Callable[[str], bool]) -> str:
    """The test's statement that failed, and if that called a helper, the helper's."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(file, line) for file, line in frames if is_test_file(file)]
    return "\n".join(_statement(*frame) for frame in own[:1] + own[1:][-1:])


def _statement(file: str, line: int) -> str:
    node = multiline_statements(file).get(line)
    return ast.unparse(node)[:400] if node else linecache.getline(file, line).strip()


@functools.cache
def multiline_statements(file: str) -> dict[int, ast.stmt]:
    """By each of their lines."""
    nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    simple = (node for node in nodes if isinstance(node, ast.stmt) and not hasattr(node, "body"))
    spans = ((node, range(node.lineno, (node.end_lineno or 0) + 1)) for node in simple)
    return {line: node for node, lines in spans if len(lines) > 1 for line in lines}


def explain_check(
    error: BaseException, compared: Compared | None, returned: object
) -> tuple[str, Comparison | None]:
    """The test's own message, and the two sides of its comparison if they can be found."""
    if not isinstance(error, AssertionError):
        is_outcome = not isinstance(error, Exception)
        return (
            str(error) if is_outcome else f"The result could not be checked. {type(error).__name__}: {error}"
        ), None
    if isinstance(error, NotComparable):
        return str(error), _compare(error.actual, error.expected, returned, (0, 0))
    if frame := _library_check(error, "pandas._testing", "left", "right"):
        found = frame.f_locals
        tolerance = _tolerance(found, 1e-5, 1e-8) if found.get("check_exact") is not True else (0, 0)
        return _with_reason(error, _compare(found["left"], found["right"], returned, tolerance))
    if frame := _library_check(error, "torch.testing", "actual", "expected"):
        found = frame.f_locals
        tolerance = _tolerance(found, *_torch_tolerance(found["actual"], found["expected"]))
        return _with_reason(error, _compare(found["actual"], found["expected"], returned, tolerance))
    if frame := _library_check(error, "numpy.testing", "actual", "desired"):
        found = frame.f_locals
        tolerance = (found.get("rtol", 0), found.get("atol", 1.5 * 10.0 ** -found.get("decimal", np.inf)))
        return str(found.get("err_msg", "")), _compare(found["actual"], found["desired"], returned, tolerance)
    message, _, explanation = f"\n{error}".partition("\nassert ")
    if compared is None or explanation.split("\n")[0] != COMPARED:
        explanation = re.sub(r"<(?:function|built-in method|ufunc) '?(\w+)[^>]*>", r"\1", explanation)
        reasons = re.findall(r"where (.* = .*\(.*)", explanation.replace(COMPARED, "..."))
        return message.strip() or "\n".join(reasons[:2]), None
    operator, left, right = compared
    if operator == "==":
        return message.strip(), _compare(left, right, returned, (0, 0))
    return message.strip(), Comparison(f"{operator} {show(right)}", show(left))


def _library_check(error: BaseException, library: str, *sides: str) -> FrameType | None:
    """The outermost call of a library's function that compares two values."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").startswith(library) and set(sides) <= set(frame.f_locals):
            return frame
    return None


def _tolerance(found: Mapping[str, Any], rtol: float, atol: float) -> tuple[float, float]:
    """Those that the check was given, or else these."""
    relative, absolute = (
        found[name] if isinstance(found.get(name), int | float) else default
        for name, default in (("rtol", rtol), ("atol", atol))
    )
    return relative, absolute


def _torch_tolerance(*sides: Any) -> tuple[float, float]:
    """The defaults that `torch.testing.assert_close` documents."""
    by_size = {2: (1e-3, 1e-5), 4: (1.3e-6, 1e-5), 8: (1e-7, 1e-7)}
    sizes = [side.element_size() for side in sides if tensors.is_tensor(side)]
    return by_size.get(min(sizes, default=4), (0, 0))


def _with_reason(error: BaseException, comparison: Comparison) -> tuple[str, Comparison]:
    """Where the entries agree, the library's own message says what differs, such as a dtype."""
    return "" if comparison.difference else re.sub(r"\n+", "\n", str(error).strip()), comparison


def _compare(actual: Any, expected: Any, returned: object, tolerance: tuple[float, float]) -> Comparison:
    if actual is not returned and (expected is returned or is_approx(actual)):
        actual, expected = expected, actual
    approximations: list[Any] = []
    actual, expected = _bare(actual, approximations), _bare(expected, approximations)
    for approx in approximations[:1]:
        tolerance = approx.rel if approx.rel is not None else 1e-6 * (approx.abs is None), approx.abs or 1e-12
    difference = _difference(actual, expected, tolerance, "")
    ours, theirs = _as_numbers(expected), _as_numbers(actual)
    if ours is None or theirs is None or ours.shape != theirs.shape or not 4 <= ours.size <= MAX_PLOTTED:
        return Comparison(show(expected), show(actual), difference)
    values = [tuple(x if np.isfinite(x) else None for x in side.ravel().tolist()) for side in (ours, theirs)]
    return Comparison(show(expected), show(actual), difference, ours.shape, *values)


def _bare(value: Any, approximations: list[Any]) -> Any:
    """The value without `approx` around it or its parts, whose ± would bury the numbers."""
    if is_approx(value):
        approximations.append(value)
        return value.expected
    if type(value) in (list, tuple):
        return type(value)(_bare(part, approximations) for part in value)
    if type(value) is dict:
        return {key: _bare(part, approximations) for key, part in value.items()}
    return value


def _difference(actual: Any, expected: Any, tolerance: tuple[float, float], path: str) -> str:
    """Where two values first differ. Empty if they do not, or if one look at the two says it all."""
    at = f"at {path}: " if path else ""
    if frames.is_labelled(actual) and frames.is_labelled(expected):
        found = frame_differences.first(actual, expected, tolerance, show)
        return found and at + found
    ours, theirs = _as_numbers(expected), _as_numbers(actual)
    if actual is None and expected is not None and not path:
        return "the result is None: is a `return` missing?"
    if ours is not None and theirs is not None:
        if ours.shape != theirs.shape and ours.ndim:
            return f"{at}expected shape {ours.shape}, got {theirs.shape}"
        if not ours.ndim and theirs.ndim and not np.isclose(theirs, ours, *tolerance).all():
            return f"{at}expected one number (or only that number), got an array of shape {theirs.shape}"
        differs = ~np.isclose(theirs, ours, *tolerance, equal_nan=True)
        if not differs.any() or (differs.size == 1 and not path):
            return ""
        index = tuple(map(int, np.argwhere(differs)[0])) if differs.ndim else ()
        pair = f"expected {ours[index].item()!r}, got {theirs[index].item()!r}"
        count = (
            f"{differs.sum()} of {differs.size} entries differ (shape {differs.shape}); the first "
            * bool(index)
        )
        return f"{count}at {path}{list(index) or ''}: {pair}"
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        for side, other, fault in (
            (expected, actual, "is missing"),
            (actual, expected, "should not be there"),
        ):
            if keys := [key for key in side if key not in other]:
                return f"{at}the key {show(keys[0], 80)} {fault}"
        parts = ((actual[key], expected[key], f"[{show(key, 80)}]") for key in expected)
    elif isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        if len(actual) != len(expected):
            return f"{at}expected {len(expected)} entries, got {len(actual)}"
        parts = ((a, e, f"[{i}]") for i, (a, e) in enumerate(zip(actual, expected, strict=True)))
    elif isinstance(actual, str) and isinstance(expected, str) and len(expected) > 60 and actual != expected:
        first = next((i for i, (a, e) in enumerate(zip(actual, expected, strict=False)) if a != e), None)
        first = min(len(actual), len(expected)) if first is None else first
        return f"{at}from character {first}: expected {expected[first:][:40]!r}, got {actual[first:][:40]!r}"
    else:
        return (
            f"{at}expected {show(expected)}, got {show(actual)}"
            if path and show(actual) != show(expected)
            else ""
        )
    return next(filter(None, (_difference(a, e, tolerance, path + step) for a, e, step in parts)), "")


def _as_numbers(value: object) -> np.ndarray | None:
    if tensors.is_tensor(value):
        value = tensors.numbers(value)
    if not isinstance(value, np.ndarray | np.generic | list | tuple | int | float) or not _is_data(value):
        return None
    try:
        array = np.asarray(value)
    except ValueError:  # ragged
        return None
    return array if array.dtype.kind in "biuf" else None


def _is_data(value: object) -> bool:
    """NumPy would probe a handle, and so run student code after the test has ended."""
    if isinstance(value, list | tuple):
        return all(map(_is_data, value))
    return isinstance(value, np.ndarray | np.generic | int | float)


def _numbers(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_numbers, value))}]"
    return repr(float(f"{value:.12g}")) if isinstance(value, float) else repr(value)


def _edges(array: np.ndarray) -> str:
    flat = array.ravel()
    return f"{_numbers(flat[:4].tolist())[:-1]}, ..., {_numbers(flat[-2:].tolist())[1:]}"
