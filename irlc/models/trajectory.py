"""Paths of a continuous-time system, and the checks on the numbers that describe them."""

import zlib
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.aliases import Array
from irlc.models.checks import require_positive

MAX_STEPS = 10_000_000


class Trajectory(NamedTuple):
    """Row k of `xx` (N + 1, n) and of `uu` (N + 1, m) holds the state and the control at time `tt[k]`."""

    xx: Array
    uu: Array
    tt: Array


Interior = Trajectory | Callable[[], Trajectory]  # a path with more rows, or a way to compute it


class SimulatedTrajectory(Trajectory):
    """A path that may know more than its rows, until they are edited.

    It may know the exact integral of a running cost c, and its interior: what it does between the rows.
    """

    _lagrange: tuple[object, float] | None = None
    _interior: Interior | None = None
    _original_rows: list[int] | None = None

    def knowing(self, lagrange: tuple[object, float] | None, interior: Interior | None = None) -> Self:
        """`lagrange` is c, as an expression, and its integral."""
        self._lagrange, self._interior, self._original_rows = lagrange, interior, self._checksums()
        return self

    def integral_of(self, c: object) -> float | None:
        """The integral of c, if the path knows it."""
        if self._lagrange and self._lagrange[0] == c and self._original_rows == self._checksums():
            return self._lagrange[1]
        return None

    def in_detail(self) -> Trajectory | None:
        """The same path with rows in between its own, if it knows them."""
        if self._interior is None or self._original_rows != self._checksums():
            return None
        if callable(self._interior):
            self._interior = self._interior()
        return self._interior

    def _checksums(self) -> list[int]:
        return [zlib.crc32(rows.tobytes()) for rows in self]


class HeldTrajectory(SimulatedTrajectory):
    """A path on which `uu[k]` is held from `tt[k]` to `tt[k + 1]`. The last row repeats the one before."""


def as_vector(name: str, value: ArrayLike, size: int) -> Array:
    """A new array of `size` finite numbers. A lone number counts as a vector of one."""
    vector = np.array(value, dtype=float, ndmin=1)
    if vector.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), but has shape {np.shape(value)}")
    if not np.isfinite(vector).all():
        raise ValueError(f"{name} must be finite, but is {vector}")
    return vector


def as_trajectory(trajectory: tuple[ArrayLike, ArrayLike, ArrayLike], n: int, m: int) -> Trajectory:
    """Check that `(xx, uu, tt)` is a path, forward in time, of n states and m controls."""
    xx, uu, tt = (np.asarray(part, dtype=float) for part in trajectory)
    if tt.ndim != 1 or len(tt) < 2 or not (np.diff(tt) > 0).all():
        raise ValueError("tt must hold two or more times, in increasing order")
    for name, rows, size in (("xx", xx, n), ("uu", uu, m)):
        if rows.shape != (len(tt), size):
            raise ValueError(
                f"{name} must have shape {(len(tt), size)}, a row per time, but has {rows.shape}"
            )
    if not all(np.isfinite(part).all() for part in (xx, uu, tt)):
        raise ValueError("the trajectory holds NaN or infinity")
    return Trajectory(xx, uu, tt)


def time_grid(t0: float, tF: float, N: int) -> Array:
    """The N + 1 ends of N equal steps from t0 to tF."""
    require_positive(**{"The duration tF - t0": tF - t0})
    if not 1 <= N <= MAX_STEPS:
        raise ValueError(f"N must be between 1 and {MAX_STEPS:,}, but is {N}")
    return np.linspace(t0, tF, N + 1)
