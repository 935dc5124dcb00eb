"""A failed check in a student's words: what was expected, what came, and where they differ."""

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
from grader.goals import MissedGoals
from grader.sandbox.guest.codecs import frames, tensors
from grader.testing import frame_differences
from grader.testing.patterns import Tolerance, as_numbers
from grader.testing.pytest_internals import is_approx
from grader.testing.showing import EXACT, in_order, show, syntax_tree
from grader.verdicts import Comparison

MAX_PLOTTED = 2500
COMPARED = "<compared>"
"""Stands in pytest's message for a comparison, which is explained here instead."""
_UNITTEST_EQUALITIES = {f"assert{kind}Equal" for kind in ("", "Almost", "List", "Tuple", "Dict", "Set")}
_UNITTEST_SIDES = [("first", "second"), *((f"{kind}1", f"{kind}2") for kind in ("list", "tuple", "d", "set"))]


class Compared(NamedTuple):
    operator: str
    left: Any
    right: Any


class Sides(NamedTuple):
    """Of a comparison that failed."""

    actual: Any
    expected: Any
    tolerance: Tolerance
    operator: str = "=="
    original: Any = None
    """`actual` as the test got it, in which two places may hold one object."""


def lines_of_test(error: BaseException, is_test_file: Callable[[str], bool]) -> list[tuple[str, int]]:
    """The test's statement that failed, then those of any helpers that it was in."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return [(file, line) for file, line in frames if is_test_file(file)]


def statement(file: str, line: int) -> str:
    node = multiline_statements(file).get(line)
    return ast.unparse(node)[:400] if node else linecache.getline(file, line).strip()


@functools.cache
def multiline_statements(file: str) -> dict[int, ast.stmt]:
    """By each of their lines."""
    nodes = ast.walk(syntax_tree(file))
    simple = (node for node in nodes if isinstance(node, ast.stmt) and not hasattr(node, "body"))
    spans = ((node, range(node.lineno, (node.end_lineno or 0) + 1)) for node in simple)
    return {line: node for node, lines in spans if len(lines) > 1 for line in lines}


def read_check(error: BaseException, compared: Compared | None, returned: object) -> tuple[str, Sides | None]:
    """The test's own message, and the two sides of its comparison if they can be found."""
    if not isinstance(error, AssertionError):
        is_outcome = not isinstance(error, Exception)
        return (
            str(error) if is_outcome else f"The result could not be checked. {type(error).__name__}: {error}"
        ), None
    if isinstance(error, MissedGoals):
        return str(error), None
    if isinstance(error, NotComparable):
        return str(error), _sides(error.actual, error.expected, returned, (0, 0))
    if frame := _library_check(error, "grader.comparison", "theirs", "ours"):
        found = frame.f_locals
        return "", Sides(found["theirs"], found["ours"], _tolerance(found, 0, 0), original=found["actual"])
    if frame := _library_check(error, "pandas._testing", "left", "right"):
        found = frame.f_locals
        tolerance = _tolerance(found, 1e-5, 1e-8) if found.get("check_exact") is not True else (0, 0)
        return _with_reason(error, _sides(found["left"], found["right"], returned, tolerance))
    if frame := _library_check(error, "torch.testing", "actual", "expected"):
        found = frame.f_locals
        tolerance = _tolerance(found, *_torch_tolerance(found["actual"], found["expected"]))
        return _with_reason(error, _sides(found["actual"], found["expected"], returned, tolerance))
    if frame := _library_check(error, "numpy.testing", "actual", "desired"):
        found = frame.f_locals
        tolerance = (found.get("rtol", 0), found.get("atol", 1.5 * 10.0 ** -found.get("decimal", np.inf)))
        return str(found.get("err_msg", "")), _sides(found["actual"], found["desired"], returned, tolerance)
    for names in _UNITTEST_SIDES:
        frame = _library_check(error, "unittest.case", *names)
        if frame and frame.f_code.co_name in _UNITTEST_EQUALITIES:
            found = frame.f_locals
            allowed = found.get("delta") or 0.5 * 10.0 ** -(found.get("places", np.inf) or 0)
            message = str(found.get("msg") or "")
            if standard := found.get("standardMsg"):  # unittest has put its own words in front
                message = message.removeprefix(standard).removeprefix(" : ")
            return message, _sides(found[names[0]], found[names[1]], returned, (0, allowed))
    message, _, explanation = f"\n{error}".partition("\nassert ")
    if compared is None or explanation.split("\n")[0] != COMPARED:
        explanation = re.sub(r"<(?:function|built-in method|ufunc) '?(\w+)[^>]*>", r"\1", explanation)
        reasons = re.findall(r"where (.* = .*\(.*)", explanation.replace(COMPARED, "..."))
        return message.strip() or "\n".join(reasons[:2]), None
    operator, left, right = compared
    if operator == "==":
        return message.strip(), _sides(left, right, returned, (0, 0))
    return message.strip(), Sides(left, right, (0, 0), operator)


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


def _with_reason(error: BaseException, sides: Sides) -> tuple[str, Sides]:
    """Where the entries agree, the library's own message says what differs, such as a dtype."""
    differs = _difference(sides.actual, sides.expected, sides.tolerance, "")
    return "" if differs else re.sub(r"\n+", "\n", str(error).strip()), sides


def _sides(actual: Any, expected: Any, returned: object, tolerance: Tolerance) -> Sides:
    if actual is not returned and (expected is returned or is_approx(actual)):
        actual, expected = expected, actual
    approximations: list[Any] = []
    bare = _bare(actual, approximations), _bare(expected, approximations)
    for approx in approximations[:1]:
        tolerance = approx.rel if approx.rel is not None else 1e-6 * (approx.abs is None), approx.abs or 1e-12
    return Sides(*bare, tolerance, original=actual)


def compare(sides: Sides) -> Comparison:
    actual, expected, tolerance, operator, _ = sides
    if operator != "==":
        return Comparison(f"{operator} {show(expected)}", show(actual))
    texts, difference = _apart(expected, actual), _difference(actual, expected, tolerance, "")
    ours, theirs = as_numbers(expected), as_numbers(actual)
    if ours is None or theirs is None or ours.shape != theirs.shape or not 4 <= ours.size <= MAX_PLOTTED:
        return Comparison(*texts, difference)
    values = [tuple(x if np.isfinite(x) else None for x in side.ravel().tolist()) for side in (ours, theirs)]
    return Comparison(*texts, difference, ours.shape, *values)


def _apart(expected: object, actual: object) -> tuple[str, str]:
    """Both as text, with more digits if it takes more to tell them apart."""
    texts = show(expected), show(actual)
    for digits in (EXACT, 17):
        if texts[0] == texts[1]:
            texts = show(expected, digits=digits), show(actual, digits=digits)
    return texts if texts[0] != texts[1] else (show(expected), show(actual))


def _pair(expected: object, actual: object) -> str:
    return "expected {}, got {}".format(*_apart(expected, actual))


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


def _difference(actual: Any, expected: Any, tolerance: Tolerance, path: str) -> str:
    """Where two values first differ. Empty if they do not, or if one look at the two says it all."""
    at = f"at {path}: " if path else ""
    if frames.is_labelled(actual) and frames.is_labelled(expected):
        found = frame_differences.first(actual, expected, tolerance, show)
        return found and at + found
    ours, theirs = as_numbers(expected), as_numbers(actual)
    if ours is not None and theirs is not None:
        if ours.shape != theirs.shape and ours.ndim == theirs.ndim == 1 and type(actual) in (list, tuple):
            return f"{at}expected {_entries(len(ours))}, got {len(theirs)}"
        if ours.shape != theirs.shape and ours.ndim:
            return f"{at}expected shape {ours.shape}, got {theirs.shape}"
        if not ours.ndim and theirs.ndim and not np.isclose(theirs, ours, *tolerance).all():
            return f"{at}expected one number (or only that number), got an array of shape {theirs.shape}"
        differs = ~np.isclose(theirs, ours, *tolerance, equal_nan=True)
        if not differs.any() or (differs.size == 1 and not path):
            return ""
        index = tuple(map(int, np.argwhere(differs)[0])) if differs.ndim else ()
        pair = _pair(np.broadcast_to(ours, differs.shape)[index], theirs[index])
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
            return f"{at}expected {_entries(len(expected))}, got {len(actual)}"
        parts = ((a, e, f"[{i}]") for i, (a, e) in enumerate(zip(actual, expected, strict=True)))
    elif isinstance(actual, set | frozenset) and isinstance(expected, set | frozenset):
        return at + _members(actual, expected) if actual != expected else ""
    elif isinstance(actual, str) and isinstance(expected, str) and len(expected) > 60 and actual != expected:
        first = next((i for i, (a, e) in enumerate(zip(actual, expected, strict=False)) if a != e), None)
        first = min(len(actual), len(expected)) if first is None else first
        return f"{at}from character {first}: expected {expected[first:][:40]!r}, got {actual[first:][:40]!r}"
    else:
        return at + _pair(expected, actual) if path and show(actual) != show(expected) else ""
    return next(filter(None, (_difference(a, e, tolerance, path + step) for a, e, step in parts)), "")


def _entries(count: int) -> str:
    return "1 entry" if count == 1 else f"{count} entries"


def _members(actual: Any, expected: Any) -> str:
    faults = (("missing", expected - actual), ("should not be there", actual - expected))
    return "; ".join(
        f"{fault}: {', '.join(show(m, 120) for m in in_order(members)[:3])}"
        + f" and {len(members) - 3} more" * (len(members) > 3)
        for fault, members in faults
        if members
    )
