"""Telling a real difference from what floating point leaves behind."""

from typing import TypeVar

import numpy as np

from irlc.models.aliases import Array

ROUNDING = 16 * float(np.finfo(float).eps)
"""Rounding may change a sum by this share of the sum of its terms' sizes."""

Sum = TypeVar("Sum", float, Array)


def without_residue(total: Sum, size: Sum) -> Sum:
    """The sum `total`, or 0 if its terms cancel. `size` is their sum without signs.

    A fair bet's mean, 0.3 · 7 - 0.7 · 3, comes out as 4e-16. Repeated for ever, that would be a fortune.
    """
    return total * (abs(total) >= ROUNDING * size)
