"""The strict comparison of numbers and arrays. NumPy is imported on first use, so commands start quickly."""

import sys
from typing import Any


class NotComparable(AssertionError):
    """A result that fails whatever the tolerance. Feedback shows its two sides."""

    def __init__(self, reason: str, actual: object, expected: object) -> None:
        super().__init__(reason)
        self.actual, self.expected = actual, expected


def assert_close(
    actual: object, expected: object, *, rtol: float = 1e-7, atol: float = 1e-9, equal_nan: bool = False
) -> None:
    """Fail unless both are numbers of one shape, with |actual - expected| ≤ atol + rtol |expected|.

    Nothing is broadcast, text and None are not numbers, and NaN matches nothing unless `equal_nan` is set.
    """
    __tracebackhide__ = True
    import numpy as np

    ours, theirs = _numbers(expected), _numbers(actual)
    if ours is None:
        raise TypeError(f"assert_close compares numbers and arrays, but the test expects {expected!r:.80}")
    if theirs is None:
        wanted = f"an array of numbers, of shape {ours.shape}" if ours.ndim else "a number"
        raise NotComparable(f"The result should be {wanted}.", actual, expected)
    if theirs.ndim and not ours.ndim:
        raise NotComparable(
            f"The result should be one number, not of shape {theirs.shape}.", actual, expected
        )
    with np.errstate(invalid="ignore"):  # NumPy's own check takes ten times as long, so it only explains
        if theirs.shape == ours.shape and (abs(theirs - ours) - (atol + rtol * abs(ours)) <= 0).all():
            return
    if not equal_nan and np.isnan(ours).any():
        raise NotComparable("The test expects NaN, which matches only with equal_nan=True.", actual, expected)
    common = np.result_type(ours, theirs)
    np.testing.assert_allclose(theirs.astype(common), ours.astype(common), rtol, atol, strict=True)


def _numbers(value: Any) -> Any:
    """As an array in double precision, with NaN for a masked entry. None if it is anything but numbers."""
    import numpy as np

    if isinstance(value, bool | np.bool_):
        return None
    try:
        array = np.asarray(value)
        if array.dtype == object and not any(isinstance(entry, str | bytes) for entry in array.flat):
            array = np.reshape([complex(entry) for entry in array.flat], array.shape)  # Fraction, SymPy
            array = array if array.imag.any() else array.real
    except (TypeError, ValueError, OverflowError):
        return None
    if array.dtype.kind not in "biufc":
        return None
    array = array.astype(complex if array.dtype.kind == "c" else float)
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):  # it is slow to import
        array[np.ma.getmaskarray(value)] = np.nan
    return array
