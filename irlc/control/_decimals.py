"""Matrices of decimals, for problems that need more digits than a float has. NumPy can multiply them."""

from collections.abc import Callable
from decimal import Decimal

import numpy as np

from irlc.models.aliases import Array

as_decimals: Callable[[Array], Array] = np.frompyfunc(Decimal, 1, 1)


def solve(H: Array, right: Array) -> Array:
    """H⁻¹ right for a positive definite H of floats or of decimals."""
    if H.dtype != object:
        return np.linalg.solve(H, right)  # type: ignore[return-value]
    rows = np.hstack((H, right))
    for i in range(len(H)):
        pivot_row = rows[i] / rows[i, i]
        rows -= np.outer(rows[:, i], pivot_row)
        rows[i] = pivot_row
    return rows[:, len(H) :]


def in_floats(function: Callable[..., Array], *matrices: Array) -> Array:
    """Call a function that needs floats. Its result has the same kind of numbers as the matrices."""
    result = function(*(M.astype(float) for M in matrices))
    return as_decimals(result) if matrices[0].dtype == object else result
