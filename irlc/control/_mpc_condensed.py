"""A quick way to MPC's plan, a hundred times faster than `mpc_qp`, which declines where it is not accurate.

The unknown is the departure v from the LQR controller of the same problem:

    u_k = -K_k x_k + L_k v_k,    where    L_k'(R_k + B_k'P_{k+1}B_k) L_k = I.

Every plan is then z = free + G v, where `free` is the best plan without bounds, and costs v'v more than that.
So DAQP has to find the shortest v that respects the bounds, and when v = 0 does, there is nothing to solve.
"""

from contextlib import suppress

import daqp
import numpy as np

from irlc.control.lqr import riccati_recursion
from irlc.control.mpc_qp import TOLERANCE, Program
from irlc.models.aliases import Array

NEGLIGIBLE = 1e-12  # a row of G this much shorter than its variable's longest holds only rounding errors
MAX_MULTIPLIERS = 1e7  # v is a sum of rows of G with these weights, so larger ones cancel its digits
OPTIMAL = 1  # DAQP's exit flag


class Condensed:
    """Keeps DAQP's workspace between solves, so that each starts from the last one's active bounds."""

    def __init__(self, program: Program) -> None:
        self._solver: daqp.Model | None = None
        self._is_accurate = False
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            self._condense(program)
        self.retarget(program)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_solver": None}

    def _condense(self, program: Program) -> None:
        (A, B, _, R, S, _), (K, P) = program.stages, riccati_recursion(program.stages)
        H, m, n = S.shape
        L = np.linalg.inv(np.linalg.cholesky(R + B.mT @ P[1:] @ B)).mT
        prediction = np.empty((H, m + n, n + H * m))  # entry k maps (x_0, v) to (u_k, x_{k+1})
        x = np.eye(n, n + H * m)
        for k in range(H):
            u = -K[k] @ x
            u[:, n + k * m : n + (k + 1) * m] += L[k]
            x = A[k] @ x + B[k] @ u
            prediction[k, :m], prediction[k, m:] = u, x
        F, G = np.hsplit(prediction.reshape(H * (m + n), -1), [n])
        self._K, self._G = K, np.ascontiguousarray(G)
        self._WG = (program.weights() @ prediction[..., n:]).reshape(G.shape)
        self._F = self._best_of(F)
        self._is_accurate = np.abs(G.T @ self._WG - np.eye(H * m)).max() <= TOLERANCE

        lengths = np.linalg.norm(G, axis=1).reshape(H, -1)
        bounded = np.isfinite(program.low) | np.isfinite(program.high)
        self._rows = np.flatnonzero(bounded & (lengths > NEGLIGIBLE * lengths.max(axis=0)))
        self._lengths = lengths.ravel()[self._rows]
        self._limits = np.tile([program.high, program.low], H)[:, self._rows]

    def _best_of(self, errors: Array) -> Array:
        """A plan's distance from the targets, less what v can remove."""
        return errors - self._G @ (self._WG.T @ errors)

    def retarget(self, program: Program) -> None:
        """Take over the affine term and the targets of a program with the same matrices."""
        self._program = program
        if self._is_accurate:
            (A, B, *_), targets = program.stages, program.targets().ravel()
            x, drift = np.zeros(A.shape[-1]), np.zeros((len(A), len(program.low)))  # the plan from x_0 = 0
            for k in range(len(A) if program.d.any() else 0):
                u = -self._K[k] @ x
                x = A[k] @ x + B[k] @ u + program.d[k]
                drift[k] = np.concatenate((u, x))
            self._offset = targets + self._best_of(drift.ravel() - targets)

    def solve(self, x: Array) -> Array | None:
        """The optimal plan from x, with a row per stage. None if it cannot vouch for one."""
        if not self._is_accurate:
            return None
        low, high = self._program.low, self._program.high
        free = (self._F.dot(x) + self._offset).reshape(-1, len(low))
        if ((low <= free) & (free <= high)).all():
            return free
        room = (self._limits - free.take(self._rows)) / self._lengths
        unit = max(-room[0].min(initial=0), room[1].max(initial=0))  # v is at least this long
        z, multipliers = free.copy(), np.zeros(len(self._rows))
        if unit > 0:
            if (answer := self._shortest(*(room / unit))) is None:
                return None
            z, multipliers = free + self._G.dot(unit * answer[0]).reshape(free.shape), answer[1]

        # The plan is optimal if it keeps every bound, and touches those that have a multiplier.
        expected = np.minimum(np.maximum(z, low), high)
        active = multipliers.nonzero()[0]
        expected.put(self._rows[active], self._limits[(multipliers[active] < 0).astype(int), active])
        is_optimal = (np.abs(z - expected) <= TOLERANCE * self._program.sizes(free, z)).all()
        return z if is_optimal and np.abs(multipliers).sum() <= MAX_MULTIPLIERS else None

    def _shortest(self, upper: Array, lower: Array) -> tuple[Array, Array] | None:
        """The shortest v that puts each row of G, scaled to length 1, within its limits, and the multipliers."""
        if self._solver is None:
            G, self._solver = self._G[self._rows] / self._lengths[:, None], daqp.Model()
            self._solver.settings = {"primal_tol": TOLERANCE / 1000}
            flag, _ = self._solver.setup(np.eye(G.shape[1]), np.zeros(G.shape[1]), G, upper, lower)
        else:
            flag = self._solver.update(bupper=upper, blower=lower)
        if flag >= 0:
            v, _, flag, info = self._solver.solve()
            if flag == OPTIMAL:
                return v, info["lam"]
        self._solver = None
        return None
