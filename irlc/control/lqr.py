"""The linear-quadratic regulator over N steps, with time-varying and affine terms.

    dynamics        x_{k+1} = A_k x + B_k u + d_k
    stage cost      x'Q_k x + u'R_k u + 2 u'S_k x + 2 q_k'x + 2 r_k'u       for k = 0, ..., N - 1
    terminal cost   x'Q_N x + 2 q_N'x

    policy          u_k = l_k - K_k x
    cost-to-go      J_k(x) = x'P_k x + 2 p_k'x + c_k

As in the recap lecture, the cost has no factor 1/2. Appending a 1 to the state turns the linear and
constant terms into quadratic ones, so that one Riccati recursion serves for all of them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dposv

from irlc.control.matrices import checked_count, checked_problem, optional_array, require_room
from irlc.models.aliases import Array
from irlc.models.arrays import checked_array, checked_weight
from irlc.models.checks import require_positive
from irlc.models.controller import SampledController, checked_stage
from irlc.models.errors import ConvergenceError


class Plan(NamedTuple):
    """States x_0, ..., x_N as rows, the controls u_0, ..., u_{N-1} that lead to them, and their cost."""

    xx: Array
    uu: Array
    cost: float


@dataclass(frozen=True, eq=False)
class LQRSolution(SampledController):
    """The optimal policy and its cost-to-go. The first index of each array is the stage."""

    K: Array  # (N, m, n)
    l: Array  # (N, m)
    P: Array  # (N + 1, n, n)
    p: Array  # (N + 1, n)
    c: Array  # (N + 1,)
    dynamics: Array  # (N, n, m + n + 1): the blocks [B_k A_k d_k]
    dt: float | None = None

    def control(self, x: ArrayLike, k: int) -> Array:
        """The optimal control u_k in state x."""
        k = checked_stage(k, len(self.K))
        return self.l[k] - self.K[k] @ self._state(x)

    def cost_to_go(self, x: ArrayLike, k: int = 0) -> float:
        """J_k(x)."""
        x, k = self._state(x), checked_stage(k, len(self.P))
        return float(x @ self.P[k] @ x + 2 * self.p[k] @ x + self.c[k])

    def plan(self, x0: ArrayLike) -> Plan:
        """The optimal trajectory from x0."""
        xx, uu = [self._state(x0)], []
        for K, l, F in zip(self.K, self.l, self.dynamics, strict=True):
            uu.append(l - K @ xx[-1])
            xx.append(F @ np.concatenate((uu[-1], xx[-1], [1.0])))
        return Plan(np.array(xx), np.array(uu), self.cost_to_go(x0))

    def _state(self, x: ArrayLike) -> Array:
        return checked_array("The state", x, self.p.shape[1:])


def finite_horizon_lqr(
    A: ArrayLike,
    B: ArrayLike,
    Q: ArrayLike,
    R: ArrayLike,
    N: int,
    *,
    QN: ArrayLike | None = None,
    d: ArrayLike | None = None,
    S: ArrayLike | None = None,
    q: ArrayLike | None = None,
    r: ArrayLike | None = None,
    qN: ArrayLike | None = None,
    dt: float | None = None,
) -> LQRSolution:
    """Solve the problem at the top of this module. A term that is left out is zero.

    Each stage term is one array for all stages, or N of them stacked along a first axis.
    R must be positive definite; QN and [[R, S], [S', Q]] must be positive semidefinite.
    `dt` is the length of a stage in seconds, for running the solution as a controller.
    """
    if dt is not None:
        require_positive(dt=dt)
    N = checked_count("N", N)
    A, B, Q, R = checked_problem(A, B, Q, R, N)
    n, m = B.shape[-2:]
    require_room(N, (m + n + 1) ** 2)
    u, x = slice(m), slice(m, m + n)  # the parts of z = (u, x, 1)

    d, q, r = (
        optional_array("d", d, (n,), N),
        optional_array("q", q, (n,), N),
        optional_array("r", r, (m,), N),
    )
    cross = optional_array("S", S, (m, n), N)
    varying = max(A.ndim, B.ndim, Q.ndim, R.ndim, cross.ndim) == 3 or max(d.ndim, q.ndim, r.ndim) == 2
    stages = N if varying else 1

    F = np.zeros((stages, n + 1, m + n + 1))  # (x_{k+1}, 1) = F_k z
    F[:, :n, u], F[:, :n, x], F[:, :n, -1], F[:, n, -1] = B, A, d, 1
    C = np.zeros((stages, m + n + 1, m + n + 1))  # the stage cost is z'C_k z
    C[:, u, u], C[:, u, x], C[:, u, -1] = R, cross, r
    C[:, x, u], C[:, x, x], C[:, x, -1] = cross.mT, Q, q
    C[:, -1, u], C[:, -1, x] = r, q
    if S is not None:
        checked_weight("[[R, S], [S', Q]]", C[:, :-1, :-1], m + n, stages)
    F, C = np.broadcast_to(F, (N, *F.shape[1:])), np.broadcast_to(C, (N, *C.shape[1:]))

    V = np.zeros((N + 1, n + 1, n + 1))  # J_k(x) = (x, 1)'V_k (x, 1)
    V[N, :n, :n] = 0 if QN is None else checked_weight("QN", QN, n)
    V[N, :n, n] = V[N, n, :n] = optional_array("qN", qN, (n,))

    G = np.empty((N, m, n + 1))  # u_k = -G_k (x, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        for k in reversed(range(N)):
            step = minimise_over_u(C[k] + F[k].T.dot(V[k + 1]).dot(F[k]), m)
            if step is None:
                break
            G[k], V[k] = step
    if step is None or not np.isfinite(V).all():
        raise ConvergenceError(
            "The cost-to-go outgrew floating point. Is there an unstable mode that the control cannot reach?"
        )
    return LQRSolution(G[:, :, :n], -G[:, :, n], V[:, :n, :n], V[:, :n, n], V[:, n, n], F[:, :n], dt)


def minimise_over_u(M: Array, m: int) -> tuple[Array, Array] | None:
    """The Riccati step: (u, y)'M (u, y) is least at u = -G y, where it is y'V y. Returns G and V.

    With M_uu = R + B'PB and M_uy = B'PA, this is the lecture's formula with its misprints corrected.
    Returns None if there is no minimum, because M_uu is not positive definite.
    """
    _, G, failed = dposv(M[:m, :m], M[:m, m:])  # a Cholesky solve, without the cost of NumPy's wrapper
    if failed:
        return None
    V = M[m:, m:] - M[m:, :m].dot(G)
    return G, 0.5 * (V + V.T)  # an unstable A would amplify any asymmetry left by rounding
