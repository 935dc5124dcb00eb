"""Model predictive control of x_{k+1} = A x + B u, with bounds on states and controls.

From the current state x_0, each step solves

    minimise    the sum of x_k'Q x_k + u_k'R u_k over k = 0, ..., H - 1, plus x_H'Q_N x_H
    subject to  bounds on u_0, ..., u_{H-1} and on x_1, ..., x_H.

The textbook eliminates the states with powers of A, which ruins the accuracy when A is unstable and
H is long. Here the unknown is instead the departure v from the LQR policy of the same problem:

    u_k = -K_k x_k + W_k v_k,    where    W_k'(R + B'P_{k+1}B) W_k = I.

The cost is then exactly x_0'P_0 x_0 + v'v. So the task is to find the shortest v that respects the
bounds, and when v = 0 does, there is nothing to solve.
"""

from math import isfinite

import numpy as np
from numpy.typing import ArrayLike

from irlc.control.lqr import Plan, finite_horizon_lqr
from irlc.control.matrices import Bound, checked_bound, checked_count, checked_problem, require_room
from irlc.control.mpc_qp import ShortestVector
from irlc.models.aliases import Array
from irlc.models.arrays import checked_array
from irlc.models.checks import require_positive
from irlc.models.controller import SampledController


class MPC(SampledController):
    """A receding-horizon controller: `mpc(x)` is the control to apply, and `mpc.plan(x)` the whole plan.

    A bound is a `Box` or a pair (low, high), with ±inf where there is none. Both calls raise
    `InfeasibleError` if no plan respects the bounds. Each solve starts from the bounds that were active
    in the last one, so give each thread its own controller.
    """

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        Q: ArrayLike,
        R: ArrayLike,
        horizon: int,
        *,
        QN: ArrayLike | None = None,
        u_bound: Bound | None = None,
        x_bound: Bound | None = None,
        dt: float | None = None,
    ) -> None:
        if dt is not None:
            require_positive(dt=dt)
        self.dt = dt
        H = checked_count("The horizon", horizon)
        A, B, Q, R = checked_problem(A, B, Q, R)
        n, m = B.shape
        require_room(H, (m + n) * (n + H * m))
        self._u_low, self._u_high = checked_bound("u_bound", u_bound, m)
        x_low, x_high = checked_bound("x_bound", x_bound, n)

        lqr = finite_horizon_lqr(A, B, Q, R, H, QN=QN)
        W = np.linalg.inv(np.linalg.cholesky(R + B.T @ lqr.P[1:] @ B)).mT
        self._P, self._feedback, self._W = lqr.P[0].copy(), -lqr.K[0], W[0]
        self._prediction = _prediction_matrix(A, B, lqr.K, W)
        F, G = np.hsplit(self._prediction.reshape(H * (m + n), -1), [n])
        low, high = np.tile(np.r_[self._u_low, x_low], H), np.tile(np.r_[self._u_high, x_high], H)
        self._departure = ShortestVector(F, G, low, high, m)

    def __call__(self, x: ArrayLike, t: float = 0.0) -> Array:
        return self.control(x, 0)

    def control(self, x: ArrayLike, k: int) -> Array:
        """The first control of the optimal plan from x."""
        x = self._state(x)
        u, v = self._feedback.dot(x), self._departure.solve(x)
        return self._clipped(u if v is None else u + self._W.dot(v[: len(u)]))

    def plan(self, x: ArrayLike) -> Plan:
        """The optimal states and controls from x, and their cost."""
        x = self._state(x)
        if (v := self._departure.solve(x)) is None:
            v = np.zeros(0)
        known = np.concatenate((x, v))
        uu, xx = np.hsplit(self._prediction[..., : len(known)] @ known, [len(self._W)])
        return Plan(np.vstack((x, xx)), self._clipped(uu), float(x @ self._P @ x + v @ v))

    def _state(self, x: ArrayLike) -> Array:
        shape = self._P.shape[:1]
        if isinstance(x, np.ndarray) and x.dtype == float and x.shape == shape and isfinite(x.dot(x)):
            return x  # the full check would take as long as an easy step
        return checked_array("The state", x, shape)

    def _clipped(self, u: Array) -> Array:
        """Remove rounding errors, so that a control is strictly admissible."""
        return np.minimum(np.maximum(u, self._u_low), self._u_high)


def _prediction_matrix(A: Array, B: Array, K: Array, W: Array) -> Array:
    """Entry k of the result maps (x_0, v_0, ..., v_{H-1}) to (u_k, x_{k+1})."""
    H, m, n = K.shape
    prediction = np.empty((H, m + n, n + H * m))
    x = np.eye(n, n + H * m)
    for k in range(H):
        u = -K[k] @ x
        u[:, n + k * m : n + (k + 1) * m] += W[k]
        x = A @ x + B @ u
        prediction[k, :m], prediction[k, m:] = u, x
    return prediction
