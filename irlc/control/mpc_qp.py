"""MPC's quadratic program, solved by the textbook's primal active-set method.

The unknowns are z = (u_0, x_1, ..., u_{H-1}, x_H), and the dynamics are constraints E z = e. Eliminating the
states instead takes powers of A, which ruins the accuracy when A is unstable and H is long.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from irlc.control.matrices import Stages
from irlc.models.aliases import Array, Mask
from irlc.models.errors import ConvergenceError
from irlc.models.rounding import ROUNDING

TOLERANCE = 1e-9  # by which a variable may pass its bound, relative to its size
MAX_RESCALINGS = 5
ILL_CONDITIONED = (
    "Rounding errors decide this plan, since an unstable mode magnifies them. Try a shorter horizon."
)


class Program(NamedTuple):
    """The problem over one horizon. A plan z has the rows (u_k, x_{k+1}), each between `low` and `high`."""

    stages: Stages
    d: Array  # (H, n)
    x_target: Array  # (H + 1, n)
    u_target: Array  # (H, m)
    low: Array  # (m + n,)
    high: Array

    def targets(self) -> Array:
        return np.hstack((self.u_target, self.x_target[1:]))

    def weights(self) -> Array:
        """The cost of row k is (z_k - target_k)'W_k (z_k - target_k)."""
        H, m, n = self.stages.S.shape
        W = np.zeros((H, m + n, m + n))
        W[:, :m, :m], W[:-1, m:, m:], W[-1, m:, m:] = self.stages.R, self.stages.Q[1:], self.stages.QN
        return W

    def cost(self, x0: Array, z: Array) -> float:
        first, rest = x0 - self.x_target[0], z - self.targets()
        return float(first @ self.stages.Q[0] @ first + np.einsum("ki,kij,kj", rest, self.weights(), rest))

    def seen_from(self, x0: Array) -> "Program":
        """The same program with the states measured from x0, so that a distant origin costs no digits."""
        origin, drift = np.r_[np.zeros(self.u_target.shape[1]), x0], (self.stages.A - np.eye(len(x0))) @ x0
        return self._replace(
            d=self.d + drift, x_target=self.x_target - x0, low=self.low - origin, high=self.high - origin
        )

    def sizes(self, free: Array, z: Array) -> Array:
        """How large each control is within its bounds in the plan z, and how far each state ranges.

        One that stays near zero gets a size from what it is rounded against: its values in the plan without
        bounds, and for a state the terms of its dynamics.
        """
        within, m = np.minimum(np.maximum(z, self.low), self.high), self.u_target.shape[1]
        within[:, m:] -= within[0, m:].copy()
        without = np.abs(free).max(axis=0)
        without[m:] += np.abs(self.stages.B[0]) @ without[:m] + np.abs(self.stages.A[0]) @ without[m:]
        return np.abs(within).max(axis=0) + 1e-4 * without


def solve_program(program: Program, x0: Array, largest: Array) -> Array | None:
    """The optimal plan from x0, or None if none keeps the bounds. `largest` is each state's size so far."""
    H, m, n = program.stages.S.shape
    program = program.seen_from(x0)
    equations = _Conditions(program)
    low, high = np.tile(program.low, H), np.tile(program.high, H)
    is_control = np.tile(np.arange(m + n) < m, H)

    active = np.zeros(len(low), dtype=bool)  # the variables that are held at a bound
    z, _ = equations.minimise(active, low)
    free = z.reshape(H, -1)
    sizes = np.tile(program.sizes(free, np.vstack((free, np.r_[free[0, :m], np.zeros(n)]))), H)
    # Braking at the last moment leaves a single allowed plan, which the rounding of x0 can remove.
    leeway = np.maximum(sizes, np.tile(np.r_[np.zeros(m), largest], H)) * ~is_control
    slack = TOLERANCE / 100 * sizes + ROUNDING * leeway

    # A first plan within the bounds: saturate the controls, and if that is not enough, ask a linear program.
    while (beyond := is_control & ((z < low) | (z > high))).any():
        active |= beyond
        z, _ = equations.minimise(active, z.clip(low, high))
    if ((z < low - slack) | (z > high + slack)).any():
        # A variable that is idle so far may have to mend the breach.
        breach = np.abs(free - free.clip(program.low, program.high)).max()
        units = np.max([sizes, 1e-6 * leeway, 1e-3 * np.minimum(breach, high - low)], axis=0)
        start = _feasible_plan(equations, low, high, leeway, np.where(units > 0, units, 1))
        if start is None:
            return None
        z, active = start, np.zeros_like(active)
    low, high = np.minimum(low, z), np.maximum(high, z)

    for _ in range(20 * len(z)):
        best, slopes = equations.minimise(active, z)
        if len(crossing := np.flatnonzero((best < low - slack) | (best > high + slack))):
            # Go as far towards the best plan as the bounds allow, and hold the one that stops us.
            bound = best.clip(low, high)[crossing]
            fractions = ((bound - z[crossing]) / (best - z)[crossing]).clip(0, 1)
            first = fractions.argmin()
            z = z + fractions[first] * (best - z)
            z[crossing[first]], active[crossing[first]] = bound[first], True
            continue
        # Release the bound from which the cost falls most steeply. If there is none, the plan is optimal.
        z = best
        gains = active * np.maximum(-slopes * (z < high), slopes * (z > low))
        if gains.max() <= TOLERANCE:
            equations.require_insensitive(active, z, sizes)
            return z.reshape(H, -1) + np.r_[np.zeros(m), x0]
        active[gains.argmax()] = False
    raise ConvergenceError(ILL_CONDITIONED)


class _Conditions:
    """The conditions for a minimum: W (z - target) + E'λ = 0 for each variable that is free, and E z = e.

    The plan starts from x_0 = 0.
    """

    def __init__(self, program: Program) -> None:
        (A, B, *_), (H, m, n) = program.stages, program.stages.S.shape
        W = _block_diagonal(program.weights())
        here = _block_diagonal(np.concatenate((-B, np.broadcast_to(np.eye(n), A.shape)), axis=2))
        before = _block_diagonal(np.concatenate((np.zeros(B.shape), -A), axis=2))
        self.E = here + before @ sparse.eye_array(H * (m + n), k=-(m + n))
        self.e = program.d.flatten()
        self._matrix = sparse.block_array([[W, self.E.T], [self.E, None]], format="csc")
        self._matrix.eliminate_zeros()
        self._right = np.r_[W @ program.targets().ravel(), self.e]
        self._term_sizes = np.ones(len(self._right))
        self._H = H
        self._negligible: Array | None = None  # set by the first solution, the one without bounds

    def minimise(self, active: Mask, values: Array, matrix: sparse.csc_array = None) -> tuple[Array, Array]:
        """The best z whose active variables have these values, and the cost's slope along each variable.

        A slope is relative to the size of its terms.
        """
        matrix = self._matrix if matrix is None else matrix
        y = np.r_[np.where(active, values, 0), np.zeros(len(self.e))]
        unknown = np.flatnonzero(np.r_[~active, np.ones(len(self.e), dtype=bool)])
        terms, reduced = abs(matrix), matrix[:, unknown][unknown]
        for _ in range(MAX_RESCALINGS):
            # A plan that runs away spans many orders of magnitude. To keep its small entries accurate, divide
            # each equation by the size that its terms last had, and solve again for what is left of it.
            weights, y[unknown] = 1 / self._term_sizes[unknown], 0
            try:
                factors = splu((sparse.diags_array(weights) @ reduced).tocsc())
            except RuntimeError:  # singular
                break
            with np.errstate(all="ignore"):
                for _ in range(3):
                    y[unknown] += factors.solve(weights * (self._right - matrix @ y)[unknown])
                negligible = self._negligible_beside(y) if self._negligible is None else self._negligible
                term_sizes = terms @ (np.abs(y) + negligible)
                self._term_sizes = np.where(term_sizes > 0, term_sizes, 1)
                slopes = (matrix @ y - self._right) / self._term_sizes
            if np.abs(slopes[unknown]).max() <= TOLERANCE / 1e4:
                self._negligible = negligible
                return y[: len(active)], slopes[: len(active)]
        raise ConvergenceError(ILL_CONDITIONED)

    def _negligible_beside(self, y: Array) -> Array:
        """A millionth of the largest value that each variable and each λ has at any stage."""
        parts = (np.abs(part).reshape(self._H, -1) for part in np.split(y, [-len(self.e)]))
        return 1e-6 * np.concatenate([np.tile(part.max(axis=0), self._H) for part in parts])

    def require_insensitive(self, active: Mask, z: Array, sizes: Array) -> None:
        """Raise if the plan changes with the last digit of the problem's numbers."""
        nudged = self._matrix.copy()
        nudged.data *= 1 + np.finfo(float).eps * np.random.default_rng(0).integers(-1, 2, nudged.nnz)
        if (np.abs(self.minimise(active, z, nudged)[0] - z) > 1e-5 * (sizes + np.abs(z))).any():
            raise ConvergenceError(ILL_CONDITIONED)


def _block_diagonal(blocks: Array) -> sparse.csr_array:
    return sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1))).tocsr()


def _feasible_plan(
    equations: _Conditions, low: Array, high: Array, leeway: Array, sizes: Array
) -> Array | None:
    """A plan that obeys the dynamics and passes the bounds by the least share t of `leeway`.

    None if t would exceed the tolerance. The linear program's unknowns are z / sizes, and then t.
    """
    from scipy.optimize import linprog  # slow to load, and seldom needed

    E = equations.E @ sparse.diags_array(sizes)
    rows = abs(E).max(axis=1).toarray().ravel()
    identity, give = sparse.eye_array(len(sizes)), sparse.coo_array(-(leeway / sizes)[:, None])
    limits = np.r_[high / sizes, -low / sizes]
    bounded = np.flatnonzero(np.isfinite(limits))
    result = linprog(
        np.r_[np.zeros(len(sizes)), 1 / TOLERANCE],
        A_ub=sparse.block_array([[identity, give], [-identity, give]], format="csr")[bounded],
        b_ub=limits[bounded],
        A_eq=sparse.hstack([sparse.diags_array(1 / rows) @ E, sparse.coo_array((len(rows), 1))]),
        b_eq=equations.e / rows,
        bounds=[(None, None)] * len(sizes) + [(0, TOLERANCE)],
        options={"primal_feasibility_tolerance": TOLERANCE / 10},
    )
    if result.success:
        return result.x[:-1] * sizes
    if result.status == 2:
        return None
    raise ConvergenceError(f"Could not tell whether any plan keeps the bounds: {result.message}")
