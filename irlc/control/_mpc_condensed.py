"""A quick way to MPC's plan, many times faster than `mpc_qp`. It declines where it is not accurate.

The states are eliminated under the LQR feedback u_k = -K_k x_k + w_k, which keeps the powers of A from
growing. In suitable coordinates v for w, every plan is z = free + G v, where `free` is the best plan without
bounds, and costs v'v more than that. So DAQP has to find the shortest v that respects the bounds.

Few bounds ever matter in a closed loop, and DAQP's work grows with all that it is shown. So it is shown each
variable's bounds only up to the last stage at which some plan has broken them. An answer that also keeps the
other bounds is optimal.
"""

from contextlib import suppress

import daqp
import numpy as np
from scipy.linalg.lapack import dtrtri

from irlc.control.lqr import riccati_recursion
from irlc.control.matrices import Stages
from irlc.control.mpc_qp import TOLERANCE, Program
from irlc.models.aliases import Array, Mask

NEGLIGIBLE = 1e-12  # a row of G this much shorter than its variable's longest holds only rounding errors
MAX_MULTIPLIERS = 1e7  # v is a sum of rows of G with these weights, so larger ones cancel its digits
OPTIMAL = 1  # DAQP's exit flag


def lqr_gains(stages: Stages) -> Array:
    """The feedback to condense with. It is NaN if P is so large that rounding swamps R + B'PB."""
    B, R = stages.B, stages.R
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        K, P = riccati_recursion(stages)
        rounding = np.finfo(float).eps * np.abs(B).mT @ np.abs(P[1:]) @ np.abs(B)
        if (rounding <= TOLERANCE * (R + B.mT @ P[1:] @ B)).diagonal(axis1=1, axis2=2).all():
            return K
    return np.full(stages.S.shape, np.nan)


class Condensed:
    """Keeps DAQP's workspace between solves, so that each starts from the last one's active bounds."""

    def __init__(self, program: Program, K: Array) -> None:
        self._solver: daqp.Model | None = None
        self._program, self._K, self._is_accurate = program, K, False
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            self._condense()

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_solver": None}

    def _condense(self) -> None:
        program, (H, m, n) = self._program, self._K.shape
        F, G, drift = np.hsplit(self._predict(np.eye(n), np.eye(H * m)), [n, -1])
        self._W = program.weights()
        # Factorising from the last stage to the first keeps each v_k from acting on earlier stages.
        root, _ = dtrtri(np.linalg.cholesky(np.flip(G.T @ self._weighted(G))), lower=True)
        self._G = G @ np.flip(root.T).copy()
        v = np.cos(np.arange(H * m) ** 2)  # any v will do to check that G'WG = I
        self._is_accurate = np.abs(self._G.T @ self._weighted(self._G @ v) - v).max() <= TOLERANCE
        self._F, self._drift = self._best_of(F), drift.ravel()
        self.retarget(program)

        self._lengths = np.sqrt(np.vecdot(self._G, self._G)).reshape(H, -1)
        self._is_movable = self._lengths > NEGLIGIBLE * self._lengths.max(axis=0)
        self._is_shown = np.zeros_like(self._is_movable)

    def _predict(self, starts: Array, pushes: Array) -> Array:
        """As columns, the plans from each x_0 in `starts`, from each w in `pushes`, and from d."""
        (A, B, *_), (H, m, n), count = self._program.stages, self._K.shape, starts.shape[1]
        w = np.zeros((H, m, count + pushes.shape[1] + 1))
        w[..., count:-1] = pushes.reshape(H, m, pushes.shape[1])
        x = np.zeros((H + 1, n, w.shape[-1]))
        x[0, :, :count], x[1:] = starts, B @ w
        x[1:, :, -1] = self._program.d
        for closed_loop, now, then in zip(A - B @ self._K, x[:-1], x[1:], strict=True):
            then += closed_loop.dot(now)
        return np.concatenate((w - self._K @ x[:-1], x[1:]), axis=1).reshape(H * (m + n), -1)

    def _weighted(self, plans: Array) -> Array:
        return (self._W @ plans.reshape(*self._W.shape[:2], -1)).reshape(plans.shape)

    def _best_of(self, errors: Array) -> Array:
        """A plan's distance from the targets, less what v can remove."""
        return errors - self._G @ (self._G.T @ self._weighted(errors))

    def retarget(self, program: Program) -> None:
        """Take over the affine term and the targets of a program with the same matrices."""
        previous, self._program, (H, m, n) = self._program, program, self._K.shape
        if self._is_accurate:
            if (program.d != previous.d).any():
                self._drift = self._predict(np.empty((n, 0)), np.empty((H * m, 0))).ravel()
            targets = program.targets().ravel()
            self._offset = targets + self._best_of(self._drift - targets)

    def solve(self, x: Array) -> Array | None:
        """The optimal plan from x, with a row per stage. None if it cannot vouch for one."""
        if not self._is_accurate:
            return None
        low, high = self._program.low, self._program.high
        free = (self._F.dot(x) + self._offset).reshape(-1, len(low))
        if ((low <= free) & (free <= high)).all():
            return free
        z, multipliers = free, np.zeros(0)
        while True:
            if self._is_shown.any():
                if (answer := self._shortest(free)) is None:
                    return None
                v, multipliers = answer
                z = free + (self._G[:, : len(v)] @ v).reshape(free.shape)
            expected = np.minimum(np.maximum(z, low), high)
            if not (broken := (z != expected) & self._is_movable & ~self._is_shown).any():
                break
            self._show(broken)

        # The plan is optimal if it keeps every bound, and touches those that have a multiplier.
        if len(active := multipliers.nonzero()[0]):
            expected.put(self._rows[active], self._limits[(multipliers[active] < 0).astype(int), active])
        is_optimal = (np.abs(z - expected) <= TOLERANCE * self._program.sizes(free, z)).all()
        return z if is_optimal and np.abs(multipliers).sum() <= MAX_MULTIPLIERS else None

    def _show(self, broken: Mask) -> None:
        self._is_shown |= np.maximum.accumulate(broken[::-1])[::-1] & self._is_movable
        self._rows, self._solver = np.flatnonzero(self._is_shown), None
        self._limits = np.array([self._program.high, self._program.low])[:, self._rows % broken.shape[1]]

    def _shortest(self, free: Array) -> tuple[Array, Array] | None:
        """The shortest v that keeps the bounds shown, without its trailing zeros, and their multipliers."""
        # DAQP's tolerances are absolute. So the rows get the length 1, and v is measured by the worst breach.
        lengths = self._lengths.take(self._rows)
        room = (self._limits - free.take(self._rows)) / lengths
        unit = max(-room[0].min(), room[1].max())
        if unit <= 0:
            return np.zeros(0), np.zeros(0)
        upper, lower = room / unit
        if self._solver is None:
            width = (self._rows[-1] // free.shape[1] + 1) * self._K.shape[1]
            G, self._solver = self._G[self._rows, :width] / lengths[:, None], daqp.Model()
            self._solver.settings = {"primal_tol": TOLERANCE / 1000}
            flag, _ = self._solver.setup(np.eye(width), np.zeros(width), G, upper, lower)
        else:
            flag = self._solver.update(bupper=upper, blower=lower)
        if flag >= 0:
            v, _, flag, info = self._solver.solve()
            if flag == OPTIMAL:
                return unit * v, info["lam"]
        self._solver = None
        return None
