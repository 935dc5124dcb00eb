"""The matrices and bounds that the linear-quadratic solvers are given: their checks, and their units."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from irlc.models.arrays import checked_array, checked_weight
from irlc.models.checks import check_counts
from irlc.models.trajectory import Array

MAX_ENTRIES = 25_000_000  # of a solver's largest array, which takes 200 MB at this size


class HasLimits(Protocol):
    """A `Box`, described by its attributes so that Gymnasium need not be loaded."""

    @property
    def low(self) -> ArrayLike: ...
    @property
    def high(self) -> ArrayLike: ...


Bound = HasLimits | tuple[ArrayLike, ArrayLike]


class Stages(NamedTuple):
    """x_{k+1} = A_k x + B_k u, at the cost x'Q_k x + u'R_k u + 2 u'S_k x per stage and x'QN x at the end."""

    A: Array
    B: Array
    Q: Array
    R: Array
    S: Array
    QN: Array

    def repeated(self, N: int) -> "Stages":
        """With N entries for each stage term, also where one matrix serves for all."""
        shapes = [(N, *M.shape[-self.QN.ndim :]) for M in self[:-1]]
        return Stages._make([*map(np.broadcast_to, self, shapes), self.QN])

    def in_units(self, x: Array, u: Array) -> "Stages":
        """The same problem, with each state and each control multiplied by its factor."""
        x_i, x_j, u_i, u_j = x[..., None], x[..., None, :], u[..., None], u[..., None, :]
        A, B, Q, R, S, QN = self
        return Stages(
            x_i * A / x_j, x_i * B / u_j, Q / x_i / x_j, R / u_i / u_j, S / u_i / x_j, QN / x_i / x_j
        )


def natural_units(A: Array, B: Array, Q: Array, R: Array) -> tuple[Array, Array]:
    """Factors for the states and the controls, after which a problem looks alike whatever its units were.

    A unit of each then costs about 1, counting what it leads to under x_{k+1} = A x until the controls can
    undo it. A state that never costs anything is measured by how far the controls move it. The factors are
    powers of two, which change no digits.
    """
    power = A / max(1, np.abs(np.linalg.eigvals(A)).max())
    cost, reach = Q, B / R.diagonal() @ B.T  # the Gramians over 1, 2, 4, ... steps
    seen, reached = np.zeros((2, len(A)))
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(40):
            growing = (seen * reached < 1) & np.isfinite(cost.diagonal() * reach.diagonal())
            seen[growing], reached[growing] = np.abs([cost.diagonal(), reach.diagonal()])[:, growing]
            if not (growing.any() and power.any()):
                break
            cost, reach, power = cost + power.T @ cost @ power, reach + power @ reach @ power.T, power @ power
    squares = np.where(seen > 0, seen, 1 / np.where(reached > 0, reached, 1)), R.diagonal() + seen @ B**2
    x, u = (2.0 ** np.round(np.log2(square) / 2) for square in squares)
    return x, u


def checked_count(name: str, value: int) -> int:
    check_counts(least=1, **{name: value})
    return int(value)


def require_room(steps: int, entries_per_step: int) -> None:
    if steps * entries_per_step > MAX_ENTRIES:
        raise ValueError(
            f"{steps:,} steps of this problem need an array of {steps * entries_per_step:,} entries, "
            f"and the limit is {MAX_ENTRIES:,}. Use fewer steps."
        )


def optional_array(name: str, value: ArrayLike | None, shape: tuple[int, ...], N: int | None = None) -> Array:
    """Like `checked_array`, but None stands for zeros."""
    return np.zeros(shape) if value is None else checked_array(name, value, shape, N)


def sizes_of(B: ArrayLike) -> tuple[int, int]:
    """The numbers of states and of controls."""
    shape = np.shape(B) or (1, 1)
    if len(shape) < 2 or 0 in shape:
        raise ValueError(f"B must have a row per state and a column per control, not shape {shape}.")
    return shape[-2], shape[-1]


def checked_problem(
    A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike, N: int | None = None
) -> tuple[Array, Array, Array, Array]:
    """The four matrices of a linear-quadratic problem."""
    n, m = sizes_of(B)
    return (
        checked_array("A", A, (n, n), N),
        checked_array("B", B, (n, m), N),
        checked_weight("Q", Q, n, N),
        checked_weight("R", R, m, N, definite=True),
    )


def checked_bound(name: str, bound: Bound | None, size: int) -> tuple[Array, Array]:
    """The lower and upper limits of a `Box` or a pair (low, high). A number holds for every component."""
    if bound is None:
        bound = (-np.inf, np.inf)
    try:
        pair = bound if isinstance(bound, tuple | list) else (bound.low, bound.high)
        low, high = (np.broadcast_to(np.asarray(limit, dtype=float), size).copy() for limit in pair)
    except (AttributeError, TypeError, ValueError):
        raise ValueError(f"{name} must be a Box or a pair (low, high) of {size} numbers each.") from None
    if not np.all((low <= high) & (low < np.inf) & (high > -np.inf)):
        raise ValueError(f"{name} allows no value: it runs from {low} to {high}.")
    return low, high
