"""Where two of pandas's frames or series differ, in a student's words."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.sandbox.guest.codecs.frames import columns_of

Show = Callable[[object], str]


def first(actual: Any, expected: Any, tolerance: tuple[float, float], show: Show) -> str:
    """The first difference in labels or entries. Empty if there is none."""
    if actual.ndim != expected.ndim:
        return f"expected a {type(expected).__name__}, got a {type(actual).__name__}"
    if actual.ndim == 2 and (found := _in_labels("column", actual.columns, expected.columns, show)):
        return found
    return _in_labels("row", actual.index, expected.index, show) or _in_entries(
        actual, expected, tolerance, show
    )


def _in_labels(noun: str, actual: Any, expected: Any, show: Show) -> str:
    got, wanted = actual.tolist(), expected.tolist()
    if len(got) == len(wanted):
        differing = (i for i, pair in enumerate(zip(got, wanted, strict=True)) if not _same(*pair, (0, 0)))
        if (place := next(differing, None)) is None:
            return ""
        if sorted(map(repr, got)) == sorted(map(repr, wanted)):
            summary = f"the {noun}s are in another order"
        else:
            summary = f"the {noun}s have other labels"
        return f"{summary}; at position {place}: expected {show(wanted[place])}, got {show(got[place])}"
    summary = f"expected {len(wanted)} {noun}{'s' * (len(wanted) != 1)}, got {len(got)}"
    # Labels that merely count the rows say nothing of which one is missing.
    if wanted != list(range(len(wanted))) or got != list(range(len(got))):
        for side, other, fault in ((wanted, got, "is missing"), (got, wanted, "should not be there")):
            present = set(map(repr, other))
            if labels := [label for label in side if repr(label) not in present]:
                return f"{summary}; the {noun} {show(labels[0])} {fault}"
    return summary


def _in_entries(actual: Any, expected: Any, tolerance: tuple[float, float], show: Show) -> str:
    pairs = list(zip(columns_of(actual), columns_of(expected), strict=True))
    differs = np.array([_differing(*pair, tolerance) for pair in pairs]).T
    if not differs.any():
        return ""
    row, column = np.argwhere(differs)[0]
    got, wanted = (side.iloc[row : row + 1].tolist()[0] for side in pairs[column])
    place = f"row {show(expected.index[row])}"
    if expected.ndim == 2:
        place += f", column {show(expected.columns[column])}"
    count = f"{differs.sum()} of {differs.size} entries differ"
    return f"{count}; the first in {place}: expected {show(wanted)}, got {show(got)}"


def _differing(actual: Any, expected: Any, tolerance: tuple[float, float]) -> np.ndarray:
    if all(isinstance(side.dtype, np.dtype) and side.dtype.kind == "f" for side in (actual, expected)):
        return ~np.isclose(actual.to_numpy(), expected.to_numpy(), *tolerance, equal_nan=True)
    pairs = zip(actual.tolist(), expected.tolist(), strict=True)
    return np.array([not _same(*pair, tolerance) for pair in pairs], bool)


def _same(actual: Any, expected: Any, tolerance: tuple[float, float]) -> bool:
    """By their text unless both are numbers, since `==` gives no plain answer for `pd.NA` or for an array."""
    if repr(actual) == repr(expected):
        return True
    if not all(isinstance(side, numbers.Real) for side in (actual, expected)):
        return False
    rtol, atol = (0, 0) if isinstance(actual, int) and isinstance(expected, int) else tolerance
    return bool(abs(actual - expected) <= atol + rtol * abs(expected))
