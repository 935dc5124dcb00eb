"""The geometry of a picture of a student's numbers against the expected ones. A template draws it as SVG."""

from typing import NamedTuple

from grader.verdicts import Comparison

WIDTH, HEIGHT = 520, 160
_MAX_CURVES = 4
Values = tuple[float | None, ...]


class Curves(NamedTuple):
    """One column of the two arrays, as SVG points."""

    title: str
    expected: str
    actual: str
    low: float
    high: float
    length: int


class Grid(NamedTuple):
    """A table of numbers as (column, row, shade from 0 to 1, value)."""

    title: str
    cells: list[tuple[int, int, float, float | None]]
    rows: int
    columns: int


def chart(comparison: Comparison | None) -> list[Curves] | list[Grid]:
    """Curves for sequences and trajectories, shaded grids for tables, and nothing for a few numbers."""
    if comparison is None or len(comparison.expected_values) < 9:
        return []
    shape = [side for side in comparison.shape if side > 1]
    expected, actual = comparison.expected_values, comparison.actual_values
    columns = shape[1] if len(shape) == 2 else 1
    if len(shape) == 1 or (len(shape) == 2 and columns <= _MAX_CURVES and shape[0] > 3 * columns):
        titles = [f"column {column}" if columns > 1 else "" for column in range(columns)]
        return [_curves(title, expected[c::columns], actual[c::columns]) for c, title in enumerate(titles)]
    if len(shape) > 2:
        return []
    errors = tuple(
        None if a is None or e is None else abs(a - e) for a, e in zip(actual, expected, strict=True)
    )
    sides = (
        ("expected", expected, expected + actual),
        ("yours", actual, expected + actual),
        ("difference", errors, (*errors, 0)),
    )
    return [_grid(title, values, scale, columns) for title, values, scale in sides]


def _curves(title: str, expected: Values, actual: Values) -> Curves:
    low, high = _bounds(expected + actual)

    def line(values: Values) -> str:
        step = WIDTH / (len(values) - 1)
        heights = [
            (i * step, HEIGHT * (1 - _fraction(v, low, high))) for i, v in enumerate(values) if v is not None
        ]
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in heights)

    return Curves(title, line(expected), line(actual), low, high, len(expected))


def _grid(title: str, values: Values, scale: Values, columns: int) -> Grid:
    low, high = _bounds(scale)
    cells = [
        (i % columns, i // columns, 1.0 if v is None else _fraction(v, low, high), v)
        for i, v in enumerate(values)
    ]
    return Grid(title, cells, len(values) // columns, columns)


def _bounds(values: Values) -> tuple[float, float]:
    finite = [value for value in values if value is not None] or [0.0]
    return min(finite), max(finite)


def _fraction(value: float, low: float, high: float) -> float:
    return (
        (value / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.0
    )  # halves cannot overflow
