"""A small solver for quadratic programs that needs only SciPy. The `mpc` assignment builds on it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from irlc.models.aliases import Array
from irlc.models.errors import ConvergenceError, InfeasibleError

TOLERANCE = 1e-7  # by which D U may exceed e, relative to the size of the terms
MAX_CONDITION = 1e11  # of M with ones on its diagonal. The answer loses as many digits as this has
_SLACKS = (0, *np.geomspace(1e-16, TOLERANCE / 10, 17))


def solve_qp(M: ArrayLike, c: ArrayLike, D: ArrayLike, e: ArrayLike) -> Array:
    """The U that minimises U'M U + 2 c'U subject to D U <= e, for a symmetric positive definite M.

    An entry of e may be +inf, which switches its row off. Raises `InfeasibleError` if no U is allowed,
    and `ConvergenceError` if M is so nearly singular that rounding would decide the answer.
    """
    M, c, D, e = (np.asarray(part, dtype=float) for part in (M, c, D, e))
    if c.ndim != 1 or e.ndim != 1 or M.shape != (c.size, c.size) or D.shape != (e.size, c.size):
        raise ValueError(
            "M, c, D and e must have shapes (n, n), (n,), (rows, n) and (rows,), "
            f"but have {M.shape}, {c.shape}, {D.shape} and {e.shape}"
        )
    if not all(np.isfinite(part).all() for part in (M, c, D)) or np.isnan(e).any():
        raise ValueError("M, c and D must be finite, and e must hold no NaN")
    if not (M.diagonal() > 0).all():
        raise ValueError("M must be positive definite")
    unitless = M / np.sqrt(np.outer(M.diagonal(), M.diagonal()))
    if np.abs(unitless - unitless.T).max() > 1e-8:
        raise ValueError("M must be symmetric")
    smallest, largest = np.linalg.eigvalsh(unitless)[[0, -1]]
    if abs(smallest) < largest / MAX_CONDITION:
        raise ConvergenceError("M is singular or nearly so, as with a long horizon on an unstable system")
    if np.isneginf(e).any():
        raise InfeasibleError("no U satisfies D U <= e, since e holds -inf")
    D, e = D[e < np.inf], e[e < np.inf]

    # With M = L L' and U = free + L'^-1 z, the cost is z'z plus a constant.
    L = np.linalg.cholesky(M)
    free = -solve_triangular(L.T, solve_triangular(L, c, lower=True))
    E, room = solve_triangular(L, D.T, lower=True).T, e - D @ free
    lengths = np.linalg.norm(E, axis=1)
    # A row of zeros has no size of its own, so the other rows say what counts as rounding in it.
    reach = np.abs(e) + lengths * np.linalg.norm(L.T @ free)
    sizes = np.where(lengths > 0, reach, reach.max(initial=0))
    # Braking at the last moment leaves a single allowed plan, which rounding can remove. So ease e.
    for slack in _SLACKS:
        U = free + solve_triangular(L.T, _shortest(E, room + slack * sizes))
        if np.all(D @ U - e <= TOLERANCE * (np.abs(e) + np.abs(D) @ np.abs(U)) + (2 * slack + 1e-14) * sizes):
            return U
    raise InfeasibleError("no U satisfies D U <= e")


def _shortest(E: Array, b: Array) -> Array:
    """The shortest z with E z <= b, by non-negative least squares on the dual. If there is none, any z."""
    lengths, n = np.linalg.norm(E, axis=1), E.shape[1]
    movable = lengths > 0
    E, b = E[movable] / lengths[movable, None], b[movable] / lengths[movable]
    unit = -b.min(initial=0)  # z is at least this long
    if unit == 0:
        return np.zeros(n)
    dual, goal = -np.vstack((E.T, b / unit)), np.eye(n + 1)[n]
    residual = goal - dual @ nnls(dual, goal, maxiter=50 * len(b))[0]
    return -unit * residual[:n] / residual[n] if residual[n] > 1e-12 else np.zeros(n)
