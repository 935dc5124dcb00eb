"""Cost weights that someone has designed, perhaps in single precision."""

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.arrays import checked_array

ROUNDING = 1e-6  # of the largest entry


def semidefinite(name: str, value: ArrayLike, size: int) -> Array:
    """A symmetric, positive semidefinite matrix. Rounding can leave cc' just short of that, and is undone."""
    W = checked_array(name, value, (size, size))
    slack = ROUNDING * np.abs(W).max()
    if np.abs(W - W.T).max() > slack:
        raise ValueError(f"{name} must be symmetric.")
    scales, axes = np.linalg.eigh(W)
    if scales[0] < -slack:
        raise ValueError(f"{name} must be positive semidefinite.")
    return axes * scales.clip(min=0) @ axes.T
